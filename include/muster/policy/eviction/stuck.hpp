#pragma once

#include <span>

#include "muster/policy/ask.hpp"

// Whether anything is gained by stopping a gang that is stuck.
namespace muster {

Nodes nodes_other_than(const Cache& cache, std::span<const Symbol> faulty);

/// Whether it would fit, once stopped, without the nodes where its members cannot work.
bool could_start_elsewhere(const Cache& cache, const Group& gang);

/// Whether one of the asks would fit without the stuck gangs, and not without the others alone.
bool is_in_the_way(const Cache& cache, const Group& gang, std::span<const Group* const> stuck,
                   std::span<const Ask> waiting);

}  // namespace muster
