#include "muster/cache/endings.hpp"

#include "muster/cache/node_state.hpp"

namespace muster {
namespace {

bool runs_alone_with_limit(const Task& task) {
  return task.timing.limit != kNoLimit && task.state == TaskState::Bound && !task.evicting &&
         task.group == nullptr;
}

bool is_starting_with_limit(const Task& task) {
  const bool holds_room = task.state == TaskState::Assumed || task.state == TaskState::Binding ||
                          task.has_reservation(HoldKind::Ready);
  return task.timing.limit != kNoLimit && holds_room;
}

JobEnd own_end_of(const Task& task) {
  return {.time = end_after(task.timing.started, task.timing.limit), .task = &task};
}

}  // namespace

void Endings::count(Task& task, int sign) {
  limited_pods += task.timing.limit != kNoLimit && task.state != TaskState::Ended ? sign : 0;
  if (runs_alone_with_limit(task)) {
    sign > 0 ? void(running.insert(own_end_of(task))) : void(running.erase(own_end_of(task)));
  } else if (is_starting_with_limit(task)) {
    sign > 0 ? void(starting.insert(&task)) : void(starting.erase(&task));
  }
}

void Endings::refresh(Group& group) {
  const Time time = end_after(group.started(), group.limit());
  if (time == group.ends_at) {
    return;
  }
  running.erase({.time = std::exchange(group.ends_at, time), .group = &group});
  if (time != kNever) {
    running.insert({.time = time, .group = &group});
  }
}

std::optional<JobEnd> Endings::of_job(const Task& task) {
  if (task.group != nullptr && task.group->ends_at != kNever) {
    return JobEnd{.time = task.group->ends_at, .group = task.group};
  }
  return runs_alone_with_limit(task) ? std::optional{own_end_of(task)} : std::nullopt;
}

bool Endings::lists(const Task& task) const {
  const Group* group = task.group;
  const Time group_end = group == nullptr ? kNever : end_after(group->started(), group->limit());
  return running.contains(own_end_of(task)) == runs_alone_with_limit(task) &&
         starting.contains(const_cast<Task*>(&task)) == is_starting_with_limit(task) &&
         (group == nullptr ||
          running.contains({.time = group_end, .group = group}) == (group_end != kNever));
}

}  // namespace muster
