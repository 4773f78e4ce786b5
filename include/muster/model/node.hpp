#pragma once

#include <cstdint>
#include <vector>

#include "muster/model/kinds.hpp"
#include "muster/model/labels.hpp"
#include "muster/model/resources.hpp"
#include "muster/model/time.hpp"

namespace muster {

/// `Any` is a toleration's empty effect.
enum class TaintEffect : std::uint8_t { Any, NoSchedule, PreferNoSchedule, NoExecute };

struct Taint {
  Symbol key;
  Symbol value;
  TaintEffect effect = TaintEffect::NoSchedule;
  friend bool operator==(const Taint&, const Taint&) = default;
};

struct Node {
  static constexpr Kind kKind = Kind::Node;
  Symbol name;
  Labels labels;
  std::vector<Taint> taints;
  Resources allocatable;
  std::vector<Symbol> features;  ///< status.declaredFeatures
  Time created;
  bool unschedulable = false;
  bool not_ready = false;  ///< by its condition, which its taint follows
  friend bool operator==(const Node&, const Node&) = default;
};

/// Why no new pod can start there, such as `cordoned`. Empty if one can.
std::string_view outage_of(const Node& node);
inline bool is_in_service(const Node& node) { return outage_of(node).empty(); }
/// Its kubelet has stopped reporting.
bool is_unreachable(const Node& node);

}  // namespace muster
