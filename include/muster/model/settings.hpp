#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "muster/model/accelerators.hpp"
#include "muster/model/names.hpp"
#include "muster/model/queue.hpp"
#include "muster/model/time.hpp"

namespace muster {

enum class Evictions : std::uint8_t { On, DryRun, Off };

/// The operator's choices that decide placement.
struct Settings {
  std::vector<Symbol> schedulers{Symbol{names::kDefaultScheduler}};
  Placement placement = Placement::Auto;
  std::size_t shortlist = 16;  ///< 0 passes every feasible node
  std::vector<Symbol> exclusive_types;
  std::int64_t exclusive_min_fill_ppm = 800'000;  ///< parts per million, to compare exactly
  Duration group_timeout = std::chrono::seconds{30};
  Duration starvation_after = std::chrono::seconds{60};
  /// How long a group that has run waits for missing pods, where no Job says whether they will
  /// come.
  Duration member_timeout = std::chrono::minutes{5};
  /// After this long, a stuck gang may be stopped. Absent is never.
  std::optional<Duration> broken_gang_timeout = std::chrono::minutes{10};
  /// The operator has set that, so it also stops broken gangs that no controller would make again.
  bool stops_bare_gangs = false;
  /// Work that has waited this long goes first. Absent is never.
  std::optional<Duration> max_wait = std::chrono::days{14};
  /// If set, queues that have used less lately go first, and their use fades by half in this time.
  std::optional<Duration> usage_half_life = std::chrono::days{7};
  /// Node labels, widest first. A node's domain at one level is its values down to that level.
  std::vector<Symbol> topology_levels;
  Accelerators accelerators;
  Symbol model_label{"nvidia.com/gpu.product"};
  std::map<Symbol, Symbol> device_classes;  ///< the resource that each of these classes counts as
  Evictions evictions = Evictions::On;
  /// Whether statuses, reasons and jobs' memories are written. A simulation has no reader.
  bool writes_reports = true;
  /// A simulated job has no claims, so a request for the resource of a class gets its devices.
  bool requests_stand_for_claims = false;
};

/// No bind is held longer than this, whatever a PodGroup or the operator asks for.
inline constexpr Duration kLongestGangWait = std::chrono::minutes{5};

}  // namespace muster
