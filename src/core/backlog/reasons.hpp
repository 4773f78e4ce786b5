#pragma once

#include <optional>

#include "backlog/backlog.hpp"

namespace muster {

/// Why the work waits, by its state and by what admission last found. This plans nothing. Absent if
/// nothing in Muster holds it back.
std::optional<Refusal> known_reason(const Work& work);
/// The same for one pod, whose own obstacle comes first.
std::optional<Refusal> known_reason(const Context& context, const Backlog& backlog,
                                    const Task& task);

/// Replaces the reason if the work lacks quota now. What admission last found may be a moment old,
/// and on a standby it has found nothing.
std::optional<Refusal> with_live_quota(const Cache& cache, std::optional<Refusal> reason,
                                       const Work& work);

/// Absent unless the gang is stuck. It is not while room is being found for its replacements.
std::optional<Refusal> stuck_reason(const Group& group, const Work* work);

}  // namespace muster
