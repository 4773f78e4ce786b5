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
#include "muster/model/why_nobody.hpp"

// What the core itself writes down or hands out. Every string_view here points at a literal.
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

/// The keys by which a node ranks for a pod.
struct RankView {
  std::optional<double> room;  ///< absent for a pod that requests nothing
  Symbol tightest;             ///< the resource that sets `room`
  std::optional<double> loss;  ///< with `Auto`: the share of the free room's value that is lost
  std::int64_t jobs = 0;
  std::int64_t pods = 0;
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
struct EvictionPlanView {
  std::string_view cause;  ///< `reclaim`, `priority`, `group`, `exclusive` or `quota`; else empty
  bool under_way = false;
  std::vector<VictimView> victims;
  std::int64_t jobs_broken = 0;
  double lost_hours = 0;  ///< of accelerators
  std::int64_t budget_violations = 0;
  std::optional<WhyNobody> why_nobody;
};

/// The last time that Muster evicted a pod of a job.
struct EvictionView {
  Time at;
  std::string_view cause;
  std::string grounds;  ///< it names nobody
  Symbol for_job;       ///< `namespace/Kind/name`; empty if it made room for nobody
  Symbol queue;         ///< of the evicted job
};

/// What costs nothing to find out about a pod.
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
  std::map<std::pair<Symbol, std::string_view>, double> lost_hours;  ///< by queue and cause
  std::map<GroupPhase, std::int64_t> groups;
  std::int64_t waiting_pods = 0;
  std::int64_t held_binds = 0;
  Duration oldest_wait{};
  std::int64_t broken_groups = 0;
  Duration oldest_broken{};
  Resources reserved_idle;  ///< free room that reservations and held binds keep from others
};

}  // namespace muster
