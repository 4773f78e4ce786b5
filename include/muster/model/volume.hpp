#pragma once

#include "muster/model/constraints.hpp"
#include "muster/model/kinds.hpp"

namespace muster {

/// A PersistentVolume.
struct Volume {
  static constexpr Kind kKind = Kind::Volume;
  Symbol name;
  std::optional<NodeSelector> node_affinity;

  friend bool operator==(const Volume&, const Volume&) = default;
};

/// A PersistentVolumeClaim.
struct VolumeClaim {
  static constexpr Kind kKind = Kind::VolumeClaim;
  Symbol ns;
  Symbol name;
  Symbol volume;  ///< empty until it is bound

  friend bool operator==(const VolumeClaim&, const VolumeClaim&) = default;
};

}  // namespace muster
