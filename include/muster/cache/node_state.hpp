#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "muster/cache/ledger.hpp"
#include "muster/cache/task.hpp"
#include "muster/model/node.hpp"

namespace muster {

/// The ways in which a pod can take room on a node. A pod takes room in one way, on one node.
enum class RoomUse : std::uint8_t {
  Allocatable,  ///< not a use: the node's size, stored beside the uses
  NodeBound,    ///< a DaemonSet or mirror pod, which even an empty cluster has
  Firm,         ///< any other pod that runs or is being bound, or that is stuck terminating
  Terminating,  ///< a pod that is terminating, or that is about to be evicted
  Reserved,     ///< a waiting pod with a `Ready` reservation
  Awaited,      ///< a waiting pod with an `Awaited` reservation
  Provisional,  ///< a pod that passed filter, on the node that ranked first
  Starving,     ///< a waiting pod with a `Starving` reservation
  Count,
};

using RoomUses = Columns<RoomUse>;
/// A usual node has cpu, memory, pods, storage and an accelerator.
using RoomLedger = Ledger<RoomUse, 5>;

/// The pods that are really on a node, or about to be.
inline constexpr RoomUses kResidents{RoomUse::NodeBound, RoomUse::Firm, RoomUse::Terminating};
inline constexpr RoomUses kReservations{RoomUse::Reserved, RoomUse::Awaited, RoomUse::Starving};
/// The uses that count against every other pod, whatever is asked. `Cache::free_room` subtracts
/// them.
inline constexpr RoomUses kAlwaysTaken{RoomUse::NodeBound, RoomUse::Firm, RoomUse::Reserved,
                                       RoomUse::Awaited};

/// Where and how a pod takes room.
struct Footprint {
  NodeState* node = nullptr;
  RoomUse use = RoomUse::Firm;
};

std::optional<Footprint> footprint_of(const Task& task);

/// Who takes what on one node. A plan changes a copy of it.
struct Occupancy {
  struct Occupant {
    const Task* task = nullptr;
    // Copied from the task, so that a scan of the cluster reads no other memory.
    const void* job = nullptr;  ///< null for a node-bound pod
    std::int32_t priority = 0;
    RoomUse use = RoomUse::Firm;
    bool firm = false;     ///< see `Keep`
    bool planned = false;  ///< a plan has put it here, so its task does not say when it ends
    /// For `Starving`, when it starts. For any other pod that is planned, when it ends.
    Time time = kNever;

    [[nodiscard]] Keep keep() const { return {.start = time, .firm = firm}; }
  };

  RoomLedger ledger;
  std::vector<Occupant> occupants;
  std::int32_t jobs = 0;
  // These let most checks skip the list of occupants.
  std::int32_t exclusive = 0;
  std::int32_t repelling = 0;  ///< occupants with anti-affinity
  std::int32_t reservations = 0;
  std::int64_t lowest_priority = INT64_MAX;  ///< among the `Firm` occupants

  void add(const Task& task, RoomUse use);
  void add_planned(const Task& task, RoomUse use, Time time, bool firm);
  /// Does nothing if the task is not here.
  void remove(const Task& task);
};

/// A Node and its pods. It exists without the Node object while some pod names the node, since the
/// two watches can deliver their events in either order.
struct NodeState {
  Occupancy occupancy;
  Node node;                      ///< with its devices among `allocatable`
  Resources devices;              ///< what those add
  std::int32_t loose_claims = 0;  ///< see `ClaimBook`
  Labels dedicated;               ///< its muster.scheduler/dedicated-* labels
  Symbol model;                   ///< the value of its `--model-label`
  bool present = false;           ///< the watch has shown the Node, and not its deletion
  std::uint32_t listed = 0;
  std::size_t slot = 0;
  std::string_view packed_name;  ///< `node.name`, but quicker to read; see `NodesByName`
};

/// As the API server has it.
Node stated_node(const NodeState& state);
/// What the node adds to the cluster's size, with its accelerators also under their model's name.
Resources size_of(const NodeState& state);

}  // namespace muster
