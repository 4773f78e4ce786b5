// What a pod counts as: its request and its priority.
#include <unordered_set>
#include <utility>

#include "muster/cache/cache.hpp"

namespace muster {

void Cache::measure(Task& task) const {
  task.counted = {};
  if (task.pod.request->size() > kMostCountedResources) {
    task.counted = Rare<Resources>(known_part_of(*task.pod.request));
  }
  task.claimed = Rare{claims_.resolve(task)};
  if (task.claimed && !task.claimed->room.empty()) {
    task.counted = Rare<Resources>(excess(task.request() + task.claimed->room, {}));
  }
  task.traits.accelerated =
      accelerators().count_in(task.claimed ? plain_charge(task) : task.request()) > 0;
}

/// A pod that names a thousand resources would slow every sum that it is in. Of such a pod, only
/// the resources that some node has, or that some queue limits, are counted.
Resources Cache::known_part_of(const Resources& request) const {
  std::unordered_set<Symbol> known{pods_resource()};
  const auto add_limits = [&](const QueueState& queue) {
    for (const auto& entry : queue.queue.spec.capability) {
      known.insert(entry.name);
    }
  };
  add_limits(queues_.cluster());
  for (const auto& [name, queue] : queues_.all()) {
    add_limits(queue);
  }
  Resources counted;
  bool lacks_one = false;
  for (const auto& [resource, amount] : request) {
    // One unknown resource is kept, so that the pod still fits no node.
    if (known.contains(resource) || !std::exchange(lacks_one, true)) {
      counted.set(resource, amount);
    }
  }
  return counted;
}

const PriorityClass* Cache::class_of(const Group& group) const {
  // Admission guards the system's classes, and Muster's own, on pods alone.
  constexpr std::int32_t kReservedFrom = 1'000'000'000;
  const PodGroup* object = group.object();
  const auto* named =
      object == nullptr ? nullptr : objects_.find<PriorityClass>({{}, object->spec.priority_class});
  return named != nullptr && named->value < kReservedFrom ? named : nullptr;
}

void Cache::take_priority_of_job(Task& task) const {
  if (is_system_critical(task.pod)) {
    return;
  }
  std::int32_t& priority = task.traits.priority;
  if (const PriorityClass* named = task.group == nullptr ? nullptr : class_of(*task.group)) {
    priority = named->value;
    task.traits.never_preempts |= named->never_preempts;
  }
  const std::optional<Symbol>& text = task.inherited->controls.priority;
  // Anyone may write a number below zero, so that must raise nothing.
  if (const auto given = text ? read_priority(*text) : std::nullopt) {
    priority = *given < 0 ? std::min(*given, priority) : *given;
  }
}

Symbol Cache::scheduler_given_to(const Pod& pod) const {
  // The API server fills in the default scheduler, which would pass the namespace's queue by.
  const bool would_pass_by = pod.scheduler.view() == names::kDefaultScheduler &&
                             std::ranges::count(settings_.schedulers, pod.scheduler) == 0 &&
                             !queue_label(namespace_labels(pod.ns)).empty();
  return would_pass_by ? settings_.schedulers.front() : Symbol{};
}

Task Cache::sketch(Pod pod, Account& account, Family* family) const {
  Task task{.pod = std::move(pod)};
  task.inherited = family == nullptr ? inheritance_of(task.pod, {})
                                     : Rare{inherited_by(task.pod, lineage_of(task.pod, family))};
  task.traits = traits_of(task.pod, *task.inherited, settings_);
  measure(task);
  task.group = workloads_.find_group(task.pod.ns, task.traits.group);
  take_priority_of_job(task);
  account.key = account_key(task);
  resolve(account);
  task.account = &account;
  take_times_of_queue(task);
  assess(task);
  return task;
}

}  // namespace muster
