#include "effects/reservations.hpp"

#include <algorithm>

#include "backlog/asks.hpp"
#include "muster/policy/topology/growth.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

/// How long a lone pod's turn lasts.
constexpr Duration kTurn = 5s;
/// For a pod that others were evicted for; and for a turn, while kube-scheduler is busy with
/// others.
constexpr Duration kLongestLoneReservation = 60s;
constexpr Duration kBusyWithin = 1s;
constexpr Duration kFirstBackOff = 5s;
constexpr Duration kLongestBackOff = 5min;
constexpr Duration kQuotaWithoutPods = 5min;
/// Work whose room is taken this often, say by another scheduler, stops evicting for it.
constexpr int kMostLostRooms = 3;

bool has_cleared_room(const Task* task) { return task->reservation->hold->cleared; }

/// kube-scheduler counts a nominated pod and the victims that it waits for, both at once. Until
/// those are gone, it may see no room for a third pod on that node, though Muster does.
bool is_hidden_from_scheduler(const Cache& cache, const Task& task) {
  if (!task.reservation || task.state != TaskState::Pending) {
    return false;
  }
  Overlay overlay{cache};
  overlay.unplace(task, *task.reservation->node);
  return !fit_on_offered(overlay, task, *task.reservation->node,
                         {.precedence = Viewpoint::kAboveAll})
              .fits();
}

}  // namespace

Hold& Reservations::grant(Work& work, const Assignments& assignments, Hold terms) {
  Cache& cache = context_.cache;
  const HoldKind kind = terms.kind;
  terms.since = context_.now;
  release(work);
  Hold& hold = work.take(std::move(terms));
  add_pods(hold, assignments);
  if (kind == HoldKind::Starving) {
    return hold;
  }
  work.retry.owed_room = false;
  work.retry.spared_others_victims &= kind == HoldKind::Awaited;
  work.retry.vetoed_on.clear();
  work.retry.not_lent = {};

  if (const Group* group = work.group; work.whole_group) {
    const bool holds = kind == HoldKind::Ready || group->admission == Admission::Admitted ||
                       group->has_member_on_node();
    cache.set_admission(*group, holds ? Admission::Admitted : Admission::Awaited);
  }
  schedule(work);
  return hold;
}

void Reservations::add_pods(Hold& hold, const Assignments& assignments) {
  Cache& cache = context_.cache;
  for (const Assignment& assignment : assignments) {
    Task& task = cache.edit(*assignment.task);
    if (task.state == TaskState::Assumed && hold.kind != HoldKind::Ready) {
      cache.release(task);
    }
    cache.reserve(task, {.node = &cache.edit(*assignment.node), .hold = &hold});
    hold.pods.push_back(&task);
  }
}

void Reservations::reserve(Work& work, const Assignments& assignments) {
  const Hold* before = work.reserved();
  const bool displaced = work.retry.owed_room || (before != nullptr && before->displaced);
  const Duration lone = displaced ? kLongestLoneReservation : kTurn;
  Hold& hold =
      grant(work, assignments,
            {.until = context_.now +
                      (work.whole_group ? gang_timeout(*work.group, context_.settings()) : lone),
             .keep = {.stops_reclaim = work.overdue},
             .displaced = displaced,
             .cleared = work.retry.owed_room || (before != nullptr && before->cleared)});
  if (work.whole_group && work.group->starts_together()) {
    hold.followers = std::make_unique<Hold>(Hold{.owner = work.id,
                                                 .kind = HoldKind::Starving,
                                                 .since = hold.since,
                                                 .is_for_followers = true});
    add_pods(*hold.followers, places_of_followers(context_.cache, work));
  }
}

void Reservations::make_room(Work& work, const EvictionPlan& plan, EvictionReason reason) {
  const Task& first = *plan.assignments.front().task;
  reason.ns = first.pod.ns;
  reason.for_pod = beneficiary_of(first);
  if (!plan.victims.empty() && context_.settings().evictions == Evictions::DryRun) {
    Members victims(plan.victims.size());
    std::ranges::transform(plan.victims, victims.begin(), &Victim::task);
    if (std::exchange(work.retry.rehearsed, fingerprint_of(victims)) != fingerprint_of(victims)) {
      evictor_.rehearse(plan.victims, reason);
    }
    return;
  }
  const bool cleared = !plan.victims.empty() ||
                       (plan.displaced.empty() && context_.cache.has_terminating()) ||
                       std::ranges::any_of(plan.displaced, has_cleared_room);
  const bool tentative = reason.tentative = !plan.victims.empty() && work.is_guessed();
  const bool spared = displace(work, plan, reason.schedulers_node == nullptr);
  Hold& hold =
      grant(work, plan.assignments,
            {.kind = HoldKind::Awaited,
             .until = tentative ? context_.now + context_.settings().group_timeout : kNever,
             .displaced = true,
             .tentative = tentative,
             .cleared = cleared && !tentative});
  if (!plan.victims.empty()) {
    hold.round = evictor_.begin(plan.victims, std::move(reason));
    by_round_[hold.round] = &work;
    // The victims may leave more room than the work needs, and starving work has first claim to it.
    for (const Work* starving : room_starvers_) {
      if (starving->peers != nullptr) {
        starving->peers->search_due = true;
        backlog_.recheck(*starving->peers);
      }
    }
  }
  if (spared) {
    Ask ask = ask_of(context_.cache, work, members_of(plan.assignments));
    ask.outlook = Outlook::Later;
    ask.calls_off_evictions = true;
    if (!fits(decide(context_.cache, ask, Detail::Verdict))) {
      revoke(work);
    }
  }
}

