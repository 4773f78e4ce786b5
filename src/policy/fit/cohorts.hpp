#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "muster/policy/fit/placing.hpp"
#include "muster/policy/ratio.hpp"

// A gang's members by shape, and the nodes that are worth trying for each shape. However large the
// cluster, and however many shapes, one pass over a gang reads a bounded number of nodes.
namespace muster {

/// The members of a gang that have one shape.
struct Cohort {
  Members members;
  std::size_t pool = 0;  ///< the same for cohorts that differ only in their requests
  Ratio size;            ///< one member's largest share of the cluster
};

using Cohorts = std::vector<Cohort>;

Cohorts cohorts_of(const Cache& cache, const Members& members);
/// Puts first the cohorts with the fewest nodes to choose from, and among those the largest.
void sort_by_choice(Cohorts& cohorts, const Overlay& overlay, const PlacingTerms& terms);
/// How many fitting nodes to compare for a cohort before the best of them are taken.
std::size_t nodes_to_compare(const Cohorts& cohorts, const Cohort& cohort);

/// A quick test. False if some cohort or pool would not fit even with the free room to itself.
bool might_all_fit(const Cohorts& cohorts, const Overlay& overlay, const PlacingTerms& terms);

/// Yields the nodes where a cohort may fit, while a plan fills them.
///
/// The cache's index does not see the plan. With a few cohorts that costs little. With thousands,
/// each would read every node that the others have filled, so then this keeps an index of its own.
class NodeFinder {
 public:
  NodeFinder(const Overlay& overlay, const PlacingTerms& terms, const Cohorts& cohorts);

  /// With `go_round`, it begins after the node where the last call ended.
  template <typename Visit>
  void for_each(const Cohort& cohort, bool go_round, Visit visit) {
    const Task& sample = *cohort.members.front();
    if (!index_pool_of(cohort)) {
      for_each_candidate(overlay_, sample, terms_.view.outlook, terms_.scope, visit);
      return;
    }
    room_.for_each(sample.request(), go_round ? next_slot_ : 0, [&](std::size_t slot) {
      next_slot_ = slot + 1;
      return visit(*overlay_.cache().nodes().at(slot));
    });
  }
  /// Call it when the plan has put a pod on the node.
  void refresh(const NodeState& node);

 private:
  /// False if the cohort is better served by the cache's index.
  bool index_pool_of(const Cohort& cohort);

  const Overlay& overlay_;
  const PlacingTerms& terms_;
  const Cohorts& cohorts_;
  std::vector<std::size_t> pool_sizes_;  ///< empty if the cohorts are few
  std::optional<std::size_t> pool_;      ///< the one that `room_` is for
  Resources resources_;                  ///< those that its cohorts request
  RoomIndex room_;
  std::size_t next_slot_ = 0;
};

}  // namespace muster
