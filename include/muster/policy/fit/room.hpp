#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "muster/policy/fit/overlay.hpp"

// How much room a node has for a pod, and which nodes are worth asking.
namespace muster {

/// The uses of room that count against a new pod, whoever the occupant is.
constexpr RoomUses uses_against(Outlook outlook) {
  constexpr RoomUses kOffered = kAlwaysTaken.with(RoomUse::Terminating);
  switch (outlook) {
    case Outlook::Offered:
      return kOffered;
    case Outlook::Plan:
      return kOffered.with(RoomUse::Provisional);
    case Outlook::Later:
      return kAlwaysTaken.with(RoomUse::Provisional);
    case Outlook::Empty:
      break;
  }
  return {RoomUse::NodeBound};
}

/// Whether this occupant of the node counts against the new pod.
bool counts_against(const Overlay& overlay, const NodeState& node,
                    const Occupancy::Occupant& occupant, const Viewpoint& view);

/// A node's free room, as one pod sees it. It is valid until the overlay changes.
class FreeRoom {
 public:
  FreeRoom(const Overlay& overlay, const NodeState& node, const Viewpoint& view)
      : overlay_(overlay),
        node_(node),
        view_(view),
        occupancy_(overlay.at(node)),
        right_(overlay.right_on(node)) {}

  /// The one sum of a node's free room. It is negative if the node is over-committed.
  [[nodiscard]] Amount of(const Symbol& resource) const;

 private:
  const Overlay& overlay_;
  const NodeState& node_;
  const Viewpoint& view_;
  const Occupancy& occupancy_;
  Overlay::Right right_;
};

inline Amount free_on(const Overlay& overlay, const NodeState& node, const Symbol& resource,
                      const Viewpoint& view) {
  return FreeRoom{overlay, node, view}.of(resource);
}

/// The nodes that a question is about.
struct Scope {
  enum class Kind : std::uint8_t {
    Anywhere,
    Among,    ///< `nodes`
    Offered,  ///< `nodes`, which have passed kube-scheduler's own filters
  };

  Kind kind = Kind::Anywhere;
  std::span<const NodeState* const> nodes;
  /// Offered nodes must pass those filters by the cache too.
  bool as_cached = false;

  static Scope among(std::span<const NodeState* const> some) {
    return {.kind = Kind::Among, .nodes = some};
  }
  static Scope offered(std::span<const NodeState* const> some) {
    return {.kind = Kind::Offered, .nodes = some};
  }
};

/// Calls `visit` once with each node in the scope that may have room for the task, until it returns
/// false. It may yield nodes that have no room, and never leaves out one that has. In a large
/// cluster it begins near `first_slot`.
template <typename Visit>
void for_each_candidate(const Overlay& overlay, const Task& task, Outlook outlook,
                        const Scope& scope, Visit visit, std::size_t first_slot = 0) {
  const Cache& cache = overlay.cache();
  const auto visit_all = [&](std::span<const NodeState* const> nodes) {
    return std::ranges::all_of(nodes, [&](const NodeState* node) {
      return node == nullptr || !node->present || visit(*node);
    });
  };
  if (scope.kind != Scope::Kind::Anywhere) {
    visit_all(scope.nodes);
  } else if (const Symbol* name = sole_node(*task.pod.constraints)) {
    visit_all(std::array{cache.find_node(name->view())});
  } else if (visit_all(overlay.roomier())) {
    const RoomIndex& index = outlook == Outlook::Empty ? cache.empty_room() : cache.free_room();
    index.for_each(task.request(), first_slot, [&](std::size_t slot) {
      const NodeState& node = *cache.nodes().at(slot);
      return overlay.is_roomier(node) || visit(node);
    });
  }
}

}  // namespace muster
