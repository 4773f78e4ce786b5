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

/// The job that room is made for.
struct Beneficiary {
  Symbol job;
  Symbol uid;    ///< of its controller, or else of its pod. Other namespaces may see this.
  Time created;  ///< of its pod
};

Beneficiary beneficiary_of(const Task& task);

/// A job's pods that go within this time count as one eviction.
inline constexpr Duration kOneEviction = std::chrono::seconds{10};

struct LastEviction {
  Time at;
  Cause cause = Cause::Priority;
  Symbol queue;
  Beneficiary beneficiary;  ///< empty if it made room for nobody
  std::optional<Duration> passed_limit;
};

struct SavedEviction {
  Symbol ns;
  WorkloadMemory::Eviction eviction;
  std::string carrying_pod;
};

/// Stops evictions that go round in a circle: A evicts B, B evicts C, C evicts A, and so on.
///
/// The rules on victims prevent the circles that show in one plan, but not the longer ones. So this
/// records, for each evicted job, the chain of evictions that ended with it. It also records the
/// jobs that were evicted for an overrun, which would otherwise take turns for ever.
class EvictionCycles {
 public:
  using SharedNames = Rare<std::vector<Symbol>>;
  struct Stuck {
    Duration pause;  ///< how long it waits for that
    SharedNames on;  ///< the nodes of the members that could not run
  };

  explicit EvictionCycles(const Cache& cache) : cache_(cache) {}

  /// `nodes` are those of all the plan's victims, or of a stuck gang's stalled ones, in order.
  /// Returns whether the job has just been banned from evicting.
  bool note_eviction(const Task& victim, LastEviction eviction, SharedNames nodes);
  /// A reservation that is taken can close a circle, just as an eviction can.
  void note_takeover(const Task& loser, const Task& taker);
  /// An earlier process may have evicted this pod for an overrun.
  void inherit(const Task& task);
  /// Fills in whom this pod may no longer evict.
  void recall(const Task& task, EvictionHistory& history) const;

  /// `Time::min()` if it has not been evicted.
  [[nodiscard]] Time evicted_at(const Symbol& job) const;
  /// Absent unless it was stopped, then, because it was stuck.
  [[nodiscard]] std::optional<Stuck> last_stuck(const Symbol& job) const;
  [[nodiscard]] const LastEviction& last_eviction_of(const Symbol& job) const {
    return *by_job_.at(job).last;
  }

  /// Absent unless the job has been evicted.
  [[nodiscard]] std::optional<WorkloadMemory::Eviction> saved(const Symbol& job) const;
  /// The UID of the pod on which that is saved, for a job that has no object of its own.
  std::string& carrying_pod(const Symbol& job) { return by_job_.at(job).carrying_pod; }
  /// Returns the jobs of which that was news, in the order of their evictions.
  std::vector<Symbol> restore(std::vector<SavedEviction> saved);

  /// Forgets the jobs that are gone. Returns whether some job may evict another again.
  bool advance();
  [[nodiscard]] Time next_due() const { return next_check_; }

 private:
  struct Record {
    std::vector<Beneficiary> chain;  ///< each evicted the next, and the last evicted this one
    Time last_eviction;
    SharedNames lost_nodes;
    std::optional<Duration> passed_limit;
    Symbol submission;  ///< tells the job that passed it from a later one of its name
    std::optional<LastEviction> last;
    std::int32_t times_stuck = 0;
    std::string carrying_pod;
    bool seen = true;  ///< it has had a pod since the last check but one
  };

  Record& record_of(const Symbol& job);
  void extend_chain(const Task& victim, const Beneficiary& beneficiary, SharedNames nodes);
  /// Returns whether that is news.
  bool note_overrun(const Task& victim, Duration limit);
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
