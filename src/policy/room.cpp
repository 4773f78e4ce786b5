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

bool outstays(const Occupancy::Occupant& occupant, const Viewpoint& view) {
  // A victim of the plan is not terminating yet, and was chosen because it leaves in time.
  return view.outlook == Outlook::Later && occupant.use == RoomUse::Terminating &&
         occupant.task->terminating() && occupant.task->leaves_at > view.when;
}

Amount still_terminating(const Occupancy& occupancy, const Symbol& resource, Amount all,
                         const Viewpoint& view) {
  if (view.outlook != Outlook::Later) {
    return all;
  }
  Amount late = 0;
  for (std::size_t i = 0; all > 0 && view.when != kNever && i < occupancy.occupants.size(); ++i) {
    late += outstays(occupancy.occupants[i], view)
                ? occupancy.occupants[i].task->request()[resource]
                : 0;
  }
  return late;
}

}  // namespace

bool counts_against(const Overlay& overlay, const NodeState& node,
                    const Occupancy::Occupant& occupant, const Viewpoint& view) {
  if (occupant.use == RoomUse::Starving) {
    return view.outlook != Outlook::Empty && !overlay.is_claimed(node) &&
           occupant.priority >= view.precedence;
  }
  return uses_against(view.outlook).has(occupant.use) || outstays(occupant, view);
}

Amount free_on(const Overlay& overlay, const NodeState& node, const Symbol& resource,
               const Viewpoint& view) {
  const Occupancy& occupancy = overlay.at(node);
  const auto& row = occupancy.ledger[resource];
  Amount free = row[RoomUse::Allocatable] - row[RoomUse::NodeBound];
  if (view.outlook == Outlook::Empty) {
    return free;
  }
  free -= row[RoomUse::Firm] + row[RoomUse::Reserved];
  free -= uses_against(view.outlook).has(RoomUse::Provisional) ? row[RoomUse::Provisional] : 0;
  const Amount terminating =
      still_terminating(occupancy, resource, row[RoomUse::Terminating], view);
  if (overlay.is_claimed(node)) {
    // A pod that awaits victims is never on the node at the same time as those victims.
    return free - std::max(row[RoomUse::Awaited], terminating);
  }
  free -= row[RoomUse::Awaited] + terminating;
  for (std::size_t i = 0; row[RoomUse::Starving] > 0 && i < occupancy.occupants.size(); ++i) {
    const auto& occupant = occupancy.occupants[i];
    if (occupant.use == RoomUse::Starving && counts_against(overlay, node, occupant, view)) {
      free -= occupant.task->request()[resource];
    }
  }
  return free;
}

}  // namespace muster
