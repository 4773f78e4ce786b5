#pragma once

// Work is what waits for nodes: one pod, or a group that needs members placed. It is in one of
// these states, and only the methods named on the arrows change that.
//
//     Blocked --queue--> Queued --block--> Blocked
//     Queued --take--> Starving --release--> Queued
//     Queued, Starving --take--> Reserved --(bound)--> done
//     Queued, Starving --take--> AwaitingVictims --take--> Reserved
//     Queued --hold_quota--> QuotaOnly --queue--> Queued
//     AwaitingVictims, Reserved, Finishing --release--> Queued
//     Reserved, Finishing, QuotaOnly --back_off--> BackingOff --end_back_off--> Queued
//     Reserved --follow--> Finishing --(quorum bound)--> done
//     any --roll_back--> RollingBack --back_off--> BackingOff, or --release--> Queued
//
// The preempt verb may also make a pod that is Blocked or BackingOff await victims.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "backlog/eviction_ban.hpp"
#include "muster/cache/workloads/workload.hpp"
#include "muster/policy/ask.hpp"
#include "muster/policy/eligibility.hpp"

namespace muster {

struct EquivalenceClass;

enum class WorkState : std::uint8_t {
  /// It has nothing to ask: something refuses it, too few of its pods exist, or it is being bound.
  Blocked,
  Queued,  ///< It waits its turn in the backlog.
  /// It still waits in the backlog. Quota that comes free is kept for it, and perhaps nodes too.
  Starving,
  AwaitingVictims,  ///< Its room is reserved, and terminating pods still use it.
  Reserved,         ///< Its room is free and reserved, until kube-scheduler binds its pods.
  /// As `Reserved`, for a group that is partly on nodes. Members with no reservation wait in the
  /// backlog.
  Finishing,
  QuotaOnly,    ///< A PodGroup holds quota before its pods exist.
  BackingOff,   ///< It left its reservation unused, and gets no other for a while.
  RollingBack,  ///< Its group could be bound only in part, and the bound members are being evicted.
};

/// Adds up the spans of time during which it runs.
class Stopwatch {
 public:
  void set_running(bool runs, Time now) {
    before_ = elapsed(now);
    since_ = runs ? now : kNever;
  }
  [[nodiscard]] Duration elapsed(Time now) const { return before_ + (now - std::min(since_, now)); }

 private:
  Duration before_{};
  Time since_ = kNever;
};

/// What a piece of work remembers from its earlier tries.
struct RetryState {
  int failures = 0;    ///< reservations that ran out
  int lost_rooms = 0;  ///< times that room was made for it, and others took it
  /// Room was made for it and then lost, so it goes first once.
  bool owed_room = false;
  Time starved_at = Time::min();           ///< when its last starving turn ran out
  Stopwatch not_lent;                      ///< runs while it fits, but may not borrow
  std::unordered_set<std::string> absent;  ///< UIDs of the members that missed the last hold
  std::string first_absent;
  std::optional<EvictionBan> ban;
  bool spared_others_victims = false;  ///< see `Reservations::displace`
  bool restrained = false;             ///< `EvictionCycles` limits whom its job may evict
  WorkloadId taken_by{};               ///< see `EvictionHistory`
  bool overran = false;                ///< see `EvictionHistory`
  Time evicted_at = Time::min();       ///< of its job, the last time
  std::size_t fingerprint = 0;         ///< of its pods, at its last failure
  std::vector<Symbol> vetoed_on;       ///< see `EvictionHistory`
  std::vector<Symbol> stuck_on;        ///< the nodes on which its gang last got stuck
  std::size_t rehearsed = 0;           ///< fingerprint of the victims that a dry run last announced
};

/// `Intake` keeps the `Workload` true to the cache.
class Work : public Workload {
 public:
  Work(Workload workload, std::uint64_t number, Time now)
      : Workload(std::move(workload)), serial(number), since(now) {}