/// The other work's victims are spared if they still can be. The plan may have counted on them, and
/// must then be made again. If that leads back here, they go after all, unless nothing has
/// confirmed the template that they would go for.
bool Reservations::displace(Work& work, const EvictionPlan& plan, bool may_plan_again) {
  may_plan_again = may_plan_again && !work.retry.spared_others_victims;
  bool spared = false;
  for (const Task* task : plan.displaced) {
    Work* other = task->reservation ? backlog_.find_work(task->reservation->hold->owner) : nullptr;
    if (other == nullptr) {
      continue;
    }
    context_.note(work.title() + " takes the room that " + other->title() + " waited for");
    const std::uint64_t round = other->reserved()->round;
    if ((may_plan_again && evictor_.may_spare(round)) || other->reserved()->tentative) {
      spared = work.retry.spared_others_victims = true;
      other->retry.taken_by = work.id;

      drop(*other);
      continue;
    }
    by_round_.erase(round);
    other->hold()->round = 0;
    evictor_.note_takeover(*task, *plan.assignments.front().task);
    revoke(*other);
  }
  return spared;
}

void Reservations::keep_nodes(Work& work, const Assignments& assignments, Hold terms) {
  terms.kind = HoldKind::Starving;
  grant(work, assignments, std::move(terms));
  room_starvers_.push_back(&work);
  // It must still have quota when its nodes are free.
  if (const QueueState* top = top_of_kept_quota(ask_of(work).quota, work.overdue)) {
    reserve_quota(work, *top);
  }
}

void Reservations::keep_quota(Work& work, Hold terms, const QueueState* top) {
  terms.kind = HoldKind::Starving;
  terms.since = context_.now;
  terms.has_nodes = false;
  work.take(std::move(terms));
  top == nullptr ? touch(work) : reserve_quota(work, *top);
}

void Reservations::extend(Work& work, const Assignments& assignments) {
  add_pods(*work.hold(), assignments);
  renew(work);
}

/// Ends the state that holds reservations or kept quota, if the work is in one.
void Reservations::release(Work& work) {
  const Hold* set = work.reserved();
  if (work.hold() == nullptr) {
    return;
  }
  drop_quota_reservation(work);
  if (set != nullptr) {
    evictor_.cancel(set->round);
    by_round_.erase(set->round);
    for (const Hold* part = set; part != nullptr; part = part->followers.get()) {
      for (Task* task : part->pods) {
        if (!work.is_ready() && task->reservation) {
          backlog_.note_unkept(*task->reservation->node);
        }
        context_.cache.unreserve(*task);
      }
    }
    // Room that was not free yet was kept from others in ways that the cache does not report.
    context_.wakeups += work.is_ready() ? 0U : 1U;
  }
  if (std::erase(room_starvers_, &work) > 0) {
    ++vacancies_;
    // With the room that was kept, some work may fit without its victims.
    for (const auto& [round, evicting] : by_round_) {
      if (evicting->peers != nullptr && evictor_.may_spare(round)) {
        backlog_.recheck(*evicting->peers);
      }
    }
  }
  work.release();
  touch(work);
}

void Reservations::drop(Work& work) {
  if (work.reserved() == nullptr) {
    return;
  }
  Cache& cache = context_.cache;
  const Group* admitted = work.whole_group && !work.is(WorkState::Starving) ? work.group : nullptr;
  if (admitted != nullptr && admitted->starts_together()) {
    // Without its reservation, a member of a group that has not started may hold nothing.
    for (Task* task : work.reserved()->pods) {
      if (task->state == TaskState::Assumed && !task->gone) {
        cache.release(*task);
      }
    }
  }
  release(work);
  if (admitted != nullptr) {
    cache.set_admission(*admitted, Admission::None);
  }
  schedule(work);
}

void Reservations::revoke(Work& work) {
  work.retry.owed_room = work.reserved() != nullptr && work.reserved()->displaced;
  drop(work);
}

