#pragma once

#include <cstddef>
#include <cstdint>

#include "allowance.hpp"
#include "must_free.hpp"
#include "muster/policy/decide_eviction.hpp"
#include "muster/policy/time_rules.hpp"
#include "search_notes.hpp"

// Which pods a preemptor may take as victims.
namespace muster {

/// The right by which it evicts. By reclaim, its queue takes back what another has borrowed. A pod
/// that is past its time limit may be taken on any basis, and `Overrun` takes no other.
enum class Basis : std::uint8_t { Overrun, Reclaim, Priority };

/// The pods that want victims, during one search.
struct Preemptor {
  const Cache& cache;
  const Ask& ask;
  const EvictionTerms& terms;
  Basis basis;
  Allowance& allowance;
  SearchNotes& notes;
  bool may_dip_below_guarantee = false;  ///< for a job that does not fit inside it
  ResourcesByQueue relief;               ///< `Ask::relief`
  /// By slot, the nodes that have a pod past its time limit. Empty if none has.
  const std::vector<bool>& overrun_nodes;

  /// The same right and the same search, for a narrower question.
  [[nodiscard]] Preemptor asking(const Ask& other) const {
    return {cache,  other,        terms, basis, allowance, notes, may_dip_below_guarantee,
            relief, overrun_nodes};
  }
  /// The pod, or one member of the group.
  [[nodiscard]] const Task& task() const { return *ask.members.front(); }
  [[nodiscard]] const QuotaAsk& quota() const { return ask.quota; }
  [[nodiscard]] bool by_verb() const { return terms.actor == Actor::Verb; }
  /// Whether it may take only pods of a lower priority than its own.
  [[nodiscard]] bool needs_lower_priority() const {
    return basis == Basis::Priority || (basis == Basis::Reclaim && by_verb());
  }
  [[nodiscard]] const std::vector<Symbol>& spared_jobs() const {
    return basis == Basis::Priority ? terms.history.spared_by_priority
                                    : terms.history.spared_by_reclaim;
  }
};

/// The priority by which victims are ordered. A pod past its time limit goes before all others.
inline std::int64_t victim_priority(const Cache& cache, const Task& task) {
  return is_overrun(cache, task) ? INT64_MIN : task.traits.priority;
}

/// The rules that depend neither on what is short nor on the other victims.
bool may_ever_take(const Preemptor& preemptor, const Task& victim);
/// Whether it may take the reservation of a pod that awaits victims. It may if it could evict that
/// pod once that ran.
bool may_displace(const Preemptor& preemptor, const Task& waiting);
/// To reclaim, its queue must stay within `deserved` on every resource that is short.
bool may_claim(const Preemptor& preemptor, ShortResources resources);
/// Whether the victim's queue has something to give. It has if it is the preemptor's own, if there
/// is none, or if it is above `deserved` on a short resource even without the earlier victims.
bool queue_may_give(const Preemptor& preemptor, const VictimSet& victim_set, const Task& victim,
                    ShortResources resources);
/// Judges the victims from position `from` on, which one `VictimSet::take` has just added.
bool may_have_taken(const Preemptor& preemptor, const VictimSet& victim_set, std::size_t from,
                    ShortResources resources);
/// The name under which the queue's share of the resource is judged on this node. That is the name
/// by model, if the queue deserves some of that model.
const Symbol& share_name(const Cache& cache, const QueueState* queue, const NodeState& node,
                         const Symbol& lacking);
/// A quick test that rules out most searches.
bool could_have_victims(const Preemptor& preemptor);

}  // namespace muster
