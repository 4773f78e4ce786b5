#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "muster/model/constraints.hpp"
#include "muster/model/controls.hpp"
#include "muster/model/device.hpp"
#include "muster/model/kinds.hpp"
#include "muster/model/labels.hpp"
#include "muster/model/rare.hpp"
#include "muster/model/resources.hpp"
#include "muster/model/time.hpp"
#include "muster/model/topology.hpp"
#include "muster/model/workload_memory.hpp"

namespace muster {

/// The API's phase Unknown counts as Running.
enum class PodPhase : std::uint8_t { Pending, Running, Succeeded, Failed };

struct Owner {
  Symbol kind;
  Symbol name;
  Symbol uid;
  friend bool operator==(const Owner&, const Owner&) = default;
};

/// The other objects that a pod needs before it can be bound.
struct Claims {
  std::vector<Symbol> volumes;  ///< PersistentVolumeClaims, by name
  std::vector<DeviceClaimRef> devices;

  friend bool operator==(const Claims&, const Claims&) = default;
};

/// The annotations that keep each autoscaler from removing a pod's node.
struct ScaleDownMarks {
  bool cluster_autoscaler : 1 = false;
  bool karpenter : 1 = false;

  [[nodiscard]] bool any() const { return cluster_autoscaler || karpenter; }
  [[nodiscard]] ScaleDownMarks missing() const { return {!cluster_autoscaler, !karpenter}; }
  void add(ScaleDownMarks more) {
    *this = {cluster_autoscaler || more.cluster_autoscaler, karpenter || more.karpenter};
  }

  friend bool operator==(const ScaleDownMarks&, const ScaleDownMarks&) = default;
};

/// What Muster reads of a Pod.
struct Pod {
  static constexpr Kind kKind = Kind::Pod;
  std::string uid;
  std::string name;
  Symbol ns;
  Rare<Labels> labels;
  Symbol group_annotation;           ///< scheduling.k8s.io/group-name, else spec.schedulingGroup
  std::optional<Symbol> min_member;  ///< muster.scheduler/min-member, as written
  std::optional<Symbol> time_limit;  ///< muster.scheduler/time-limit, as written
  Owner controller;                  ///< empty if it has none
  Symbol owner_pod;                  ///< the UID of an owner of kind Pod, controller or not
  Time created;
  std::optional<Time> deletion;  ///< deletionTimestamp: when its grace period ends

  std::optional<Time> bound_at;  ///< when PodScheduled became True, else status.startTime
  Time ended_at;  ///< when the last container of an ended pod stopped; the epoch if that is unknown
  Time checkpointed_at;  ///< muster.scheduler/checkpointed-at; the epoch if absent or malformed
  std::optional<Duration> active_deadline;           ///< activeDeadlineSeconds
  Duration grace_period = std::chrono::seconds{30};  ///< terminationGracePeriodSeconds

  Symbol scheduler;  ///< never empty
  Symbol node;
  Symbol nominated_node;
  /// The effective request, as kube-scheduler computes it: `pods` is 1, and nothing is zero.
  Rare<Resources> request;
  /// What Kubernetes before 1.37 counts on top of that, while its containers are being resized.
  Rare<Resources> resize_excess;
  Rare<Constraints> constraints;
  Rare<Topology> topology;
  Rare<Claims> claims;
  Rare<WorkloadMemory> memory;
  Rare<Controls> controls;  ///< empty if it has a controller
  Symbol started_in;        ///< the queue in muster.scheduler/started-in
  /// Why a part of the pod could not be read, naming the field. Its other fields are still good.
  Symbol problem;
  Symbol failure;  ///< why it has failed, such as `OOMKilled, exit code 137`

  std::int32_t priority = 0;
  std::int32_t started_with = 0;  ///< muster.scheduler/started-with; 0 if absent
  std::int32_t group_size = 0;    ///< of its LeaderWorkerSet group, when that was made
  PodPhase phase = PodPhase::Pending;

  bool mirror = false;          ///< annotation kubernetes.io/config.mirror
  bool never_preempts = false;  ///< preemptionPolicy Never
  bool gated = false;           ///< by muster.scheduler/admission
  bool gated_by_other = false;  ///< by any other scheduling gate
  bool unschedulable = false;   ///< PodScheduled is False, for any reason but SchedulingGated
  bool disrupted = false;       ///< DisruptionTarget is True
  bool ready = false;           ///< Ready is True
  bool failed_launch = false;   ///< annotation muster.scheduler/failed-start

  bool stalled = false;             ///< it cannot pull an image or create a container
  bool untracked = false;           ///< annotation muster.scheduler/untracked
  ScaleDownMarks scale_down_marks;  ///< those that it has, whatever their values
  friend bool operator==(const Pod&, const Pod&) = default;
};

/// The last minor version of Kubernetes that takes each resized container at its largest.
inline constexpr int kLastToResizeByContainer = 36;

inline void count_resize_by_container(Pod& pod) {
  pod.request = Rare{*pod.request + *std::exchange(pod.resize_excess, {})};
}

inline void set_label(Pod& pod, std::string_view key, std::string_view value) {
  const Label label{.key = Symbol{key}, .value = Symbol{value}};
  pod.labels.edit([&](Labels& labels) {
    std::erase_if(labels, [&](const Label& other) { return other.key == label.key; });
    labels.insert(std::ranges::upper_bound(labels, label), label);
  });
}

inline void set_request(Pod& pod, const Symbol& resource, Amount amount) {
  pod.request.edit([&](Resources& request) { request.set(resource, amount); });
}

struct PodRef {
  Symbol ns;
  std::string name;
  std::string uid;
  friend bool operator==(const PodRef&, const PodRef&) = default;
};

inline PodRef ref_of(const Pod& pod) { return {.ns = pod.ns, .name = pod.name, .uid = pod.uid}; }
/// `namespace/name`
inline std::string full_name(const Pod& pod) { return pod.ns.str() + "/" + pod.name; }

}  // namespace muster
