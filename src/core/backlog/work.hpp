#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "backlog/eligibility.hpp"
#include "muster/policy/quota.hpp"

namespace muster {

struct EquivalenceClass;

/// The seats that one piece of work holds.
struct ReservationSet {
  ReservationKind kind = ReservationKind::Ready;
  std::vector<Task*> tasks;
  Time granted;
  Time deadline = kNever;
  /// Others were or will be displaced for it. Else a lone pod's seat only keeps its turn in line,
  /// and filter still offers it any node.
  bool displaced = false;
  std::uint64_t round = 0;  ///< of evictions
};

/// Work that has waited too long, and has room or quota kept for it.
struct Starving {
  Symbol queue;                  ///< where its Keep starts
  std::uint64_t kept_quota = 0;  ///< 0 if it has none
  double distance = 0;           ///< from fitting, at its nearest so far
  Time deadline;
};

/// What has gone wrong for a piece of work since it last ran.
struct RetryState {
  int failures = 0;    ///< reservations that ran out
  int lost_rooms = 0;  ///< room that was made for it, and taken by others
  Time retry_at = Time::min();
  Time starved_at = Time::min();           ///< when its last turn at starving ran out
  std::unordered_set<std::string> absent;  ///< UIDs that missed the last hold
  std::string first_absent;
  /// It evicts nobody while the nodes and its pods are as they were then.
  std::optional<std::uint64_t> barred_at_epoch;
  std::size_t fingerprint = 0;
};

/// A group that needs members on nodes, or a pod that goes alone.
struct Work {
  Task* task = nullptr;
  Group* group = nullptr;  ///< null for a pod, even one that is in a group
  std::uint64_t serial = 0;
  Time created;
  Time since;  ///< when this process last saw it start to wait

  Stage stage = Stage::Open;
  Members members;  ///< its waiting pods, of which the first `needed` are tried first
  std::size_t needed = 0;
  EquivalenceClass* peers = nullptr;  ///< null while it is not in line
  std::optional<Refusal> obstacle;    ///< of one of its members
  mutable std::size_t place = 0;

  std::optional<ReservationSet> reserved;
  std::optional<Starving> starving;

  Time quota_until = kNever;  ///< for a group admitted before its pods existed
  bool owed_room = false;     ///< room was made for it, so it goes first once

  /// Where kube-scheduler would have preempted for this pod, when the verb last vetoed. Nothing can
  /// make it ask again, so Muster's own loop takes over on these nodes.
  std::vector<Symbol> vetoed_on;

  RetryState retry;
  std::size_t rehearsed = 0;  ///< fingerprint of the victims last announced in a dry run

  [[nodiscard]] const Group* any_group() const { return group != nullptr ? group : task->group; }
  [[nodiscard]] const Account& account() const {
    return group != nullptr ? *group->account() : *task->account;
  }
  [[nodiscard]] bool has(ReservationKind kind) const { return reserved && reserved->kind == kind; }
  /// Members of a group that has started go each alone, so the rest stay in line while some have
  /// seats.
  [[nodiscard]] bool takes_more_reservations() const {
    return stage == Stage::Finishing && has(ReservationKind::Ready);
  }
  [[nodiscard]] Members first_members() const {
    return {members.begin(), members.begin() + static_cast<std::ptrdiff_t>(needed)};
  }
  [[nodiscard]] QuotaAsk ask(const Members& some) const;
  /// Whether filter keeps its pods to their seats. A lone pod's mere turn is not firm.
  [[nodiscard]] bool has_firm_reservations() const;
  [[nodiscard]] bool is_barred_from_evicting(std::uint64_t nodes_epoch) const;
  /// For `QuotaAsk::keep`.
  [[nodiscard]] std::uint64_t quota_seniority() const;
  [[nodiscard]] bool gated() const;
  /// `pod ns/name` or `group ns/name`
  [[nodiscard]] std::string title() const;
};

/// The address of its group or task, by which `Line::find_work` finds it if it is still there.
inline const void* subject_of(const Work& work) {
  return work.group != nullptr ? static_cast<const void*>(work.group) : work.task;
}

/// The same for the same pods in any order.
std::size_t fingerprint_of(const Members& members);

}  // namespace muster
