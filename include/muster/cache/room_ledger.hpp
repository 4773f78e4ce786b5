#pragma once

#include <cstdint>
#include <span>

#include "muster/cache/ledger.hpp"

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

/// The pods that are really on a node, or about to be.
inline constexpr RoomUses kResidents{RoomUse::NodeBound, RoomUse::Firm, RoomUse::Terminating};
inline constexpr RoomUses kReservations{RoomUse::Reserved, RoomUse::Awaited, RoomUse::Starving};
/// The uses that count against every other pod, whatever is asked. `Cache::free_room` subtracts
/// them.
inline constexpr RoomUses kAlwaysTaken{RoomUse::NodeBound, RoomUse::Firm, RoomUse::Reserved,
                                       RoomUse::Awaited};

/// How one node's room is used. A usual node has cpu, memory, pods, storage and an accelerator.
using RoomLedger = Ledger<RoomUse, 5>;

}  // namespace muster
