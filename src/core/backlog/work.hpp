#pragma once

// Work is what waits for nodes: one pod, or a group that needs members placed. It is in one of
// these states, and only the methods named on the arrows change that.
//
//     Blocked --queue--> Queued --block--> Blocked
//     Queued --starve--> Starving --release--> Queued
//     Queued, Starving --reserve--> Reserved --(bound)--> done
//     Queued, Starving --await_victims--> AwaitingVictims --reserve--> Reserved
//     Queued --hold_quota--> QuotaOnly --queue--> Queued
//     AwaitingVictims, Reserved, Finishing --release--> Queued
//     Reserved, Finishing, QuotaOnly --back_off--> BackingOff --end_back_off--> Queued
//     Reserved --follow--> Finishing --(quorum bound)--> done
//     any --roll_back--> RollingBack --back_off--> BackingOff, or --release--> Queued
//
// The preempt verb may also make a pod that is Blocked or BackingOff await victims.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <variant>
#include <vector>

#include "backlog/eviction_ban.hpp"
#include "muster/policy/ask.hpp"
#include "muster/policy/eligibility.hpp"

namespace muster {

struct EquivalenceClass;

/// The reservations of one piece of work. All are of one kind.
struct ReservationSet {
  std::vector<Task*> tasks;
  Time granted;
  Time deadline = kNever;
  /// Pods were or will be evicted for it. Otherwise a lone pod's reservation only keeps its turn,
  /// and filter still offers it any node.
  bool displaced = false;
  std::uint64_t round = 0;  ///< the evictions that make its room; 0 for none
};

/// The time for which room or quota is kept for work that has waited too long.
struct StarvingTurn {
  double distance = 0;             ///< from fitting, at its nearest so far
  Time deadline;                   ///< moves on whenever the distance shrinks
  Symbol queue;                    ///< where its quota reservation starts
  Symbol top;                      ///< and where it ends; empty for the cluster
  std::uint64_t quota_serial = 0;  ///< 0 if it has no quota reservation
  Keep keep;
};

namespace state {
/// It has nothing to ask: something refuses it, too few of its pods exist, or it is being bound.
struct Blocked {};
/// It waits its turn in the backlog.
struct Queued {};
/// It still waits in the backlog. Quota that comes free is kept for it, and perhaps nodes too.
struct Starving {
  StarvingTurn turn;
  std::optional<ReservationSet> reserved;
};
/// Its room is reserved, and terminating pods still use it.
struct AwaitingVictims {
  ReservationSet reserved;
};
/// Its room is free and reserved, until kube-scheduler binds its pods.
struct Reserved {
  ReservationSet reserved;
};
/// As `Reserved`, for a group that is partly on nodes. Members with no reservation wait in the
/// backlog.
struct Finishing {
  ReservationSet reserved;
};
/// A PodGroup that holds quota before its pods exist.
struct QuotaOnly {};
/// It left its reservation unused, and gets no other for a while.
struct BackingOff {
  Time until;
};
/// Its group could be bound only in part, and the bound members are being evicted.
struct RollingBack {};
}  // namespace state

/// What a piece of work remembers from its earlier tries.
struct RetryState {
  int failures = 0;    ///< reservations that ran out
  int lost_rooms = 0;  ///< times that room was made for it, and others took it
  /// Room was made for it and then lost, so it goes first once.
  bool owed_room = false;
  Time starved_at = Time::min();           ///< when its last starving turn ran out
  std::unordered_set<std::string> absent;  ///< UIDs of the members that missed the last hold
  std::string first_absent;
  std::optional<EvictionBan> ban;
  bool spared_others_victims = false;  ///< see `Reservations::displace`
  bool restrained = false;             ///< `EvictionCycles` limits whom its job may evict
  bool overran = false;                ///< see `EvictionHistory`
  std::size_t fingerprint = 0;         ///< of its pods, at its last failure
  std::vector<Symbol> vetoed_on;       ///< see `EvictionHistory`
  std::size_t rehearsed = 0;           ///< fingerprint of the victims that a dry run last announced
};

class Work {
 public:
  Work(Task* pod, Group* gang, std::uint64_t number, Time now)
      : task(pod), group(gang), serial(number), since(now) {}

  // What it is. `Intake` keeps these true to the cache.

  Task* const task;    ///< null for a group
  Group* const group;  ///< null for a pod, even one that is in a running group
  const std::uint64_t serial;
  Time created;
  Time since;                ///< when this process last saw it start to wait
  Time overdue_at = kNever;  ///< when it will have waited `--max-wait`
  bool overdue = false;
  Members members;  ///< its waiting pods, of which the first `needed` are tried first
  std::size_t needed = 0;
  std::optional<Refusal> obstacle;  ///< of one of its members
  RetryState retry;

