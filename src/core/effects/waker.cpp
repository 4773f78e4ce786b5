#include "effects/waker.hpp"

#include "backlog/reasons.hpp"
#include "muster/policy/fit/rank.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kAfterSilence = 2s;
constexpr Duration kAfterRefusal = 100ms;
constexpr Duration kLongestWithReservation = 8s;
constexpr Duration kLongestWithoutReservation = 30s;

/// Most pods are placed sooner, and need no explanation.
constexpr Duration kBeforeExplaining = 1s;
constexpr Duration kBetweenExplanations = 250ms;
/// While Bindings flow, few reasons are written.
constexpr Duration kBindingsFlowWithin = 250ms;
constexpr Duration kBetweenBusyExplanations = 2s;
constexpr Duration kBeforeEventExpires = 45min;
constexpr Duration kBetweenIdleLaps = 5min;
constexpr std::size_t kPodsEachTime = 200;
constexpr std::size_t kEventsEachTime = 20;

}  // namespace

Waker::Waiter& Waker::waiter_of(Task& task) {
  const auto [entry, added] = waiters_.try_emplace(&task);
  if (added) {
    entry->second.since = context_.now;
    entry->second.in_rotation = rotation_.insert(rotation_.end(), &task);
  }
  return entry->second;
}

void Waker::note_refusal(Task& task, std::string reason) {
  Waiter& waiter = waiter_of(task);
  waiter.refused = true;
  waiter.told = std::move(reason);
  if (waiter.patch.write == PendingPatch::Write::Wake) {
    patches_.set(&task, context_.now +
                            back_off(kAfterRefusal, waiter.attempts - 1, kLongestWithReservation));
  }
  context_.cache.touch(task);
}

void Waker::note_pass(const Task& task) {
  if (const auto found = waiters_.find(&task); found != waiters_.end()) {
    found->second.refused = false;
    found->second.told.clear();
  }
}

void Waker::note_preemption(Task& task) {
  Waiter& waiter = waiter_of(task);
  waiter.nominated = true;
  waiter.patch = patch_for(task, waiter);
  patches_.set(&task, context_.now + kAfterSilence);
}

void Waker::inherit(Task& task) {
  if (task.stand_in) {
    return;
  }
  Waiter& waiter = waiter_of(task);
  waiter.refused |= task.pod.unschedulable;
  waiter.nominated |= !task.pod.nominated_node.empty();
  waiter.patch = {};
}

bool Waker::was_refused(const Task& task) const {
  const auto found = waiters_.find(&task);
  return found != waiters_.end() && found->second.refused;
}

Time Waker::oldest_waiting() const {
  Time oldest = kNever;
  for (const auto& [task, waiter] : waiters_) {
    if (task->waiting()) {
      const Time created =
          task->suspended ? std::min(task->pod.created, job_submitted(*task)) : task->pod.created;
      oldest = std::min(oldest, created == Time{} ? waiter.since : created);
    }
  }
  return oldest;
}

Waker::PendingPatch Waker::patch_for(const Task& task, const Waiter& waiter) const {
  using Write = PendingPatch::Write;
  const Pod& pod = task.pod;
  if (task.state != TaskState::Pending || !task.watched || !context_.active()) {
    return {};
  }
  if (pod.gated && (task.gate_opened || task.has_reservation(HoldKind::Ready))) {
    return {.write = Write::OpenGate};
  }
  if (task.reservation && task.reservation->hold->kind != HoldKind::Starving) {
    const Symbol& node = task.reservation->node->node.name;
    if (task.has_reservation(HoldKind::Ready) && waiter.refused) {
      return {.write = Write::Wake, .node = node};
    }
    // It holds the room inside kube-scheduler too, and tells a later process whom the room is for.
    const bool wanted = task.has_reservation(HoldKind::Awaited) || !pod.nominated_node.empty();
    return wanted && pod.nominated_node != node
               ? PendingPatch{.write = Write::Nominate, .node = node}
               : PendingPatch{};
  }
  if (waiter.nominated && !pod.nominated_node.empty()) {
    return {.write = Write::ClearNomination};
  }
  // Work that backs off gets no reservation, but a pod that goes alone may be placed without one.
  const Work* work = backlog_.owner_of(task);
  const bool alone = work != nullptr && (!work->whole_group || work->stage() == Stage::Finishing);
  return alone && waiter.refused && work->is(WorkState::BackingOff)
             ? PendingPatch{.write = Write::Retry}
             : PendingPatch{};
}

void Waker::follow_up(Task& task) {
  const bool waits = task.waiting() ||
                     (!task.gone && (task.state == TaskState::Binding || task.pod.gated_by_other));
  if (!waits || (task.stand_in && !task.leads)) {
    if (const auto found = waiters_.find(&task); found != waiters_.end()) {
      rotation_.erase(found->second.in_rotation);
      waiters_.erase(found);
      patches_.cancel(&task);
    }
    return;
  }
  Waiter& waiter = waiter_of(task);
  if (Work* work = waiter.refused ? backlog_.find(task) : nullptr;
      work != nullptr && work->peers != nullptr && !std::exchange(work->peers->takes_turns, true)) {
    backlog_.mark_due(*work->peers);
  }
  if (PendingPatch patch = patch_for(task, waiter); patch != waiter.patch) {
    waiter.patch = std::move(patch);
    // kube-scheduler clears a nomination whenever it is refused, so the two must not race freely.
    const bool rested = waiter.last_write + kLongestWithoutReservation < context_.now;
    const bool fresh = rested || waiter.patch.write == PendingPatch::Write::Wake ||
                       waiter.patch.write == PendingPatch::Write::OpenGate;
    waiter.attempts = fresh ? 0 : waiter.attempts;
    const bool urgent = fresh || waiter.patch.write == PendingPatch::Write::ClearNomination;
    patches_.set(&task, urgent ? context_.now
                               : waiter.last_write + back_off(kAfterRefusal, waiter.attempts,
                                                              kLongestWithReservation));
  }
}

