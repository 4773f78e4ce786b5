#pragma once

#include <cstddef>
#include <cstdint>

#include "muster/cache/cache.hpp"
#include "muster/cache/effort.hpp"

namespace muster {

/// How much effort a search for victims has left. Every victim that the plan needs adds to it, so a
/// large eviction can be planned, while a search that finds nobody ends quickly.
class Allowance {
 public:
  explicit Allowance(const Cache& cache) : cache_(cache) {}

  /// Begins a search.
  void renew(std::size_t most) {
    end_ = cache_.effort() + most;
    reserve_ = most / 4;
    cut_off_ = false;
  }

  [[nodiscard]] bool is_spent() const { return cache_.effort() >= end_; }
  /// Time to stop comparing, and to go on with the best that has been found.
  [[nodiscard]] bool is_low() const { return cache_.effort() + reserve_ >= end_; }
  void add_for(std::size_t victims) { end_ += victims * kForAVictim; }

  /// For the last steps of a plan that has been found.
  void lift() { end_ = SIZE_MAX / 2; }

  /// Some nodes or pods were left out, so finding nobody proves nothing.
  void note_cut_off() { cut_off_ = true; }
  [[nodiscard]] bool was_cut_off() const { return cut_off_ || is_spent(); }

 private:
  static constexpr std::size_t kForAVictim = 20 * effort::kChange;

  const Cache& cache_;
  std::size_t end_ = 0;
  std::size_t reserve_ = 0;
  bool cut_off_ = false;
};

/// Where a search begins, among `count` things, after this many were cut off.
inline std::size_t starting_point(std::size_t cut_offs, std::size_t count) {
  constexpr std::size_t kGoldenRatioPerMille = 618;  // spreads the starts evenly
  return count * (cut_offs * kGoldenRatioPerMille % 1'000) / 1'000;
}

}  // namespace muster
