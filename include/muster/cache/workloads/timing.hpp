#pragma once

#include <optional>

#include "muster/model/pod.hpp"
#include "muster/model/time_limit.hpp"

// How long a pod may run, and how long it is safe from eviction.

namespace muster {

struct QueueState;

/// What a queue and its ancestors say about time.
struct QueueTimes {
  Duration default_limit = kNoLimit;  ///< the nearest
  Duration max_limit = kNoLimit;      ///< the least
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

[[nodiscard]] bool has_bad_time_limit(const Pod& pod);
/// The lesser of the pod's annotation and its activeDeadlineSeconds.
Duration asked_limit(const Pod& pod);
/// What it asks for, else its queue's default, else its queue's maximum.
Duration limit_in_queue(const Pod& pod, const QueueTimes& times);

}  // namespace muster
