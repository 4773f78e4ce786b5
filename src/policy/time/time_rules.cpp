#include "muster/policy/time/time_rules.hpp"

#include <algorithm>

namespace muster {
Time limit_end_of(const Task& task) {
  if (task.state != TaskState::Bound || task.timing.limit == kNoLimit) {
    return kNever;
  }
  return task.group == nullptr ? task.timing.started + task.timing.limit : task.group->ends_at;
}

bool is_overrun(const Cache& cache, const Task& task) {
  return limit_end_of(task) <= cache.certainly_past();
}

bool has_overruns(const Cache& cache) {
  const auto& running = cache.endings().running;
  return !running.empty() && running.begin()->time <= cache.certainly_past();
}

std::optional<Time> safe_until(const Cache& cache, const Task& task) {
  if (task.timing.min_run == Duration{} || task.state != TaskState::Bound) {
    return std::nullopt;
  }
  const Duration left = start_of(task) + task.timing.min_run - cache.certainly_past();
  return left > Duration{} ? std::optional{cache.now() + left} : std::nullopt;
}

Time expected_end(const Cache& cache, const Task& task) {
  if (task.terminating()) {
    return std::max(task.leaves_at, cache.now());
  }
  if (task.state != TaskState::Bound) {
    return task.state == TaskState::Releasing || task.has_reservation(HoldKind::Awaited)
               ? kNever
               : end_after(cache.now(), limit_of(task));
  }
  if (!is_overrun(cache, task)) {
    return std::max(limit_end_of(task), cache.now());
  }
  const bool can_be_evicted =
      cache.settings().evictions == Evictions::On && !cache.budgets_protect(task.pod);
  return can_be_evicted ? safe_until(cache, task).value_or(cache.now()) : kNever;
}

}  // namespace muster
