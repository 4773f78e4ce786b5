#pragma once

#include <optional>

#include "backlog/backlog.hpp"

namespace muster {

/// Why the work waits, from what is known without planning. Absent if nothing in Muster holds it.
std::optional<Refusal> known_reason(const Context& context, const Work& work);
/// The same for one pod, whose own obstacle comes first.
std::optional<Refusal> known_reason(const Context& context, const Backlog& backlog,
                                    const Task& task);

}  // namespace muster