  const std::uint64_t serial;
  Time created;              ///< `submitted`, as of when it joined its class
  Time since;                ///< when it last started to wait
  Time overdue_at = kNever;  ///< when it will have waited `--max-wait`
  bool overdue = false;
  std::optional<Refusal> obstacle;  ///< of one of its members
  RetryState retry;
  EquivalenceClass* peers = nullptr;  ///< null while it is not in the backlog
  /// What the jobs ahead of it ask of the quota that it waits for. `Backlog::number` counts it.
  struct Ahead {
    Amount asked = 0;
    std::int32_t jobs = 0;
  };
  mutable Ahead ahead;
  mutable std::size_t place = 0;  ///< see `Backlog::number`

  void describe(Workload workload) { Workload::operator=(std::move(workload)); }

  // Its state.

  [[nodiscard]] bool is(WorkState state) const { return state_ == state; }
  /// Its room is free and reserved.
  [[nodiscard]] bool is_ready() const {
    return is(WorkState::Reserved) || is(WorkState::Finishing);
  }
  [[nodiscard]] bool belongs_in_backlog() const;
  [[nodiscard]] Stage stage() const { return stage_; }
  /// Null if nothing is kept for it.
  [[nodiscard]] Hold* hold() { return hold_.get(); }
  /// Its hold, if that has nodes.
  [[nodiscard]] const Hold* reserved() const {
    return hold_ && hold_->has_nodes ? hold_.get() : nullptr;
  }
  /// Its hold, if it is `Starving`.
  [[nodiscard]] const Hold* starving() const {
    return is(WorkState::Starving) ? hold_.get() : nullptr;
  }
  [[nodiscard]] bool starves_for_nodes() const {
    return is(WorkState::Starving) && reserved() != nullptr;
  }
  [[nodiscard]] bool is_kept_firmly() const {
    return starving() != nullptr && starving()->keep.firm;
  }
  /// When its reservations end. `kNever` if it has none, or starves.
  [[nodiscard]] Time reserved_until() const {
    return is_ready() || (hold_ && hold_->tentative) ? hold_->until : kNever;
  }
  /// When the quota that it was given before its pods existed ends. That outlasts `QuotaOnly`.
  [[nodiscard]] Time quota_until() const { return quota_until_; }
  [[nodiscard]] Time backs_off_until() const {
    return is(WorkState::BackingOff) ? backs_off_until_ : kNever;
  }
  /// The first of those three.
  [[nodiscard]] Time deadline() const {
    return std::min({reserved_until(), quota_until_, backs_off_until()});
  }

  // Transitions. `queue`, `block`, `follow` and `end_back_off` do nothing in other states.

  void queue();
  void block();
  /// It must have no hold. The kind of the new one says which state it is in.
  Hold& take(Hold hold);
  /// Ends its hold or its rollback.
  void release();
  void hold_quota(Time until);
  void give_up_quota();
  void back_off(Time until);
  void end_back_off();
  void roll_back() { state_ = WorkState::RollingBack; }
  /// Takes note of its group's stage.
  void follow(Stage stage);

  // Reading.

  /// Whether filter keeps its pods to their reserved nodes. It does not for a lone pod's mere turn.
  [[nodiscard]] bool has_firm_reservations() const;
  /// For `Viewpoint`. Work whose turn has run out would otherwise lose its place to all that came
  /// later.
  [[nodiscard]] Time in_line_since() const {
    return retry.starved_at == Time::min() ? kNever : created;
  }
  /// For `QuotaAsk::seniority`.
  [[nodiscard]] std::uint64_t quota_seniority() const;
  /// Since when the cluster has shown it waiting, whoever led: the creation of its oldest pod, of
  /// its job until that has had pods end, or of a PodGroup that asks for quota first. `kNever` if
  /// it asks for nothing.
  [[nodiscard]] Time waiting_since() const;
  /// Whether a reservation or a starving turn has gone unused. `since` then dates from that.
  [[nodiscard]] bool has_had_a_turn() const {
    return retry.failures > 0 || retry.ban || retry.starved_at != Time::min() ||
           is(WorkState::BackingOff);
  }

 private:
  WorkState state_ = WorkState::Blocked;
  std::unique_ptr<Hold> hold_;
  Stage stage_ = Stage::Open;
  Time quota_until_ = kNever;
  Time backs_off_until_;
};

}  // namespace muster
