#pragma once

#include <array>
#include <bitset>
#include <compare>
#include <cstdint>
#include <map>
#include <utility>

#include "muster/model/constraints.hpp"
#include "muster/model/resources.hpp"

namespace muster {

/// Counts recent accelerator pods by their requests and node constraints, and knows the commonest.
class ShapeCensus {
 public:
  /// With far fewer, the shapes that need a scarce model drop out.
  static constexpr std::size_t kPlaces = 128;

  struct Sample {
    Resources request;
    Constraints constraints;
    friend std::strong_ordering operator<=>(const Sample&, const Sample&) = default;
  };
  struct Tally {
    std::uint32_t pods = 0;
    bool placed = false;
  };
  using Entry = std::pair<const Sample, Tally>;

  void count(const Resources& request, const Constraints& constraints);
  /// Call it for each pod that is new. Every so often it halves the counts.
  void age();

  /// Null where a place is empty. A shape keeps its place for as long as it is among them.
  [[nodiscard]] const std::array<Entry*, kPlaces>& commonest() const { return commonest_; }
  /// The places whose shape has changed since the last call.
  std::bitset<kPlaces> take_changed() { return std::exchange(changed_, {}); }

 private:
  std::map<Sample, Tally> tallies_;
  std::array<Entry*, kPlaces> commonest_{};
  std::bitset<kPlaces> changed_;
  std::size_t since_halving_ = 0;
};

}  // namespace muster
