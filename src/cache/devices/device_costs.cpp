// What a claim's devices count as, on a node and in a queue.
#include <algorithm>

#include "muster/cache/devices/device_book.hpp"

namespace muster {
namespace {

Symbol class_of(const ClaimSpec& spec, const Allocation::Result& result) {
  for (const DeviceRequest& request : spec.requests) {
    for (const DeviceRequest::Alternative& wanted : request.alternatives) {
      if (is_name_of(result.request, request, wanted)) {
        return wanted.device_class;
      }
    }
  }
  return {};
}

/// The least and the most that one device can cost a request.
struct ShareRange {
  Amount least_room = kDevice;
  std::optional<Amount> least_quota;
  std::optional<Amount> most_quota;

  void add(const DeviceShare& share) {
    least_room = std::min(least_room, share.room);
    least_quota = std::min(least_quota.value_or(kDevice), share.quota);
    most_quota = std::max(most_quota.value_or(0), share.quota);
  }
};

}  // namespace

DeviceCost DeviceCost::of_either(const DeviceCost& a, const DeviceCost& b) {
  return {.room = a.room - excess(a.room, b.room),
          .quota = a.quota + excess(b.quota, a.quota),
          .faulty = a.faulty || b.faulty,
          .rough_quota = a.rough_quota || b.rough_quota || a.quota != b.quota};
}

DeviceCost& DeviceCost::operator+=(const DeviceCost& other) {
  room += other.room;
  quota += other.quota;
  faulty |= other.faulty;
  rough_quota |= other.rough_quota;
  return *this;
}

DeviceCost DeviceBook::cost_of(const DeviceRequest::Alternative& wanted) const {
  using enum Feature::Kind;
  const DeviceSort* selection = sorts_.find(wanted.device_class, wanted.selectors);
  const DeviceSort* sort = selection == nullptr ? sorts_.find(wanted.device_class) : selection;
  DeviceCost cost;
  ShareRange shares;
  bool may_take_uncounted = false;
  bool matches_known = selection != nullptr && !wanted.capacity;
  for (const Feature* feature :
       sort == nullptr ? decltype(features_of(*sort)){} : features_of(*sort)) {
    if (feature->kind == Whole) {
      shares.add({});
    } else if (const auto taken = feature->kind == Shareable
                                      ? consumption_of(*feature->capacity, *wanted.capacity)
                                      : std::nullopt) {
      shares.add(share_of(*feature->capacity, *taken));
    }
    may_take_uncounted |=
        feature->kind == Roaming || (feature->kind == Tainted && wanted.tolerations);
    matches_known &= feature->kind != Unread;
    cost.faulty |= feature->kind == Faulty;
  }
  Amount fewest = wanted.count;
  Amount most = wanted.count;
  if (const auto nodes = wanted.all && sort != nullptr ? sizes_.find(sort->name) : sizes_.end();
      nodes != sizes_.end()) {
    fewest = matches_known ? nodes->second.begin()->first : 1;
    most = nodes->second.rbegin()->first;
  }
  const Symbol resource = sorts_.resource_of(wanted.device_class);
  cost.quota.add(resource, most * shares.most_quota.value_or(kDevice));
  cost.rough_quota = fewest != most || shares.least_quota != shares.most_quota;
  if (const Amount room = fewest * shares.least_room; room > 0 && !may_take_uncounted) {
    cost.room.set(resource, room);
    cost.room.set(sort == nullptr ? resource : sort->resource, room);
  }
  return cost;
}

DeviceCost DeviceBook::cost_of(const ClaimSpec& spec) const {
  DeviceCost total;
  for (const DeviceRequest& request : spec.requests) {
    std::optional<DeviceCost> any;
    for (const DeviceRequest::Alternative& wanted : request.alternatives) {
      any = any ? DeviceCost::of_either(*any, cost_of(wanted)) : cost_of(wanted);
    }
    if (any) {
      total += request.admin ? DeviceCost{.faulty = any->faulty} : *any;
    }
  }
  return total;
}

void DeviceBook::add_cost(const Allocation::Result& result, const Symbol& device_class,
                          DeviceCost& cost) const {
  const auto pool = pools_.find({result.driver, result.pool});
  const auto place = pool == pools_.end() ? std::nullopt : pool->second.stock.find(result.device);
  // A device that its pool no longer lists is not among the node's either.
  if (!place) {
    cost.quota.add(sorts_.resource_of(device_class), kDevice);
    return;
  }
  const Stock& stock = pool->second.stock;
  const Stock::Item& item = stock.items()[*place];
  const DeviceCapacities& capacities = *item.device->capacity;
  const DeviceShare share =
      result.is_share ? share_of(capacities, consumption_of(capacities, result)) : DeviceShare{};
  cost.quota.add(sorts_.resource_of(device_class), share.quota);
  if (item.device->node.empty()) {
    return;
  }
  cost.node = item.device->node;
  // A node has a device under every sort that it may match. Once allocated, it is taken only from
  // those that it surely matches, and from the class that it was allocated as.
  Resources room;
  for (const auto& [key, sort] : sorts_.all()) {
    const Match match = item.taints ? Match::No : stock.match(sort, *place);
    if (match == Match::Yes ||
        (match == Match::Unknown && key.first == device_class && key.second.empty())) {
      room.set(sort.resource, share.room);
    }
  }
  cost.room += room;
}

DeviceCost DeviceBook::cost_of(const ClaimSpec& spec, const Allocation& allocation) const {
  DeviceCost cost;
  for (const Allocation::Result& result : allocation.results) {
    if (const Symbol device_class = class_of(spec, result);
        !result.admin && !device_class.empty()) {
      add_cost(result, device_class, cost);
    }
  }
  return cost;
}

}  // namespace muster
