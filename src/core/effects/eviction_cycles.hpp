#pragma once

#include <unordered_map>
#include <vector>

#include "muster/policy/preemptor.hpp"
#include "timers.hpp"

namespace muster {

/// Remembers which jobs displaced which, in quick succession, and so stops evictions that go round
/// in a circle. The rules of entitlement prevent the circles that show in one plan, but not all.
class EvictionCycles {
 public:
  void note_eviction(const Symbol& victim_job, const Symbol& beneficiary_job, Time now);
  /// The jobs that this one may no longer displace. Priority gives up a lap before reclaim.
  [[nodiscard]] std::vector<Symbol> jobs_spared_by(const Symbol& job, Basis basis) const;

  /// True if it forgot anything.
  bool advance(Time now);
  [[nodiscard]] Time next_due() const { return expiries_.next(); }

 private:
  struct Chain {
    std::vector<Symbol> jobs;  ///< each displaced the next, and the last displaced this one
    Time last_eviction;
  };

  std::unordered_map<Symbol, Chain> by_victim_;
  Timers<Symbol> expiries_;
};

}  // namespace muster
