#pragma once

#include <map>
#include <span>
#include <vector>

#include "muster/cache/devices/device_sorts.hpp"

namespace muster {

/// A DeviceTaintRule, with its selectors read.
struct TaintRule {
  DeviceTaintRule rule;
  std::vector<DeviceSelector> selectors;

  [[nodiscard]] bool may_concern(const Symbol& driver, const Symbol& pool) const {
    return rule.taint && (rule.driver.empty() || rule.driver == driver) &&
           (rule.pool.empty() || rule.pool == pool);
  }
};

/// The devices that the newest generation of one pool lists, in kube-scheduler's order. It points
/// into their slices.
class Stock {
 public:
  struct Draw {
    std::size_t counter = 0;
    Amount amount = 0;
  };
  struct Item {
    const Device* device = nullptr;
    Rare<std::vector<DeviceTaint>> taints;  ///< its own, and those of rules
    std::vector<Draw> draws;
    bool unsure = false;  ///< kube-scheduler may refuse it for a reason that Muster cannot see
  };

  Stock() = default;
  /// `slices` are all of the pool's, in name order.
  Stock(std::span<const ResourceSlice* const> slices, const DeviceSorts& sorts,
        const std::map<Symbol, TaintRule>& rules);

  /// Runs the selectors of the sorts that are new since it last did, and applies the rules.
  void judge(const DeviceSorts& sorts, const std::map<Symbol, TaintRule>& rules);

  [[nodiscard]] const Symbol& driver() const { return driver_; }
  [[nodiscard]] const Symbol& pool() const { return pool_; }
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }
  [[nodiscard]] const std::vector<Amount>& counters() const { return counters_; }
  /// Some of its slices are not there yet.
  [[nodiscard]] bool is_incomplete() const { return incomplete_; }
  [[nodiscard]] Match match(const DeviceSort& sort, std::size_t item) const {
    const std::size_t place = (sort.slot * items_.size()) + item;
    return sort.serial <= judged_up_to_ ? matches_[place] : Match::No;
  }
  [[nodiscard]] std::optional<std::size_t> find(const Symbol& device) const;
  /// No more than this many of these items can be allocated at once, for their counters.
  [[nodiscard]] Amount most_at_once(const std::vector<std::size_t>& items) const;

 private:
  void read_draws(std::span<const ResourceSlice* const> slices);
  void apply(const TaintRule& rule, const DeviceSorts& sorts);

  Symbol driver_;
  Symbol pool_;
  std::vector<Item> items_;
  std::vector<Amount> counters_;
  std::vector<Match> matches_;  ///< by the sort's slot, and then by item
  std::vector<bool> has_unknown_counters_;
  std::uint64_t judged_up_to_ = 0;
  bool incomplete_ = false;
};

}  // namespace muster
