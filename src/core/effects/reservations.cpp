#include "effects/reservations.hpp"

#include <algorithm>

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTurn = 5s;
/// For a pod that displaced others; and for a turn, while kube-scheduler is busy with other seats.
constexpr Duration kLongestLoneSeat = 60s;
constexpr Duration kBusyWithin = 1s;
constexpr Duration kFirstBackOff = 5s;
constexpr Duration kLongestBackOff = 5min;
constexpr Duration kQuotaWithoutPods = 5min;
/// Work whose room is taken this often, say by another scheduler, stops evicting for it.
constexpr int kMostLostRooms = 3;

}  // namespace

void Reservations::grant(Work& work, const PlannedSeats& seats, SeatKind kind) {
  Cache& cache = context_.cache;
  Reservation next{.kind = kind, .granted = context_.now};
  next.displaced =
      kind == SeatKind::Awaited || work.heir || (work.reservation && work.reservation->displaced);
  free_seats(work);
  for (const PlannedSeat& seat : seats) {
    Task& task = cache.edit(*seat.task);
    if (task.state == TaskState::Assumed && kind != SeatKind::Ready) {
      cache.release(task);
    }
    cache.seat(task, cache.edit(*seat.node), kind);
    next.seated.push_back(&task);
  }
  if (kind == SeatKind::Starving) {
    next.displaced = false;
    room_starver_ = &work;
  } else {
    drop_keep(work);
    work.starving.reset();
    work.heir = false;
    work.vetoed_on.clear();
  }
  if (kind == SeatKind::Ready) {
    const Duration lone = next.displaced ? kLongestLoneSeat : kTurn;
    next.deadline =
        context_.now + (work.group != nullptr ? hold_time(*work.group, context_.settings()) : lone);
  }
  if (Group* group = work.group; group != nullptr && kind != SeatKind::Starving) {
    const bool holds = kind == SeatKind::Ready || group->admission == Admission::Admitted ||
                       group->has_member_on_node();
    cache.set_admission(*group, holds ? Admission::Admitted : Admission::Awaited);
    work.quota_until = kNever;
  }
  work.reservation = std::move(next);
  schedule(work);
}

void Reservations::extend(Work& work, const PlannedSeats& seats) {
  Cache& cache = context_.cache;
  for (const PlannedSeat& seat : seats) {
    Task& task = cache.edit(*seat.task);
    cache.seat(task, cache.edit(*seat.node), SeatKind::Ready);
    work.reservation->seated.push_back(&task);
  }
  renew(work);
}

void Reservations::free_seats(Work& work) {
  const std::optional<Reservation> reservation = std::exchange(work.reservation, std::nullopt);
  if (!reservation) {
    return;
  }
  evictor_.cancel(reservation->round);
  by_round_.erase(reservation->round);
  room_starver_ = room_starver_ == &work ? nullptr : room_starver_;
  for (Task* task : reservation->seated) {
    context_.cache.unseat(*task);
  }
  if (reservation->kind != SeatKind::Ready) {
    // These kept room from others in ways that a seat on the same node would not.
    ++context_.stirs;
  }
  touch(work);
}

void Reservations::drop(Work& work) {
  if (work.has(SeatKind::Starving)) {
    stop_starving(work);
  }
  if (!work.reservation) {
    return;
  }
  Cache& cache = context_.cache;
  if (work.group != nullptr && work.group->standing() == 0) {
    // Without its seat, a member of a group that has not started may hold nothing.
    for (Task* task : work.reservation->seated) {
      if (task->state == TaskState::Assumed && !task->gone) {
        cache.release(*task);
      }
    }
  }
  free_seats(work);
  if (work.group != nullptr) {
    cache.set_admission(*work.group, Admission::None);
  }
  schedule(work);
}

void Reservations::revoke(Work& work) {
  work.heir = work.reservation && work.reservation->displaced;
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
  line_.erase(work);
}

void Reservations::admit_without_pods(Work& work) {
  stop_starving(work);
  context_.cache.set_admission(*work.group, Admission::Admitted);
  work.quota_until = context_.now + kQuotaWithoutPods;
  schedule(work);
}

void Reservations::renew(Work& work) {
  if (work.has(SeatKind::Ready)) {
    work.reservation->deadline = context_.now + hold_time(*work.group, context_.settings());
    schedule(work);
  }
}

void Reservations::keep_quota(Work& work, const QueueState& top, const QuotaAsk& ask) {
  drop_keep(work);
  work.starving->queue = ask.queue->name();
  work.starving->keep = ++last_keep_;
  context_.cache.keep(
      ask.queue->name(), top,
      {.serial = last_keep_, .priority = ask.priority, .amount = ask.extra[Horizon::Now]});
  touch(work);
}

void Reservations::keep_quota_for_seats(Work& work) {
  const QueueState* top = work.has(SeatKind::Starving) ? work.account().queue : nullptr;
  while (top != nullptr && !top->parent->is_cluster()) {
    top = top->parent;
  }
  if (top != nullptr) {
    keep_quota(work, *top, work.ask(work.first_members()));
  }
}

