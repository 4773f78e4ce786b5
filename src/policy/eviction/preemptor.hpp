#pragma once

#include <cstddef>
#include <cstdint>

#include "allowance.hpp"
#include "must_free.hpp"
#include "muster/policy/decide_eviction.hpp"
#include "muster/policy/eviction/lost_work.hpp"
#include "muster/policy/time/time_rules.hpp"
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
  bool privileged = false;  ///< neither shares nor minRunTime restrain it
  Resort resort = Resort::First;
  ResourcesByQueue relief;  ///< `Ask::relief`
  /// By slot, the nodes that have a pod past its time limit. Empty if none has.
  const std::vector<bool>& overrun_nodes;
  /// With `Reclaim`: it may also take pods by priority, in its own queue or in none. It counts on
  /// those of its own to free this much of its share.
  std::optional<Resources> with_priority;

  /// The same right and the same search, for a narrower question.
  [[nodiscard]] Preemptor asking(const Ask& other) const {
    return {cache,      other,  terms,  basis,         allowance,    notes,
            privileged, resort, relief, overrun_nodes, with_priority};
  }
  /// The pod, or one member of the group.
  [[nodiscard]] const Task& task() const { return *ask.members.front(); }
  [[nodiscard]] const QuotaAsk& quota() const { return ask.quota; }
  [[nodiscard]] bool by_verb() const { return terms.actor == Actor::Verb; }

  [[nodiscard]] Measure measure() const {
    return task().traits.node_bound  ? Measure::Nothing
           : basis == Basis::Reclaim ? Measure::Age
                                     : Measure::LostWork;
  }

  /// If it may not, and finds nobody, another search follows that may.
  [[nodiscard]] bool may_resort_to(Resort step) const {
    notes.resorts.insert(step);
    return resort >= step;
  }
  /// Whether it may take only pods of a lower priority than its own.
  [[nodiscard]] bool needs_lower_priority() const {
    return basis == Basis::Priority || (basis == Basis::Reclaim && by_verb());
  }
  [[nodiscard]] const std::vector<Symbol>& spared_jobs() const {
    return basis == Basis::Priority || with_priority ? terms.history.spared_by_priority
                                                     : terms.history.spared_by_reclaim;
  }
};

/// The priority by which victims are ordered. A pod past its time limit goes before all others.
inline std::int64_t victim_priority(const Cache& cache, const Task& task) {
  return is_overrun(cache, task) ? INT64_MIN : task.traits.priority;
}

/// Whether an evicted job would return to a node that it lost, at the cost of a pod that was left
/// running then. Two jobs would lose their work, for one to end where it began.
bool would_win_back(const Preemptor& preemptor, const Task& victim, const NodeState& node);

/// The rules that depend neither on what is short nor on the other victims.
bool may_ever_take(const Preemptor& preemptor, const Task& victim);
/// Whether it may take the reservation of a waiting pod. It may if it could evict that pod once
/// that ran.
bool may_displace(const Preemptor& preemptor, const Task& waiting);
/// Judges the victims from position `from` on, which one `VictimSet::take` has just added.
bool may_have_taken(const Preemptor& preemptor, const VictimSet& victim_set, std::size_t from);
/// A quick test that rules out most searches.
bool could_have_victims(const Preemptor& preemptor);

}  // namespace muster
