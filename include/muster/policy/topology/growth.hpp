#pragma once

#include "muster/cache/cache.hpp"
#include "muster/cache/workloads/workload.hpp"
#include "muster/policy/fit/placing.hpp"

namespace muster {

/// Empty unless the gang runs, and has pods that wait for a segment which has not started.
/// While it is `launching`, the segment that was next stays so, and a failed Binding can be
/// retried.
Growth growth_of(const Cache& cache, const Group& group, bool launching);

/// Nodes for as many of the gang's further pods as have room and quota, beside those that have
/// reservations.
Assignments places_of_followers(const Cache& cache, const Workload& gang);

}  // namespace muster
