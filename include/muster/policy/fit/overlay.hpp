#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "muster/cache/cache.hpp"
#include "muster/policy/fit/neighbours.hpp"
#include "muster/policy/topology/layout.hpp"

namespace muster {

using Nodes = std::vector<const NodeState*>;

/// How much of each accelerator model the pods being planned may still take.
struct ModelQuota {
  struct Left {
    ModelName name;
    Amount amount = 0;
  };

  std::vector<Left> limited;
  Symbol only;  ///< if set, they may use no other model

  [[nodiscard]] bool allows(const Task& task, const NodeState& node) const;
};

/// The nodes as a plan would leave them. It copies a node when it first changes it, and never
/// changes the cache.
class Overlay {
 public:
  /// The right that the pods being planned already have to room on a node. With any right, they
  /// need not wait for other work's victims there.
  enum class Right : std::uint8_t {
    None,
    Passed,  ///< they need leave room only for starving work whose keep is firm
    Owned,   ///< plans have counted them here, so they leave room for no starving work
  };

  explicit Overlay(const Cache& cache) : cache_(&cache), now_(cache.now()) {}
  /// An overlay that begins as this one is. This one must not change while that is in use.
  [[nodiscard]] Overlay layer() const;

  [[nodiscard]] const Cache& cache() const { return *cache_; }
  /// The moment that it shows.
  [[nodiscard]] Time now() const { return now_; }
  /// The reference is valid until the next change to the overlay.
  [[nodiscard]] const Occupancy& at(const NodeState& node) const {
    const Scratch* scratch = find(node);
    return scratch == nullptr ? node.occupancy : scratch->occupancy;
  }
  [[nodiscard]] Right right_on(const NodeState& node) const {
    const Scratch* scratch = find(node);
    return scratch == nullptr ? Right::None : scratch->right;
  }
  /// The only nodes that can have more room than the cache's index says.
  [[nodiscard]] const Nodes& roomier() const { return roomier_; }
  [[nodiscard]] bool is_roomier(const NodeState& node) const {
    return !is_roomier_.empty() && is_roomier_[node.slot];
  }
  /// Where the waiting task takes room: as in the cache, unless `move` has changed that.
  [[nodiscard]] std::optional<Footprint> home_of(const Task& task) const;

  [[nodiscard]] Neighbours& neighbours() const { return neighbours_; }
  /// Null if the pods being planned may each go anywhere.
  [[nodiscard]] const Layout* layout() const { return layout_.get(); }
  [[nodiscard]] const Unit* unit_of(const Task& task) const {
    return layout_ ? layout_->unit_of(task) : nullptr;
  }
  [[nodiscard]] const ModelQuota& model_quota() const { return model_quota_; }

  void set_layout(std::shared_ptr<const Layout> layout) { layout_ = std::move(layout); }
  void set_model_quota(ModelQuota quota) { model_quota_ = std::move(quota); }
  /// Gives the node to one of the pods being planned, or takes that back.
  void assign(const Task& task, const NodeState& node, Outlook outlook);
  void unassign(const Task& task, const NodeState& node);
  /// Takes the task's own room away, so that it does not compete with itself.
  void lift(const Task& task);
  void give_right(const NodeState& node, Right right);
  /// `keep.start` is as `Occupant::time`.
  void place(const Task& task, const NodeState& node, RoomUse use, Keep keep = {});
  void unplace(const Task& task, const NodeState& node);
  void evict(const Task& task);

  // For a timeline.
  void set_now(Time now) { now_ = now; }
  /// Takes the task away, for good.
  void vacate(const Task& task, const NodeState& node);
  /// Has room kept for the waiting task on this node, or on none, in place of what it has.
  void move(const Task& task, const NodeState* node, Keep keep = {});

 private:
  struct Scratch {
    Occupancy occupancy;
    Right right = Right::None;
  };

  [[nodiscard]] bool has_changed(const NodeState& node) const {
    return !is_changed_.empty() && is_changed_[node.slot];
  }
  /// Null if neither this overlay nor one below it has changed the node.
  [[nodiscard, gnu::always_inline]] const Scratch* find(const NodeState& node) const {
    return base_ != nullptr || has_changed(node) ? find_in_layers(node) : nullptr;
  }
  [[nodiscard]] const Scratch* find_in_layers(const NodeState& node) const;
  Scratch& edit(const NodeState& node);
  void note_roomier(const NodeState& node);
  void spend_model_quota(const Task& task, const NodeState& node, int sign);

  const Cache* cache_;
  const Overlay* base_ = nullptr;
  Time now_;
  std::vector<bool> is_changed_;  ///< by slot; it spares most reads a lookup
  boost::unordered_flat_map<const NodeState*, Scratch> changed_;
  std::vector<bool> is_roomier_;
  Nodes roomier_;
  boost::unordered_flat_map<const Task*, const NodeState*> moved_;
  mutable Neighbours neighbours_;
  std::shared_ptr<const Layout> layout_;
  ModelQuota model_quota_;
};

/// An overlay in which these pods take no room.
Overlay without(const Cache& cache, const Members& members);

}  // namespace muster
