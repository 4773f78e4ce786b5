#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "muster/policy/decide_eviction.hpp"
#include "timers.hpp"

namespace muster {

/// The pods whose Eviction the API server has refused. Each is passed over for a time that doubles.
class RefusedEvictions {
 public:
  void note(const Task& task, Time now);
  void forget(const Task& task);
  [[nodiscard]] const std::unordered_set<const Task*>& tasks() const { return passed_over_; }

  /// Returns whether any pod may be tried again.
  bool advance(Time now);
  [[nodiscard]] Time next_due() const { return ends_.next(); }

 private:
  std::unordered_set<const Task*> passed_over_;
  std::unordered_map<const Task*, int> refusals_;
  Timers<const Task*> ends_;
};

/// Stops evictions that go round in a circle: A evicts B, B evicts C, C evicts A, and so on.
///
/// The rules on victims prevent the circles that show in one plan, but not the longer ones. So this
/// records, for each evicted job, the chain of evictions that ended with it.
class EvictionCycles {
 public:
  void note_eviction(const Symbol& victim_job, const Symbol& beneficiary_job, Time now);
  /// Fills in the jobs that this one may no longer evict. A job that is in its chain twice is safe
  /// from priority. One that is there three times is safe from reclaim too.
  void recall(const Symbol& job, EvictionHistory& history) const;
  [[nodiscard]] bool restrains(const Symbol& job) const { return !repeated_in(job, 2).empty(); }

  /// Returns whether it forgot anything.
  bool advance(Time now);
  [[nodiscard]] Time next_due() const { return expiries_.next(); }

 private:
  struct Chain {
    std::vector<Symbol> jobs;  ///< each evicted the next, and the last evicted this one
    Time last_eviction;
  };

  [[nodiscard]] std::vector<Symbol> repeated_in(const Symbol& job, int times) const;

  std::unordered_map<Symbol, Chain> by_victim_;
  Timers<Symbol> expiries_;
};

/// What earlier evictions have taught. The evictor writes it, and `decide_eviction` reads it.
struct EvictionMemory {
  RefusedEvictions refused;
  EvictionCycles cycles;
};

}  // namespace muster
