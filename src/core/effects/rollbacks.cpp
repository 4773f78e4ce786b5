#include "effects/rollbacks.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <vector>

#include "backlog/asks.hpp"
#include "effects/whole_jobs.hpp"
#include "muster/policy/eviction/stuck.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBetweenJudgements = 1s;
constexpr Duration kBetweenMarks = 5s;
constexpr Duration kFirstRepeat = 5s;
constexpr Duration kLongestRepeat = 5min;
constexpr Duration kToRestart = 2min;
/// An older annotation may be left over from a launch that worked in the end.
constexpr Duration kMarkBelieved = 1h;

bool has_fresh_mark(const Group& group, Time now) {
  return group.counts.marked > 0 && std::ranges::any_of(group.tasks, [&](const Task* task) {
           return is_member(*task) && task->pod.failed_launch &&
                  task->pod.bound_at.value_or(task->pod.created) + kMarkBelieved > now;
         });
}

/// Whether a controller would make each of its pods again.
bool comes_back(const Group& group) {
  return std::ranges::none_of(group.tasks, [](const Task* task) {
    return is_member(*task) && task->pod.controller.kind.empty();
  });
}

/// A job that is suspended also loses its pods outside the gang, such as a RayJob's submitter.
std::vector<Task*> pods_stopped_with(const Group& group) {
  const auto member = std::ranges::find_if(
      group.tasks, [](const Task* task) { return is_member(*task) && task->inherited->in_gang; });
  const Lineage lineage = member == group.tasks.end() ? Lineage{} : lineage_of(**member);
  return lineage.job() != nullptr && lineage.job()->can_be_suspended
             ? pods_below(*lineage.top())
             : std::vector(group.tasks.begin(), group.tasks.end());
}

bool is_unfit(const Group& group) { return group.is_broken() || group.is_stuck(); }

}  // namespace

void Rollbacks::note_launch(Group& group) {
  Trouble& trouble = troubles_[&group];
  trouble = {.launching = !group.run.running, .restart = trouble.restart, .clock = context_.now};
}

void Rollbacks::note_failed_binding(const Group& group, const std::string& uid) {
  if (const auto found = troubles_.find(&context_.cache.edit(group));
      found != troubles_.end() && found->second.launching) {
    Trouble& trouble = found->second;
    trouble.launch_failed = true;
    // Each pod gets the time for a second try.
    trouble.clock =
        std::max(trouble.clock, trouble.failed.insert(uid).second ? context_.now : Time::min());
    context_.cache.touch(group);
  }
}

bool Rollbacks::must_restart(const Group& group, const Restart& restart) const {
  // A dead node keeps the pods of earlier runs.
  return context_.now < restart.until && std::ranges::any_of(
                                             group.tasks,
                                             [&](const Task* task) {
                                               return task->state == TaskState::Bound &&
                                                      !task->evicting &&
                                                      task->pod.created <= restart.run_began;
                                             });
}

void Rollbacks::note_loss(const Task& lost, const Group* gang) {
  const Restart restart{.run_began = lost.pod.bound_at.value_or(lost.pod.created),
                        .until = context_.now + kToRestart};
  if (gang != nullptr && context_.leading && needs_restart_without(context_.cache, lost, *gang) &&
      must_restart(*gang, restart)) {
    troubles_[&context_.cache.edit(*gang)].restart = restart;
    context_.cache.touch(*gang);
  }
}

void Rollbacks::review_changes(const Changes& changes) {
  for (const Changes::Ended& ended : changes.ended) {
    note_loss(*ended.task, ended.group);
  }
}

void Rollbacks::review_task(Task& task) {
  if (task.state == TaskState::Releasing) {
    note_loss(task, task.group);
  }
}

void Rollbacks::conclude(Group& group) {
  const auto known = troubles_.find(&group);
  const bool goes_on = known != troubles_.end() && group.has_member_on_node();
  const bool launching = goes_on && !group.run.running;
  const bool is_stopping =
      goes_on && (group.counts.evicting > 0 || must_restart(group, known->second.restart));
  if (launching || is_stopping || is_unfit(group)) {
    follow(group, troubles_[&group]);
  } else {
    troubles_.erase(&group);
    deadlines_.cancel(&group);
  }
  if (!context_.leading || !group.has_member_on_node()) {
    marks_.cancel(&group);
  } else if ((group.counts.marked > 0 || launching) && !marks_.has(&group) && write_mark(group)) {
    marks_.set(&group, context_.now + kBetweenMarks);
  }
  if (Work* work = backlog_.find(group);
      work != nullptr && work->is(WorkState::RollingBack) && group.counts.evicting == 0) {
    group.has_member_on_node() ? work->release() : reservations_.back_off(*work);
    reservations_.touch(*work);
  }
}

void Rollbacks::follow(Group& group, Trouble& trouble) {
  const Time now = context_.now;
  if (group.run.running) {
    trouble.launching = trouble.launch_failed = false;
  } else if (!trouble.launch_failed && has_fresh_mark(group, now)) {
    trouble.launching = trouble.launch_failed = true;
    trouble.clock = now;
  }
  if (is_unfit(group) || group.counts.evicting == 0) {
    trouble.broken_since = is_unfit(group) ? std::min(trouble.broken_since, now) : kNever;
    const bool timed =
        is_unfit(group) &&
        (comes_back(group) ? group.is_stuck() : context_.settings().stops_bare_gangs);
    if (!std::exchange(trouble.timed, timed) && timed && !trouble.launch_failed) {
      trouble.clock = now;
    }
  }
  if (group.counts.bound > trouble.bound) {
    trouble.bound = group.counts.bound;
    trouble.clock = trouble.launch_failed ? std::max(trouble.clock, now) : trouble.clock;
  }
  schedule(group, trouble);
}

