#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "muster/policy/fit/fit.hpp"

// Finding a node for each of several pods.
namespace muster {

struct Assignment {
  const Task* task = nullptr;
  const NodeState* node = nullptr;
};

using Assignments = std::vector<Assignment>;

Members members_of(const Assignments& assignments);

struct PlacingTerms {
  Viewpoint view{.outlook = Outlook::Plan};
  Scope scope;
  /// The caller only wants to know whether the pods fit, so the nodes need not be the best.
  bool any_nodes = false;
  bool keeps_places = true;
  /// If set, it is told why the pods found no topology domain.
  std::optional<Refusal>* why_not = nullptr;

  // `place_members` sets the rest.
  /// Preferences count until `Cache::effort` reaches this.
  std::size_t preferences_until = 0;
  /// If set, domains are chosen as though each node had room for no more members than this.
  std::span<const Amount> wanted_by_slot;

  [[nodiscard]] bool follows_preferences(const Cache& cache) const {
    return cache.effort() < preferences_until;
  }
};

/// Gives every member a node if it can, and else as many as it managed. Each member sees those that
/// were placed before it. A member keeps the node that it has reserved or is nominated for, unless
/// the others would then not fit. The overlay's layout says which members go together. Preferences
/// choose among the nodes, and never lower the number of members that get one.
Assignments place_members(const Overlay& overlay, const Members& members,
                          const PlacingTerms& terms);

/// Gives nodes to up to `wanted` of the members, smallest first.
Assignments place_any(const Overlay& overlay, const Members& members, std::size_t wanted,
                      const PlacingTerms& terms);

/// The members in sets of one shape. The set with the fewest nodes to choose from comes first.
std::vector<Members> most_constrained_first(const Overlay& overlay, const Members& members,
                                            const PlacingTerms& terms);

}  // namespace muster
