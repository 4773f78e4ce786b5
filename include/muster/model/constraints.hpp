#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "muster/model/labels.hpp"
#include "muster/model/node.hpp"
#include "muster/model/rare.hpp"
#include "muster/model/resources.hpp"

namespace muster {

/// How a taint's value must compare with a toleration's.
enum class Tolerates : std::uint8_t { Equal, Any, Less, Greater };

struct Toleration {
  Symbol key;
  Symbol value;
  Tolerates values = Tolerates::Equal;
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

/// The alternatives of a required node affinity.
using NodeSelector = std::vector<NodeTerm>;

/// Some pods, and the node label whose values are the *domains* in which they are counted.
struct PodTerm {
  Selector pods;
  std::vector<Symbol> namespaces;  ///< it names the pod's own if the term named none
  std::optional<Selector> namespace_selector;
  Symbol topology_key;

  friend std::strong_ordering operator<=>(const PodTerm&, const PodTerm&) = default;
};

/// A topology spread constraint.
struct SpreadRule {
  PodTerm term;
  std::int32_t max_skew = 1;
  std::int32_t min_domains = 1;
  bool honours_affinity = true;
  bool honours_taints = false;

  friend std::strong_ordering operator<=>(const SpreadRule&, const SpreadRule&) = default;
};

/// The rules that depend on the pods of other nodes.
struct DomainRules {
  std::vector<PodTerm> apart;      ///< required pod anti-affinity, by any key but the hostname
  std::vector<PodTerm> together;   ///< required pod affinity
  std::vector<SpreadRule> spread;  ///< with DoNotSchedule

  friend std::strong_ordering operator<=>(const DomainRules&, const DomainRules&) = default;
};

/// A term of a preferred pod affinity or, with a negative weight, anti-affinity.
struct PreferredPods {
  std::int32_t weight = 0;
  PodTerm term;
  friend std::strong_ordering operator<=>(const PreferredPods&, const PreferredPods&) = default;
};

/// The soft rules about other pods. They rank nodes, and rule out none.
struct PodPreferences {
  std::vector<PreferredPods> affinity;  ///< those with positive weights first
  std::vector<SpreadRule> spread;       ///< with ScheduleAnyway

  friend std::strong_ordering operator<=>(const PodPreferences&, const PodPreferences&) = default;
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
  std::optional<NodeSelector> node_affinity;
  std::vector<PreferredNodes> preferred_nodes;
  std::vector<Toleration> tolerations;
  std::vector<PodTerm> anti_affinity;  ///< by kubernetes.io/hostname
  std::vector<HostPort> host_ports;    ///< in order
  std::vector<Symbol> features;        ///< that the node must declare
  Rare<DomainRules> domain_rules;
  Rare<PodPreferences> pod_preferences;
  friend std::strong_ordering operator<=>(const Constraints&, const Constraints&) = default;
};

bool admits(const NodeSelector& affinity, const Node& node);
/// The one value of this node label that the node selector or affinity allows; else empty.
const Symbol& sole_value(const Constraints& constraints, const Symbol& key);
template <typename Visit>
void for_each_term(const PodPreferences& preferences, Visit visit) {
  std::ranges::for_each(preferences.affinity, visit, &PreferredPods::term);
  std::ranges::for_each(preferences.spread, visit, &SpreadRule::term);
}
/// Calls `visit` with each term about other pods, hard or soft.
template <typename Visit>
void for_each_pod_term(const Constraints& constraints, Visit visit) {
  std::ranges::for_each(constraints.anti_affinity, visit);
  if (const auto& rules = constraints.domain_rules) {
    std::ranges::for_each(rules->apart, visit);
    std::ranges::for_each(rules->together, visit);
    std::ranges::for_each(rules->spread, visit, &SpreadRule::term);
  }
  for_each_term(*constraints.pod_preferences, visit);
}
/// The node selector and the required node affinity.
bool selects(const Constraints& constraints, const Node& node);
bool tolerates_taints(const Constraints& constraints, const Node& node);
inline bool states_preferences(const Constraints& constraints) {
  return !constraints.preferred_nodes.empty() || constraints.pod_preferences;
}
/// The weights of the terms of its preferred node affinity that the node matches.
std::int64_t preference_for(const Constraints& constraints, const Node& node);
/// How many PreferNoSchedule taints of the node the pod does not tolerate.
std::int32_t soft_taints_against(const Constraints& constraints, const Node& node);
bool has_features_for(const Constraints& constraints, const Node& node);
bool tolerates_cordon(const Constraints& constraints);
bool ports_collide(const Constraints& a, const Constraints& b);
/// The one node that the affinity names, as for a DaemonSet's pod; else null.
const Symbol* sole_node(const Constraints& constraints);

/// As the API server's ExtendedResourceToleration makes them, since GPU nodes usually have such a
/// taint.
Constraints tolerating_devices(Constraints constraints, const Resources& request);

}  // namespace muster
