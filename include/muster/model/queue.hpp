#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "muster/model/resources.hpp"

namespace muster {

enum class Placement : std::uint8_t { Spread, Pack, Auto };

/// In the three limits an explicit zero is kept, since it differs from absent.
struct QueueSpec {
  Symbol parent;
  Resources capability;
  Resources deserved;
  Resources guarantee;
  std::vector<Symbol> namespaces;
  bool reclaimable = true;
  bool allow_exclusive = false;
  std::optional<Placement> placement;
  std::optional<std::int32_t> max_priority;
  std::string problem;  ///< a field that cannot be read, such as a bad quantity; else empty
  friend bool operator==(const QueueSpec&, const QueueSpec&) = default;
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
  friend bool operator==(const QueueStatus&, const QueueStatus&) = default;
};

struct Queue {
  Symbol name;
  QueueSpec spec;
  QueueStatus status;
  friend bool operator==(const Queue&, const Queue&) = default;
};

}  // namespace muster
