#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <unordered_set>
#include <variant>
#include <vector>

#include "muster/cache/effort.hpp"
#include "muster/model/why_nobody.hpp"
#include "muster/policy/ask.hpp"
#include "muster/policy/eviction/eviction_plan.hpp"

// The one answer to "whom may it evict?". The preempt verb, Muster's own loop and explain all ask
// here.
namespace muster {

/// Who would carry the evictions out.
enum class Actor : std::uint8_t {
  /// kube-scheduler, after the preempt verb. It deletes pods of lower priority on one node, and a
  /// disruption budget does not stop it.
  Verb,
  /// Muster itself, through the Eviction API. It does what kube-scheduler cannot start.
  Loop,
};

/// What has happened to these pods, and to their possible victims, before.
struct EvictionHistory {
  /// Pods whose Eviction the API server refused a moment ago.
  const std::unordered_set<const Task*>* refused = nullptr;
  /// Jobs with which this one has been evicting in a circle, and may no longer evict by that rule.
  std::vector<Symbol> spared_by_priority;
  std::vector<Symbol> spared_by_reclaim;
  /// The nodes that were cleared when their job was last evicted, in order, and when that was.
  std::span<const Symbol> lost_nodes;
  Time evicted_at;
  /// Their job was evicted for passing its time limit.
  bool overran = false;
  /// Room was made or kept for these pods before, and they did not use it.
  bool futile = false;
  /// The work that last took the room that was being made for these pods.
  WorkloadId taken_by{};

  /// Pods were evicted for them, and then their reservation was lost through no fault of theirs.
  bool owed_room = false;
  /// Room is reserved for the pod already, so the verb must not make more.
  bool has_room = false;
  /// They await victims already. Only a plan that is much quicker is worth having.
  bool awaits_victims = false;
  /// Filter refused the pod on every node that kube-scheduler sampled. Others may have room.
  bool saw_only_a_sample = false;
  /// Where the verb last vetoed, for a cause that may have passed. kube-scheduler will not ask
  /// again soon, so the loop preempts there in its place.
  Nodes vetoed_on;
  /// How often a search for them was cut off. Each one begins at other nodes.
  std::size_t cut_offs = 0;
};

struct EvictionTerms {
  Actor actor = Actor::Loop;
  Time now;
  /// Pods that may take longer than this to stop are counted on only if there is no quicker way.
  Duration patience = std::chrono::seconds{130};
  bool stale = false;  ///< the cache is known to be behind
  /// The loop also plans what it would leave to kube-scheduler, to see what is about to happen.
  bool foresees = false;
  EvictionHistory history;
  /// Gives, by queue, the least that any of its waiting work asks of each resource.
  std::function<const ResourcesByQueue&()> least_waiting;
  /// Gives the first waiting work that may reclaim, or whose queue is among those that get relief.
  /// The work of the displaced pods comes before that.
  std::function<std::vector<Ask>(const ResourcesByQueue& relief, const Members& displaced)>
      reclaimers;
  /// The search stops once it has spent this much, beyond what the victims that it needs cost.
  std::size_t max_effort = effort::kSearch;
};

struct Evict {
  EvictionPlan plan;
  Cause cause = Cause::Priority;
};
/// The pods fit once pods that are already terminating are gone.
struct WaitForTermination {
  Assignments assignments;
  Members displaced;         ///< as in `EvictionPlan`
  bool may_reserve = false;  ///< that room should be kept for them
};
struct Nobody {
  WhyNobody why;
  /// The cause is in the cluster and not in the pods, so a later try may work.
  bool may_pass = false;
  bool cut_off = false;    ///< the search stopped before it had seen every node
  Time retry_at = kNever;  ///< when the minRunTime of a pod that it passed over ends
};
using EvictionDecision = std::variant<Evict, WaitForTermination, Nobody>;

/// Whether the pods would keep their queue within its share on some model, as reclaim demands.
bool has_share(const Cache& cache, const Ask& ask, const ResourcesByQueue& relief = {});

/// Ask it about pods that do not fit. The verb asks about one pod.
EvictionDecision decide_eviction(const Cache& cache, const Ask& ask, const EvictionTerms& terms);

/// The victims of the first plan, which has its room reserved, that both could do without if the
/// second were carried out too. Jobs that would break are spared whole.
Members victims_spared_by(const Cache& cache, const Ask& ask, const EvictionPlan& plan,
                          const Ask& next, const EvictionPlan& next_plan);

}  // namespace muster
