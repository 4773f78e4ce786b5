#include "muster/policy/room.hpp"

#include <algorithm>

namespace muster {
namespace {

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

}  // namespace

bool counts_against(const Overlay& overlay, const NodeState& node,
                    const Occupancy::Occupant& occupant, const Viewpoint& view) {
  if (occupant.use == RoomUse::Starving) {
    return view.outlook != Outlook::Empty && !overlay.is_claimed(node) &&
           occupant.priority >= view.precedence;
  }
  return uses_against(view.outlook).has(occupant.use);
}

Amount free_on(const Overlay& overlay, const NodeState& node, const Symbol& resource,
               const Viewpoint& view) {
  const Occupancy& occupancy = overlay.at(node);
  const auto& row = occupancy.ledger[resource];
  Amount free = row[RoomUse::Allocatable] - row[RoomUse::NodeBound];
  if (view.outlook == Outlook::Empty) {
    return free;
  }
  const auto used = [&, uses = uses_against(view.outlook)](RoomUse use) {
    return uses.has(use) ? row[use] : 0;
  };
  free -= row[RoomUse::Firm] + row[RoomUse::Reserved] + used(RoomUse::Provisional);
  if (overlay.is_claimed(node)) {
    // A pod that awaits victims is never on the node at the same time as those victims.
    return free - std::max(row[RoomUse::Awaited], used(RoomUse::Terminating));
  }
  free -= row[RoomUse::Awaited] + used(RoomUse::Terminating);
  for (std::size_t i = 0; row[RoomUse::Starving] > 0 && i < occupancy.occupants.size(); ++i) {
    const auto& occupant = occupancy.occupants[i];
    if (occupant.use == RoomUse::Starving && counts_against(overlay, node, occupant, view)) {
      free -= occupant.task->pod.request[resource];
    }
  }
  return free;
}

}  // namespace muster
