// Counting the devices of each node.
#include "muster/cache/devices/device_book.hpp"

#include <algorithm>
#include <utility>

#include "muster/model/device_selector.hpp"
#include "tally.hpp"

namespace muster {
namespace {

/// Users choose selectors, and each selection is counted on every node. Further ones are guesses.
constexpr std::size_t kMostSelections = 64;

/// Returns whether every expression could be read.
bool add_tests(const Expressions& expressions, Labels& tests) {
  bool exact = true;
  for (const Symbol& expression : expressions) {
    const std::optional<Labels> read = read_device_selector(expression.view());
    exact &= read.has_value();
    std::ranges::copy(read.value_or(Labels{}), std::back_inserter(tests));
  }
  return exact;
}

/// The string that the test compares with; empty if its value is none.
std::string_view text_in(const Label& test) {
  const std::string_view value = test.value.view();
  return value.starts_with('\'') ? value.substr(1, value.size() - 2) : "";
}

bool passes(const Symbol& driver, const Device& device, const Label& test) {
  if (test.key.view() == kDriverKey) {
    return text_in(test) == driver.view();
  }
  return label_value(device.attributes, test.key) == test.value;
}

std::string class_resource(const Symbol& device_class) {
  return device_class.str() + ".deviceclass.resource.k8s.io/devices";
}

}  // namespace

void DeviceBook::follow(const ResourceSlice* before, const ResourceSlice* after) {
  if (before != nullptr) {
    pools_.at({before->driver, before->pool}).slices.erase(before->name);
    stale_pools_.emplace(before->driver, before->pool);
  }
  if (after != nullptr) {
    pools_[{after->driver, after->pool}].slices.insert(after->name);
    stale_pools_.emplace(after->driver, after->pool);
  }
}

void DeviceBook::count_selections(const ClaimSpec& spec, int sign) {
  for (const DeviceRequest& request : spec.requests) {
    for (const DeviceRequest::Alternative& wanted : request.alternatives) {
      if (Labels tests; wanted.selectors.empty() || !add_tests(wanted.selectors, tests)) {
        continue;
      }
      const SelectionName name{wanted.device_class, wanted.selectors};
      tally(selection_uses_, name, sign);
      // One that nobody uses any more is dropped with the next recount, which is dear.
      sorts_stale_ |= sign > 0 && !sorts_.contains(name) && classes().contains({{}, name.first}) &&
                      selection_uses_.size() <= kMostSelections;
    }
  }
}

void DeviceBook::set_watched(Kind kind, bool watched) {
  if (info_of(kind).version == kDeviceApi) {
    sorts_stale_ |= watched ? unwatched_.erase(kind) > 0 : unwatched_.insert(kind).second;
  }
}

Symbol DeviceBook::resource_of(const Symbol& device_class) const {
  if (const auto named = settings_.device_classes.find(device_class);
      named != settings_.device_classes.end()) {
    return named->second;
  }
  const auto* found = objects_.find<DeviceClass>({{}, device_class});
  return found == nullptr || found->extended_resource.empty() ? Symbol{class_resource(device_class)}
                                                              : found->extended_resource;
}

void DeviceBook::read_sorts() {
  sorts_.clear();
  class_resources_.clear();
  wholes_.clear();
  if (!is_on()) {
    return;
  }
  for (const auto& [key, entry] : classes()) {
    const Symbol& name = key.second;
    Sort& sort = sorts_[{name, {}}];
    sort.resource = resource_of(name);
    sort.exact = add_tests(entry.value.selectors, sort.tests);
    class_resources_.insert(sort.resource);
    for (const Label& test : sort.tests) {
      if (test.key.view() == kDriverKey &&
          settings_.accelerators.has(Symbol{class_resource(Symbol{text_in(test)})})) {
        accelerators_.add_class(sort.resource);
      }
    }
  }
  for (const auto& [name, uses] : selection_uses_) {
    const auto whole = sorts_.find({name.first, {}});
    if (whole == sorts_.end() || !whole->second.exact ||
        sorts_.size() == classes().size() + kMostSelections) {
      continue;
    }
    Labels own;
    add_tests(name.second, own);
    std::string resource = class_resource(name.first);
    for (const Label& test : own) {
      resource.append(&test == own.data() ? "[" : " ")
          .append(test.key.view())
          .append("=")
          .append(test.value.view());
    }
    own.insert(own.end(), whole->second.tests.begin(), whole->second.tests.end());
    sorts_[name] = {.resource = Symbol{resource + "]"}, .tests = std::move(own)};
    wholes_[sorts_[name].resource] = whole->second.resource;
  }
}

/// A node has a device under every sort that it may match. Once allocated, it is taken only from
/// those that it surely matches, and from the class that it was allocated as.
Resources DeviceBook::resources_of(const Symbol& driver, const Device& device,
                                   const Symbol& allocated_as) const {
  Resources resources;
  for (const auto& [name, sort] : sorts_) {
    const bool is_sure = sort.exact || allocated_as.empty() || allocated_as == name.first;
    if (is_sure && std::ranges::all_of(sort.tests, [&](const Label& test) {
          return passes(driver, device, test);
        })) {
      resources.set(sort.resource, 1);
    }
  }
  return resources;
}

std::vector<const ResourceSlice*> DeviceBook::newest_slices(const Pool& pool) const {
  std::vector<const ResourceSlice*> newest;
  for (const Symbol& name : pool.slices) {
    const ResourceSlice& slice = *objects_.find<ResourceSlice>({{}, name});
    if (!newest.empty() && slice.generation > newest.front()->generation) {
      newest.clear();
    }
    if (newest.empty() || slice.generation == newest.front()->generation) {
      newest.push_back(&slice);
    }
  }
  return newest;
}

DeviceBook::Census DeviceBook::census_of(const Pool& pool) const {
  const std::vector<const ResourceSlice*> slices = newest_slices(pool);
  Census census{.incomplete =
                    !slices.empty() && std::ssize(slices) < slices.front()->slices_in_pool};
  for (const ResourceSlice* slice : slices) {
    for (const Device& device : slice->devices) {
      const Resources resources = device.use == Device::Use::Tainted
                                      ? Resources{}
                                      : resources_of(slice->driver, device, {});
      (device.node.empty() || device.use == Device::Use::Shared ? census.unbounded
                                                                : census.by_node[device.node]) +=
          resources;
      census.partitions.add(resources, device.use == Device::Use::Partition ? 1 : 0);
    }
  }
  return census;
}

void DeviceBook::count_sizes(const Resources& on_node, int sign) {
  for (const auto& [resource, amount] : on_node) {
    tally(sizes_[resource], amount, sign);
    if (sizes_[resource].empty()) {
      sizes_.erase(resource);
    }
  }
}

void DeviceBook::count(const PoolName& name, const Census& census, int sign, Recount& changes) {
  unbounded_.add(census.unbounded, sign);
  partitions_.add(census.partitions, sign);
  for (const auto& [node, resources] : census.by_node) {
    Resources& total = by_node_[node];
    count_sizes(total, -1);
    total.add(resources, sign);
    count_sizes(total, 1);
    tally(incomplete_, node, census.incomplete ? sign : 0);
    std::set<PoolName>& pools = pools_by_node_[node];
    sign > 0 ? void(pools.insert(name)) : void(pools.erase(name));
    if (pools.empty()) {
      pools_by_node_.erase(node);
      by_node_.erase(node);
    }
    changes.nodes.insert(node);
  }
}

std::vector<Resources> DeviceBook::outline() const {
  std::vector<Resources> parts(4);
  for (const auto& [resource, nodes] : sizes_) {
    parts[0].set(resource, nodes.begin()->first);
    parts[1].set(resource, nodes.rbegin()->first);
  }
  for (const auto& entry : unbounded_) {
    parts[2].set(entry.name, 1);
  }
  for (const auto& entry : partitions_) {
    parts[3].set(entry.name, 1);
  }
  return parts;
}

DeviceBook::Recount DeviceBook::recount() {
  Recount changes{.costs = std::exchange(sorts_stale_, false)};
  if (changes.costs) {
    read_sorts();
    for (const auto& [name, pool] : pools_) {
      stale_pools_.insert(stale_pools_.end(), name);
    }
  }
  if (stale_pools_.empty()) {
    return changes;
  }
  const std::vector<Resources> before = outline();
  changes.pools = std::exchange(stale_pools_, {});
  for (const PoolName& name : changes.pools) {
    Pool& pool = pools_.at(name);
    count(name, pool.counted, -1, changes);
    pool.counted = census_of(pool);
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
  return found == by_node_.end() ? none : found->second;
}

bool DeviceBook::is_consistent(const Symbol& node) const {
  Resources counted;
  if (const auto pools = pools_by_node_.find(node); pools != pools_by_node_.end()) {
    for (const PoolName& name : pools->second) {
      counted += census_of(pools_.at(name)).by_node[node];
    }
  }
  return counted == on(node);
}

}  // namespace muster
