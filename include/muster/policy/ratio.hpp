#pragma once

#include <compare>
#include <cstdint>

#include "muster/model/resources.hpp"

namespace muster {

/// A fraction that compares exactly. A positive amount over zero is above every other.
class Ratio {
 public:
  Ratio() = default;
  Ratio(Amount over, Amount under)
      : over_(narrowed(over)), under_(over == 0 ? 1 : narrowed(under)) {}

  static Ratio infinite() { return {1, 0}; }

  [[nodiscard]] bool is_infinite() const { return under_ == 0; }
  [[nodiscard]] double approximate() const {
    return static_cast<double>(over_) / static_cast<double>(under_);
  }

  friend std::weak_ordering operator<=>(const Ratio& a, const Ratio& b) {
    return Amount{a.over_} * b.under_ <=> Amount{b.over_} * a.under_;
  }
  friend bool operator==(const Ratio& a, const Ratio& b) { return std::is_eq(a <=> b); }

 private:
  std::int64_t over_ = 0;
  std::int64_t under_ = 1;
};

}  // namespace muster
