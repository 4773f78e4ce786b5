#pragma once

#include <cstdint>
#include <vector>

#include "muster/cache/cache.hpp"

namespace muster {

/// The nodes as a plan would leave them. It copies a node when it first changes it, and never
/// changes the cache.
class Overlay {
 public:
  explicit Overlay(const Cache& cache) : cache_(&cache) {}

  [[nodiscard]] const Cache& cache() const { return *cache_; }
  /// Holds until the next change to the overlay.
  [[nodiscard]] const Occupancy& at(const NodeState& node) const {
    const Scratch* scratch = find(node);
    return scratch == nullptr ? node.occupancy : scratch->occupancy;
  }
  /// Whether the work being planned was given room here before. It then need not wait for other
  /// work's victims, nor yield to starving work.
  [[nodiscard]] bool is_claimed(const NodeState& node) const {
    const Scratch* scratch = find(node);
    return scratch != nullptr && scratch->claimed;
  }

  /// Takes the task's own stake away, so that it does not compete with itself.
  void lift(const Task& task);
  void claim(const NodeState& node) { edit(node).claimed = true; }
  void place(const Task& task, const NodeState& node, RoomUse use);
  void unplace(const Task& task, const NodeState& node);
  void evict(const Task& task);

 private:
  struct Scratch {
    Occupancy occupancy;
    bool claimed = false;
  };

  [[nodiscard]] const Scratch* find(const NodeState& node) const {
    return positions_.empty() || positions_[node.slot] == 0 ? nullptr
                                                            : &changed_[positions_[node.slot] - 1];
  }
  Scratch& edit(const NodeState& node);

  const Cache* cache_;
  std::vector<std::uint32_t> positions_;  ///< by slot, from 1
  std::vector<Scratch> changed_;
};

}  // namespace muster
