// Choosing few topology domains for a number of like pods, by counting alone.
#pragma once

#include <span>

#include "muster/policy/fit/overlay.hpp"

namespace muster {

/// How many such pods each node has room for, by slot.
using Capacities = std::vector<std::int64_t>;

struct Allotment {
  /// Pods for the nodes of one of the narrowest domains.
  struct Share {
    Nodes nodes;
    std::int64_t pods = 0;
  };

  std::vector<Share> shares;      ///< neighbours come one after another
  std::vector<std::size_t> used;  ///< how many domains of each level
};

/// At each level, widest first, it takes the roomiest domains whole and the tightest for the rest.
/// If the nodes have too little room, the shares have all that there is.
Allotment allot(const Nodes& nodes, std::span<const Domains* const> levels, std::int64_t pods,
                const Capacities& capacities);

}  // namespace muster
