#include "muster/cache/devices/stock.hpp"

#include <algorithm>
#include <tuple>

namespace muster {
namespace {

/// How many of these amounts fit, smallest first.
std::size_t count_within(Amount limit, std::vector<Amount> amounts) {
  std::ranges::sort(amounts);
  std::size_t count = 0;
  for (; count < amounts.size() && amounts[count] <= limit; ++count) {
    limit -= amounts[count];
  }
  return count;
}

}  // namespace

Stock::Stock(std::span<const ResourceSlice* const> slices, const DeviceSorts& sorts,
             const std::map<Symbol, TaintRule>& rules) {
  if (slices.empty()) {
    return;
  }
  const ResourceSlice& latest = *std::ranges::max(slices, {}, &ResourceSlice::generation);
  std::vector<const ResourceSlice*> newest;
  std::ranges::copy_if(slices, std::back_inserter(newest), [&](const ResourceSlice* slice) {
    return slice->generation == latest.generation;
  });
  driver_ = latest.driver;
  pool_ = latest.pool;
  incomplete_ = std::ssize(newest) != latest.slices_in_pool;
  for (const ResourceSlice* slice : newest) {
    for (const Device& device : slice->devices) {
      items_.push_back({.device = &device});
    }
  }
  items_.shrink_to_fit();
  read_draws(newest);
  judge(sorts, rules);
}

void Stock::read_draws(std::span<const ResourceSlice* const> slices) {
  // By set, counter and slice. Kubernetes 1.34 lets two slices use one name.
  std::map<std::tuple<Symbol, Symbol, Symbol>, std::size_t> places;
  for (const ResourceSlice* slice : slices) {
    for (const CounterSet& set : slice->counter_sets) {
      for (const auto& [name, quantity] : set.counters) {
        places[{set.name, name, slice->name}] = counters_.size();
        places.try_emplace({set.name, name, {}}, counters_.size());
        counters_.push_back(quantity.nanos);
      }
    }
  }
  has_unknown_counters_.assign(items_.size(), false);
  const auto draw = [&](std::size_t item, const Symbol& slice, const CounterSet& set) {
    for (const auto& [name, quantity] : set.counters) {
      auto found = places.find({set.name, name, slice});
      found = found == places.end() ? places.find({set.name, name, {}}) : found;
      if (found == places.end()) {
        has_unknown_counters_[item] = true;
      } else {
        items_[item].draws.push_back({.counter = found->second, .amount = quantity.nanos});
      }
    }
    has_unknown_counters_[item] = has_unknown_counters_[item] || set.counters.empty();
  };
  std::size_t item = 0;
  for (const ResourceSlice* slice : slices) {
    for (const Device& device : slice->devices) {
      for (const CounterSet& set : *device.consumes) {
        draw(item, slice->name, set);
      }
      ++item;
    }
  }
}

void Stock::judge(const DeviceSorts& sorts, const std::map<Symbol, TaintRule>& rules) {
  matches_.resize(sorts.slots() * items_.size());
  for (const auto& [key, sort] : sorts.all()) {
    for (std::size_t item = 0; sort.serial > judged_up_to_ && item < items_.size(); ++item) {
      matches_[(sort.slot * items_.size()) + item] =
          match_all(sort.selectors, driver_, items_[item].device);
    }
  }
  judged_up_to_ = sorts.serial();

  // One node's check does not see what claims on other nodes draw.
  std::vector<const Symbol*> drawn_on(counters_.size());
  std::vector<bool> is_drawn_widely(counters_.size());
  for (const Item& item : items_) {
    for (const auto& [counter, amount] : item.draws) {
      const Symbol* other = std::exchange(drawn_on[counter], &item.device->node);
      is_drawn_widely[counter] =
          is_drawn_widely[counter] || (other != nullptr && *other != item.device->node);
    }
  }
  for (std::size_t item = 0; item < items_.size(); ++item) {
    items_[item].taints = items_[item].device->taints;
    items_[item].unsure = has_unknown_counters_[item] ||
                          std::ranges::any_of(items_[item].draws, [&](const Draw& draw) {
                            return static_cast<bool>(is_drawn_widely[draw.counter]);
                          });
  }
  for (const auto& [name, rule] : rules) {
    if (rule.may_concern(driver_, pool_)) {
      apply(rule, sorts);
    }
  }
}

void Stock::apply(const TaintRule& rule, const DeviceSorts& sorts) {
  const DeviceSort* sort = sorts.find(rule.rule.device_class);
  if (sort == nullptr && !rule.rule.device_class.empty()) {
    return;
  }
  for (std::size_t place = 0; place < items_.size(); ++place) {
    Item& item = items_[place];
    const Match in_class = sort == nullptr ? Match::Yes : match(*sort, place);
    if (!may_match(in_class) ||
        (!rule.rule.device.empty() && rule.rule.device != item.device->name)) {
      continue;
    }
    const Match selected = match_all(rule.selectors, driver_, item.device);
    if (selected == Match::Yes && in_class == Match::Yes) {
      std::vector<DeviceTaint> taints = *item.taints;
      taints.push_back(*rule.rule.taint);
      item.taints = Rare{std::move(taints)};
    } else {
      item.unsure |= may_match(selected);
    }
  }
}

std::optional<std::size_t> Stock::find(const Symbol& device) const {
  const auto found =
      std::ranges::find_if(items_, [&](const Item& item) { return item.device->name == device; });
  return found == items_.end() ? std::nullopt
                               : std::optional{static_cast<std::size_t>(found - items_.begin())};
}

Amount Stock::most_at_once(const std::vector<std::size_t>& items) const {
  std::map<std::size_t, std::vector<std::size_t>> drawers;  // by counter
  for (const std::size_t item : items) {
    for (const Draw& draw : items_[item].draws) {
      drawers[draw.counter].push_back(item);
    }
  }
  // Each counter rules some out. Those that rule out most go first, and no item is counted twice.
  std::vector<std::pair<std::size_t, std::size_t>> limits;
  for (const auto& [counter, users] : drawers) {
    std::vector<Amount> amounts;
    for (const std::size_t item : users) {
      amounts.push_back(std::ranges::find(items_[item].draws, counter, &Draw::counter)->amount);
    }
    limits.emplace_back(users.size() - count_within(counters_[counter], std::move(amounts)),
                        counter);
  }
  std::ranges::sort(limits, std::greater{});
  std::set<std::size_t> covered;
  Amount most = std::ssize(items);
  for (const auto& [ruled_out, counter] : limits) {
    const std::vector<std::size_t>& users = drawers[counter];
    if (std::ranges::none_of(users, [&](std::size_t item) { return covered.contains(item); })) {
      covered.insert(users.begin(), users.end());
      most -= ruled_out;
    }
  }
  return most;
}

}  // namespace muster