void Reservations::drop_keep(Work& work) {
  if (work.starving && work.starving->keep != 0) {
    context_.cache.drop_keep(work.starving->queue, std::exchange(work.starving->keep, 0));
    line_.on_relieved(context_.cache.queues().find(work.starving->queue));
  }
}

void Reservations::stop_starving(Work& work) {
  if (work.has(SeatKind::Starving)) {
    free_seats(work);
  }
  if (work.starving) {
    drop_keep(work);
    work.starving.reset();
    touch(work);
  }
}

void Reservations::set_round(Work& work, std::uint64_t round) {
  work.reservation->round = round;
  by_round_[round] = &work;
}

void Reservations::on_abandoned(std::uint64_t round) {
  if (const auto found = by_round_.find(round); found != by_round_.end()) {
    revoke(*found->second);
  }
}

bool Reservations::is_good(const Task& task) const {
  const Outlook outlook = task.seat->kind == SeatKind::Ready     ? Outlook::Offered
                          : task.seat->kind == SeatKind::Awaited ? Outlook::Later
                                                                 : Outlook::Empty;
  return !check_seat(without(context_.cache, {&task}), {.task = &task, .outlook = outlook},
                     *task.seat->node);
}

void Reservations::check_seats(const NodeState& node) {
  Members seated;
  for (const auto& occupant : node.occupancy.occupants) {
    if (occupant.task->seat && !occupant.task->issued) {
      seated.push_back(occupant.task);
    }
  }
  // Where there is room for only some, those that still wait for victims give way.
  std::ranges::stable_partition(seated,
                                [](const Task* task) { return !task->has_seat(SeatKind::Ready); });
  for (const Task* task : seated) {
    if (!task->seat || is_good(*task)) {
      continue;
    }
    Work& work = *line_.owner_of(*task);
    if (work.reservation->displaced && node.present &&
        ++work.setbacks.lost_rooms >= kMostLostRooms) {
      work.setbacks.barred_at_epoch = context_.nodes_epoch;
      work.setbacks.fingerprint = fingerprint_of(work.members);
    }
    revoke(work);
  }
}

void Reservations::check_quota(Work& work) {
  if (!work.reservation || work.has(SeatKind::Starving)) {
    return;
  }
  Members seated{work.reservation->seated.begin(), work.reservation->seated.end()};
  std::erase_if(seated, [](const Task* task) { return !task->seat || task->issued; });
  const Horizon horizon = work.has(SeatKind::Ready) ? Horizon::Now : Horizon::Later;
  if (!seated.empty() && first_shortage(work.ask(seated), {.horizon = horizon})) {
    revoke(work);
  }
}

void Reservations::lapse(Work& work) {
  work.setbacks.absent.clear();
  work.setbacks.first_absent.clear();
  Members waiting = work.members;
  for (const Task* task : work.reservation->seated) {
    if (work.takes_more_seats() && task->waiting()) {
      waiting.push_back(task);
    }
    if (task->state != TaskState::Binding) {
      work.setbacks.absent.insert(task->pod.uid);
      work.setbacks.first_absent =
          work.setbacks.first_absent.empty() ? "pod " + task->pod.name : work.setbacks.first_absent;
    }
  }
  if (work.group != nullptr || work.reservation->displaced) {
    work.setbacks.barred_at_epoch = context_.nodes_epoch;
    context_.note(work.title() + " was not bound in time, and its seats are freed");
  }
  work.setbacks.fingerprint = fingerprint_of(waiting);
  work.setbacks.retry_at =
      context_.now + back_off(kFirstBackOff, work.setbacks.failures++, kLongestBackOff);
  work.since = work.setbacks.retry_at;
  drop(work);
}

void Reservations::advance() {
  const Time now = context_.now;
  while (const auto due = timers_.take_due(now)) {
    Work& work = **due;
    if (work.reservation && work.reservation->deadline <= now) {
      Reservation& reservation = *work.reservation;
      const bool queued_behind_others = work.task != nullptr && last_arrival_ + kBusyWithin > now &&
                                        now < reservation.granted + kLongestLoneSeat;
      // Bindings that have been sent get their answer first.
      if (queued_behind_others || std::ranges::all_of(reservation.seated, &Task::issued)) {
        reservation.deadline = now + kBusyWithin;
      } else {
        lapse(work);
      }
    }
    if (work.quota_until <= now) {
      withdraw(work);
      work.setbacks.retry_at =
          work.members.empty() ? now + kQuotaWithoutPods : work.setbacks.retry_at;
    }
    touch(work);
    schedule(work);
  }
}

void Reservations::schedule(Work& work) {
  const Time next =
      std::min({work.reservation ? work.reservation->deadline : kNever, work.quota_until,
                work.setbacks.retry_at > context_.now ? work.setbacks.retry_at : kNever});
  next == kNever ? timers_.cancel(&work) : timers_.set(&work, next);
}

void Reservations::touch(Work& work) {
  work.group != nullptr ? context_.cache.touch(*work.group) : context_.cache.touch(*work.task);
}

}  // namespace muster
