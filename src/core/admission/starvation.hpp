#pragma once

#include <deque>
#include <map>

#include "admission/kept_pools.hpp"
#include "effects/reservations.hpp"

namespace muster {

/// Keeps small work from passing blocked work for ever.
///
/// In each pool of nodes, the first work that has waited too long gets reservations on the nodes
/// that are nearest to fitting it. The first that has waited too long at each queue's limit has
/// quota kept for it. Where time limits say when that work will start, others may use what is kept
/// until then.
class Starvation {
 public:
  Starvation(Context& context, Backlog& backlog, Reservations& reservations)
      : context_(context), backlog_(backlog), reservations_(reservations), pools_(context) {}

  /// Call it whenever the oldest work of a class cannot start. `shortage` is null if it has quota.
  void consider(Work& work, const QuotaShortage* shortage);
  /// Keeps nodes for the work whose turn it is. With `next`, the first class that is due, only
  /// where that cannot wait until it has been served. Returns whether there was any such work.
  bool elect(const EquivalenceClass* next = nullptr);
  /// For a process that has just begun to act: finds the work that was starving before.
  void inherit();
  /// Keeps nodes or quota again for the oldest of that work. False if none is left.
  bool restore_next();
  /// Pods have ended, so work for which something is kept may start earlier.
  void note_ends();
  void advance();
  [[nodiscard]] Time next_due() const {
    return candidates_.empty() ? std::min(timers_.next(), put_off_ ? rested_at_ : kNever)
                               : Time::min();
  }

 private:
  struct Candidate {
    Time turn_ran_out;
    SortKey key;
    WorkloadId work{};

    friend std::weak_ordering operator<=>(const Candidate&, const Candidate&) = default;
  };

  [[nodiscard]] bool has_waited(const Work& work) const {
    return protected_from(work, context_.settings()) <= context_.now;
  }
  /// False if its time has run out, and it has made way for the next.
  bool follow_progress(Work& work, const QuotaShortage* shortage);
  void replan(Work& work, const QuotaShortage* shortage);
  void try_keeping_quota(Work& work, const QuotaShortage& shortage);
  void end_turns_of(const std::vector<const Work*>& rivals);
  void nominate(const Work& work);
  void try_keeping_nodes(Work& work);
  [[nodiscard]] std::vector<Starver> node_holders() const;
  void wake_at(const Work& work, Time when);
  void rest_after(std::size_t effort_before);

  Context& context_;
  Backlog& backlog_;
  Reservations& reservations_;

  Timers<WorkloadId> timers_;
  std::vector<Candidate> candidates_;  ///< a heap
  std::deque<WorkloadId> inherited_;
  KeptPools pools_;
  std::size_t vacancies_ = 0;
  Time rested_at_;
  bool put_off_ = false;  ///< some plan must be looked at again at `rested_at_`
};

}  // namespace muster
