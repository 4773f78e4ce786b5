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

/// The pods that an order is for.
PodSets ordered_sets_of(const Cache& cache, const Ask& ask);

/// How many such pods the node has room for by Kubernetes' rules alone.
Amount seeming_copies(const Task& task, const NodeState& node);

}  // namespace muster
