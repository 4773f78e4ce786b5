#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "muster/core/records.hpp"
#include "muster/model/node_reservation.hpp"

// Copies of the core's state for people and metrics. They may outlive the core's next step.
// Every string_view here points at a literal.
namespace muster {

/// A Reservation that has a node, now or later.
struct WindowView {
  Symbol name;
  Time start;
  Time end;
};

/// For whom a node is kept.
struct KeeperView {
  enum class Why : std::uint8_t { Waiting, Starting, Ordered, Exclusive, Dedicated, Reservation };

  Why why = Why::Waiting;
  Symbol ns;   ///< of the job, or the one that the node is dedicated to
  Symbol key;  ///< the job's, if it is kept for one
  /// The job's, which `views::make_overview` makes unique. Else the label that dedicates the node,
  /// or the Reservation's.
  std::string name;

  [[nodiscard]] bool is_lasting() const { return why == Why::Exclusive || why == Why::Dedicated; }
};

struct ReservationRow {
  Symbol name;
  NodeReservationSpec spec;
  NodeReservationStatus status;
};

struct NodeView {
  struct Counts {
    double all = 0;
    double used = 0;
    double reserved = 0;
    double free = 0;
    double unusable = 0;
  };

  Symbol name;
  bool schedulable = true;
  std::string_view outage;  ///< as `outage_of` gives it, or `maintenance`
  Resources allocatable;
  Resources used;       ///< Binding, Bound and Releasing
  Resources releasing;  ///< the part of `used` that is terminating or about to be evicted
  Resources reserved;   ///< reservations
  Resources assumed;    ///< provisional
  Resources free;       ///< allocatable - used - reserved, but no accelerator in an outage
  std::int64_t jobs = 0;
  std::int64_t pods = 0;
  std::string exclusive_to;  ///< `namespace/name` of the pod or application that has it; else empty
  std::string exclusive_kind;  ///< `Pod`, `App`, or the kind of a job
  Labels dedicated;            ///< its muster.scheduler/dedicated-* labels
  Labels labels;
  Symbol model;
  std::string domain;
  Counts accelerators;
  std::optional<WindowView> window;  ///< the first
  std::vector<KeeperView> kept_for;
};

/// Counting the places of a long line takes milliseconds. A caller that has just had them counted
/// can do without.
enum class Places : std::uint8_t { Recounted, AsLastCounted };

/// Why work has no expected start.
enum class NoStart : std::uint8_t {
  Never,
  NotInLine,
  FarBack,
  EndlessJob,
  EndlessJobAhead,
  Nodes,
  Soon,
  NotWorkedOut
};

/// Why work waits.
struct WaitView {
  Refusal refusal;
  std::optional<std::size_t> place;  ///< in line, from 1; absent if it is not in line
  Duration waited{};
  std::optional<Time> expected_start;  ///< absent if it is not known
  NoStart no_start = NoStart::NotInLine;
};

struct QueueView {
  Symbol name;
  QueueSpec spec;
  QueueStatus status;
  bool leaf = true;
  QueueMode state = QueueMode::Open;  ///< the least open from it up
  Resources deserved;                 ///< with the guarantee where `spec.deserved` names nothing
  /// What it could still be given, for each resource that is limited here or above.
  Resources headroom;
  std::optional<double> share;  ///< absent: it uses what it does not deserve, and goes last
  std::optional<WaitView> first_waiting;
  Labels labels;
  std::vector<Symbol> accelerators;  ///< those that it uses, or that its limits name
  Resources borrowed;                ///< of those, plain and by model
  double accelerators_borrowed = 0;
  std::vector<Symbol> home_of;  ///< the namespaces whose label names it

