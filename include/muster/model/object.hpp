#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "muster/model/job.hpp"
#include "muster/model/kinds.hpp"
#include "muster/model/node.hpp"
#include "muster/model/node_reservation.hpp"
#include "muster/model/order_part.hpp"
#include "muster/model/pod.hpp"
#include "muster/model/pod_group.hpp"
#include "muster/model/queue.hpp"
#include "muster/model/volume.hpp"

namespace muster {

struct Namespace {
  static constexpr Kind kKind = Kind::Namespace;
  Symbol name;
  Labels labels;
  friend bool operator==(const Namespace&, const Namespace&) = default;
};

/// A PodDisruptionBudget.
struct Budget {
  static constexpr Kind kKind = Kind::Budget;
  Symbol ns;
  Symbol name;
  std::optional<Selector> selector;  ///< absent matches no pod
  /// Zero while the status is older than the spec, since the API server refuses evictions then.
  std::int32_t disruptions_allowed = 0;
  /// Its unhealthyPodEvictionPolicy is AlwaysAllow, so it does not protect a pod that is not ready.
  bool spares_only_ready = false;
  friend bool operator==(const Budget&, const Budget&) = default;
};

struct PriorityClass {
  static constexpr Kind kKind = Kind::PriorityClass;
  Symbol name;
  std::int32_t value = 0;
  bool never_preempts = false;
  bool global_default = false;
  friend bool operator==(const PriorityClass&, const PriorityClass&) = default;
};

using Object = std::variant<Node, Namespace, Pod, PodGroup, Queue, NodeReservation, Budget, Job,
                            PriorityClass, Volume, VolumeClaim, DeviceClass, ResourceSlice,
                            ResourceClaim, ClaimTemplate, DeviceTaintRule, OrderPart>;

/// In the order of `GroupApi`.
inline constexpr std::array kGroupKinds{Kind::PodGroup, Kind::VolcanoPodGroup,
                                        Kind::NativePodGroup};

inline Kind kind_of(GroupApi api) { return kGroupKinds[static_cast<std::size_t>(api)]; }

/// `Count` unless the kind is a PodGroup.
inline GroupApi api_of(Kind kind) {
  return static_cast<GroupApi>(std::ranges::find(kGroupKinds, kind) - kGroupKinds.begin());
}

/// The kind of an `Object`'s value.
template <typename Value>
constexpr Kind kind_of(const Value& value) {
  if constexpr (requires { Value::kKind; }) {
    return Value::kKind;
  } else if constexpr (requires { value.kind; }) {
    return value.kind;
  } else {
    return kind_of(value.api);
  }
}

/// A deletion needs only metadata, so it works for an object that cannot be understood.
struct Removal {
  Kind kind = Kind::Pod;
  Symbol ns;
  std::string name;
  std::string uid;
};

/// An object that was added or changed, or one that was deleted.
using Event = std::variant<Object, Removal>;

}  // namespace muster