Time Rollbacks::deadline_of(const Group& group, const Trouble& trouble) const {
  const Settings& settings = context_.settings();
  const std::optional<Duration> limit =
      trouble.launch_failed ? gang_timeout(group, settings) : settings.broken_gang_timeout;
  const bool runs = trouble.launch_failed ? group.is_broken() : trouble.timed && is_unfit(group);
  if (!context_.leading || context_.stale || settings.evictions == Evictions::Off) {
    return kNever;
  }
  if (trouble.retry_at < trouble.restart.until && must_restart(group, trouble.restart)) {
    return std::max(context_.now, trouble.retry_at);
  }
  return limit && runs ? std::max(trouble.clock + *limit, trouble.retry_at) : kNever;
}

void Rollbacks::schedule(Group& group, const Trouble& trouble) {
  const Time deadline = deadline_of(group, trouble);
  deadline == kNever ? deadlines_.cancel(&group) : deadlines_.set(&group, deadline);
}

void Rollbacks::postpone(Duration pause) {
  for (auto& [group, trouble] : troubles_) {
    trouble.clock = std::min(trouble.clock + pause, std::max(context_.now, context_.calm_at));
    context_.cache.touch(*group);
  }
}

bool Rollbacks::write_mark(const Group& group) {
  const auto found = troubles_.find(&context_.cache.edit(group));
  const bool wanted = found != troubles_.end() && found->second.launch_failed;
  if (wanted == (group.counts.marked > 0) || (!wanted && !group.run.running)) {
    return false;
  }
  bool written = false;
  for (const Task* task : group.tasks) {
    if (task->state == TaskState::Bound && task->pod.failed_launch != wanted &&
        !(wanted && written)) {
      context_.actions.emplace_back(MarkFailedLaunch{.pod = ref_of(task->pod), .failed = wanted});
      written = true;
    }
  }
  return written;
}

bool Rollbacks::is_worth_stopping(const Group& group) const {
  constexpr std::size_t kMostAsked = 16;
  const Cache& cache = context_.cache;
  std::vector<const Group*> stuck;
  for (const auto& [other, trouble] : troubles_) {
    if (trouble.timed && trouble.clock + *context_.settings().broken_gang_timeout <= context_.now) {
      stuck.push_back(other);
    }
  }
  std::vector<Ask> waiting;
  for (const EquivalenceClass* peers : backlog_.blocked() | std::views::take(kMostAsked)) {
    waiting.push_back(ask_of(peers->head()));
  }
  return could_start_elsewhere(cache, group) || is_in_the_way(cache, group, stuck, waiting);
}

void Rollbacks::judge(Group& group) {
  Trouble& trouble = troubles_.at(&group);
  if (deadline_of(group, trouble) > context_.now) {
    return;
  }
  Work& work = backlog_.work_of(workload_of(group));
  // A group that lost a member is spared while room is being found for the replacement.
  const bool is_optional = !trouble.launch_failed && !must_restart(group, trouble.restart);
  const bool mending = is_optional && !group.has_stalled() &&
                       (work.is_ready() || work.is(WorkState::AwaitingVictims));
  if (group.counts.issued > 0 || mending || work.is(WorkState::RollingBack)) {
    deadlines_.set(&group, context_.now + kBetweenJudgements);
    return;
  }
  if (is_optional && comes_back(group) && !is_worth_stopping(group)) {
    trouble.retry_at = context_.now + kFirstRepeat;
    schedule(group, trouble);
    return;
  }

  std::vector<Victim> victims;
  for (const Task* task : pods_stopped_with(group)) {
    if (task->state == TaskState::Bound && !task->evicting) {
      victims.push_back({.task = task});
    }
  }
  const EvictionReason reason{.cause = trouble.launch_failed ? Cause::Rollback : Cause::BrokenGang,
                              .beneficiary = "group " + group.full_name.str(),
                              .ns = group.ns};
  if (context_.settings().evictions == Evictions::DryRun) {
    evictor_.rehearse(victims, reason);
    trouble.retry_at = kNever;
    return;
  }
  trouble.retry_at = context_.now + back_off(kFirstRepeat, trouble.attempts++, kLongestRepeat);
  reservations_.withdraw(work);
  work.roll_back();
  evictor_.begin(victims, reason);
}

void Rollbacks::advance() {
  while (const auto group = deadlines_.take_due(context_.now)) {
    judge(**group);
  }
  while (const auto group = marks_.take_due(context_.now)) {
    context_.cache.touch(**group);
  }
}

void Rollbacks::count_broken(Statistics& statistics, Time now) const {
  for (const auto& [group, trouble] : troubles_) {
    if (trouble.broken_since != kNever) {
      ++statistics.broken_groups;
      statistics.oldest_broken = std::max(statistics.oldest_broken, now - trouble.broken_since);
    }
  }
}

}  // namespace muster
