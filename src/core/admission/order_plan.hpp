// What an autoscaler must be told about work that lacks nodes. It calls no extender, so it knows
// neither gangs nor why Muster refuses a node. Nothing here changes the cache.
#pragma once

#include <optional>
#include <vector>

#include "muster/policy/ask.hpp"

namespace muster {

/// Whether the autoscaler, left to the pods alone, would buy for a part of the work, or would see
/// room that Muster does not give and buy nothing. `unseen` says that it cannot see the pods yet.
bool needs_order(const Cache& cache, const Ask& ask, bool unseen);

struct OrderPlan {
  struct Set {
    Pod pod;  ///< with a node affinity that rules out what Muster would refuse
    std::int32_t count = 0;
  };

  std::vector<Set> sets;
  bool is_last = true;  ///< no other topology domain is left to try in this round
};

/// Each attempt of a round is for another domain, and each round begins with other domains.
OrderPlan plan_order(const Cache& cache, const Ask& ask, int round, int attempt);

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
