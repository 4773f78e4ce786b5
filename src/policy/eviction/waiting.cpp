#include "waiting.hpp"

#include <algorithm>
#include <utility>

#include "muster/policy/decide.hpp"

namespace muster {
namespace {

/// Whether the pods that it would wait for were probably made to leave for work like this.
bool has_right_to_terminating(const Assignments& assignments, std::int32_t priority) {
  return std::ranges::any_of(assignments, [&](const Assignment& assignment) {
    return std::ranges::any_of(assignment.node->occupancy.occupants, [&](const auto& occupant) {
      const Task& task = *occupant.task;
      return occupant.use == RoomUse::Terminating &&
             (occupant.priority < priority || task.evicting || task.pod.disrupted);
    });
  });
}

}  // namespace

std::optional<WaitForTermination> wait_as_loop(const Cache& cache, Ask ask, bool owed_room) {
  ask.outlook = Outlook::Later;
  ask.any_part = false;
  Decision later = decide(cache, ask, Detail::BestNodes);
  auto* found = std::get_if<Fits>(&later);
  if (found == nullptr) {
    return std::nullopt;
  }
  const bool may_reserve =
      owed_room || has_right_to_terminating(found->assignments, ask.quota.priority);
  const bool has_it_already =
      std::ranges::all_of(found->assignments, [](const Assignment& assignment) {
        return assignment.task->has_reservation(HoldKind::Awaited) &&
               assignment.task->reservation->node == assignment.node;
      });
  return WaitForTermination{.assignments = std::move(found->assignments),
                            .may_reserve = may_reserve && !has_it_already};
}

std::optional<WaitForTermination> wait_as_verb(const Cache& cache, Ask ask) {
  const Task& task = *ask.members.front();
  const Overlay overlay = ask.overlay(cache);
  const bool has_quota_now = fits(decide(cache, ask, Detail::Quota));
  ask.outlook = Outlook::Later;
  const bool has_quota_later = fits(decide(cache, ask, Detail::Quota));
  std::optional<WaitForTermination> wait;
  for_each_candidate(overlay, task, Outlook::Later, ask.scope, [&](const NodeState& node) {
    if (fit_in(ask.scope, overlay, task, node, ask.view(Outlook::Later)).fits() &&
        ((has_quota_later && !has_quota_now) ||
         !fit_on_offered(overlay, task, node, ask.view(Outlook::Plan)).fits())) {
      wait = {.assignments = {{.task = &task, .node = &node}}, .may_reserve = has_quota_later};
    }
    return !wait;
  });
  return wait;
}

}  // namespace muster
