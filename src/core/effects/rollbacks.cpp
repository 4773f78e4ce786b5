#include "effects/rollbacks.hpp"

namespace muster {
namespace {

constexpr Duration kBetweenJudgements = std::chrono::seconds{1};

}  // namespace

void Rollbacks::note_launch(Group& group) {
  launch_failed_[&group] = false;
  timers_.set(&group, context_.now + hold_time(group, context_.settings()));
}

void Rollbacks::note_failed_binding(const Group& group) {
  if (const auto launch = launch_failed_.find(&group); launch != launch_failed_.end()) {
    launch->second = true;
  }
}

void Rollbacks::review(Group& group) {
  if (group.run.running || !group.has_member_on_node()) {
    launch_failed_.erase(&group);
    timers_.cancel(&group);
  }
  if (Work* work = backlog_.find(group);
      work != nullptr && work->is<state::RollingBack>() && group.counts.evicting == 0) {
    group.has_member_on_node() ? work->release() : reservations_.back_off(*work);
    reservations_.touch(*work);
  }
}

void Rollbacks::judge(Group& group) {
  if (group.counts.issued > 0 || context_.stale) {
    timers_.set(&group, context_.now + kBetweenJudgements);
    return;
  }
  if (!launch_failed_.extract(&group).mapped() || context_.settings().evictions == Evictions::Off) {
    return;
  }
  std::vector<Victim> victims;
  for (const Task* task : group.tasks) {
    if (task->state == TaskState::Bound && !task->evicting) {
      victims.push_back({.task = task});
    }
  }
  const EvictionReason reason{.cause = Cause::Rollback,
                              .beneficiary = "group " + group.full_name.str()};
  if (context_.settings().evictions == Evictions::DryRun) {
    evictor_.rehearse(victims, reason);
  } else if (!victims.empty()) {
    Work& work = backlog_.work_of(group);
    reservations_.withdraw(work);
    work.roll_back();
    evictor_.begin(victims, reason);
  }
}

void Rollbacks::stand_down() {
  launch_failed_.clear();
  timers_ = {};
}

void Rollbacks::advance() {
  while (const auto group = timers_.take_due(context_.now)) {
    judge(**group);
  }
}

}  // namespace muster
