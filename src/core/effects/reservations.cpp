#include "effects/reservations.hpp"

#include <algorithm>

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTurn = 5s;
/// For a pod that displaced others; and for a turn, while kube-scheduler is busy with other seats.
constexpr Duration kLongestLoneReservation = 60s;
constexpr Duration kBusyWithin = 1s;
constexpr Duration kFirstBackOff = 5s;
constexpr Duration kLongestBackOff = 5min;
constexpr Duration kQuotaWithoutPods = 5min;
/// Work whose room is taken this often, say by another scheduler, stops evicting for it.
constexpr int kMostLostRooms = 3;

}  // namespace

void Reservations::grant(Work& work, const Assignments& assignments, ReservationKind kind) {
  Cache& cache = context_.cache;
  ReservationSet next{.kind = kind, .granted = context_.now};
  next.displaced = kind == ReservationKind::Awaited || work.owed_room ||
                   (work.reserved && work.reserved->displaced);
  free_reservations(work);
  for (const Assignment& assignment : assignments) {
    Task& task = cache.edit(*assignment.task);
    if (task.state == TaskState::Assumed && kind != ReservationKind::Ready) {
      cache.release(task);
    }
    cache.reserve(task, cache.edit(*assignment.node), kind);
    next.tasks.push_back(&task);
  }
  if (kind == ReservationKind::Starving) {
    next.displaced = false;
    room_starver_ = &work;
  } else {
    drop_quota_reservation(work);
    work.starving.reset();
    work.owed_room = false;
    work.vetoed_on.clear();
  }
  if (kind == ReservationKind::Ready) {
    const Duration lone = next.displaced ? kLongestLoneReservation : kTurn;
    next.deadline =
        context_.now + (work.group != nullptr ? hold_time(*work.group, context_.settings()) : lone);
  }
  if (Group* group = work.group; group != nullptr && kind != ReservationKind::Starving) {
    const bool holds = kind == ReservationKind::Ready || group->admission == Admission::Admitted ||
                       group->has_member_on_node();
    cache.set_admission(*group, holds ? Admission::Admitted : Admission::Awaited);
    work.quota_until = kNever;
  }
  work.reserved = std::move(next);
  schedule(work);
}

void Reservations::extend(Work& work, const Assignments& assignments) {
  Cache& cache = context_.cache;
  for (const Assignment& assignment : assignments) {
    Task& task = cache.edit(*assignment.task);
    cache.reserve(task, cache.edit(*assignment.node), ReservationKind::Ready);
    work.reserved->tasks.push_back(&task);
  }
  renew(work);
}

void Reservations::free_reservations(Work& work) {
  const std::optional<ReservationSet> reserved = std::exchange(work.reserved, std::nullopt);
  if (!reserved) {
    return;
  }
  evictor_.cancel(reserved->round);
  by_round_.erase(reserved->round);
  room_starver_ = room_starver_ == &work ? nullptr : room_starver_;
  for (Task* task : reserved->tasks) {
    context_.cache.unreserve(*task);
  }
  if (reserved->kind != ReservationKind::Ready) {
    // These kept room from others in ways that a seat on the same node would not.
    ++context_.wakeups;
  }
  touch(work);
}

void Reservations::drop(Work& work) {
  if (work.has(ReservationKind::Starving)) {
    stop_starving(work);
  }
  if (!work.reserved) {
    return;
  }
  Cache& cache = context_.cache;
  if (work.group != nullptr && work.group->standing() == 0) {
    // Without its seat, a member of a group that has not started may hold nothing.
    for (Task* task : work.reserved->tasks) {
      if (task->state == TaskState::Assumed && !task->gone) {
        cache.release(*task);
      }
    }
  }
  free_reservations(work);
  if (work.group != nullptr) {
    cache.set_admission(*work.group, Admission::None);
  }
  schedule(work);
}

void Reservations::revoke(Work& work) {
  work.owed_room = work.reserved && work.reserved->displaced;
  drop(work);
}

void Reservations::withdraw(Work& work) {
  drop(work);
  stop_starving(work);
  work.quota_until = kNever;
  if (work.group != nullptr) {
    context_.cache.set_admission(*work.group, Admission::None);
  }
}

void Reservations::forget(Work& work) {
  withdraw(work);
  timers_.cancel(&work);
  backlog_.erase(work);
}

void Reservations::admit_without_pods(Work& work) {
  stop_starving(work);
  context_.cache.set_admission(*work.group, Admission::Admitted);
  work.quota_until = context_.now + kQuotaWithoutPods;
  schedule(work);
}

void Reservations::renew(Work& work) {
  if (work.has(ReservationKind::Ready)) {
    work.reserved->deadline = context_.now + hold_time(*work.group, context_.settings());
    schedule(work);
  }
}

void Reservations::reserve_quota(Work& work, const QueueState& top, const QuotaAsk& ask) {
  drop_quota_reservation(work);
  work.starving->queue = ask.queue->name();
  work.starving->kept_quota = ++last_quota_reservation_;
  context_.cache.reserve_quota(ask.queue->name(), top,
                               {.serial = last_quota_reservation_,
                                .priority = ask.priority,
                                .amount = ask.extra[Horizon::Now]});
  touch(work);
}

