#pragma once

#include <functional>
#include <vector>

#include "muster/cache/devices/allocator.hpp"
#include "muster/policy/fit/overlay.hpp"

namespace muster {

/// Whether the pod's devices on this node need more than the sums of `FreeRoom`.
bool needs_allocation(const Task& task, const NodeState& node);

/// Whether one node has devices for one pod, beside the pods that have or are promised some there.
/// It copies what it needs of the overlay, and is valid until the cache changes.
class DeviceFit {
 public:
  using Outcome = Allocator::Outcome;
  using IsGone = std::function<bool(const Task&)>;

  DeviceFit(const Overlay& overlay, const Task& task, const NodeState& node, const Viewpoint& view);

  /// `MayFit` is for a guess, for which nobody may be evicted.
  [[nodiscard]] Outcome outcome(const IsGone& is_gone = {}) const;
  /// How many pods like it would fit, up to `most`.
  [[nodiscard]] Amount copies(Amount most) const;
  /// It is a guess, whoever goes.
  [[nodiscard]] bool is_guess() const { return guess_; }
  /// Whether that pod's going could help.
  [[nodiscard]] bool is_hindered_by(const Task& other) const;

 private:
  /// A pod or a loose claim that takes devices on the node.
  struct Holder {
    const Task* task = nullptr;
    std::span<const Allocation::Result> allocated;
    DeviceNeeds
        needs;  ///< empty unless it contends with the pod for devices that it has yet to get
    RoomUse use = RoomUse::Firm;
    bool is_decided = true;  ///< kube-scheduler has chosen its devices, though no claim shows them
    bool ends_before_starving = false;
  };
  /// The pod must fit at each of some moments, at which different holders are there.
  enum class Moment : std::uint8_t { Now, BeforeVictimsGo, AfterVictimsGo, WhenStarvingStarts };

  void add_holders(const Overlay& overlay, const NodeState& node, const Viewpoint& view);
  [[nodiscard]] static bool is_there(const Holder& holder, Moment moment);
  /// Allocates for the holders, and for the pod before the first that has more than `choices`.
  Outcome allocate(Allocator& trial, Moment moment, const IsGone& is_gone,
                   std::size_t choices) const;

  const Cache* cache_;
  const Task* task_;
  Allocator idle_;
  DeviceNeeds needs_;
  std::vector<Holder> holders_;  ///< in the order in which they get their devices
  std::vector<Moment> moments_;
  bool is_offered_;
  bool guess_;
};

}  // namespace muster
