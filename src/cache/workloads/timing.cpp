#include "muster/cache/workloads/timing.hpp"

#include <algorithm>

#include "muster/cache/queue_tree.hpp"

namespace muster {

QueueTimes times_of(const QueueState* queue) {
  if (queue == nullptr) {
    return {};
  }
  QueueTimes times = times_of(queue->parent);
  const QueueSpec& spec = queue->queue.spec;
  if (spec.default_time_limit) {
    times.default_limit = spec.default_time_limit->length;
  }
  if (spec.max_time_limit) {
    const Duration most = spec.max_time_limit->length;
    times.max_limit = most == kNoLimit ? most : std::min(times.max_limit, most);
  }
  if (spec.min_run_time) {
    times.min_run = spec.min_run_time->length;
  }
  return times;
}

bool has_bad_time_limit(const Task& task) {
  return task.time_limit() && !read_time_limit(task.time_limit()->view());
}

Duration limit_in_queue(const Task& task, const QueueTimes& times) {
  const std::optional<Symbol>& text = task.time_limit();
  const auto annotated = text ? read_time_limit(text->view()) : std::nullopt;
  const std::optional<Duration>& deadline = task.inherited->deadline;
  // A job's deadline also counts the time that its pods wait, so a long one is cut and not refused.
  const Duration asked =
      std::min({annotated.value_or(kNoLimit), task.pod.active_deadline.value_or(kNoLimit),
                deadline ? std::min(*deadline, times.max_limit) : kNoLimit});
  if (asked != kNoLimit) {
    return asked;
  }
  // A typo in a running pod's annotation must not cut its limit to the default.
  return text || is_service(task.pod) ? times.max_limit
                                      : std::min(times.default_limit, times.max_limit);
}

}  // namespace muster