  EquivalenceClass* peers = nullptr;  ///< null while it is not in the backlog
  mutable std::size_t place = 0;      ///< see `Backlog::number`

  // Its state.

  template <typename State>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<State>(state_);
  }
  /// Its room is free and reserved.
  [[nodiscard]] bool is_ready() const { return is<state::Reserved>() || is<state::Finishing>(); }
  [[nodiscard]] bool belongs_in_backlog() const;
  [[nodiscard]] Stage stage() const { return stage_; }
  /// Null if it has no reservation.
  [[nodiscard]] const ReservationSet* reserved() const;
  /// Null unless it is `Starving`.
  [[nodiscard]] const StarvingTurn* starving() const;
  [[nodiscard]] bool starves_for_nodes() const {
    return is<state::Starving>() && reserved() != nullptr;
  }
  [[nodiscard]] bool is_kept_firmly() const {
    return starving() != nullptr && starving()->keep.firm;
  }
  /// When its reservations, its back-off or its early quota end; `kNever` if it has none of these.
  [[nodiscard]] Time deadline() const;
  /// When the quota that it was given before its pods existed ends. That outlasts `QuotaOnly`.
  [[nodiscard]] Time quota_until() const { return quota_until_; }
  [[nodiscard]] Time backs_off_until() const;

  // Transitions. `queue`, `block`, `follow` and `end_back_off` do nothing in other states.

  void queue();
  void block();
  void starve(StarvingTurn turn, std::optional<ReservationSet> nodes = std::nullopt);
  void await_victims(ReservationSet set);
  void reserve(ReservationSet set);
  /// Ends its reservations, its starving turn or its rollback.
  void release();
  void hold_quota(Time until);
  void give_up_quota();
  void back_off(Time until);
  void end_back_off();
  void roll_back();
  /// Takes note of its group's stage.
  void follow(Stage stage);

  // Changes within a state.

  void add_reserved(Task& member) { edit_reserved().tasks.push_back(&member); }
  /// Forgets the tasks that no longer have a reservation, and returns whether there were any.
  bool forget_unreserved();
  void set_deadline(Time deadline) { edit_reserved().deadline = deadline; }
  void set_round(std::uint64_t round) { edit_reserved().round = round; }
  void set_starving(StarvingTurn turn) { std::get<state::Starving>(state_).turn = std::move(turn); }

  // Reading.

  [[nodiscard]] const Group* any_group() const { return group != nullptr ? group : task->group; }
  [[nodiscard]] const Account& account() const {
    return group != nullptr ? *group->account() : *task->account;
  }
  [[nodiscard]] Members first_members() const {
    return {members.begin(), members.begin() + static_cast<std::ptrdiff_t>(needed)};
  }
  /// Whether filter keeps its pods to their reserved nodes. It does not for a lone pod's mere turn.
  [[nodiscard]] bool has_firm_reservations() const;
  /// For `Viewpoint`. Work whose turn has run out would otherwise lose its place to all that came
  /// later.
  [[nodiscard]] Time in_line_since() const {
    return retry.starved_at == Time::min() ? kNever : created;
  }
  /// For `QuotaAsk::seniority`.
  [[nodiscard]] std::uint64_t quota_seniority() const;
  /// Whether a reservation or a starving turn has gone unused. Its wait then dates from that.
  [[nodiscard]] bool has_had_a_turn() const {
    return retry.failures > 0 || retry.ban || retry.starved_at != Time::min() ||
           is<state::BackingOff>();
  }
  [[nodiscard]] bool gated() const;
  /// `pod ns/name` or `group ns/name`
  [[nodiscard]] std::string title() const;

 private:
  ReservationSet& edit_reserved() { return *const_cast<ReservationSet*>(reserved()); }

  std::variant<state::Blocked, state::Queued, state::Starving, state::AwaitingVictims,
               state::Reserved, state::Finishing, state::QuotaOnly, state::BackingOff,
               state::RollingBack>
      state_;
  Stage stage_ = Stage::Open;
  Time quota_until_ = kNever;
};

/// The address of its group or task. `Backlog::find_work` finds the work by it, if it still exists.
inline const void* subject_of(const Work& work) {
  return work.group != nullptr ? static_cast<const void*>(work.group) : work.task;
}

}  // namespace muster
