#pragma once

#include <optional>

#include "muster/policy/decide_eviction.hpp"

// Whether pods that are already terminating will leave enough room, so that nobody need go.
namespace muster {

std::optional<WaitForTermination> wait_as_loop(const Cache& cache, Ask ask, bool owed_room);

/// A node where the pod could start already does not count. kube-scheduler has found something
/// against that node which Muster does not see.
std::optional<WaitForTermination> wait_as_verb(const Cache& cache, Ask ask);

}  // namespace muster
