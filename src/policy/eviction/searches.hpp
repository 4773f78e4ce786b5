#pragma once

#include <optional>

#include "preemptor.hpp"

// The two ways to search for victims. Each returns the cheapest complete plan that it finds.
namespace muster {

/// Makes room for one pod on one node of the scope, as kube-scheduler's preemption does. It frees
/// no quota on purpose, and does not empty a node for an exclusive pod.
std::optional<EvictionPlan> search_one_node(const Preemptor& preemptor, const Scope& scope);

/// Makes room and quota for all the first members, on any nodes.
std::optional<EvictionPlan> search_cluster(const Preemptor& preemptor);

}  // namespace muster
