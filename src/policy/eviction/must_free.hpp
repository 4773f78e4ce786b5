#pragma once

#include <memory>
#include <span>
#include <vector>

#include "muster/policy/fit/device_fit.hpp"
#include "victim_set.hpp"

namespace muster {

using ShortResources = std::span<const Symbol* const>;

/// What the pod holds under this name, on its node or in its queue.
inline Amount amount_of(const Task& task, const Symbol& resource) {
  return task.billed ? std::max(task.request()[resource], task.charged()[resource])
                     : task.request()[resource];
}

/// This much of a resource must come free, either on a node or in a queue.
struct Need {
  const NodeState* node = nullptr;
  const QueueState* queue = nullptr;
  Symbol resource;
  Amount amount = 0;
  Amount scale = 0;  ///< the node's size or the queue's limit
  /// If set, enough is free only once this finds devices for the pod. `amount` may then be zero.
  std::shared_ptr<const DeviceFit> devices;

  [[nodiscard]] Amount lacking(const VictimSet& victim_set) const;
  [[nodiscard]] bool is_met(const VictimSet& victim_set) const { return lacking(victim_set) <= 0; }
  /// Wherever the pod is.
  [[nodiscard]] bool is_held_by(const Task& task) const;
  [[nodiscard]] bool is_relieved_by(const Task& task) const;
};

/// What stands between a pod and a node, or between some pods and their quota.
struct MustFree {
  std::vector<Need> needs;
  /// These must go whatever their size, since they cannot share the node or its domain.
  std::vector<const Task*> conflicts;
  bool hopeless = false;  ///< something is in the way that no victim would lift

  [[nodiscard]] bool is_met(const VictimSet& victim_set) const;
  [[nodiscard]] std::vector<const Symbol*> resources() const;
  /// False if a node would be short even without all of these.
  [[nodiscard]] bool might_be_met_by(const Members& candidates) const;
};

/// Of the resource types that the pod requests, the fraction that is not short. Every pod takes a
/// `pods` slot, which counts as a type only when slots are short.
Ratio unneeded_fraction(const Task& task, ShortResources resources);

}  // namespace muster
