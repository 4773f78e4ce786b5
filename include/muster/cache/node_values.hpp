#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "muster/cache/node_state.hpp"
#include "muster/cache/shape_census.hpp"
#include "muster/cache/slots.hpp"
#include "muster/model/accelerators.hpp"

namespace muster {

/// What each node's free room is worth to the pods that the cluster is likely to see. Placement
/// `Auto` takes the node that loses least.
///
/// A shape's *price* is its demand, over the number of such pods that still fit the cluster. A
/// node's *value* is the sum, over the shapes, of the price times the pods that fit there. The
/// figures only order nodes, so they are floats. They are brought up to date when they are read.
class NodeValues {
 public:
  static constexpr std::size_t kMostResources = 12;
  /// An amount for each of `resources`.
  using Room = std::array<float, kMostResources>;

  explicit NodeValues(const Accelerators& accelerators) : known_accelerators_(accelerators) {}

  /// `is_new` is false for the pods that a process finds when it starts.
  void note_pod(const Task& task, bool is_new);
  void note_room(std::size_t slot);
  void note_node(std::size_t slot);
  void refresh(const Slots<NodeState>& nodes, const Resources& cluster_size);

  /// Those that the shapes request. Empty if no accelerator pod has been seen.
  [[nodiscard]] const std::vector<Symbol>& resources() const { return resources_; }
  [[nodiscard]] bool is_accelerator_at(std::size_t column) const { return accelerators_[column]; }
  /// The share of the cluster's value that is lost when the node's room shrinks like this.
  [[nodiscard]] float loss(std::size_t slot, const Room& before, const Room& after) const;

  /// Whether the number of pods that fit the cluster is the sum over its nodes. The audit asks.
  [[nodiscard]] bool is_consistent() const;

 private:
  static constexpr std::size_t kShapes = ShapeCensus::kPlaces;
  template <typename Number>
  using ByShape = std::array<Number, kShapes>;

  struct Site {
    ByShape<std::uint8_t> most{};  ///< 0 for a shape that may not use the node
    ByShape<std::uint8_t> fitting{};
    Room room{};
    bool listed = false;      ///< it is in `stale_`
    bool relabelled = false;  ///< `most` is out of date
    bool useful = false;      ///< it has accelerators
  };

  void read_shapes();
  void judge(Site& site, const NodeState* node, const std::bitset<kShapes>& places) const;
  void recount(Site& site, const NodeState* node);
  void set_prices(const Resources& cluster_size);

  const Accelerators& known_accelerators_;
  ShapeCensus census_;
  std::vector<Symbol> resources_;
  std::vector<ByShape<float>> pods_per_unit_;  ///< for each of `resources_`
  std::bitset<kMostResources> accelerators_;
  std::vector<Site> sites_;
  std::vector<std::size_t> stale_;
  ByShape<std::int32_t> supply_{};
  ByShape<float> prices_{};
  bool priced_ = true;
};

}  // namespace muster
