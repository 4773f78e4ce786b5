#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "muster/model/object.hpp"
#include "muster/model/refusal.hpp"

// Copies of the core's state for people and metrics. They may outlive the core's next step.
// Every string_view here points at a literal.
namespace muster {

/// A part of a long answer, in no particular order. Start at cursor 0, and let other work run
/// before asking for `next`.
template <typename Item, typename Place = std::size_t>
struct Page {
  std::vector<Item> items;
  std::optional<Place> next;
};

/// Where a snapshot goes on. Claims and the like are found by name, because their positions shift
/// as others come and go.
struct SnapshotPlace {
  std::size_t cursor = 0;
  std::pair<Symbol, Symbol> name;
};
using SnapshotPage = Page<Object, SnapshotPlace>;

struct NodeView {
  Symbol name;
  bool schedulable = true;
  Resources allocatable;
  Resources used;       ///< Binding, Bound and Releasing
  Resources releasing;  ///< the part of `used` that is terminating or about to be evicted
  Resources reserved;   ///< seats
  Resources assumed;    ///< provisional
  Resources free;       ///< allocatable - used - reserved, at least 0, for each of `allocatable`
  std::int64_t jobs = 0;
  std::int64_t pods = 0;
  std::string exclusive_to;  ///< `namespace/name` of the pod or application that has it; else empty
  std::string exclusive_kind;  ///< `Pod`, `App`, or the kind of a job
  Labels dedicated;            ///< its muster.scheduler/dedicated-* labels
  Labels labels;
};

/// Counting the places of a long line takes milliseconds. A caller that has just had them counted
/// can do without.
enum class Places : std::uint8_t { Recounted, AsLastCounted };

/// Why work waits.
struct WaitView {
  Refusal refusal;
  std::string reason;                ///< `describe(refusal)`
  std::string remedy;                ///< what would unblock it
  std::optional<std::size_t> place;  ///< in line, from 1; absent if it is not in line
  Duration waited{};
  std::optional<Time> expected_start;  ///< absent if it is not known
};

struct QueueView {
  Symbol name;
  QueueSpec spec;
  QueueStatus status;
  bool leaf = true;
  Resources deserved;  ///< with the guarantee where `spec.deserved` names nothing
  /// What it could still be given, for each resource that is limited here or above.
  Resources headroom;
  std::optional<double> share;  ///< absent: it uses what it does not deserve, and goes last
  std::optional<WaitView> first_waiting;
  Labels labels;
};

struct SeatView {
  std::string pod;
  Symbol node;
  std::string_view state;  ///< `reserved`, `held`, `awaiting-victims` or `starving`
};

struct GroupView {
  Symbol ns;
  Symbol name;
  GroupPhase phase = GroupPhase::Pending;
  Symbol queue;
  std::optional<std::int32_t> min_member;
  Resources min_resources;
  Resources allocated;
  Resources inqueue;
  std::int32_t waiting = 0;  ///< members with no node: Pending or Assumed
  std::int32_t binding = 0;
  std::int32_t bound = 0;
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;
  std::vector<SeatView> seats;
  std::optional<Duration> time_left;  ///< of its hold or its back-off
  std::optional<WaitView> wait;
};

/// The keys by which a node ranks for a pod.
struct RankView {
  std::optional<double> room;  ///< absent for a pod that requests nothing
  Symbol tightest;             ///< the resource that sets `room`
  std::optional<double> loss;  ///< with `Auto`: the share of the free room's value that is lost
  std::int64_t jobs = 0;
  std::int64_t pods = 0;
};

struct VerdictView {
  Symbol node;
  std::optional<Refusal> refusal;
  std::size_t rank = 0;  ///< from 1; 0 if refused
  RankView keys;
};

/// How a pod came to its node. Only the process that bound it knows this.
struct DecisionView {
  std::string_view how;  ///< `ranked-first`, `seat` or `scheduler-choice`
  RankView keys;         ///< of its node, when it was bound
};

struct VictimView {
  std::string pod;  ///< `namespace/name`
  Symbol node;
  Symbol queue;
  std::int32_t priority = 0;
  Resources request;
  bool with_job = false;  ///< it goes only because its job is broken
};

/// Whom a waiting pod displaces or would displace, or why nobody.
struct DisplacementView {
  std::string_view cause;  ///< `reclaim`, `priority`, `group`, `exclusive` or `quota`; else empty
  bool under_way = false;
  std::vector<VictimView> victims;
  std::int64_t jobs_broken = 0;
  std::int64_t budget_violations = 0;
  std::string why_nobody;
};

struct PodView {
  PodRef pod;
  /// `Pending`, `Assumed`, `Binding`, `Bound`, `Releasing` or `Ended`
  std::string_view state;
  bool served = true;
  bool gated = false;
  Symbol node;
  Symbol queue;
  Symbol group;
  std::string job;  ///< such as `Deployment/web`; empty for a node-bound pod
  std::int32_t priority = 0;
  Resources request;
  std::optional<Duration> time_limit;  ///< its gang's, if it has one
  std::optional<Time> limit_ends_at;   ///< once it is bound
  std::optional<SeatView> seat;
  std::optional<WaitView> wait;  ///< absent if nothing in Muster holds it back
  std::optional<DecisionView> decision;
  std::optional<DisplacementView> displacement;
  std::vector<VerdictView> nodes;  ///< by rank, then the refused ones by name
};

/// The part of a `PodView` that costs nothing to find.
struct PodBrief {
  Symbol queue;
  Resources request;
  Time limit_ends_at = kNever;
  std::optional<Refusal> reason;  ///< why it waited when it was last tried
};

/// For metrics. The keys of the maps come from fixed sets, and the counters have every key.
struct Statistics {
  std::map<std::string_view, std::uint64_t> refusals;   ///< of whole verbs, by rule, since start
  std::map<std::string_view, std::uint64_t> evictions;  ///< by cause, `rollback` too, since start
  std::map<GroupPhase, std::int64_t> groups;
  std::int64_t waiting_pods = 0;
  std::int64_t held_binds = 0;
  Duration oldest_wait{};
  std::int64_t broken_groups = 0;
  Duration oldest_broken{};
  Resources reserved_idle;  ///< free room that seats and held binds keep from others
};

}  // namespace muster
