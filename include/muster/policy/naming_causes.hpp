#pragma once

#include <optional>

#include "muster/policy/ask.hpp"

namespace muster {

/// Where a lack of room has a more telling cause, a window or a node selector that no node meets,
/// names that. It reads every node, so `decide` does not do it.
std::optional<Refusal> naming_cause(const Cache& cache, const Ask& ask,
                                    std::optional<Refusal> refusal, bool shut_out);

}  // namespace muster
