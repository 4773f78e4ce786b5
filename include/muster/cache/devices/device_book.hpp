#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "muster/cache/objects.hpp"
#include "muster/model/object.hpp"
#include "muster/model/settings.hpp"

namespace muster {

/// What a claim's devices count as.
struct DeviceCost {
  Resources room;  ///< on one node
  Resources quota;
  Symbol node;         ///< of its allocated devices
  bool guess = false;  ///< a node with this much room may still not do

  friend bool operator==(const DeviceCost&, const DeviceCost&) = default;
};

/// Turns devices into resources, so that the rest of Muster need not know of them.
///
/// Each DeviceClass is a resource. So is each *selection*: the devices of a class that some claim's
/// selectors pick, such as one MIG profile. A device counts under every one that it matches.
class DeviceBook {
 public:
  /// What has changed since the last `recount`.
  struct Recount {
    std::set<Symbol> nodes;
    std::set<std::pair<Symbol, Symbol>> pools;  ///< by driver and name
    bool costs = false;                         ///< any claim may have a new cost
  };

  DeviceBook(const Settings& settings, const Objects& objects)
      : settings_(settings), objects_(objects), accelerators_(settings.accelerators) {}

  void follow(const DeviceClass* /*before*/, const DeviceClass* /*after*/) { sorts_stale_ = true; }
  void follow(const ResourceSlice* before, const ResourceSlice* after);
  /// A claim or a template has come or gone, with its selectors.
  void count_selections(const ClaimSpec& spec, int sign);
  /// Muster counts devices only while it can see every kind of their objects.
  void set_watched(Kind kind, bool watched);
  Recount recount();

  [[nodiscard]] const auto& classes() const { return objects_.all<DeviceClass>(); }
  /// Those of the settings, and the classes of their drivers.
  [[nodiscard]] const Accelerators& accelerators() const { return accelerators_; }

  [[nodiscard]] bool is_on() const { return unwatched_.empty() && !classes().empty(); }
  [[nodiscard]] bool is_device(const Symbol& resource) const {
    return is_on() && class_resources_.contains(resource);
  }
  [[nodiscard]] Symbol resource_of(const Symbol& device_class) const;
  /// For a selection, the resource of its class. Any other resource comes back as it is.
  [[nodiscard]] const Symbol& whole_of(const Symbol& resource) const {
    const auto found = wholes_.find(resource);
    return found == wholes_.end() ? resource : found->second;
  }
  [[nodiscard]] const Resources& on(const Symbol& node) const;
  /// Some of the node's devices may not be listed yet.
  [[nodiscard]] bool is_incomplete(const Symbol& node) const { return incomplete_.contains(node); }
  [[nodiscard]] DeviceCost cost_of(const ClaimSpec& spec) const;
  [[nodiscard]] DeviceCost cost_of(const ClaimSpec& spec, const Allocation& allocation) const;
  /// Whether the totals by node equal a fresh count of the slices. The audit asks.
  [[nodiscard]] bool is_consistent(const Symbol& node) const;

 private:
  using PoolName = std::pair<Symbol, Symbol>;
  using SelectionName = std::pair<Symbol, Expressions>;

  /// A class or a selection.
  struct Sort {
    Symbol resource;
    Labels tests;
    bool exact = true;  ///< false if some selector could not be read, so that it may match fewer
  };
  struct Census {
    std::map<Symbol, Resources> by_node;
    Resources unbounded;  ///< devices that many nodes or claims can use
    Resources partitions;
    bool incomplete = false;
  };
  struct Pool {
    std::set<Symbol> slices;
    Census counted;
  };

  void read_sorts();
  [[nodiscard]] Resources resources_of(const Symbol& driver, const Device& device,
                                       const Symbol& allocated_as) const;
  [[nodiscard]] std::vector<const ResourceSlice*> newest_slices(const Pool& pool) const;
  [[nodiscard]] Census census_of(const Pool& pool) const;
  void count(const PoolName& name, const Census& census, int sign, Recount& changes);
  void count_sizes(const Resources& on_node, int sign);
  /// All that the cost of a claim depends on, besides its own devices.
  [[nodiscard]] std::vector<Resources> outline() const;
  [[nodiscard]] DeviceCost cost_of(const DeviceRequest::Alternative& wanted) const;
  [[nodiscard]] const Device* find_device(const Allocation::Result& result) const;

  const Settings& settings_;
  const Objects& objects_;
  Accelerators accelerators_;
  std::set<Kind> unwatched_;

  std::map<PoolName, Pool> pools_;
  std::map<SelectionName, std::int64_t> selection_uses_;

  std::map<SelectionName, Sort> sorts_;  ///< a class has no expressions in its name
  std::set<Symbol> class_resources_;
  std::unordered_map<Symbol, Symbol> wholes_;
  std::unordered_map<Symbol, Resources> by_node_;
  std::unordered_map<Symbol, std::set<PoolName>> pools_by_node_;
  std::map<Symbol, std::int32_t> incomplete_;
  std::map<Symbol, std::map<Amount, std::int32_t>>
      sizes_;  ///< nodes, by resource and by how many they have
  Resources unbounded_;
  Resources partitions_;

  std::set<PoolName> stale_pools_;
  bool sorts_stale_ = false;
};

}  // namespace muster