void Waker::wake(const Task& task, const Symbol& node) {
  context_.actions.emplace_back(
      WakePod{.pod = ref_of(task.pod),
              .node = node,
              .stamp = std::to_string(context_.now.time_since_epoch().count()) + "-" +
                       std::to_string(++wakes_)});
}

bool Waker::does_better_unnominated(const Task& task) const {
  const Work& work = *backlog_.owner_of(task);
  if (work.whole_group) {
    // Nominations keep members off each other's nodes, which may be why the last hold failed.
    return work.retry.failures > 0;
  }
  // A nominated pod is tried on that node alone, which would override its preferences.
  return !work.has_firm_reservations() && has_scored_preference(task, context_.cache);
}

void Waker::send_patch(Task& task, Waiter& waiter) {
  using Write = PendingPatch::Write;
  waiter.patch = patch_for(task, waiter);
  const PendingPatch& patch = waiter.patch;
  if (patch.write == Write::None) {
    return;
  }
  if (patch.write == Write::OpenGate) {
    context_.actions.emplace_back(OpenGate{.pod = ref_of(task.pod)});
    if (!task.gate_opened) {
      context_.cache.set_gate_opened(task, true);
    }
  } else if (patch.write == Write::ClearNomination) {
    context_.actions.emplace_back(ClearNomination{.pod = ref_of(task.pod)});
  } else {
    const bool free_to_choose =
        patch.write == Write::Wake && waiter.attempts == 0 && does_better_unnominated(task);
    waiter.nominated |= !patch.node.empty();
    wake(task, free_to_choose ? Symbol{} : patch.node);
  }
  waiter.last_write = context_.now;
  patches_.set(&task, context_.now + back_off(kAfterSilence, waiter.attempts++,
                                              task.reservation ? kLongestWithReservation
                                                               : kLongestWithoutReservation));
}

bool Waker::explain(const Task& task, Waiter& waiter) {
  if (task.state != TaskState::Pending || !(task.watched || task.suspended) ||
      task.pod.gated_by_other) {
    return false;
  }
  if (waiter.since + kBeforeExplaining > context_.now) {
    lap_version_ = 0;  // another lap is needed
    return false;
  }
  const std::optional<Refusal> reason = known_reason(context_, backlog_, task);
  // Of a lone pod that lacks only nodes, kube-scheduler's own message says more.
  const bool adds_nothing =
      !reason || reason->rule == Rule::InLine ||
      (reason->rule == Rule::NoRoom && reason->group.empty() && !task.gated());
  const std::string text = adds_nothing ? "" : describe(*reason);
  // kube-scheduler never looks at a gated pod, so nothing else says why it waits.
  const bool fading = task.gated() && waiter.explained_at + kBeforeEventExpires <= context_.now;
  if (text.empty() || text == waiter.told || (text == waiter.explained && !fading)) {
    return false;
  }
  waiter.explained = text;
  waiter.explained_at = context_.now;
  if (task.stand_in) {
    const Job& job = *lineage_of(task).job();
    context_.actions.emplace_back(
        RecordEvent{.pod = ref_of(job), .kind = job.kind, .reason = "Waiting", .message = text});
    return true;
  }
  if (task.gated()) {
    context_.actions.emplace_back(ExplainGate{.pod = ref_of(task.pod), .message = text});
  }
  context_.actions.emplace_back(
      RecordEvent{.pod = ref_of(task.pod), .reason = "Waiting", .message = text});
  if (waiter.refused && !task.reservation && (!reason->group.empty() || !reason->queue.empty())) {
    wake(task, {});  // so that its condition gets the new text
  }
  return true;
}

void Waker::explain_some(bool busy) {
  last_explained_ = context_.now;
  if (left_in_lap_ == 0) {
    left_in_lap_ = rotation_.size();
    lap_version_ = context_.version();
  }
  left_in_lap_ = std::min(left_in_lap_, rotation_.size());
  std::size_t events = busy ? 1 : kEventsEachTime;
  for (std::size_t pods = 0; pods < kPodsEachTime && events > 0 && left_in_lap_ > 0; ++pods) {
    Task* task = rotation_.front();
    rotation_.splice(rotation_.end(), rotation_, rotation_.begin());
    --left_in_lap_;
    events -= explain(*task, waiters_.at(task)) ? 1U : 0U;
  }
}

void Waker::advance() {
  const bool busy = context_.last_binding + kBindingsFlowWithin > context_.now;
  while (const auto task = patches_.take_due(context_.now)) {
    send_patch(**task, waiters_.at(*task));
  }
  if (next_due() <= context_.now) {
    last_turn_ = context_.now;
    if (!busy || last_explained_ + kBetweenBusyExplanations <= context_.now) {
      explain_some(busy);
    }
  }
}

Time Waker::next_due() const {
  const bool lap_due = left_in_lap_ > 0 || lap_version_ != context_.version();
  return std::min(patches_.next(),
                  rotation_.empty() || !context_.settings().writes_reports
                      ? kNever
                      : last_turn_ + (lap_due ? kBetweenExplanations : kBetweenIdleLaps));
}

}  // namespace muster
