#pragma once

#include <span>
#include <vector>

#include "muster/cache/devices/device_book.hpp"
#include "muster/cache/node_state.hpp"

namespace muster {

/// What a pod's claims and requests come to on one node, whatever is in use there.
struct DeviceNeeds {
  struct Candidate {
    std::size_t device = 0;   ///< among the node's
    Consumption consumption;  ///< if it is shareable
  };
  struct Option {
    std::vector<Candidate> candidates;
    std::size_t count = 0;
    std::vector<std::size_t> constraints;  ///< positions in `DeviceNeeds::constraints`
    std::vector<std::size_t> tainted;      ///< the devices that only a taint keeps from it
    bool all = false;
  };
  struct Request {
    std::vector<Option> options;
    std::size_t claim = 0;
    bool admin = false;
  };

  Resources from_plugins;
  std::vector<Request> requests;
  std::vector<const DeviceConstraint*> constraints;
  bool impossible = false;
  bool guess = false;  ///< kube-scheduler may find less here than Muster does

  /// How many devices its most particular request could have.
  [[nodiscard]] std::size_t choices() const;
};

/// One node's devices, and what is in use of them. It allocates as kube-scheduler does: one pod at
/// a time, with the first devices that meet all its requests. A copy is a separate trial.
class Allocator {
 public:
  enum class Outcome : std::uint8_t {
    Fails,
    Fits,
    MayFit,  ///< the search was too long, or Kubernetes' releases differ
  };

  Allocator(const DeviceBook& book, const NodeState& node);

  /// The result points into `claimed`.
  [[nodiscard]] DeviceNeeds needs_of(const Claimed& claimed) const;
  /// Whether what one takes could leave less for the other.
  [[nodiscard]] bool contend(const DeviceNeeds& a, const DeviceNeeds& b) const;
  [[nodiscard]] bool contend(const DeviceNeeds& needs,
                             std::span<const Allocation::Result> allocated) const;

  void take(std::span<const Allocation::Result> allocated);
  /// Changes nothing if it fails.
  Outcome allocate(const DeviceNeeds& needs);
  /// How much of the resource is in devices that a claim could still get.
  [[nodiscard]] Amount obtainable(const Symbol& resource) const;
  /// The devices that searches have tried so far.
  [[nodiscard]] std::size_t steps() const { return steps_; }

 private:
  class Search;
  struct Slot {
    const Stock* stock = nullptr;
    std::size_t item = 0;
    std::size_t first_counter = 0;  ///< of its pool
    std::int32_t users = 0;
    bool is_taken_whole = false;
    Consumption consumed;

    [[nodiscard]] const Stock::Item& listed() const { return stock->items()[item]; }
    [[nodiscard]] const Device& device() const { return *listed().device; }
  };

  void add_claim(const ClaimSpec& spec, DeviceNeeds& needs) const;
  [[nodiscard]] DeviceNeeds::Option option_for(const DeviceRequest::Alternative& wanted,
                                               DeviceNeeds& needs) const;
  [[nodiscard]] std::optional<std::size_t> find(const Allocation::Result& result) const;
  /// The devices that could be its, and after them the counters that those draw on.
  [[nodiscard]] std::vector<bool> reach_of(const DeviceNeeds& needs) const;
  [[nodiscard]] bool touches(const std::vector<bool>& reach, std::size_t device) const;
  [[nodiscard]] bool may_lose_counters(const DeviceNeeds& needs) const;
  [[nodiscard]] bool has_counters_for(const Slot& slot) const;
  [[nodiscard]] bool can_give(const DeviceNeeds::Candidate& candidate) const;
  /// `share` is null for the whole device.
  void count(std::size_t device, const Consumption* share, int sign);

  const DeviceBook* book_;
  const NodeState* node_;
  std::vector<const Stock*> stocks_;
  std::vector<Slot> slots_;
  std::vector<Amount> counters_;  ///< what is left of each
  Resources from_plugins_;        ///< what is in use
  std::size_t steps_ = 0;
};

/// How much of the resource the node has from a device plugin.
inline Amount from_plugin(const NodeState& node, const Symbol& resource) {
  return node.node.allocatable[resource] - node.devices[resource];
}

}  // namespace muster