void Reservations::withdraw(Work& work) {
  drop(work);
  stop_starving(work);
  work.give_up_quota();
  if (work.whole_group) {
    context_.cache.set_admission(*work.group, Admission::None);
  }
}

void Reservations::stop_starving(Work& work) {
  if (work.is(WorkState::Starving)) {
    release(work);
  }
}

void Reservations::back_off(Work& work) {
  drop(work);
  work.since =
      context_.now + muster::back_off(kFirstBackOff, work.retry.failures++, kLongestBackOff);
  back_off_until(work, work.since);
}

void Reservations::back_off_until(Work& work, Time until) {
  work.back_off(std::min(until, context_.now + kLongestBackOff));
  work.retry.failures == 1 ? void(first_retries_.insert(&work)) : void(first_retries_.erase(&work));
  schedule(work);
}

bool Reservations::awaits_first_retry(const QueueState& level, std::int32_t priority) const {
  return std::ranges::any_of(first_retries_, [&](const Work* work) {
    return work->is(WorkState::BackingOff) && !work->members.empty() &&
           level.contains(work->account->queue) &&
           work->members.front()->traits.priority >= priority;
  });
}

void Reservations::forget(Work& work) {
  withdraw(work);
  timers_.cancel(&work);
  first_retries_.erase(&work);
  backlog_.erase(work);
}

void Reservations::admit_without_pods(Work& work) {
  stop_starving(work);
  context_.cache.set_admission(*work.group, Admission::Admitted);
  work.hold_quota(context_.now + kQuotaWithoutPods);
  schedule(work);
}

void Reservations::renew(Work& work) {
  if (work.is_ready()) {
    work.hold()->until = context_.now + gang_timeout(*work.group, context_.settings());
    schedule(work);
  }
}

void Reservations::reserve_quota(Work& work, const QueueState& top) {
  drop_quota_reservation(work);
  work.hold()->quota = {
      .top = top.name(), .only_for_user = !top.user.empty(), .serial = ++last_quota_reservation_};
  quota_starvers_[last_quota_reservation_] = &work;
  post_quota_reservation(work);
  touch(work);
}

void Reservations::retime_quota(Work& work, Keep keep) {
  Hold& hold = *work.hold();
  hold.keep = keep;
  context_.cache.drop_quota_reservation(hold.quota.leaf, hold.quota.user, hold.quota.serial);
  backlog_.on_quota_freed(context_.cache.queues().find(hold.quota.leaf));
  post_quota_reservation(work);
}

void Reservations::post_quota_reservation(Work& work) {
  const QueueTree& queues = context_.cache.queues();
  const QuotaAsk quota = ask_of(work).quota;
  Hold& hold = *work.hold();
  const QueueState* top = hold.quota.top.empty() ? &queues.cluster() : queues.find(hold.quota.top);
  if (quota.first_level() == nullptr || top == nullptr || !top->contains(quota.queue)) {
    stop_starving(work);  // its queue has moved, so it has a new limit to wait at
    return;
  }
  hold.quota.leaf = quota.first_level()->name();
  hold.quota.user = identity_of(work.account->key);
  QueueTree::reserve_quota(levels_kept_for(quota, hold.quota.only_for_user ? nullptr : top),
                           {.serial = hold.quota.serial,
                            .priority = quota.priority,
                            .amount = quota.extra[Horizon::Now],
                            .keep = hold.keep});
}

void Reservations::review_changes(const Changes& changes) {
  for (const auto& [task, resized] : changes.arrived) {
    Work* work = task->reservation ? backlog_.find_work(task->reservation->hold->owner) : nullptr;
    // Its controller is at work, so the rest of its pods get their time.
    if (work != nullptr && work->reserved_until() != kNever) {
      const Duration more =
          work->whole_group ? gang_timeout(*work->group, context_.settings()) : kTurn;
      work->hold()->until = std::max(work->hold()->until, context_.now + more);
      schedule(*work);
    }
    if (work != nullptr && resized) {
      check_quota(*work);
    }
  }
  // Linking the queues anew has dropped what they kept.
  for (const auto& [serial, work] :
       changes.queues ? quota_starvers_ : decltype(quota_starvers_){}) {
    post_quota_reservation(*work);
  }
}

void Reservations::drop_quota_reservation(Work& work) {
  if (const Hold::Quota kept = std::exchange(work.hold()->quota, {}); kept.serial != 0) {
    quota_starvers_.erase(kept.serial);
    context_.cache.drop_quota_reservation(kept.leaf, kept.user, kept.serial);
    backlog_.on_quota_freed(context_.cache.queues().find(kept.leaf), true);
  }
}

void Reservations::on_abandoned(std::uint64_t round) {
  if (const auto found = by_round_.find(round); found != by_round_.end()) {
    revoke(*found->second);
  }
}

