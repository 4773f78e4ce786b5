#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "effects/eviction_log.hpp"
#include "effects/eviction_memory.hpp"
#include "effects/memory_writer.hpp"
#include "effects/suspender.hpp"
#include "muster/core/records.hpp"
#include "muster/policy/eviction/eviction_plan.hpp"
#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Why pods are evicted, and for whom.
struct EvictionReason {
  Cause cause = Cause::Priority;
  std::string beneficiary;  ///< empty if only an earlier process knew it
  Symbol ns;                ///< the beneficiary's
  Beneficiary for_pod;      ///< empty for a rollback
  /// kube-scheduler deletes the victims on this node itself. Null for Muster's own loop.
  const NodeState* schedulers_node = nullptr;
  std::int64_t budget_violations = 0;
  bool tentative = false;  ///< see `Hold`
};

VictimView view_of(const Victim& victim);

/// Carries out plans. The evictions of one plan are a *round*, which has three steps: a dry run for
/// every victim, then the chosen victims, and then the rest of each job that is seen to be broken.
/// That rest is marked first, so that the next leader can finish what this one began. A job that
/// can be suspended goes by that, in one step.
class Evictor final : public Part {
 public:
  Evictor(Context& context, EvictionMemory& memory, MemoryWriter& writer, Suspender& suspender)
      : Part(context, Step::Act), memory_(memory), writer_(writer), suspender_(suspender) {}

  /// Marks the victims as being evicted, and returns the round's number.
  std::uint64_t begin(const std::vector<Victim>& victims, EvictionReason reason);
  /// Records what would happen, for `--evictions dry-run`.
  void rehearse(const std::vector<Victim>& victims, const EvictionReason& reason);
  void note_takeover(const Task& loser, const Task& taker) {
    memory_.cycles.note_takeover(loser, taker);
  }
  /// Evicts the rest of each job that an earlier process broke.
  void resume();
  void log_last_eviction_of(const Symbol& job);
  /// Spares whoever can still be spared. The rest of a job that is already broken still goes.
  void cancel(std::uint64_t number);
  /// Spares victims of a round that has only just begun.
  void take_back(const Members& victims);
  /// Call it when the cache goes stale. No round may start on what a stale cache showed.
  void abandon_all();
  /// For a standby, which evicts nobody more.
  void forget_all();

  void review_task(Task& task) override;
  void finished(const EvictPod& eviction, EvictionResult result, const std::string& message);
  void advance() override;
  [[nodiscard]] Time next_due() const override {
    return std::min({retries_.next(), memory_.refused.next_due(), memory_.cycles.next_due()});
  }

  /// Rounds that could not be carried out since the last call.
  std::vector<std::uint64_t> take_abandoned() { return std::exchange(abandoned_, {}); }
  [[nodiscard]] bool is_evicting(const Task& task) const { return round_of_.contains(&task); }
  /// Whether `cancel` would spare anyone.
  [[nodiscard]] bool may_spare(std::uint64_t number) const;
  /// Fills in the cause and the victims that are not terminating yet.
  void describe(std::uint64_t number, EvictionPlanView& view) const;
  [[nodiscard]] const EvictionLog& log() const { return log_; }

 private:
  enum class Progress : std::uint8_t {
    Probing,   ///< its dry run is on its way
    Waiting,   ///< for the other dry runs, its job's breaker, or a retry
    Sent,      ///< its Eviction is on its way
    Expected,  ///< its Eviction was accepted, or kube-scheduler or its controller is to delete it
    Gone,      ///< seen terminating or gone
    Spared,
  };
  struct Entry {
    Task* task = nullptr;  ///< null once it is Gone or Spared
    PodRef pod;
    Progress step = Progress::Waiting;
    std::optional<std::size_t> breaker;
    Symbol job;  ///< the key of its family, if it goes by that job's suspension
    bool follows = false;
    Cause cause = Cause::Priority;
    double lost_hours = 0;
    std::optional<Duration> passed_limit;
    bool announced = false;
    bool being_marked = false;
    bool is_being_untracked = false;
    int attempts = 0;
    Time retry_at = Time::min();
    Time give_up_at = kNever;
  };
  struct Round {
    EvictionReason reason;
    std::vector<Entry> entries;
    EvictionCycles::SharedNames nodes;
    std::size_t probing = 0;
    std::size_t being_marked = 0;
    Time marks_due;
    std::size_t open = 0;
    bool cancelled = false;
  };
  struct Position {
    std::uint64_t round = 0;
    std::size_t entry = 0;
  };

  void mark(Round& round, Entry& entry);
  void review_mark(Task& task);
  void proceed(std::uint64_t number);
  /// Returns false if the round has had to be given up.
  bool send(std::uint64_t number, Entry& entry);
  bool suspend(Round& round, const Symbol& job);
  void probed(std::uint64_t number, Entry& entry, EvictionResult result,
              const std::string& message);
  void close(Round& round, Entry& entry, Progress step);
  void abandon(std::uint64_t number);
  void give_up(std::uint64_t number, Entry& entry);
  void announce(const Round& round, Entry& entry);
  [[nodiscard]] static bool is_committed(const Round& round, const Entry& entry);

  EvictionMemory& memory_;
  MemoryWriter& writer_;
  Suspender& suspender_;

  std::map<std::uint64_t, Round> rounds_;
  std::unordered_map<const Task*, Position> round_of_;
  Timers<std::uint64_t> retries_;
  std::vector<std::uint64_t> abandoned_;
  std::uint64_t last_round_ = 0;
  EvictionLog log_;
};

}  // namespace muster
