#include "muster/policy/rank.hpp"

#include <algorithm>

#include "muster/policy/effort.hpp"

namespace muster {

namespace {

/// What is free, or less where pods that the task cannot share the node with must end first.
Amount nearness(const Overlay& overlay, const Task& task, const NodeState& node,
                const Resources::Entry& request, Amount free) {
  const Occupancy& occupancy = overlay.at(node);
  Amount in_the_way = 0;
  for (std::size_t i = 0; may_conflict(task, occupancy) && i < occupancy.occupants.size(); ++i) {
    const Task& other = *occupancy.occupants[i].task;
    if (conflict(overlay.cache(), task, other, node)) {
      in_the_way += std::max<Amount>(other.request()[request.name], 1);
    }
  }
  return in_the_way == 0 ? free : std::min(free, 0 - in_the_way);
}

}  // namespace

Rank rank_of(const Overlay& overlay, const Task& task, const NodeState& node, Outlook outlook) {
  const Occupancy& occupancy = overlay.at(node);
  const bool now = outlook == Outlook::Offered || outlook == Outlook::Plan;
  const Viewpoint view{.outlook = now ? Outlook::Plan : Outlook::Later,
                       .precedence = Viewpoint::kAboveAll};
  const Symbol& pods = pods_resource();
  overlay.cache().note_effort(effort::kNode);

  Rank rank{.node = &node,
            .jobs = occupancy.jobs,
            .pods = static_cast<std::int32_t>(occupancy.occupants.size())};
  for (const Resources::Entry& request : task.request()) {
    if (request.name == pods) {
      continue;
    }
    const Amount free = free_on(overlay, node, request.name, view);
    const Ratio room{
        outlook == Outlook::Empty ? nearness(overlay, task, node, request, free) : free,
        request.amount};
    if (room < rank.room) {
      rank.room = room;
      rank.tightest = &request.name;
    }
  }
  // With Spread, kube-scheduler weighs the pod's wishes itself.
  if (outlook != Outlook::Empty &&
      placement_of(task, overlay.cache().settings()) != Placement::Spread) {
    rank.preference = preference_for(task.pod.constraints, node.node);
  }
  rank.holds_app = task.traits.exclusivity == Exclusivity::App &&
                   std::ranges::any_of(occupancy.occupants, [&](const auto& occupant) {
                     return occupant.task->traits.app == task.traits.app;
                   });
  return rank;
}

bool RankOrder::operator()(const Rank& a, const Rank& b) const {
  // Pods that passed filter may have filled a node that still passes. It comes last, even for Pack.
  const bool a_fits = a.room >= Ratio{1, 1};
  const bool b_fits = b.room >= Ratio{1, 1};
  if (a_fits != b_fits) {
    return a_fits;
  }
  if (a.holds_app != b.holds_app) {
    return a.holds_app;
  }
  if (a.preference != b.preference) {
    return a.preference > b.preference;
  }
  if (const auto room = a.room <=> b.room; std::is_neq(room)) {
    return placement == Placement::Pack && a_fits ? std::is_lt(room) : std::is_gt(room);
  }
  return std::tie(a.jobs, a.pods, a.node->node.name) < std::tie(b.jobs, b.pods, b.node->node.name);
}

Placement placement_of(const Task& task, const Settings& settings) {
  const QueueState* queue = task.account->queue;
  return queue == nullptr ? settings.placement
                          : queue->queue.spec.placement.value_or(settings.placement);
}

bool has_scored_preference(const Task& task, const Settings& settings) {
  if (task.pod.has_preferences || placement_of(task, settings) != Placement::Spread) {
    return task.pod.has_preferences;
  }
  // kube-scheduler spreads these controllers' pods by default, which only Spread agrees with.
  const std::string_view controller = task.pod.controller.kind.view();
  return !task.pod.constraints.preferred_nodes.empty() || controller == "ReplicaSet" ||
         controller == "StatefulSet" || controller == "ReplicationController";
}

std::size_t nodes_to_pass(const Task& task, const Settings& settings) {
  if (task.traits.exclusivity != Exclusivity::None) {
    return 1;
  }
  if (settings.shortlist == 0 || has_scored_preference(task, settings)) {
    return SIZE_MAX;
  }
  // Given a choice, kube-scheduler's default spreading and image locality would outvote packing.
  return placement_of(task, settings) == Placement::Spread ? settings.shortlist : 1;
}

}  // namespace muster
