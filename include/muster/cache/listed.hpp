#pragma once

#include <cstdint>

namespace muster {

/// An object, and the number of the last list of its kind that showed it.
template <typename Value>
struct Listed {
  Value value;
  std::uint32_t listed = 0;
};

}  // namespace muster
