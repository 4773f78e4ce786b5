#pragma once

#include <optional>

#include "muster/policy/room.hpp"

// Whether one pod may go to one node.
namespace muster {

/// One node's answer. It is cheap enough to make for thousands of nodes; `refusal_of` puts it in
/// words.
struct Fit {
  std::optional<Rule> broken_rule;
  const Resources::Entry* request = nullptr;  ///< the one of the pod's requests that does not fit
  Amount free = 0;                            ///< of that resource

  [[nodiscard]] bool fits() const { return !broken_rule; }
};

/// kube-scheduler's rules about the node itself: cordon, selector, affinity and taints.
Fit fit_to_constraints(const Task& task, const NodeState& node);
/// Muster's rules about the node itself: dedication, and how much of it an exclusive pod fills.
Fit fit_to_purpose(const Task& task, const NodeState& node, const Settings& settings);

/// For a node that kube-scheduler has offered: its purpose, its other pods, and then its room.
Fit fit_on_offered(const Overlay& overlay, const Task& task, const NodeState& node,
                   const Viewpoint& view);
/// For any other node: `fit_to_constraints`, and then `fit_on_offered`.
Fit fit_on_any(const Overlay& overlay, const Task& task, const NodeState& node,
               const Viewpoint& view);
/// Whichever of those two the scope calls for.
Fit fit_in(const Scope& scope, const Overlay& overlay, const Task& task, const NodeState& node,
           const Viewpoint& view);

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
