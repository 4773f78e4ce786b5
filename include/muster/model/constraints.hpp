#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "muster/model/labels.hpp"
#include "muster/model/node.hpp"

namespace muster {

struct Toleration {
  Symbol key;
  Symbol value;
  bool any_value = false;  ///< operator Exists
  TaintEffect effect = TaintEffect::Any;
  friend std::strong_ordering operator<=>(const Toleration&, const Toleration&) = default;
};

/// One of the alternatives of a required node affinity. An empty term matches no node.
struct NodeTerm {
  Selector labels;
  Selector fields;  ///< `matchFields`, whose only key is metadata.name
  friend std::strong_ordering operator<=>(const NodeTerm&, const NodeTerm&) = default;
};

/// A term of a preferred node affinity.
struct PreferredNodes {
  std::int32_t weight = 0;
  NodeTerm term;
  friend std::strong_ordering operator<=>(const PreferredNodes&, const PreferredNodes&) = default;
};

/// A required pod anti-affinity term whose topology key is kubernetes.io/hostname.
/// A term with a null labelSelector matches no pod, and is left out.
struct AntiAffinityTerm {
  Selector pods;
  std::vector<Symbol> namespaces;  ///< with no selector either, the pod's own
  std::optional<Selector> namespace_selector;
  friend std::strong_ordering operator<=>(const AntiAffinityTerm&,
                                          const AntiAffinityTerm&) = default;
};

struct HostPort {
  std::int32_t port = 0;
  Symbol protocol;  ///< never empty
  Symbol ip;        ///< empty for every address (0.0.0.0)
  friend std::strong_ordering operator<=>(const HostPort&, const HostPort&) = default;
};

/// The placement rules of kube-scheduler that Muster's plans model.
struct Constraints {
  Selector node_selector;
  std::optional<std::vector<NodeTerm>> node_affinity;
  std::vector<PreferredNodes> preferred_nodes;
  std::vector<Toleration> tolerations;
  std::vector<AntiAffinityTerm> anti_affinity;
  std::vector<HostPort> host_ports;  ///< in order
  friend std::strong_ordering operator<=>(const Constraints&, const Constraints&) = default;
};

/// The node selector and the required node affinity.
bool selects(const Constraints& constraints, const Node& node);
bool tolerates_taints(const Constraints& constraints, const Node& node);
/// How much the pod wishes for the node: the weights of the preferred terms that it matches. Each
/// PreferNoSchedule taint that the pod does not tolerate takes off more than all weights together.
std::int64_t preference_for(const Constraints& constraints, const Node& node);
bool tolerates_cordon(const Constraints& constraints);
bool ports_collide(const Constraints& a, const Constraints& b);
/// The one node that the affinity names, as for a DaemonSet's pod; else null.
const Symbol* sole_node(const Constraints& constraints);

}  // namespace muster
