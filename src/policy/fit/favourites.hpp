#pragma once

#include <optional>
#include <vector>

#include "muster/policy/fit/placing.hpp"
#include "preferences.hpp"

namespace muster {

/// Yields the best node for each member of one shape in turn, preferences included.
///
/// Each member changes how the next one likes a whole domain. To spare weighing every node again,
/// it keeps together the nodes that are liked the same and will stay so, and weighs one of each.
class Favourites {
 public:
  /// `choice` has the nodes that the sample may fit.
  Favourites(const Overlay& overlay, const Task& sample, const PlacingTerms& terms,
             Placement placement, const std::vector<Rank>& choice);

  /// Null if the member fits none of the nodes.
  const NodeState* best_for(const Task& member);
  /// Call it once the overlay has the member on the node that `best_for` gave.
  void note_placed(const Task& member);

 private:
  struct Peers {
    std::vector<Rank> heap;
    std::optional<std::size_t> fuller;  ///< where one of them belongs after it has taken a member
  };

  [[nodiscard]] auto worse() const {
    return [this](const Rank& a, const Rank& b) { return order_(b, a); };
  }
  [[nodiscard]] Fit fit_of(const Task& member, const Rank& rank) const;
  void drop_best(Peers& peers) const;

  const Overlay& overlay_;
  const Viewpoint view_;
  const RankOrder order_;
  Preferences preferences_;
  std::vector<Peers> peers_;
  std::size_t chosen_ = 0;
};

/// Whether a node with this answer takes the pod now, or may once its siblings are elsewhere.
inline bool stays_in_choice(const Fit& fit) {
  return fit.fits() || fit.broken_rule == Rule::TopologySpread;
}

}  // namespace muster