void Reservations::reserve_quota_too(Work& work) {
  const QueueState* top = work.has(ReservationKind::Starving) ? work.account().queue : nullptr;
  while (top != nullptr && !top->parent->is_cluster()) {
    top = top->parent;
  }
  if (top != nullptr) {
    reserve_quota(work, *top, work.ask(work.first_members()));
  }
}

void Reservations::drop_quota_reservation(Work& work) {
  if (work.starving && work.starving->kept_quota != 0) {
    context_.cache.drop_quota_reservation(work.starving->queue,
                                          std::exchange(work.starving->kept_quota, 0));
    backlog_.on_relieved(context_.cache.queues().find(work.starving->queue));
  }
}

void Reservations::stop_starving(Work& work) {
  if (work.has(ReservationKind::Starving)) {
    free_reservations(work);
  }
  if (work.starving) {
    drop_quota_reservation(work);
    work.starving.reset();
    touch(work);
  }
}

void Reservations::set_round(Work& work, std::uint64_t round) {
  work.reserved->round = round;
  by_round_[round] = &work;
}

void Reservations::on_abandoned(std::uint64_t round) {
  if (const auto found = by_round_.find(round); found != by_round_.end()) {
    revoke(*found->second);
  }
}

bool Reservations::is_good(const Task& task) const {
  const Outlook outlook = task.reservation->kind == ReservationKind::Ready     ? Outlook::Offered
                          : task.reservation->kind == ReservationKind::Awaited ? Outlook::Later
                                                                               : Outlook::Empty;
  return !fit_on_any(without(context_.cache, {&task}), {.task = &task, .outlook = outlook},
                     *task.reservation->node);
}

void Reservations::check_reservations(const NodeState& node) {
  Members tasks;
  for (const auto& occupant : node.occupancy.occupants) {
    if (occupant.task->reservation && !occupant.task->issued) {
      tasks.push_back(occupant.task);
    }
  }
  // Where there is room for only some, those that still wait for victims give way.
  std::ranges::stable_partition(
      tasks, [](const Task* task) { return !task->has_reservation(ReservationKind::Ready); });
  for (const Task* task : tasks) {
    if (!task->reservation || is_good(*task)) {
      continue;
    }
    Work& work = *backlog_.owner_of(*task);
    if (work.reserved->displaced && node.present && ++work.retry.lost_rooms >= kMostLostRooms) {
      work.retry.barred_at_epoch = context_.nodes_epoch;
      work.retry.fingerprint = fingerprint_of(work.members);
    }
    revoke(work);
  }
}

void Reservations::check_quota(Work& work) {
  if (!work.reserved || work.has(ReservationKind::Starving)) {
    return;
  }
  Members tasks{work.reserved->tasks.begin(), work.reserved->tasks.end()};
  std::erase_if(tasks, [](const Task* task) { return !task->reservation || task->issued; });
  const Horizon horizon = work.has(ReservationKind::Ready) ? Horizon::Now : Horizon::Later;
  if (!tasks.empty() && first_shortage(work.ask(tasks), {.horizon = horizon})) {
    revoke(work);
  }
}

void Reservations::lapse(Work& work) {
  work.retry.absent.clear();
  work.retry.first_absent.clear();
  Members waiting = work.members;
  for (const Task* task : work.reserved->tasks) {
    if (work.takes_more_reservations() && task->waiting()) {
      waiting.push_back(task);
    }
    if (task->state != TaskState::Binding) {
      work.retry.absent.insert(task->pod.uid);
      work.retry.first_absent =
          work.retry.first_absent.empty() ? "pod " + task->pod.name : work.retry.first_absent;
    }
  }
  if (work.group != nullptr || work.reserved->displaced) {
    work.retry.barred_at_epoch = context_.nodes_epoch;
    context_.note(work.title() + " was not bound in time, and its seats are freed");
  }
  work.retry.fingerprint = fingerprint_of(waiting);
  work.retry.retry_at =
      context_.now + back_off(kFirstBackOff, work.retry.failures++, kLongestBackOff);
  work.since = work.retry.retry_at;
  drop(work);
}

void Reservations::advance() {
  const Time now = context_.now;
  while (const auto due = timers_.take_due(now)) {
    Work& work = **due;
    if (work.reserved && work.reserved->deadline <= now) {
      ReservationSet& reserved = *work.reserved;
      const bool queued_behind_others = work.task != nullptr && last_arrival_ + kBusyWithin > now &&
                                        now < reserved.granted + kLongestLoneReservation;
      // Bindings that have been sent get their answer first.
      if (queued_behind_others || std::ranges::all_of(reserved.tasks, &Task::issued)) {
        reserved.deadline = now + kBusyWithin;
      } else {
        lapse(work);
      }
    }
    if (work.quota_until <= now) {
      withdraw(work);
      work.retry.retry_at = work.members.empty() ? now + kQuotaWithoutPods : work.retry.retry_at;
    }
    touch(work);
    schedule(work);
  }
}

void Reservations::schedule(Work& work) {
  const Time next = std::min({work.reserved ? work.reserved->deadline : kNever, work.quota_until,
                              work.retry.retry_at > context_.now ? work.retry.retry_at : kNever});
  next == kNever ? timers_.cancel(&work) : timers_.set(&work, next);
}

void Reservations::touch(Work& work) {
  work.group != nullptr ? context_.cache.touch(*work.group) : context_.cache.touch(*work.task);
}

}  // namespace muster