  // `views::make_overview` gives these.
  std::string path;  ///< its ancestors' names and its own, with spaces between
  std::size_t depth = 0;
  std::int64_t jobs_running = 0;  ///< with its descendants', as is the next
  std::int64_t jobs_waiting = 0;
  std::map<Symbol, double> by_model;  ///< the accelerators that run
  std::vector<double> daily_hours;    ///< of accelerators, up to today; empty if there were none
};

struct ReservationView {
  std::string pod;
  Symbol node;
  std::string_view state;  ///< `reserved`, `held`, `awaiting-victims` or `starving`
};

/// In Muster's own words, whichever API the PodGroup has. They are in the enum's order.
inline constexpr auto kGroupPhaseNames =
    std::to_array<std::string_view>({"Pending", "Inqueue", "Running", "Finished", "Failed"});

inline std::string_view name_of(GroupPhase phase) {
  return kGroupPhaseNames.at(static_cast<std::size_t>(phase));
}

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
  std::vector<ReservationView> reservations;
  std::optional<Duration> time_left;  ///< of its hold or its back-off
  std::optional<WaitView> wait;
};

struct VerdictView {
  Symbol node;
  std::optional<Refusal> refusal;
  std::size_t rank = 0;  ///< from 1; 0 if refused
  RankView keys;
};

struct PodView {
  PodRef pod;
  /// `Pending`, `Assumed`, `Binding`, `Bound`, `Releasing` or `Ended`
  std::string_view state;
  bool served = true;
  bool gated = false;
  Symbol node;
  Symbol queue;
  Symbol user;
  Symbol group;
  std::string job;  ///< such as `Deployment/web`; empty for a node-bound pod
  std::int32_t priority = 0;
  Resources request;
  std::optional<Duration> time_limit;  ///< its gang's, if it has one
  std::optional<Time> limit_ends_at;   ///< once it is bound
  std::optional<ReservationView> reservation;
  std::optional<WaitView> wait;  ///< absent if nothing in Muster holds it back
  std::optional<DecisionView> decision;
  std::optional<EvictionPlanView> eviction_plan;
  std::vector<VerdictView> nodes;  ///< by rank, then the refused ones by name
};

struct PodCounts {
  std::int32_t waiting = 0;
  std::int32_t starting = 0;  ///< a node is chosen or reserved, and they are not bound yet
  std::int32_t running = 0;
  std::int32_t stuck = 0;  ///< on a node, and unable to work there, in a gang that is stuck
  std::int32_t terminating = 0;
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;

  [[nodiscard]] std::int32_t active() const { return waiting + starting + running + stuck; }
};

/// A job as people see it: a gang, a controller's pods, or a lone pod.
struct JobView {
  Symbol ns;
  Symbol job;        ///< `namespace/Kind/name`, as in `Traits::job`
  Symbol key;        ///< see `job_key_of`
  Symbol gang;       ///< its group's name, if it is one
  std::string name;  ///< unique in its namespace; `views::make_overview` gives it
  Symbol queue;
  Symbol user;
  Labels labels;  ///< those that all its pods share
  Time created = kNever;
  Time started = kNever;
  Time limit_ends_at = Time::min();  ///< of its last pod
  Time last_start = Time::min();
  Symbol failure;  ///< of one of its pods
  std::optional<Duration> time_limit;
  std::optional<std::int32_t> min_member;
  std::int32_t priority = 0;
  bool backfilled = false;  ///< it runs in room that is kept for older work, and ends in time
  bool stuck = false;
  bool suspended = false;
  bool evicted = false;  ///< and no pod of it has started since

  PodCounts pods;
  Resources request;          ///< of its active pods
  double accelerators = 0;    ///< in `request`
  std::vector<Symbol> nodes;  ///< a node may repeat
  /// Of its foremost waiting pod. Most jobs have neither of these two, so they are kept apart.
  std::shared_ptr<const WaitView> wait;
  std::shared_ptr<const EvictionView> eviction;
  std::string waiting_pod;  ///< the one to explain
};

/// Enough to find a job by a pod's whole name.
struct PodOfJob {
  std::size_t name_hash = 0;
  Symbol job_key;
};

/// The jobs found so far. A job's pods lie anywhere in the cache, so a walk adds to this page by
/// page.
struct JobTally {
  std::deque<JobView> jobs;
  std::unordered_map<Symbol, JobView*> by_key;
  std::vector<PodOfJob> pods;
  std::map<std::pair<Symbol, Symbol>, double> by_queue_and_model;  ///< accelerators that run
};

}  // namespace muster
