#pragma once

#include <vector>

#include "admission/order_plan.hpp"

namespace muster {

/// An order that names its domain or its pool has fewer nodes to choose from, so it chooses first.
std::int32_t pickiness_of(const OrderPlan& plan);

/// Finds the nodes that an order will be met from, as far as they exist. It passes over those that
/// are earmarked.
class Delivery {
 public:
  Delivery(const Cache& cache, Ask ask, const OrderPlan& plan, Time made, bool granted);

  /// Those that its templates select: the ones created since it was made and, once it is granted,
  /// those with room that the autoscaler has counted on.
  Nodes take_ordered();
  /// Any other new ones, since an earlier leader may have asked for another domain.
  Nodes take_strays();

 private:
  void take(bool is_new, bool must_match, Nodes& nodes);

  const Cache* cache_;
  Ask ask_;
  const OrderPlan* plan_;
  Time made_;
  bool granted_;
  PodSets sets_;
  std::vector<Amount> wanted_;  ///< for each set
};

}  // namespace muster
