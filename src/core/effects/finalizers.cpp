#include "effects/finalizers.hpp"

#include "effects/whole_jobs.hpp"

namespace muster {

bool Finalizers::is_wrong(const Task& task) const {
  if (task.gone || task.pod.deletion || task.evicting || !context_.active()) {
    return false;
  }
  if (task.state == TaskState::Bound) {
    return task.pod.untracked != is_excused(context_.cache, task);
  }
  return task.pod.phase == PodPhase::Succeeded && task.pod.untracked;
}

void Finalizers::consider(const Task& task) {
  if (!is_wrong(task)) {
    due_.cancel(&task);
  } else if (!due_.has(&task)) {
    due_.set(&task, context_.now);
  }
}

void Finalizers::review_task(Task& task) { consider(task); }

void Finalizers::review_changes(const Changes& changes) {
  for (const NodeState* node : changes.nodes ? changes.room_shrank : std::vector<NodeState*>{}) {
    for (const Occupancy::Occupant& occupant : node->occupancy.occupants) {
      consider(*occupant.task);
    }
  }
}

void Finalizers::take_over() {
  context_.cache.tasks().for_each([&](const Task& task) { consider(task); });
}

void Finalizers::advance() {
  constexpr Duration kBetweenTries = std::chrono::seconds{5};
  while (const auto task = due_.take_due(context_.now)) {
    if (is_wrong(**task)) {
      context_.actions.emplace_back(
          UntrackPod{.pod = ref_of((*task)->pod), .untracked = !(*task)->pod.untracked});
      due_.set(*task, context_.now + kBetweenTries);
    }
  }
}

}  // namespace muster
