// What a claim's devices count as, on a node and in a queue.
#include <algorithm>

#include "muster/cache/devices/device_book.hpp"

namespace muster {
namespace {

Symbol class_of(const ClaimSpec& spec, const Allocation::Result& result) {
  const std::string_view name = result.request.view();
  const std::size_t slash = std::min(name.find('/'), name.size());
  for (const DeviceRequest& request : spec.requests) {
    for (const DeviceRequest::Alternative& wanted : request.alternatives) {
      if (request.name.view() == name.substr(0, slash) &&
          wanted.name.view() == name.substr(std::min(slash + 1, name.size()))) {
        return wanted.device_class;
      }
    }
  }
  return {};
}

}  // namespace

DeviceCost DeviceBook::cost_of(const DeviceRequest::Alternative& wanted) const {
  const auto whole = sorts_.find({wanted.device_class, {}});
  const auto selection = sorts_.find({wanted.device_class, wanted.selectors});
  const Symbol resource = resource_of(wanted.device_class);
  const Symbol& narrowest = selection == sorts_.end() ? resource : selection->second.resource;
  Amount least = wanted.count;
  Amount most = wanted.count;
  if (const auto nodes = sizes_.find(narrowest); wanted.all && nodes != sizes_.end()) {
    least = nodes->second.begin()->first;
    most = nodes->second.rbegin()->first;
  }
  const bool unbounded = unbounded_[narrowest] > 0 || wanted.tolerates;
  const bool is_read =
      whole == sorts_.end() || (selection != sorts_.end() && selection->second.exact);
  DeviceCost cost{.quota = {{.name = resource, .amount = most}},
                  .guess = !is_read || unbounded || least != most || partitions_[narrowest] > 0};
  if (!unbounded) {
    cost.room.set(resource, least);
    cost.room.set(narrowest, least);
  }
  return cost;
}

DeviceCost DeviceBook::cost_of(const ClaimSpec& spec) const {
  DeviceCost total{.guess = spec.has_conditions};
  for (const DeviceRequest& request : spec.requests) {
    // Any alternative may be taken. So it needs the room that all of them need, and the quota that
    // any does.
    std::optional<Resources> room;
    Resources quota;
    bool one_sort = true;
    for (const DeviceRequest::Alternative& wanted :
         request.admin ? decltype(request.alternatives){} : request.alternatives) {
      const DeviceCost cost = cost_of(wanted);
      room = room ? *room - excess(*room, cost.room) : cost.room;
      quota += excess(cost.quota, quota);
      one_sort &= wanted.device_class == request.alternatives.front().device_class &&
                  wanted.selectors == request.alternatives.front().selectors;
      total.guess |= cost.guess;
    }
    total.room += room.value_or(Resources{});
    total.quota += quota;
    total.guess |= !one_sort;
  }
  return total;
}

const Device* DeviceBook::find_device(const Allocation::Result& result) const {
  const auto pool = pools_.find({result.driver, result.pool});
  for (const ResourceSlice* slice :
       pool == pools_.end() ? std::vector<const ResourceSlice*>{} : newest_slices(pool->second)) {
    if (const auto found = std::ranges::find(slice->devices, result.device, &Device::name);
        found != slice->devices.end()) {
      return &*found;
    }
  }
  return nullptr;
}

DeviceCost DeviceBook::cost_of(const ClaimSpec& spec, const Allocation& allocation) const {
  DeviceCost cost;
  for (const Allocation::Result& result : allocation.results) {
    const Symbol device_class = class_of(spec, result);
    if (result.admin || device_class.empty()) {
      continue;
    }
    cost.quota.add(resource_of(device_class), 1);
    // A device that its pool no longer lists is not among the node's either.
    const Device* device = find_device(result);
    if (device != nullptr && !device->node.empty() &&
        (device->use == Device::Use::Whole || device->use == Device::Use::Partition)) {
      cost.room += resources_of(result.driver, *device, device_class);
      cost.node = device->node;
    }
  }
  return cost;
}

}  // namespace muster
