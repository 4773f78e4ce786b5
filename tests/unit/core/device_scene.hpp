#pragma once

#include "device_builders.hpp"
#include "scene.hpp"

namespace muster::testing {

inline constexpr std::string_view kMigClass = "mig.nvidia.com";

/// A scene with NVIDIA's classes, and the queue `q`.
struct Devices : Scene {
  Devices() { add(class_of(kGpuClass, "gpu"), class_of(kMigClass, "mig"), QueueOf("q")); }

  void add_node(const std::string& name, Amount count) {
    add(NodeOf(name, cores(8)), SliceOf(name, count));
  }
  /// The class of whole GPUs then serves plain requests too.
  void back_plain_requests() {
    DeviceClass backing = class_of(kGpuClass, "gpu");
    backing.extended_resource = gpu();
    add(backing);
  }
  double free_on(std::string_view name) { return node(name).accelerators.free; }
  double used() { return core().accelerators().count_in(queue("q").status.used); }
};

}  // namespace muster::testing
