#include "muster/policy/overlay.hpp"

#include <utility>

namespace muster {

Overlay::Scratch& Overlay::edit(const NodeState& node) {
  is_changed_.resize(cache_->nodes().extent());
  is_changed_[node.slot] = true;
  const auto [entry, added] = changed_.try_emplace(&node);
  if (added) {
    entry->second.occupancy = node.occupancy;
  }
  return entry->second;
}

void Overlay::claim(const NodeState& node) {
  if (!std::exchange(edit(node).claimed, true)) {
    claimed_.push_back(&node);
  }
}

void Overlay::lift(const Task& task) {
  if (const auto footprint = footprint_of(task)) {
    unplace(task, *footprint->node);
    if (footprint->use != RoomUse::Provisional && footprint->use != RoomUse::Starving) {
      claim(*footprint->node);
    }
  }
}

void Overlay::place(const Task& task, const NodeState& node, RoomUse use) {
  edit(node).occupancy.add(task, use);
}

void Overlay::unplace(const Task& task, const NodeState& node) {
  edit(node).occupancy.remove(task);
}

void Overlay::evict(const Task& task) {
  unplace(task, *task.node);
  place(task, *task.node, RoomUse::Terminating);
  claim(*task.node);
}

Overlay without(const Cache& cache, const Members& members) {
  Overlay overlay{cache};
  for (const Task* member : members) {
    overlay.lift(*member);
  }
  return overlay;
}

}  // namespace muster
