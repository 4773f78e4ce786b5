// Short ways to write DRA objects, shaped like NVIDIA's.
#pragma once

#include "builders.hpp"

namespace muster::testing {

inline constexpr std::string_view kGpuClass = "gpu.nvidia.com";

inline Resources devices(Amount count, std::string_view of = kGpuClass) {
  return {{.name = Symbol{std::string{of} + ".deviceclass.resource.k8s.io/devices"},
           .amount = count * kDevice}};
}

inline Quantity units(Amount count) { return {count * 1'000'000'000}; }

inline Symbol attribute_is(std::string_view name, std::string_view value) {
  return Symbol{"device.attributes['gpu.nvidia.com']." + std::string{name} + " == '" +
                std::string{value} + "'"};
}

inline DeviceClass class_of(std::string_view name, std::string_view type) {
  return {.name = Symbol{name},
          .selectors = {
              Symbol{"device.driver == 'gpu.nvidia.com' && " + attribute_is("type", type).str()}}};
}

/// A pool named after its node, with the devices d0, d1 and so on.
struct SliceOf : ResourceSlice {
  SliceOf(std::string_view node, Amount count) {
    name = pool = Symbol{node};
    driver = Symbol{kGpuClass};
    more(count, "gpu");
  }
  SliceOf& more(Amount count, const std::string& type, const std::string& profile = "whole") {
    for (; count > 0; --count) {
      Device device{.name = Symbol{"d" + std::to_string(devices.size())}, .node = pool};
      set_label(device.attributes, "gpu.nvidia.com/type", "'" + type + "'");
      set_label(device.attributes, "gpu.nvidia.com/profile", "'" + profile + "'");
      devices.push_back(device);
    }
    return *this;
  }
  /// Each of its devices can be shared, by memory.
  SliceOf& shared(Amount memory, std::optional<Amount> by_default = std::nullopt) {
    for (Device& device : devices) {
      device.shareable = true;
      device.capacity = Rare{DeviceCapacities{
          {.name = Symbol{"memory"},
           .value = units(memory),
           .by_default = by_default ? std::optional{units(*by_default)} : std::nullopt}}};
    }
    return *this;
  }
  /// Adds a GPU that can be used whole, or as either or both of the two halves that follow it.
  SliceOf& divisible() {
    const Symbol set{"gpu" + std::to_string(devices.size())};
    const Quantities left{{Symbol{"left"}, units(1)}};
    const Quantities right{{Symbol{"right"}, units(1)}};
    const Quantities both{*left.begin(), *right.begin()};
    counter_sets.push_back({.name = set, .counters = both});
    for (const Quantities& counters : {both, left, right}) {
      more(1, counters == both ? "gpu" : "mig");
      devices.back().consumes = Rare{std::vector{CounterSet{.name = set, .counters = counters}}};
    }
    return *this;
  }
};

struct ClaimOf : ResourceClaim {
  ClaimOf(std::string_view called, std::int64_t count, std::string_view of = kGpuClass) {
    ns = Symbol{"default"};
    name = Symbol{called};
    spec.requests = {
        {.name = Symbol{"r"}, .alternatives = {{.device_class = Symbol{of}, .count = count}}}};
  }
  DeviceRequest::Alternative& wanted() { return spec.requests.front().alternatives.front(); }
  ClaimOf& where(const Symbol& expression) {
    wanted().selectors = {expression};
    return *this;
  }
  ClaimOf& memory(Amount size) {
    wanted().capacity = Rare{Quantities{{Symbol{"memory"}, units(size)}}};
    return *this;
  }
  /// Allocates as many devices as it asks for, from this one on.
  ClaimOf& on(std::string_view node, int first, const std::vector<std::string>& pods = {}) {
    allocation = {.nodes = NodeSelector{{.fields = selector("metadata.name", node)}}};
    for (int i = first; i < first + wanted().count; ++i) {
      allocation->results.push_back({.request = Symbol{"r"},
                                     .driver = Symbol{kGpuClass},
                                     .pool = Symbol{node},
                                     .device = Symbol{"d" + std::to_string(i)},
                                     .consumed = wanted().capacity,
                                     .is_share = static_cast<bool>(wanted().capacity)});
    }
    reserved_for = std::vector<Symbol>(pods.begin(), pods.end());
    return *this;
  }
};

/// A pod that names a claim, by default the one of its own name.
inline PodOf claiming(const std::string& name, const std::string& claim = "") {
  return PodOf(name, {}).with(&Pod::claims,
                              Claims{.devices = {{.claim = Symbol{claim.empty() ? name : claim}}}});
}

}  // namespace muster::testing
