#pragma once

#include <optional>

#include "muster/policy/fit/room.hpp"

// Whether one pod may go to one node.
namespace muster {

/// One node's answer. It is cheap enough to make for thousands of nodes; `refusal_of` puts it in
/// words.
struct Fit {
  std::optional<Rule> broken_rule;
  const Resources::Entry* request = nullptr;  ///< the one of the pod's requests that does not fit
  const Window* window = nullptr;             ///< the one that keeps it out
  Amount free = 0;                            ///< of that resource

  bool by_neighbours = false;  ///< only the pods in its topology domains keep it out

  [[nodiscard]] bool fits() const { return !broken_rule; }
  /// Other nodes' pods change with a plan and with time, without any change to this node.
  [[nodiscard]] bool may_fit() const { return fits() || by_neighbours; }
};

/// kube-scheduler's rules about the node itself: cordon, selector, affinity, taints and claims.
Fit fit_to_constraints(const Task& task, const NodeState& node);
/// Muster's rules about the node itself: dedication, a topology label, and how much of it an
/// exclusive pod fills.
Fit fit_to_purpose(const Task& task, const NodeState& node, const Settings& settings);

/// Whether the node is clear of windows for as long as the pod may run, in the domain of its gang,
/// and of a model that its queue has quota for.
Fit fit_to_plan(const Overlay& overlay, const Task& task, const NodeState& node,
                const Viewpoint& view);

/// For a node that kube-scheduler has offered: its purpose, its other pods, and then its room.
Fit fit_on_offered(const Overlay& overlay, const Task& task, const NodeState& node,
                   const Viewpoint& view);
/// For any other node: `fit_to_constraints`, and then `fit_on_offered`.
Fit fit_on_any(const Overlay& overlay, const Task& task, const NodeState& node,
               const Viewpoint& view);
/// Whichever of those two the scope calls for.
Fit fit_in(const Scope& scope, const Overlay& overlay, const Task& task, const NodeState& node,
           const Viewpoint& view);

/// `label` is one of `NodeState::dedicated`.
bool is_dedicated_to(const Task& task, const Label& label);

/// How many pods like this one the node would hold, up to `most`. One of them must fit.
Amount copies_on(const Overlay& overlay, const Task& task, const NodeState& node,
                 const Viewpoint& view, Amount most);

/// `fit` must not fit. `node` is null if it is not cached.
Refusal refusal_of(const Fit& fit, const NodeState* node);

/// Why two pods cannot share a node, whatever its size.
std::optional<Rule> conflict(const Cache& cache, const Task& newcomer, const Task& resident,
                             const NodeState& node);
/// False if no occupant can conflict with the task, which is the usual case.
bool may_conflict(const Task& task, const Occupancy& occupancy);

}  // namespace muster
