#include "must_free.hpp"

#include <algorithm>

namespace muster {

Amount Need::lacking(const VictimSet& victim_set) const {
  const Amount lack = amount - (node != nullptr ? victim_set.freed(*node, resource)
                                                : amount_in(victim_set.relief(), queue, resource));
  const auto is_gone = [&](const Task& task) { return victim_set.has(task); };
  return lack <= 0 && devices && devices->outcome(is_gone) != DeviceFit::Outcome::Fits ? kDevice
                                                                                       : lack;
}

bool Need::is_held_by(const Task& task) const {
  return ((amount > 0 || !devices) && amount_of(task, resource) > 0) ||
         (devices && devices->is_hindered_by(task));
}

bool Need::is_relieved_by(const Task& task) const {
  const bool there = node != nullptr ? node == task.node
                                     : queue->counts(*task.account) &&
                                           (task.node->in_service || !queue->is_cluster());
  return there && is_held_by(task);
}

bool MustFree::is_met(const VictimSet& victim_set) const {
  return !hopeless &&
         std::ranges::all_of(needs, [&](const Need& need) { return need.is_met(victim_set); }) &&
         std::ranges::all_of(conflicts, [&](const Task* task) { return victim_set.has(*task); });
}

std::vector<const Symbol*> MustFree::resources() const {
  std::vector<const Symbol*> names(needs.size());
  std::ranges::transform(needs, names.begin(), [](const Need& need) { return &need.resource; });
  return names;
}

bool MustFree::might_be_met_by(const Members& candidates) const {
  return std::ranges::all_of(needs, [&](const Need& need) {
    Amount held = 0;
    for (const Task* task : candidates) {
      held += task->request()[need.resource];
    }
    // A group that goes whole gives back more quota than its members request.
    return need.node == nullptr || held >= need.amount;
  });
}

Ratio unneeded_fraction(const Task& task, ShortResources resources) {
  Amount types = 0;
  Amount unneeded = 0;
  for (const Resources::Entry& entry : task.request()) {
    const bool is_short =
        std::ranges::any_of(resources, [&](const Symbol* name) { return *name == entry.name; });
    types += is_short || entry.name != pods_resource() ? 1 : 0;
    unneeded += !is_short && entry.name != pods_resource() ? 1 : 0;
  }
  return {unneeded, types};
}

}  // namespace muster
