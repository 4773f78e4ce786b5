#pragma once

#include <vector>

#include "muster/cache/cache.hpp"

namespace muster {

/// The nodes for a window that gives a number of them, in order. It keeps those of `had` that still
/// serve, and adds those that come free soonest, close together. It may find too few.
std::vector<Symbol> pick_nodes(const Cache& cache, const Window& window,
                               const std::vector<Symbol>& had);

}  // namespace muster
