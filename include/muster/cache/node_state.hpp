#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "muster/cache/room_ledger.hpp"
#include "muster/cache/task.hpp"
#include "muster/cache/window.hpp"
#include "muster/model/node.hpp"

namespace muster {

struct LooseClaim;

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
    bool firm = false;           ///< see `Keep`
    bool stops_reclaim = false;  ///< the same
    bool accelerated = false;
    bool planned = false;  ///< a plan has put it here, so its task does not say when it ends
    /// For `Starving`, when it starts. For any other pod that is planned, when it ends. For one
    /// that runs, when it started.
    Time time = kNever;

    [[nodiscard]] Keep keep() const {
      return {.start = time, .firm = firm, .stops_reclaim = stops_reclaim};
    }
  };

  std::vector<Occupant> occupants;
  std::int32_t jobs = 0;
  // These let most checks skip the list of occupants.
  std::int32_t exclusive = 0;
  std::int32_t repelling = 0;  ///< occupants with anti-affinity
  std::int32_t reservations = 0;
  std::int64_t lowest_priority = INT64_MAX;  ///< among the `Firm` occupants
  Time newest_start = Time::min();           ///< among the `Firm` occupants that have accelerators
  RoomLedger ledger;

  void add(const Task& task, RoomUse use);
  void add_planned(const Task& task, RoomUse use, Keep keep);
  /// Does nothing if the task is not here.
  void remove(const Task& task);
};

/// Keeps a node that an autoscaler has added for a job, until the rest of its nodes have come.
struct Earmark {
  Symbol job;                  ///< empty if there is none
  std::int32_t priority = 0;   ///< work above it may take the node
  std::int32_t pickiness = 0;  ///< how many labels its order requires of a node
};

/// A Node and its pods. It exists without the Node object while some pod names the node, since the
/// two watches can deliver their events in either order.
struct NodeState {
  Node node;                                    ///< with its devices among `allocatable`
  Resources devices;                            ///< what those add
  std::vector<const LooseClaim*> loose_claims;  ///< see `ClaimBook`
  Labels dedicated;                             ///< its muster.scheduler/dedicated-* labels
  Symbol model;                                 ///< the value of its `--model-label`
  std::vector<const Window*> windows;           ///< those that want it, by their start
  Earmark earmark;
  bool present = false;      ///< the watch has shown the Node, and not its deletion
  bool in_service = false;   ///< present, and `is_in_service`
  bool unreachable = false;  ///< or deleted
  bool accelerated = false;

  std::size_t slot = 0;

  Occupancy occupancy;
};

/// What the node adds to the cluster's size, with its accelerators also under their model's name.
Resources size_of(const NodeState& state);

}  // namespace muster
