#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "muster/cache/queue_tree.hpp"
#include "muster/model/pod_group.hpp"

namespace muster {

/// Whether a group holds quota for members that are not on nodes. `Awaited` holds it from when the
/// group's victims are gone.
enum class Admission : std::uint8_t { None, Awaited, Admitted };

/// Totals over a group's pods. Terminating pods, and pods behind another gate, are not members.
struct MemberCounts {
  std::int32_t waiting = 0;
  std::int32_t held = 0;
  std::int32_t issued = 0;
  std::int32_t bound = 0;
  std::int32_t evicting = 0;  ///< among `bound`
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;
  std::map<std::int32_t, std::int32_t> sizes;  ///< members by min-member annotation; 0 is a bad one
  Usage usage;

  /// Members on nodes that are not about to be evicted.
  [[nodiscard]] std::int32_t staying() const { return bound - evicting + issued; }
  void count(const Task& task, int sign);
  friend bool operator==(const MemberCounts&, const MemberCounts&) = default;
};

/// One run of a group. It lasts from its first member on a node until its last has left. Members
/// that succeeded still count after their pods are deleted.
struct Run {
  bool running = false;  ///< minMember members have been bound or have succeeded
  std::int32_t succeeded = 0;
  Resources succeeded_request;
  Resources quorum_request;  ///< of its first minMember pods; used if minResources is not set
};

/// A gang: the pods that share a group name, and the PodGroup of that name if there is one.
struct Group {
  Symbol ns;
  Symbol name;
  Symbol full_name;
  EnumArray<GroupApi, std::optional<PodGroup>> objects;
  EnumArray<GroupApi, std::uint32_t> listed;

  std::set<Task*, ByAge> tasks;
  MemberCounts counts;
  /// Members by account, the longest-standing first.
  std::vector<std::pair<Account*, std::int32_t>> accounts;
  Account* own_account = nullptr;  ///< what its PodGroup names

  Run run;
  Admission admission = Admission::None;
  bool had_pods = false;
  std::optional<GroupPhase> outcome;  ///< of its last run

  Account* charged = nullptr;  ///< the account that `hold` is charged to
  Usage hold;                  ///< quota that it holds beyond its members' requests

  bool touched = false;
  std::size_t slot = 0;

  [[nodiscard]] const PodGroup* object() const;
  [[nodiscard]] Account* account() const {
    return accounts.empty() ? own_account : accounts.front().first;
  }
  /// Absent if nothing states it, or if members state it badly or differently.
  [[nodiscard]] std::optional<std::int32_t> min_member() const;
  [[nodiscard]] bool has_member_on_node() const { return counts.bound + counts.issued > 0; }
  /// Members that count towards the quorum and are not about to be evicted.
  [[nodiscard]] std::int32_t standing() const { return counts.staying() + run.succeeded; }
  [[nodiscard]] bool vacant() const { return tasks.empty() && object() == nullptr; }
  [[nodiscard]] GroupPhase phase() const;
  /// The least that its queue is charged while it is admitted or on a node.
  [[nodiscard]] Resources floor() const;
  /// What `hold` should be now.
  [[nodiscard]] Usage due_hold() const;

  /// Counts a pod that has just ended, once.
  void credit(Task& task);
  /// Starts or ends the run, by the member counts.
  void follow_run();
  /// Reads back the phase that an earlier Muster process wrote to the PodGroup.
  void recall_phase();
  void measure_quorum();
};

bool is_member(const Task& task);
/// 0 unless it is a whole number from 1 up.
std::int32_t parse_min_member(const Symbol& text);

}  // namespace muster
