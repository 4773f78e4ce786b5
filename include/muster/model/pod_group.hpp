#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "muster/model/pod.hpp"
#include "muster/model/rare.hpp"
#include "muster/model/resources.hpp"
#include "muster/model/time.hpp"
#include "muster/model/workload_memory.hpp"

namespace muster {

enum class GroupApi : std::uint8_t {
  SchedulerPlugins,  ///< scheduling.x-k8s.io
  Volcano,           ///< scheduling.volcano.sh
  Native,            ///< scheduling.k8s.io, which is always read and never written
  Count,
};

enum class GroupPhase : std::uint8_t { Pending, Inqueue, Running, Finished, Failed };

struct GroupStatus {
  std::optional<GroupPhase> phase;  ///< absent if unset, or not one of these
  std::int32_t running = 0;
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;
  friend bool operator==(const GroupStatus&, const GroupStatus&) = default;
};

struct GroupSpec {
  std::int32_t min_member = 1;  ///< absent or 0 is 1
  Resources min_resources;      ///< nothing is zero
  std::optional<Duration> timeout;
  Symbol queue;  ///< the label muster.scheduler/queue, else Volcano's spec.queue
  /// `queue` is Volcano's implicit `default`, which means no queue unless a Queue has that name.
  bool queue_is_implicit = false;
  Symbol priority_class;  ///< scheduler-plugins' API has none
  std::string problem;    ///< why the object cannot be used, naming the field; else empty
  bool has_network_topology = false;  ///< in Volcano's API; Muster does not honour it
  friend bool operator==(const GroupSpec&, const GroupSpec&) = default;
};

struct PodGroup {
  GroupApi api = GroupApi::SchedulerPlugins;
  Symbol ns;
  Symbol name;
  std::string uid;
  Time created;
  GroupSpec spec;
  GroupStatus status;
  Rare<WorkloadMemory> memory;
  Owner controller;
  friend bool operator==(const PodGroup&, const PodGroup&) = default;
};

}  // namespace muster
