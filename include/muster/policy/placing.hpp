#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "muster/policy/fit.hpp"
#include "muster/policy/shape.hpp"

namespace muster {

struct Assignment {
  const Task* task = nullptr;
  const NodeState* node = nullptr;
};

using Assignments = std::vector<Assignment>;

struct PlacingTerms {
  Outlook outlook = Outlook::Plan;
  std::int64_t precedence = 0;
  /// Only these nodes, unless it is empty.
  std::span<const NodeState* const> nodes;
};

/// Seats all the members if it can, each seeing the ones before it, and else as many as it managed.
/// A member stays where it has a seat or a nomination, unless that costs the whole plan.
///
/// With `Outlook::Empty` the seats are those nearest to fitting as the cluster stands.
Assignments place_members(const Overlay& overlay, const Members& members,
                          const PlacingTerms& terms);

/// Seats up to `wanted` of the members, smallest first.
Assignments place_any(const Overlay& overlay, const Members& members, std::size_t wanted,
                      const PlacingTerms& terms);

/// An overlay without the members' own claims and seats.
Overlay without(const Cache& cache, const Members& members);

}  // namespace muster
