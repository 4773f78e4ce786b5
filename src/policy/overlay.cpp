#include "muster/policy/overlay.hpp"

namespace muster {

Overlay::Scratch& Overlay::edit(const NodeState& node) {
  positions_.resize(cache_->nodes().extent());
  std::uint32_t& position = positions_[node.slot];
  if (position == 0) {
    changed_.push_back({.occupancy = node.occupancy});
    position = static_cast<std::uint32_t>(changed_.size());
  }
  return changed_[position - 1];
}

void Overlay::lift(const Task& task) {
  if (const auto footprint = footprint_of(task)) {
    Scratch& scratch = edit(*footprint->node);
    scratch.occupancy.remove(task);
    scratch.claimed |=
        footprint->use != RoomUse::Provisional && footprint->use != RoomUse::Starving;
  }
}

void Overlay::place(const Task& task, const NodeState& node, RoomUse use) {
  edit(node).occupancy.add(task, use);
}

void Overlay::unplace(const Task& task, const NodeState& node) {
  edit(node).occupancy.remove(task);
}

void Overlay::evict(const Task& task) {
  Scratch& scratch = edit(*task.node);
  scratch.occupancy.remove(task);
  scratch.occupancy.add(task, RoomUse::Terminating);
  scratch.claimed = true;
}

}  // namespace muster
