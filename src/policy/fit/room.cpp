#include "muster/policy/fit/room.hpp"

#include <algorithm>

#include "muster/policy/time/time_rules.hpp"
#include "muster/policy/time/window_rules.hpp"

namespace muster {
namespace {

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

/// How much of the node's free room must be left for starving work. Pods that end before that work
/// starts will give it some of what it needs.
Amount kept_on(const Overlay& overlay, const NodeState& node, const Symbol& resource,
               const Viewpoint& view) {
  const auto& occupants = overlay.at(node).occupants;
  Amount kept = 0;
  Time start = kNever;
  for (const auto& occupant : occupants) {
    if (occupant.use == RoomUse::Starving && counts_against(overlay, node, occupant, view)) {
      kept += occupant.task->request()[resource];
      start = std::min(start, occupant.time);
    }
  }
  for (auto other = occupants.begin(); start != kNever && kept > 0 && other != occupants.end();
       ++other) {
    // A pod that awaits victims shares its room with them, so neither is counted on.
    const bool shared = other->use == RoomUse::Terminating &&
                        overlay.at(node).ledger[resource][RoomUse::Awaited] > 0;
    if (other->use != RoomUse::Starving && !shared && counts_against(overlay, node, *other, view) &&
        (other->planned ? other->time : expected_end(overlay.cache(), *other->task)) <=
            std::max(start, overlay.now())) {
      kept -= other->task->request()[resource];
    }
  }
  return std::max<Amount>(kept, 0);
}

}  // namespace

bool counts_against(const Overlay& overlay, const NodeState& node,
                    const Occupancy::Occupant& occupant, const Viewpoint& view) {
  if (occupant.use == RoomUse::Starving) {
    const Overlay::Right right = overlay.right_on(node);
    const bool is_older = view.in_line_since != kNever && view.precedence >= occupant.priority &&
                          view.in_line_since < occupant.task->pod.created;
    // Whoever may start in an open window is its guest, and need not wait for an outsider.
    const bool is_outsider = !node.windows.empty() &&
                             open_window_against(*occupant.task, node, overlay.now()) != nullptr;
    const bool waived = is_outsider || right == Overlay::Right::Owned ||
                        (!occupant.firm && (right == Overlay::Right::Passed || is_older));
    // Work that waits for terminating pods cannot tell when it will end.
    const Time ends_at =
        view.outlook == Outlook::Later ? kNever : end_after(overlay.now(), view.limit);
    return view.outlook != Outlook::Empty && !waived &&
           is_kept_from(occupant.keep(), occupant.priority, view.precedence, ends_at);
  }
  return uses_against(view.outlook).has(occupant.use) || outstays(occupant, view);
}

Amount FreeRoom::of(const Symbol& resource) const {
  const auto& row = occupancy_.ledger[resource];
  Amount free = row[RoomUse::Allocatable] - row[RoomUse::NodeBound];
  if (view_.outlook == Outlook::Empty) {
    return free;
  }
  free -= row[RoomUse::Firm] + row[RoomUse::Reserved];
  free -= uses_against(view_.outlook).has(RoomUse::Provisional) ? row[RoomUse::Provisional] : 0;
  const Amount terminating =
      still_terminating(occupancy_, resource, row[RoomUse::Terminating], view_);
  // A pod that awaits victims is never on the node at the same time as those victims.
  free -= right_ == Overlay::Right::None ? row[RoomUse::Awaited] + terminating
                                         : std::max(row[RoomUse::Awaited], terminating);
  return row[RoomUse::Starving] > 0 ? free - kept_on(overlay_, node_, resource, view_) : free;
}

}  // namespace muster
