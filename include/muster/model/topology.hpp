#pragma once

#include <optional>

#include "muster/model/symbol.hpp"

namespace muster {

/// A pod's annotations about where the members of its gang may run, as written.
struct Topology {
  std::optional<Symbol> required;  ///< a node label, such as that of the rack
  std::optional<Symbol> preferred;
  std::optional<Symbol> segment_size;

  friend std::strong_ordering operator<=>(const Topology&, const Topology&) = default;
};

}  // namespace muster
