#pragma once

#include <optional>

#include "muster/model/pod.hpp"
#include "muster/model/time_limit.hpp"

// How long a pod may run, and how long it is safe from eviction.

namespace muster {

struct QueueState;
struct Task;

/// What a queue and its ancestors say about time.
struct QueueTimes {
  Duration default_limit = kNoLimit;  ///< the nearest
  Duration max_limit = kNoLimit;      ///< the least, below any queue that says `none`
  Duration min_run{};                 ///< the nearest

  friend bool operator==(const QueueTimes&, const QueueTimes&) = default;
};

QueueTimes times_of(const QueueState* queue);

/// The times of one pod. A gang's members share theirs; see `limit_of` and `start_of`.
struct Timing {
  Duration limit = kNoLimit;
  Duration min_run{};
  Time started = kNever;  ///< set while it is on a node

  [[nodiscard]] bool has_rules() const { return limit != kNoLimit || min_run > Duration{}; }
};

[[nodiscard]] bool has_bad_time_limit(const Task& task);
/// What it and its job ask for, else its queue's default, else its queue's maximum. A service has
/// no default.
Duration limit_in_queue(const Task& task, const QueueTimes& times);

}  // namespace muster
