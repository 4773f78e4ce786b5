#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "muster/policy/must_free.hpp"

namespace muster {

enum class Basis : std::uint8_t { Reclaim, Priority };

/// Who wants victims, and by what right.
struct Preemptor {
  const Task* task = nullptr;  ///< the pod, or one member of the group
  const QuotaAsk* ask = nullptr;
  Basis basis = Basis::Priority;
  /// The preempt verb: kube-scheduler deletes the victims, so a budget is only a preference, and
  /// even reclaim takes only pods of lower priority.
  bool by_verb = false;
  /// Pods whose Eviction was refused a moment ago.
  const std::unordered_set<const Task*>* eviction_refused = nullptr;
  /// Jobs with which it has been evicting in a circle.
  std::vector<Symbol> spared_jobs;
  /// By queue, the least that any of its waiting work asks of each resource.
  const ResourcesByQueue* least_waiting = nullptr;
};

/// The rules that depend on neither the shortfall nor the other victims.
bool may_ever_take(const Cache& cache, const Preemptor& preemptor, const Task& victim);
/// Reclaim needs a queue that stays within `deserved` on every short resource.
bool may_claim(const Preemptor& preemptor, ShortResources resources);
/// Whether the victim's queue has something to give: it is the claimant's own, or it has no
/// quota, or it is above `deserved` on a short resource with the toll counted as gone.
bool queue_may_give(const Preemptor& preemptor, const VictimSet& victim_set, const Task& victim,
                    ShortResources resources);
/// Judges the victims from position `from` on, which one `Toll::take` has just added.
bool may_have_taken(const Cache& cache, const Preemptor& preemptor, const VictimSet& victim_set,
                    std::size_t from, ShortResources resources);
/// A quick test that rules out most searches.
bool could_have_victims(const Cache& cache, const Preemptor& preemptor);

}  // namespace muster
