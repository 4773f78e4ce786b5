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
    times.max_limit = std::min(times.max_limit, spec.max_time_limit->length);
  }
  if (spec.min_run_time) {
    times.min_run = spec.min_run_time->length;
  }
  return times;
}

bool has_bad_time_limit(const Pod& pod) {
  return pod.time_limit && !read_time_limit(pod.time_limit->view());
}

Duration asked_limit(const Pod& pod) {
  const auto annotated = pod.time_limit ? read_time_limit(pod.time_limit->view()) : std::nullopt;
  return std::min(annotated.value_or(kNoLimit), pod.active_deadline.value_or(kNoLimit));
}

Duration limit_in_queue(const Pod& pod, const QueueTimes& times) {
  if (const Duration asked = asked_limit(pod); asked != kNoLimit) {
    return asked;
  }
  // A typo in a running pod's annotation must not cut its limit to the default.
  return pod.time_limit ? times.max_limit : std::min(times.default_limit, times.max_limit);
}

}  // namespace muster
