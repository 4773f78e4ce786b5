#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "muster/cache/cache.hpp"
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
/// records, for each evicted job, the chain of evictions that ended with it. It also records the
/// jobs that were evicted for an overrun, which would otherwise take turns for ever.
class EvictionCycles {
 public:
  using SharedNames = Rare<std::vector<Symbol>>;
  /// The pod that room is made for.
  struct Beneficiary {
    Symbol job;
    Time created;
  };

  explicit EvictionCycles(const Cache& cache) : cache_(cache) {}

  /// `nodes` are those of all the plan's victims, in order.
  void note_eviction(const Task& victim, const Beneficiary& beneficiary, SharedNames nodes = {});
  /// Returns whether that is news.
  bool note_overrun(const Task& victim, Duration limit);
  /// An earlier process may have evicted this pod for an overrun.
  void inherit(const Task& task);
  /// Fills in whom this pod may no longer evict.
  void recall(const Task& task, EvictionHistory& history) const;

  /// Forgets the jobs that are gone. Returns whether some job may evict another again.
  bool advance();
  [[nodiscard]] Time next_due() const { return next_check_; }

 private:
  struct Record {
    std::vector<Symbol> chain;  ///< each evicted the next, and the last evicted this one
    Time last_eviction;
    SharedNames lost_nodes;
    std::optional<Duration> passed_limit;
    Symbol submission;  ///< tells the job that passed it from a later one of its name
    bool seen = true;   ///< it has had a pod since the last check but one
  };

  Record& record_of(const Task& victim);
  /// Whether the chain goes on with a pod of that job. It does for the pod that replaced the
  /// victim, however long that waits, and for any other until `span` has passed.
  [[nodiscard]] bool goes_on(const Record& record, Time created, Duration span) const;

  const Cache& cache_;
  std::unordered_map<Symbol, Record> by_job_;
  Time next_check_ = kNever;
};

/// What earlier evictions have taught. The evictor writes it, and `decide_eviction` reads it.
struct EvictionMemory {
  explicit EvictionMemory(const Cache& cache) : cycles(cache) {}

  RefusedEvictions refused;
  EvictionCycles cycles;
};

}  // namespace muster
