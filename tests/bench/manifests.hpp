#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Objects as the API server sends them, with all the fields that Muster has to skip.
namespace muster::bench {

struct PodShape {
  std::string ns;
  std::string name;
  std::string_view owner_kind = "Job";
  std::string owner;
  std::string group;
  std::size_t min_member = 0;  ///< 0 leaves it to a PodGroup
  std::size_t millicores = 1000;
  std::size_t gpus = 0;
  int priority = 0;
  std::string zone;  ///< empty for any
  std::string node;  ///< empty for a pod that waits
  bool refused = false;
  bool gated = false;
  std::size_t limit_seconds = 0;
  bool claims = false;  ///< it has two, NAME-0 and NAME-1
};

/// In the form of a UUID, and the same for the same name.
std::string uid_of(std::string_view ns, std::string_view name);

/// About 5 KB.
std::string pod_json(const PodShape& pod);
/// The Job that has made this pod and others like it.
std::string job_json(PodShape pod, std::size_t pods, std::string_view user);
/// A gang of pods like this one, and of its name, that Muster has suspended.
std::string suspended_job_json(PodShape pod, std::size_t pods);
/// It has 64 CPUs. A new `revision` changes a label.
std::string node_json(std::string_view name, std::string_view zone, std::size_t revision,
                      std::size_t gpus);
/// It backs nvidia.com/gpu.
std::string device_class_json();
/// Eight GPUs, with the attributes that NVIDIA's driver gives.
std::string slice_json(std::string_view node);
std::string claim_json(const PodShape& pod, std::size_t which, std::size_t device);
/// Its pods join the queue of the same name.
std::string namespace_json(std::string_view name);
std::string queue_json(std::string_view name, std::string_view spec, std::string_view status);
std::string pod_group_json(std::string_view ns, std::string_view name, std::size_t min_member,
                           std::string_view status);
std::string budget_json(std::string_view ns, std::string_view app);

/// One line of a watch.
std::string event_json(std::string_view type, std::string_view object);

}  // namespace muster::bench
