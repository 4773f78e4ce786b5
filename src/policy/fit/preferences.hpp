// A pod's soft rules: preferred node affinity, preferred pod affinity and anti-affinity in both
// directions, and topology spread with ScheduleAnyway. They are weighed as kube-scheduler does.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <compare>
#include <span>
#include <vector>

#include "muster/policy/fit/rank.hpp"

namespace muster {

/// Whether the pod states a preference, or a pod that has a node states one about it.
bool meets_preferences(const Cache& cache, const Task& task);

/// What each kind of soft rule says of one node.
struct Liking {
  std::int64_t node_weights = 0;
  std::int64_t pod_weights = 0;
  bool spreads = false;  ///< the pod has soft spread, and the node has all its topology keys
  double crowding = 0;

  friend std::partial_ordering operator<=>(const Liking&, const Liking&) = default;
};

/// How much one pod, or any of its shape, likes each node.
class Preferences {
 public:
  /// `choice` has the nodes that the pod fits.
  Preferences(const Overlay& overlay, const Task& task, Outlook outlook,
              std::span<const Rank> choice);

  /// Counts a pod that has been planned since.
  void add(const Pod& other, const NodeState& node);
  [[nodiscard]] Liking of(const NodeState& node) const;
  /// Sets `Rank::preference`. Each kind of rule gives up to one point, on a scale that these nodes
  /// set, so that weights of different kinds are never added up.
  void weigh(std::span<Rank> ranks) const;

 private:
  /// A sum for each value of one node label.
  struct ByDomain {
    Symbol key;
    boost::unordered_flat_map<Symbol, std::int64_t, std::hash<Symbol>> sums;

    void add(const NodeState& node, std::int64_t amount);
    /// Absent if the node lacks the label.
    [[nodiscard]] std::optional<std::int64_t> at(const NodeState& node) const;
  };
  struct Crowd {
    ByDomain pods;
    double weight = 0;  ///< of one pod; it grows with the number of domains
  };

  void add_weights(const Pod& owner, const Pod& other, const NodeState& node);

  const Cache& cache_;
  const Pod& pod_;
  std::vector<ByDomain> weights_;
  std::vector<Crowd> crowds_;  ///< one for each of the pod's soft spread rules
};

/// The topology keys by which pods like this one prefer to be near each other, and apart.
struct KinKeys {
  std::vector<Symbol> near;
  std::vector<Symbol> apart;
};

KinKeys kin_keys_of(const Cache& cache, const Pod& pod);

}  // namespace muster
