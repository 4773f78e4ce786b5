#pragma once

#include <functional>
#include <vector>

#include "muster/model/object.hpp"
#include "muster/model/settings.hpp"
#include "muster/sim/outcome.hpp"

namespace muster::sim {

/// Is told how many jobs have ended.
using Progress = std::function<void(std::size_t ended)>;

/// Replays the jobs through a real core, in simulated time. The same input gives the same outcome.
Outcome simulate(std::vector<Object> snapshot, const Trace& trace, Settings settings,
                 const Progress& progress = {});

}  // namespace muster::sim
