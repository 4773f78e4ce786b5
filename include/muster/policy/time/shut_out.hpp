#pragma once

#include "muster/policy/decide.hpp"

// Work that waits for a window to end.

namespace muster {

/// Whether windows alone would keep the pods from starting, even if nothing else ran. Such work
/// blocks nobody.
bool is_shut_out(const Cache& cache, const Ask& ask);

/// Where a lack of room is due to a window, names that instead.
std::optional<Refusal> naming_window(const Cache& cache, Ask ask, std::optional<Refusal> refusal,
                                     bool shut_out);

}  // namespace muster
