#pragma once

#include "muster/cache/cache.hpp"

// What time limits mean: when a job ends, when it may be evicted, and who may use kept room.

namespace muster {

/// When the pod's job reaches its time limit. `kNever` if it has none, or the pod is not Bound.
Time limit_end_of(const Task& task);

/// Whether it is past that, so that any waiting work may evict it.
bool is_overrun(const Cache& cache, const Task& task);
/// Whether any pod is.
bool has_overruns(const Cache& cache);

/// While the pod's job is inside its queue's minRunTime, when that ends.
std::optional<Time> safe_until(const Cache& cache, const Task& task);

/// When the pod's room will be free, if its job runs to its limit. It is never before now.
Time expected_end(const Cache& cache, const Task& task);

/// Whether room or quota, kept for work of `priority`, is kept from a newcomer that would end at
/// `ends_at`. A newcomer that ends in time may use it meanwhile, which is *backfill*.
inline bool is_kept_from(const Keep& keep, std::int32_t priority, std::int64_t precedence,
                         Time ends_at) {
  return priority >= precedence && (keep.start == kNever || ends_at > keep.start);
}

}  // namespace muster
