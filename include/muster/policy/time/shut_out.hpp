#pragma once

#include "muster/policy/decide.hpp"

// Work that waits for a window to end.

namespace muster {

/// Whether windows alone would keep the pods from starting, even if nothing else ran. Such work
/// blocks nobody.
bool is_shut_out(const Cache& cache, const Ask& ask);

}  // namespace muster
