#include "reclaimers.hpp"

#include <algorithm>

#include "muster/policy/decide.hpp"
#include "muster/policy/time/timeline.hpp"

namespace muster {

bool would_be_reclaimed(const Preemptor& preemptor, const EvictionPlan& plan) {
  const Cache& cache = preemptor.cache;
  const Ask& ask = preemptor.ask;
  // A job past its limit has no claim to stay, whoever gets its room.
  const auto had_victims = [](const Task* task) { return task->reservation->hold->cleared; };
  const bool costs_nothing =
      std::ranges::all_of(plan.victims, &Victim::overrun) &&
      (!plan.victims.empty() || std::ranges::none_of(plan.displaced, had_victims));
  if (costs_nothing || preemptor.basis == Basis::Reclaim || !preemptor.terms.reclaimers ||
      ask.quota.queue == nullptr ||
      !would_be_on_loan(ask.quota, *ask.account, ask.quota.queue->parent)) {
    return false;
  }
  Timeline cleared{cache};
  cleared.set_kept_quota({});
  for (const Victim& victim : plan.victims) {
    cleared.end(*victim.task);
  }
  std::vector<Ask> reclaimers = preemptor.terms.reclaimers(cleared.relief(), plan.displaced);
  std::erase_if(reclaimers, [&](const Ask& other) {
    return other.quota.queue == ask.quota.queue ||
           !would_be_on_loan(ask.quota, *ask.account, other.quota.queue) ||
           !has_share(cache, other, cleared.relief());
  });
  if (reclaimers.empty()) {
    return false;
  }
  Timeline started = cleared.branch();
  started.start(ask, plan.assignments);
  const auto needs_the_room = [&](Ask other, std::int64_t precedence) {
    const auto fits_in = [&](const Timeline& future) {
      other.future = &future;
      // Once these pods are reclaimed, what they took from waiting work is free too.
      other.displaced = &future == &cleared ? plan.displaced : Members{};
      std::erase_if(other.displaced,
                    [&](const Task* task) { return workload_id_of(*task) == other.id; });

      other.precedence = precedence;
      other.quota.limit = kNoLimit;  // work that awaits victims cannot backfill
      return fits(decide(cache, other, Detail::Verdict));
    };
    // What it would have beside these pods may be kept for other work once they stop waiting.
    return fits_in(cleared) && (other.id == preemptor.terms.history.taken_by || !fits_in(started));
  };
  // It may or may not get the room that is kept for starving work.
  const auto taker = std::ranges::find_if(reclaimers, [&](const Ask& other) {
    return needs_the_room(other, Viewpoint::kAboveAll) || needs_the_room(other, other.precedence);
  });
  if (taker != reclaimers.end()) {
    preemptor.notes.reclaimer = taker->members.front();
  }
  return taker != reclaimers.end();
}

}  // namespace muster
