#pragma once

#include "must_free.hpp"
#include "preemptor.hpp"
#include "victim_set.hpp"

// What queues' shares and guarantees say about evicting across queues.
namespace muster {

/// Whether shares and guarantees restrict taking this victim.
bool crosses_queues(const Preemptor& preemptor, const Task& victim);

/// Whether `holds` is true of the queue, and of each ancestor that the preemptor does not share.
template <typename Predicate>
bool on_branch(const Preemptor& preemptor, const QueueState* queue, Predicate holds) {
  for (const QueueState* level = queue; !level->contains(preemptor.quota().queue);
       level = level->parent) {
    if (!holds(*level)) {
      return false;
    }
  }
  return true;
}

/// Whether the waiting pod's job is in no queue, or would borrow in another queue than the ask's.
bool has_lesser_right(const Task& waiting, const QuotaAsk& ask);
/// A quick test of whether another queue has borrowed, or is about to, what the preemptor is owed.
bool has_something_to_reclaim(const Preemptor& preemptor);

/// Whether the victim's queue has something to give, even without the earlier victims. It has if it
/// is the preemptor's own, if there is none, or if the victim is a borrower.
bool queue_may_give(const Preemptor& preemptor, const VictimSet& victim_set, const Task& victim,
                    ShortResources resources);
/// A queue may fall below its guarantee, but only if none of its victims fits inside it.
bool keeps_guarantees(const Preemptor& preemptor, const VictimSet& victim_set,
                      const QueueState* queue);
/// Priority must not take a queue so far within its share that a victim, or work that waits there,
/// could reclaim. That work would evict the preemptor, which would preempt again, for ever.
bool none_could_reclaim(const Preemptor& preemptor, const VictimSet& victim_set,
                        const QueueState* queue);

/// The same within one queue, for a preemptor that cannot reclaim: whether the victim would at once
/// take back from a borrower what it has just lost.
bool would_reclaim_its_place(const Preemptor& preemptor, const VictimSet& victim_set,
                             const Victim& victim);

/// By how much the pods would take their queue, which they must have, past its `deserved`.
Resources beyond_share(const QuotaAsk& ask);

/// For a reclaim, how many times as old the victim counts. That is 1 for a pod that is all
/// borrowed. It is more where much more would be lost than is asked for: the rest of a gang, or a
/// job that is mostly within its share.
double age_factor(const Preemptor& preemptor, const Task& victim, bool with_its_gang);

}  // namespace muster
