#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "muster/model/kinds.hpp"
#include "muster/model/labels.hpp"
#include "muster/model/resources.hpp"
#include "muster/model/time_limit.hpp"

namespace muster {

enum class Placement : std::uint8_t { Spread, Pack, Auto };

/// From the most open to the least.
enum class QueueMode : std::uint8_t { Open, Paused, Draining };

/// In the limits an explicit zero is kept, since it differs from absent.
struct QueueSpec {
  Symbol parent;
  Resources capability;
  Resources deserved;
  Resources guarantee;
  Resources per_user;  ///< perUser.capability
  std::vector<Symbol> namespaces;
  bool reclaimable = true;
  bool allow_exclusive = false;
  QueueMode state = QueueMode::Open;
  std::optional<Placement> placement;
  std::optional<std::int32_t> max_priority;
  std::optional<WrittenDuration> default_time_limit;
  std::optional<WrittenDuration> max_time_limit;
  std::optional<WrittenDuration> min_run_time;
  double weight = 1;
  std::string problem;  ///< a field that cannot be read, such as a bad quantity; else empty
  friend bool operator==(const QueueSpec&, const QueueSpec&) = default;
};

/// Figures by resource, in Kubernetes' units: cores for cpu, and bytes for memory. None is zero.
using Figures = std::map<Symbol, double>;

/// What a queue and its subtree have held over time.
struct UseOverTime {
  Figures resource_hours;  ///< since the Queue was made
  Figures past_use;        ///< the average, with older use fading
  std::optional<Time> measured_at;

  friend bool operator==(const UseOverTime&, const UseOverTime&) = default;
};

/// No amount is zero.
struct QueueStatus {
  std::optional<bool> valid;  ///< absent until it is first written
  std::string message;        ///< why it is not valid, or else what looks wrong with it
  Resources used;             ///< allocated + inqueue
  Resources allocated;
  Resources inqueue;
  Resources excess;  ///< by how much `allocated` is above its capability
  std::int64_t waiting_pods = 0;
  /// The queues below it that have running pods. If one is deleted, a new leader learns from this
  /// where its pods are charged.
  std::vector<Symbol> queues_in_use;
  UseOverTime over_time;
  friend bool operator==(const QueueStatus&, const QueueStatus&) = default;
};

struct Queue {
  static constexpr Kind kKind = Kind::Queue;
  Symbol name;
  Symbol uid;
  QueueSpec spec;
  QueueStatus status;
  Labels labels;
  friend bool operator==(const Queue&, const Queue&) = default;
};

}  // namespace muster
