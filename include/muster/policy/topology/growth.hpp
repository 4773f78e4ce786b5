#pragma once

#include "muster/cache/cache.hpp"

namespace muster {

/// Empty unless the gang runs, and has pods that wait for a segment which has not started.
Growth growth_of(const Cache& cache, const Group& group);

}  // namespace muster
