#pragma once

#include <cstddef>
#include <optional>

#include "muster/model/enum_array.hpp"

namespace muster {

/// A place in a walk over several collections, which callers carry as one number that starts at 0.
/// `Part` lists the collections in order, and ends with `Count`.
template <typename Part>
class Cursor {
 public:
  explicit Cursor(std::size_t number) : part_(number % kParts), position_(number / kParts) {}

  [[nodiscard]] Part part() const { return static_cast<Part>(part_); }
  [[nodiscard]] std::size_t position() const { return position_; }

  /// The number for `resume` in this part, else for the start of the next part, if there is one.
  [[nodiscard]] std::optional<std::size_t> next(std::optional<std::size_t> resume) const {
    if (resume) {
      return (*resume * kParts) + part_;
    }
    return part_ + 1 < kParts ? std::optional{part_ + 1} : std::nullopt;
  }

 private:
  static constexpr auto kParts = kCountOf<Part>;

  std::size_t part_;
  std::size_t position_;
};

}  // namespace muster
