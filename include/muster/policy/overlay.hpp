#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "muster/cache/cache.hpp"

namespace muster {

using Members = std::vector<const Task*>;
using Nodes = std::vector<const NodeState*>;

/// The nodes as a plan would leave them. It copies a node when it first changes it, and never
/// changes the cache.
class Overlay {
 public:
  explicit Overlay(const Cache& cache) : cache_(&cache) {}

  [[nodiscard]] const Cache& cache() const { return *cache_; }
  /// The reference is valid until the next change to the overlay.
  [[nodiscard]] const Occupancy& at(const NodeState& node) const {
    const Scratch* scratch = find(node);
    return scratch == nullptr ? node.occupancy : scratch->occupancy;
  }
  /// Whether the pods being planned already have a right to room on this node. They then need not
  /// wait for other work's victims there, nor leave room for starving work.
  [[nodiscard]] bool is_claimed(const NodeState& node) const {
    const Scratch* scratch = find(node);
    return scratch != nullptr && scratch->claimed;
  }
  /// The claimed nodes. Only these can have more room than the cache's index says.
  [[nodiscard]] const Nodes& claimed() const { return claimed_; }

  /// Takes the task's own room away, so that it does not compete with itself.
  void lift(const Task& task);
  void claim(const NodeState& node);
  void place(const Task& task, const NodeState& node, RoomUse use);
  void unplace(const Task& task, const NodeState& node);
  void evict(const Task& task);

 private:
  struct Scratch {
    Occupancy occupancy;
    bool claimed = false;
  };

  [[nodiscard]] const Scratch* find(const NodeState& node) const {
    return is_changed_.empty() || !is_changed_[node.slot] ? nullptr : &changed_.find(&node)->second;
  }
  Scratch& edit(const NodeState& node);

  const Cache* cache_;
  std::vector<bool> is_changed_;  ///< by slot; it spares most reads a lookup
  boost::unordered_flat_map<const NodeState*, Scratch> changed_;
  Nodes claimed_;
};

/// An overlay in which these pods take no room.
Overlay without(const Cache& cache, const Members& members);

}  // namespace muster
