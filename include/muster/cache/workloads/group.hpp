#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "muster/cache/queue_tree.hpp"
#include "muster/cache/workloads/roster.hpp"
#include "muster/model/pod_group.hpp"

namespace muster {

/// Whether a group holds quota for members that are not on nodes. `Awaited` holds it from when the
/// group's victims are gone.
enum class Admission : std::uint8_t { None, Awaited, Admitted };

/// Totals over a group's pods. Terminating pods, and pods behind another gate, are not members.
struct MemberCounts {
  /// The pods of one Job.
  struct OfJob {
    std::int32_t all = 0;
    std::int32_t members = 0;
    std::int32_t waiting = 0;
    friend bool operator==(const OfJob&, const OfJob&) = default;
  };

  /// The members of one role of a job that is a gang.
  struct OfRole {
    std::int32_t members = 0;
    std::int32_t staying = 0;
    std::int32_t at_hand = 0;  ///< waiting or held
    friend bool operator==(const OfRole&, const OfRole&) = default;
  };

  std::int32_t waiting = 0;
  std::int32_t stand_ins = 0;  ///< among `waiting`
  std::int32_t later = 0;      ///< among `stand_ins`
  std::int32_t held = 0;
  std::int32_t issued = 0;
  std::int32_t bound = 0;
  std::int32_t evicting = 0;  ///< among `bound`
  std::int32_t marked = 0;    ///< among `bound`, with the annotation muster.scheduler/failed-start
  std::int32_t stalled = 0;   ///< among `bound`
  std::int32_t terminating = 0;
  std::int32_t stuck = 0;     ///< of the terminating ones
  std::int32_t stranded = 0;  ///< of the terminating ones, on a node that is unreachable

  std::int32_t succeeded = 0;
  std::int32_t failed = 0;
  std::int32_t served = 0;                     ///< pods of a scheduler that Muster serves
  std::map<std::int32_t, std::int32_t> sizes;  ///< members by min-member annotation; 0 is a bad one
  std::map<std::int32_t, std::int32_t> started_with;  ///< bound members by that annotation
  std::map<Symbol, OfJob> jobs;                       ///< by the Job's UID
  std::map<Symbol, OfRole> roles;
  std::int32_t limited = 0;                 ///< members with a time limit
  std::map<Duration, std::int32_t> limits;  ///< those members, by their limit
  std::map<Time, std::int32_t> starts;  ///< bound members with a limit or a minRunTime, by start
  std::map<Topology, std::int32_t> topologies;  ///< members by their annotations, if they have any
  Usage usage;
  Resources held_devices;  ///< the sum of `Claimed::held`

  /// Members on nodes that are not about to be evicted.
  [[nodiscard]] std::int32_t staying() const { return bound - evicting + issued; }
  [[nodiscard]] std::int32_t members() const { return waiting + held + issued + bound; }
  void count(const Task& task, int sign);
  friend bool operator==(const MemberCounts&, const MemberCounts&) = default;
};

/// What a group's Jobs say about its size from now on.
struct Expectation {
  std::optional<std::int32_t> most;  ///< members that can exist at once; absent if no Job says
  bool certain = false;              ///< Jobs make all of them
  friend bool operator==(const Expectation&, const Expectation&) = default;
};

/// One run of a group. It lasts from its first member on a node until its last has left. Members
/// that succeeded still count after their pods are deleted.
struct Run {
  bool running = false;   ///< minMember members have been bound or have succeeded
  std::int32_t size = 0;  ///< how many that took; it follows minMember once that is met
  std::int32_t succeeded = 0;
  std::int32_t measured = 0;  ///< the number of pods in `quorum_request`
  std::map<Symbol, std::int32_t> succeeded_by_role;
  Resources succeeded_request;
  Resources quorum_request;  ///< of its first minMember pods; used if minResources is not set
};

/// The segments that a running gang has not started. They start one by one, each whole.
struct Growth {
  std::set<WorkloadId> pods;  ///< of all of them
  std::set<WorkloadId> next;  ///< those that exist of the next one
  std::int32_t size = 0;      ///< how many that one still needs
  bool launching = false;     ///< some of its Bindings have been sent, and its room is still held

  /// While no segment is next, lost members go first.
  [[nodiscard]] bool has_turn(WorkloadId pod) const {
    return next.empty() ? !pods.contains(pod) : next.contains(pod);
  }
  friend bool operator==(const Growth&, const Growth&) = default;
};

/// A gang: the pods that share a group name, and the PodGroup of that name if there is one. Or the
/// pods of a job that is a gang, under the name `Kind/name`.
struct Group {
  WorkloadId id{};
  Symbol ns;
  Symbol name;
  Symbol full_name;
  EnumArray<GroupApi, const PodGroup*> objects;

  std::set<Task*, ByAge> tasks;
  MemberCounts counts;
  /// Members by account, the longest-standing first.
  std::vector<std::pair<Account*, std::int32_t>> accounts;
  Account* own_account = nullptr;  ///< what its PodGroup names

  /// A Job that reuses the label of a group that runs is a gang of its own. It is named
  /// `label/job`, and shares the PodGroup of that `base` group.
  Group* base = nullptr;
  std::vector<Group*> latecomers;

  Run run;
  std::optional<Roster> roster;  ///< of its pods that have segments, while any is on a node
  std::map<Symbol, std::int32_t> minima;  ///< by role; empty unless it is a job
  Growth growth;

