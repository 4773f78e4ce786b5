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
  friend bool operator==(const Node&, const Node&) = default;
};

/// Whether new pods can start there: it is not cordoned, broken or about to be removed.
bool is_in_service(const Node& node);
/// Its kubelet has stopped reporting.
bool is_unreachable(const Node& node);

}  // namespace muster
