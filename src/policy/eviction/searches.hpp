#pragma once

#include <optional>

#include "preemptor.hpp"

// The two ways to search for victims. Each returns the cheapest complete plan that it finds.
namespace muster {

/// Makes room for one pod on one node of the scope, as kube-scheduler's preemption does. It frees
/// no quota on purpose, and does not empty a node for an exclusive pod.
std::optional<EvictionPlan> search_one_node(const Preemptor& preemptor, const Scope& scope);

/// Makes room and quota for all the first members, on any nodes. Where they need a topology domain,
/// it clears the cheapest.
std::optional<EvictionPlan> search_cluster(const Preemptor& preemptor);
/// The same, once the ask's layout leaves no domain to be chosen.
std::optional<EvictionPlan> search_nodes(const Preemptor& preemptor);

/// What a plan costs, in the terms that do not depend on a node. Less is better.
struct PlanHarm {
  std::int64_t highest_priority = INT64_MIN;
  Loss loss;
  std::int64_t victims = 0;
  std::int64_t groups_broken = 0;

  friend std::weak_ordering operator<=>(const PlanHarm&, const PlanHarm&) = default;
};
PlanHarm harm_of(const Preemptor& preemptor, const EvictionPlan& plan);

}  // namespace muster
