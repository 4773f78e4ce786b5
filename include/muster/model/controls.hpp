#pragma once

#include <cstdint>
#include <optional>

#include "muster/model/symbol.hpp"

namespace muster {

/// The annotations that count only on what the user made, as written. The chart's policies guard
/// them there.
struct Controls {
  Symbol user;
  Symbol hold;
  std::optional<Symbol> priority;
  friend bool operator==(const Controls&, const Controls&) = default;
};

/// Absent unless it is a whole number below the system's priorities.
std::optional<std::int32_t> read_priority(const Symbol& text);

}  // namespace muster