bool Reservations::still_fits(const Task& task) const {
  const Outlook outlook = task.has_reservation(HoldKind::Ready)     ? Outlook::Offered
                          : task.has_reservation(HoldKind::Awaited) ? Outlook::Later
                                                                    : Outlook::Empty;
  const Fit fit = fit_on_any(without(context_.cache, {&task}), task, *task.reservation->node,
                             {.outlook = outlook, .timeless = outlook == Outlook::Empty});
  // Affinity and spread hold for the gang in the order that it was planned, and not for each member
  // alone.
  return fit.fits() || (fit.by_neighbours && fit.broken_rule != Rule::AntiAffinity);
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
      tasks, [](const Task* task) { return !task->has_reservation(HoldKind::Ready); });
  for (const Task* task : tasks) {
    if (!task->reservation || still_fits(*task)) {
      continue;
    }
    if (!task->is_planned()) {
      context_.cache.unreserve(context_.cache.edit(*task));
      continue;
    }
    Work& work = *backlog_.owner_of(*task);
    if (work.reserved()->displaced && node.present && ++work.retry.lost_rooms >= kMostLostRooms) {
      work.retry.ban.emplace(context_, work.members);
    }
    revoke(work);
  }
}

void Reservations::check_quota(Work& work) {
  if (work.reserved() == nullptr || work.is(WorkState::Starving)) {
    return;
  }
  Members tasks{work.reserved()->pods.begin(), work.reserved()->pods.end()};
  std::erase_if(tasks, [](const Task* task) { return !task->reservation || task->issued; });
  Ask ask = ask_of(context_.cache, work, tasks);
  ask.outlook = work.is_ready() ? Outlook::Plan : Outlook::Later;
  if (!tasks.empty() && shortage_in(decide(context_.cache, ask, Detail::Quota)) != nullptr) {
    revoke(work);
  }
}

/// Its pods did not all come to bind in time.
void Reservations::lapse(Work& work) {
  RetryState& retry = work.retry;
  retry.absent.clear();
  retry.first_absent.clear();
  Members waiting = work.members;
  for (const Task* task : work.reserved()->pods) {
    if (work.is(WorkState::Finishing) && task->waiting()) {
      waiting.push_back(task);
    }
    if (task->stand_in && !task->comes_later && !task->suspended) {
      context_.cache.give_up_on(*task);
    }
    if (task->state != TaskState::Binding) {
      retry.absent.insert(task->pod.uid);
      retry.first_absent =
          retry.first_absent.empty() ? "pod " + task->pod.name : retry.first_absent;
    }
  }
  if (work.has_firm_reservations()) {
    if (!context_.in_outage()) {
      retry.ban.emplace(context_, waiting);
    }
    context_.note(work.title() + " was not bound in time, and its reservations are freed");
  }
  retry.fingerprint = fingerprint_of(waiting);
  back_off(work);
}

void Reservations::on_deadline(Work& work) {
  const Time now = context_.now;
  if (const Hold* set = work.reserved(); work.reserved_until() <= now) {
    const bool queued_behind_others = !work.whole_group && last_arrival_ + kBusyWithin > now &&
                                      now < set->since + kLongestLoneReservation;
    // Bindings that have been sent get their answer first, and a later stage takes its time.
    const auto is_not_late = [](const Task* task) { return task->issued || task->comes_later; };
    const auto is_hidden = [&](const Task* task) {
      return is_hidden_from_scheduler(context_.cache, *task);
    };
    const bool is_sure = !set->tentative;
    if (is_sure && (queued_behind_others || std::ranges::all_of(set->pods, is_not_late))) {
      work.hold()->until =
          now + (std::ranges::any_of(set->pods, &Task::comes_later) ? kLongestLoneReservation
                                                                    : kBusyWithin);
    } else if (is_sure &&
               ((context_.in_outage() && (set->displaced || work.is(WorkState::Finishing))) ||
                std::ranges::any_of(set->pods, is_hidden))) {
      revoke(work);
    } else {
      lapse(work);
    }
  }
  if (work.backs_off_until() <= now) {
    work.end_back_off();
  }
  if (work.quota_until() <= now) {
    withdraw(work);
    if (work.members.empty()) {
      work.back_off(now + kQuotaWithoutPods);
    }
  }
}

void Reservations::advance() {
  while (const auto work = timers_.take_due(context_.now)) {
    on_deadline(**work);
    touch(**work);
    schedule(**work);
  }
}

void Reservations::schedule(Work& work) {
  work.deadline() == kNever ? timers_.cancel(&work) : timers_.set(&work, work.deadline());
}

void Reservations::touch(Work& work) {
  work.whole_group ? context_.cache.touch(*work.group)
                   : context_.cache.touch(*work.members.front());
}

}  // namespace muster
