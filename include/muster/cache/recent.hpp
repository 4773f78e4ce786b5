#pragma once

#include <algorithm>
#include <array>

#include "muster/model/rare.hpp"

namespace muster {

/// Most pods have the same labels, request and constraints as some recent pod, and one copy will
/// do.
template <typename Value>
class Recent {
 public:
  void share(Rare<Value>& value) {
    auto* const found = std::find(values_.data(), &values_.back(), value);
    if (*found == value) {
      value = *found;
    } else {
      *found = value;
    }
    std::rotate(values_.data(), found, found + 1);
  }

 private:
  std::array<Rare<Value>, 8> values_;  ///< the latest first
};

}  // namespace muster
