#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "muster/cache/ledger.hpp"
#include "muster/cache/task.hpp"
#include "muster/model/node.hpp"

namespace muster {

/// How a task holds room on a node. A task has at most one stake.
enum class RoomUse : std::uint8_t {
  Allocatable,  ///< the node's size, kept beside the stakes on it
  NodeBound,    ///< a node-bound pod, which even an empty cluster has
  Firm,         ///< Binding or Bound, or stuck Releasing
  Terminating,  ///< Releasing, or doomed
  Reserved,     ///< a ready seat
  Awaited,
  Provisional,
  Starving,
  Count,
};

using RoomUses = Columns<RoomUse>;

/// What is really on a node, or about to be.
inline constexpr RoomUses kResidents{RoomUse::NodeBound, RoomUse::Firm, RoomUse::Terminating};
inline constexpr RoomUses kReservations{RoomUse::Reserved, RoomUse::Awaited, RoomUse::Starving};

struct Footprint {
  NodeState* node = nullptr;
  RoomUse use = RoomUse::Firm;
};

std::optional<Footprint> footprint_of(const Task& task);

/// Who holds what on one node. Planners change copies of it.
struct Occupancy {
  struct Occupant {
    const Task* task = nullptr;
    // Copied from the task, so that a scan of the cluster reads no other memory.
    const void* job = nullptr;  ///< null for a node-bound pod
    std::int32_t priority = 0;
    RoomUse use = RoomUse::Firm;
  };

  Ledger<RoomUse> ledger;
  std::vector<Occupant> occupants;
  std::int32_t jobs = 0;
  // These three let most checks skip the occupants.
  std::int32_t exclusive = 0;
  std::int32_t repelling = 0;  ///< occupants with anti-affinity
  std::int32_t reservations = 0;

  void add(const Task& task, RoomUse use);
  /// Does nothing if the task is not here.
  void remove(const Task& task);
};

/// It outlives its Node while pods still name it, and may precede it.
struct NodeState {
  Occupancy occupancy;
  Node node;
  Labels dedicated;      ///< its muster.scheduler/dedicated-* labels
  bool present = false;  ///< the watch has shown the Node, and not its deletion
  std::uint32_t listed = 0;
  std::size_t slot = 0;
};

}  // namespace muster
