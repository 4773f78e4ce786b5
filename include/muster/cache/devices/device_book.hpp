#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "muster/cache/devices/stock.hpp"

namespace muster {

/// What a claim's devices count as.
struct DeviceCost {
  Resources room;  ///< on one node: the least that they can take
  Resources quota;
  Symbol node;               ///< of its allocated devices
  bool faulty = false;       ///< one of its selectors fails on some device
  bool rough_quota = false;  ///< it may get devices that cost less than `quota`

  /// Any one of the two may be taken. So it needs the room that both need, and the quota that
  /// either does.
  static DeviceCost of_either(const DeviceCost& a, const DeviceCost& b);
  DeviceCost& operator+=(const DeviceCost& other);

  friend bool operator==(const DeviceCost&, const DeviceCost&) = default;
};

/// Turns devices into resources, so that most of Muster need not know of them. Each sort is a
/// resource, and a device counts under every one that it matches.
///
/// These sums only tell which nodes are too small. Whether a node can serve a pod is for
/// `Allocator` to say.
class DeviceBook {
 public:
  /// What has changed since the last `recount`.
  struct Recount {
    std::set<Symbol> nodes;
    std::set<std::pair<Symbol, Symbol>> pools;  ///< by driver and name
    bool costs = false;                         ///< any claim may have a new cost
  };

  DeviceBook(const Settings& settings, const Objects& objects)
      : objects_(objects), sorts_(settings, objects) {}

  void follow(const DeviceClass* /*before*/, const DeviceClass* /*after*/) { sorts_stale_ = true; }
  void follow(const ResourceSlice* before, const ResourceSlice* after);
  void follow(const DeviceTaintRule* before, const DeviceTaintRule* after);
  /// A node's resources may come from device plugins.
  void follow(const Node* before, const Node* after);
  /// A claim or a template has come or gone, with its selectors.
  void count_selections(const ClaimSpec& spec, int sign) {
    sorts_stale_ |= sorts_.count_selections(spec, sign);
  }
  /// Muster counts devices only while it can see every kind of their objects.
  void set_watched(Kind kind, bool watched);
  Recount recount();

  [[nodiscard]] const DeviceSorts& sorts() const { return sorts_; }
  [[nodiscard]] bool is_on() const {
    return unwatched_.empty() && !objects_.all<DeviceClass>().empty();
  }
  [[nodiscard]] const Resources& on(const Symbol& node) const;
  /// The pools that list devices of this node, by driver and name.
  [[nodiscard]] std::vector<const Stock*> stocks_on(const Symbol& node) const;
  /// Whether the node can use devices of this sort that are tied to no one node.
  [[nodiscard]] bool is_within_reach(const DeviceSort& sort, const Node& node) const;
  [[nodiscard]] bool has_plugin_for(const Symbol& resource) const {
    return plugin_nodes_.contains(resource);
  }

  [[nodiscard]] DeviceCost cost_of(const DeviceRequest::Alternative& wanted) const;
  [[nodiscard]] DeviceCost cost_of(const ClaimSpec& spec) const;
  [[nodiscard]] DeviceCost cost_of(const ClaimSpec& spec, const Allocation& allocation) const;
  /// Whether the totals by node equal a fresh count of the slices. The audit asks.
  [[nodiscard]] bool is_consistent(const Symbol& node) const;

 private:
  using PoolName = std::pair<Symbol, Symbol>;

  /// Something that is true of some device of a sort, and that bears on the cost of claims.
  struct Feature {
    enum class Kind : std::uint8_t { Whole, Shareable, Tainted, Roaming, Unread, Faulty };
    Symbol sort;
    Kind kind = Kind::Whole;
    Rare<DeviceCapacities> capacity;  ///< if it is shareable
    Rare<NodeSelector> reach;         ///< if it roams

    friend std::strong_ordering operator<=>(const Feature&, const Feature&) = default;
  };
  struct OnNode {
    Resources size;
    Resources by_sort;  ///< how many devices it lists, by the sorts' own names

    friend bool operator==(const OnNode&, const OnNode&) = default;
  };
  struct Census {
    std::map<Symbol, OnNode> by_node;
    std::vector<Feature> features;
  };
  struct Pool {
    std::set<Symbol> slices;
    Stock stock;  ///< empty from a change of its slices until the next recount
    Census counted;
  };
  /// All that the cost of a claim depends on, besides its own devices.
  using Outline = std::tuple<Resources, Resources, std::vector<Feature>>;

  [[nodiscard]] Stock stock_of(const Pool& pool) const;
  [[nodiscard]] Census census_of(const Stock& stock) const;
  static void add_features(const DeviceSort& sort, Match match, const Stock::Item& item,
                           std::set<Feature>& features);
  void count(const PoolName& name, const Census& census, int sign, Recount& changes);
  void count_sizes(const Resources& by_sort, int sign);
  [[nodiscard]] Outline outline() const;
  [[nodiscard]] std::vector<const Feature*> features_of(const DeviceSort& sort) const;
  void add_cost(const Allocation::Result& result, const Symbol& device_class,
                DeviceCost& cost) const;

  const Objects& objects_;
  DeviceSorts sorts_;
  std::set<Kind> unwatched_;
  std::map<Symbol, TaintRule> rules_;
  std::map<PoolName, Pool> pools_;

  std::unordered_map<Symbol, OnNode> by_node_;
  std::unordered_map<Symbol, std::map<PoolName, const Pool*>> pools_by_node_;
  /// Nodes, by sort and by how many of it they list.
  std::map<Symbol, std::map<Amount, std::int32_t>> sizes_;
  std::map<Feature, std::int32_t> features_;
  std::map<Symbol, std::int32_t> plugin_nodes_;

  std::set<PoolName> stale_pools_;
  bool sorts_stale_ = false;
  bool costs_stale_ = false;
};

}  // namespace muster
