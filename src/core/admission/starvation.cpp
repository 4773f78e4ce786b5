#include "admission/starvation.hpp"

#include <algorithm>
#include <limits>
#include <set>

namespace muster {
namespace {

constexpr Duration kWithoutProgress = std::chrono::minutes{30};

/// How far the work is from fitting: the lacking shares of its queue's limit and its seats' nodes.
double distance_of(const Work& work, const Appraisal& appraisal) {
  double distance = 0;
  if (appraisal.shortage) {
    distance +=
        Ratio{appraisal.shortage->amount(), appraisal.shortage->refusal.request}.approximate();
  }
  for (const Task* task : work.reserved ? work.reserved->tasks : std::vector<Task*>{}) {
    const Occupancy& occupancy = task->reservation->node->occupancy;
    for (const auto& [resource, amount] : task->pod.request) {
      const auto& row = occupancy.ledger[resource];
      // An exclusive pod waits for every other pod, whatever its size.
      const bool alone =
          task->traits.exclusivity != Exclusivity::None && resource == pods_resource();
      const Amount lack =
          row.sum(kResidents.with(RoomUse::Starving)) - (alone ? 0 : row[RoomUse::Allocatable]);
      distance += Ratio{std::max<Amount>(lack, 0), row[RoomUse::Allocatable]}.approximate();
    }
  }
  return distance;
}

}  // namespace

bool Starvation::has_waited(const Work& work) const {
  return context_.now >= work.since + context_.settings().starvation_after;
}

void Starvation::wake_at(const Work& work, Time when) { timers_.set(subject_of(work), when); }

void Starvation::consider(Work& work, const Appraisal& appraisal) {
  const Rule rule = appraisal.shortage ? appraisal.shortage->refusal.rule : Rule::NoRoom;
  const bool hopeless = appraisal.shortage && appraisal.shortage->hopeless;
  if (hopeless || (has_waited(work) && never_fits(context_, *work.peers))) {
    reservations_.stop_starving(work);
    return;
  }
  if (work.starving && !follow_progress(work, appraisal)) {
    return;
  }
  if (!has_waited(work)) {
    wake_at(work, work.since + context_.settings().starvation_after);
    return;
  }
  if (!appraisal.shortage) {
    const Work* starver = reservations_.room_starver();
    election_due_ |=
        starver == nullptr || starver->peers->key->priority < work.peers->key->priority;
    return;
  }
  const QueueState& level = *appraisal.shortage->level;
  const bool kept =
      work.starving && std::ranges::count(level.quota_reservations, work.starving->kept_quota,
                                          &QuotaReservation::serial) > 0;
  const bool first =
      std::ranges::all_of(level.quota_reservations, [&](const QuotaReservation& reservation) {
        return reservation.priority < work.peers->key->priority;
      });
  if (!kept && rule != Rule::QuotaKept && (first || work.starving)) {
    if (!work.starving) {
      work.starving = Starving{.distance = distance_of(work, appraisal),
                               .deadline = context_.now + kWithoutProgress};
    }
    reservations_.reserve_quota(work, level, work.ask(work.first_members()));
  }
}

bool Starvation::follow_progress(Work& work, const Appraisal& appraisal) {
  Starving& starving = *work.starving;
  if (const double distance = distance_of(work, appraisal); distance < starving.distance) {
    starving.distance = distance;
    starving.deadline = context_.now + kWithoutProgress;
  }
  if (starving.deadline > context_.now) {
    wake_at(work, starving.deadline);
    return true;
  }
  reservations_.stop_starving(work);
  work.retry.starved_at = context_.now;
  work.since = context_.now;
  return false;
}

void Starvation::elect() {
  Work* starver = reservations_.room_starver();
  const bool vacated = std::exchange(had_starver_, starver != nullptr) && starver == nullptr;
  if (!std::exchange(election_due_, false) && !vacated) {
    return;
  }
  // Work whose turn ran out comes after all that has had none.
  std::vector<std::pair<std::pair<Time, SortKey>, Work*>> candidates;
  for (EquivalenceClass* peers : backlog_.short_of_room()) {
    Work* work = &peers->head();
    const bool outranks =
        starver == nullptr || (peers->key->priority > starver->peers->key->priority &&
                               work->retry.starved_at == Time::min());
    if (outranks && !work->reserved && has_waited(*work)) {
      candidates.push_back({{work->retry.starved_at, peers->sort_key()}, work});
    }
  }
  std::ranges::sort(candidates);
  const Slice slice{context_.cache};
  for (const auto& [order, work] : candidates) {
    if (never_fits(context_, *work->peers)) {
      if (slice.is_spent()) {
        election_due_ = true;  // the lanes keep these judgements, so the next try gets further
        return;
      }
      continue;
    }
    // Nodes are not kept idle for work that could not use them for want of quota.
    if (first_shortage(work->ask(work->first_members()))) {
      continue;
    }
    if (const auto assignments = nearest_nodes(context_.cache, *work)) {
      if (starver != nullptr) {
        reservations_.stop_starving(*starver);
      }
      keep_nodes(*work, *assignments);
      return;
    }
  }
}

void Starvation::keep_nodes(Work& work, const Assignments& assignments) {
  reservations_.stop_starving(work);
  reservations_.grant(work, assignments, ReservationKind::Starving);
  work.starving =
      Starving{.distance = distance_of(work, {}), .deadline = context_.now + kWithoutProgress};
  had_starver_ = true;
  reservations_.reserve_quota_too(work);
  context_.note(work.title() + " has waited long, and room is now kept for it");
}

void Starvation::advance() {
  while (const auto subject = timers_.take_due(context_.now)) {
    if (const Work* work = backlog_.find_work(*subject);
        work != nullptr && work->peers != nullptr) {
      backlog_.mark_due(*work->peers);
    }
  }
}

}  // namespace muster
