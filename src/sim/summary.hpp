#pragma once

#include "muster/model/accelerators.hpp"
#include "muster/sim/outcome.hpp"

namespace muster::sim {

/// Fills in the outcome's figures from its runs. `queues` has each job's queue.
void summarise(Outcome& outcome, const Trace& trace, const std::vector<Symbol>& queues,
               const Resources& cluster_size, const Accelerators& accelerators);

}  // namespace muster::sim