  Expectation expectation;
  std::int32_t priority = 0;  ///< of its PodGroup's class; it counts until the group has pods
  Symbol sole_job;            ///< the UID of a Job that has once filled the quorum by itself
  bool gave_up = false;       ///< it has waited --member-timeout for pods, and counts on no more
  bool foreign =
      false;  ///< its pods are, or last were, all of a scheduler that Muster does not serve
  Admission admission = Admission::None;
  bool had_pods = false;
  std::optional<GroupPhase> outcome;  ///< of its last run

  Account* charged = nullptr;  ///< the account that `extra_quota` is charged to
  Usage extra_quota;           ///< quota that it holds beyond its members' requests

  Time ends_at = kNever;  ///< its place in `Cache::endings`
  bool touched = false;
  std::size_t slot = 0;

  [[nodiscard]] bool is_job() const { return !minima.empty(); }
  /// Empty unless its pods name it.
  [[nodiscard]] Symbol label() const { return is_job() ? Symbol{} : name; }
  [[nodiscard]] const PodGroup* object() const;
  /// Null for a latecomer, which only shares its PodGroup.
  [[nodiscard]] const PodGroup* own_object() const { return base == nullptr ? object() : nullptr; }
  /// The same, if Muster may write to it.
  [[nodiscard]] const PodGroup* writable_object() const {
    const PodGroup* own = own_object();
    return own != nullptr && own->api != GroupApi::Native ? own : nullptr;
  }

  [[nodiscard]] Account* account() const {
    return accounts.empty() ? own_account : accounts.front().first;
  }
  /// Absent if nothing states it, or if members state it badly or differently.
  [[nodiscard]] std::optional<std::int32_t> min_member() const;
  /// How many members must be on nodes or have succeeded. That is `min_member`, or fewer where no
  /// more pods will come. A group that has lost members first returns to the size at which it ran.
  [[nodiscard]] std::int32_t quorum() const;
  /// The size at which it runs, or is about to.
  [[nodiscard]] std::int32_t working_size() const { return std::max(quorum(), run.size); }
  [[nodiscard]] std::int32_t missing() const {
    return growth.size > 0 ? growth.size : std::max(0, quorum() - standing());
  }
  /// It runs whole, and its minimum has been raised since.
  [[nodiscard]] bool was_raised() const {
    return run.running && standing() >= run.size && quorum() > standing();
  }

  /// Its missing members must start all at once.
  [[nodiscard]] bool starts_together() const {
    return standing() == 0 || was_raised() || (growth.size > 0 && !growth.launching);
  }
  /// It holds nodes with too few members to do its work.
  [[nodiscard]] bool is_broken() const;
  /// It is broken or too few of its members can work, and not because pods are merely gone.
  [[nodiscard]] bool is_stuck() const;
  /// A member cannot work. Or one cannot end on its dead node, and has no replacement.
  [[nodiscard]] bool has_stalled() const {
    return counts.stalled > 0 || (counts.stranded > 0 && counts.waiting == counts.stand_ins);
  }
  /// One such member, or null.
  [[nodiscard]] const Task* stalled_member() const;
  /// It lacks pods, and only time can tell whether they will come.
  [[nodiscard]] bool awaits_unknown_pods() const;
  [[nodiscard]] bool has_member_on_node() const { return counts.bound + counts.issued > 0; }
  /// Members that count towards the quorum and are not about to be evicted.
  [[nodiscard]] std::int32_t standing() const {
    return counts.staying() + run.succeeded - surplus();
  }
  /// By how many members this role is above its minimum, or below it.
  [[nodiscard]] std::int32_t margin_of(const Symbol& role) const;
  /// The waiting members that would count towards the quorum.
  [[nodiscard]] std::int32_t at_hand() const;
  [[nodiscard]] bool vacant() const {
    return tasks.empty() && latecomers.empty() && own_object() == nullptr;
  }
  /// Its members' largest.
  [[nodiscard]] Duration limit() const {
    return counts.limited > 0 && counts.limited == counts.members() ? counts.limits.rbegin()->first
                                                                    : kNoLimit;
  }
  /// When its longest-running member was bound. It is known only where a time rule needs it.
  [[nodiscard]] Time started() const {
    return counts.starts.empty() ? kNever : counts.starts.begin()->first;
  }
  [[nodiscard]] GroupPhase phase() const;
  /// The least that its queue is charged while it is admitted or on a node.
  [[nodiscard]] Resources floor() const;
  /// What `extra_quota` should be now.
  [[nodiscard]] Usage due_extra_quota() const;

  /// Counts a pod that has just ended, once.
  void credit(Task& task);
  /// Starts or ends the run, by the member counts.
  void follow_run();
  /// Reads back the phase that an earlier Muster process wrote to the PodGroup.
  void recall_phase();
  void measure_quorum();

 private:
  [[nodiscard]] std::int32_t quorum_by_jobs() const;
  /// One role's extra members do not make up for another's missing ones.
  [[nodiscard]] std::int32_t surplus() const;
  [[nodiscard]] std::int32_t least_to_work() const;
  void start_run();
};

bool is_member(const Task& task);
/// The time limit of the pod's gang, or its own if it has no gang.
inline Duration limit_of(const Task& task) {
  return task.group == nullptr || task.group->counts.members() == 0
             ? task.timing.limit
             : std::max(task.timing.limit, task.group->limit());
}
/// When the clock of that limit started. The task must be Bound.
inline Time start_of(const Task& task) {
  return task.group == nullptr ? task.timing.started
                               : std::min(task.timing.started, task.group->started());
}
/// The UID of the Job that made the pod; empty if no Job did.
const Symbol& job_uid_of(const Pod& pod);
/// 0 unless it is a whole number from 1 up.
std::int32_t parse_min_member(const Symbol& text);

}  // namespace muster
