// Counting the devices of each node.
#include "muster/cache/devices/device_book.hpp"

#include <algorithm>
#include <utility>

#include "tally.hpp"

namespace muster {

void DeviceBook::follow(const ResourceSlice* before, const ResourceSlice* after) {
  for (const ResourceSlice* slice : {before, after}) {
    if (slice != nullptr) {
      Pool& pool = pools_[{slice->driver, slice->pool}];
      slice == after ? void(pool.slices.insert(slice->name)) : void(pool.slices.erase(slice->name));
      pool.stock = {};
      stale_pools_.emplace(slice->driver, slice->pool);
    }
  }
}

void DeviceBook::follow(const DeviceTaintRule* before, const DeviceTaintRule* after) {
  const auto note_pools_of = [&](const TaintRule& rule) {
    for (const auto& [name, pool] : pools_) {
      if (rule.may_concern(name.first, name.second)) {
        stale_pools_.insert(name);
      }
    }
  };
  if (before != nullptr) {
    note_pools_of(rules_.extract(before->name).mapped());
  }
  if (after != nullptr) {
    TaintRule& rule = rules_[after->name] = {.rule = *after};
    for (const Symbol& expression : after->selectors) {
      rule.selectors.emplace_back(expression.view());
    }
    note_pools_of(rule);
  }
}

void DeviceBook::follow(const Node* before, const Node* after) {
  const auto count_plugins = [&](const Node& node, int sign) {
    for (const auto& [resource, amount] : node.allocatable) {
      if (amount > 0 && is_extended(resource)) {
        const bool had_one = has_plugin_for(resource);
        tally(plugin_nodes_, resource, sign);
        costs_stale_ |=
            had_one != has_plugin_for(resource) && sorts_.class_behind(resource) != nullptr;
      }
    }
  };
  if (after != nullptr) {
    count_plugins(*after, 1);
  }
  if (before != nullptr) {
    count_plugins(*before, -1);
  }
}

void DeviceBook::set_watched(Kind kind, bool watched) {
  // A cluster that does not serve rules has none.
  if (info_of(kind).version == kDeviceApi && kind != Kind::DeviceTaintRule) {
    sorts_stale_ |= watched ? unwatched_.erase(kind) > 0 : unwatched_.insert(kind).second;
  }
}

Stock DeviceBook::stock_of(const Pool& pool) const {
  std::vector<const ResourceSlice*> slices;
  slices.reserve(pool.slices.size());
  for (const Symbol& name : pool.slices) {
    slices.push_back(objects_.find<ResourceSlice>({{}, name}));
  }
  return {slices, sorts_, rules_};
}

void DeviceBook::add_features(const DeviceSort& sort, Match match, const Stock::Item& item,
                              std::set<Feature>& features) {
  using enum Feature::Kind;
  const Device& device = *item.device;
  if (match == Match::Fault || match == Match::Unknown) {
    features.insert({.sort = sort.name, .kind = match == Match::Fault ? Faulty : Unread});
  }
  if (!may_match(match)) {
    return;
  }
  features.insert(device.shareable
                      ? Feature{.sort = sort.name, .kind = Shareable, .capacity = device.capacity}
                      : Feature{.sort = sort.name});
  if (item.taints) {
    features.insert({.sort = sort.name, .kind = Tainted});
  }
  if (device.node.empty()) {
    features.insert({.sort = sort.name, .kind = Roaming, .reach = device.reach});
  }
}

DeviceBook::Census DeviceBook::census_of(const Stock& stock) const {
  Census census;
  std::set<Feature> features;
  // By node and resource. Two classes may count as one resource, and share devices.
  std::map<std::pair<Symbol, Symbol>, std::vector<std::size_t>> usable;
  for (std::size_t place = 0; place < stock.items().size(); ++place) {
    const Stock::Item& item = stock.items()[place];
    const Symbol& node = item.device->node;
    Resources names;
    for (const auto& [key, sort] : sorts_.all()) {
      const Match match = stock.match(sort, place);
      add_features(sort, match, item, features);
      if (!may_match(match) || node.empty()) {
        continue;
      }
      names.set(sort.name, 1);
      if (auto& items = usable[{node, sort.resource}];
          !item.taints && (items.empty() || items.back() != place)) {
        items.push_back(place);
      }
    }
    if (!node.empty()) {
      census.by_node[node].by_sort += names;
    }
  }
  for (const auto& [where, items] : usable) {
    census.by_node[where.first].size.add(where.second, stock.most_at_once(items) * kDevice);
  }
  census.features.assign(features.begin(), features.end());
  return census;
}

void DeviceBook::count_sizes(const Resources& by_sort, int sign) {
  for (const auto& [sort, amount] : by_sort) {
    tally(sizes_[sort], amount, sign);
    if (sizes_[sort].empty()) {
      sizes_.erase(sort);
    }
  }
}

void DeviceBook::count(const PoolName& name, const Census& census, int sign, Recount& changes) {
  for (const Feature& feature : census.features) {
    tally(features_, feature, sign);
  }
  for (const auto& [node, counted] : census.by_node) {
    OnNode& total = by_node_[node];
    count_sizes(total.by_sort, -1);
    total.size.add(counted.size, sign);
    total.by_sort.add(counted.by_sort, sign);
    count_sizes(total.by_sort, 1);
    auto& pools = pools_by_node_[node];
    sign > 0 ? void(pools[name] = &pools_.at(name)) : void(pools.erase(name));
    if (pools.empty()) {
      pools_by_node_.erase(node);
      by_node_.erase(node);
    }
    changes.nodes.insert(node);
  }
}

DeviceBook::Outline DeviceBook::outline() const {
  Outline outline;
  auto& [fewest, most, features] = outline;
  for (const auto& [sort, nodes] : sizes_) {
    fewest.set(sort, nodes.begin()->first);
    most.set(sort, nodes.rbegin()->first);
  }
  for (const auto& [feature, pools] : features_) {
    features.push_back(feature);
  }
  return outline;
}

DeviceBook::Recount DeviceBook::recount() {
  Recount changes{.costs = std::exchange(costs_stale_, false)};
  if (std::exchange(sorts_stale_, false)) {
    changes.costs = true;
    sorts_.read(is_on());
    for (const auto& [name, pool] : pools_) {
      stale_pools_.insert(stale_pools_.end(), name);
    }
  }
  if (stale_pools_.empty()) {
    return changes;
  }
  const Outline before = outline();
  changes.pools = std::exchange(stale_pools_, {});
  for (const PoolName& name : changes.pools) {
    Pool& pool = pools_.at(name);
    count(name, pool.counted, -1, changes);
    if (pool.stock.items().empty()) {
      pool.stock = stock_of(pool);
    } else {
      pool.stock.judge(sorts_, rules_);
    }
    pool.counted = census_of(pool.stock);
    count(name, pool.counted, 1, changes);
    if (pool.slices.empty()) {
      pools_.erase(name);
    }
  }
  changes.costs |= outline() != before;
  return changes;
}

const Resources& DeviceBook::on(const Symbol& node) const {
  static const Resources none;
  const auto found = by_node_.find(node);
  return found == by_node_.end() ? none : found->second.size;
}

std::vector<const Stock*> DeviceBook::stocks_on(const Symbol& node) const {
  std::vector<const Stock*> stocks;
  if (const auto pools = pools_by_node_.find(node); pools != pools_by_node_.end()) {
    for (const auto& [name, pool] : pools->second) {
      stocks.push_back(&pool->stock);
    }
  }
  return stocks;
}

std::vector<const DeviceBook::Feature*> DeviceBook::features_of(const DeviceSort& sort) const {
  std::vector<const Feature*> features;
  for (auto entry = features_.lower_bound({.sort = sort.name});
       entry != features_.end() && entry->first.sort == sort.name; ++entry) {
    features.push_back(&entry->first);
  }
  return features;
}

bool DeviceBook::is_within_reach(const DeviceSort& sort, const Node& node) const {
  const Feature first{.sort = sort.name, .kind = Feature::Kind::Roaming};
  for (auto entry = features_.lower_bound(first);
       entry != features_.end() && entry->first.sort == sort.name &&
       entry->first.kind == first.kind;
       ++entry) {
    if (!entry->first.reach || admits(*entry->first.reach, node)) {
      return true;
    }
  }
  return false;
}

bool DeviceBook::is_consistent(const Symbol& node) const {
  Resources counted;
  if (const auto pools = pools_by_node_.find(node); pools != pools_by_node_.end()) {
    for (const auto& [name, pool] : pools->second) {
      counted += census_of(stock_of(*pool)).by_node[node].size;
    }
  }
  return counted == on(node);
}

}  // namespace muster
