#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "muster/model/enum_array.hpp"
#include "muster/model/names.hpp"

namespace muster {

/// One watched collection.
enum class Kind : std::uint8_t {
  Node,
  Namespace,
  Pod,
  PodGroup,
  VolcanoPodGroup,
  NativePodGroup,
  Queue,
  Reservation,
  Budget,
  Job,
  JobSet,
  TrainJob,
  LeaderWorkerSet,
  PyTorchJob,
  MpiJob,
  RayCluster,
  RayJob,
  SparkApplication,
  Deployment,
  StatefulSet,
  PriorityClass,
  Volume,
  VolumeClaim,
  DeviceClass,
  ResourceSlice,
  ResourceClaim,
  ClaimTemplate,
  DeviceTaintRule,
  ProvisioningRequest,
  CapacityBuffer,
  PodTemplate,
  Count
};

/// When the API server has a collection, and so what a 404 for its list means.
enum class Served : std::uint8_t {
  Always,       ///< a fault
  IfEnabled,    ///< empty, unless it has been listed: turning an API off deletes no object
  IfInstalled,  ///< empty: its objects go with their CRD
};

enum class KindScope : std::uint8_t { Cluster, Namespace };

struct KindInfo {
  Kind kind;
  std::string_view name;
  std::string_view version;  ///< with its group
  std::string_view plural;
  std::string_view label;  ///< in metrics
  KindScope scope;
  Served served;
  /// Watched instead, the first that is served, where `version` is not. One reader takes them all.
  std::array<std::string_view, 2> older_versions{};
  std::string_view only_labelled;  ///< if set, only objects with this label are watched

  /// Empty for the core group.
  [[nodiscard]] static constexpr std::string_view group_in(std::string_view api_version) {
    const std::size_t slash = api_version.find('/');
    return api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
  }
};

inline constexpr std::string_view kDeviceApi = "resource.k8s.io/v1";

inline constexpr auto kKinds = [] {
  using enum Served;
  constexpr KindScope kCluster = KindScope::Cluster;
  constexpr KindScope kNamespaced = KindScope::Namespace;
  return std::array<KindInfo, kCountOf<Kind>>{{
      {Kind::Node, "Node", "v1", "nodes", "node", kCluster, Always},
      {Kind::Namespace, "Namespace", "v1", "namespaces", "namespace", kCluster, Always},
      {Kind::Pod, "Pod", "v1", "pods", "pod", kNamespaced, Always},
      {Kind::PodGroup, "PodGroup", "scheduling.x-k8s.io/v1alpha1", "podgroups", "podgroup",
       kNamespaced, IfInstalled},
      {Kind::VolcanoPodGroup, "PodGroup", "scheduling.volcano.sh/v1beta1", "podgroups",
       "volcano-podgroup", kNamespaced, IfInstalled},
      {Kind::NativePodGroup,
       "PodGroup",
       "scheduling.k8s.io/v1beta1",
       "podgroups",
       "native-podgroup",
       kNamespaced,
       IfEnabled,
       {"scheduling.k8s.io/v1alpha3", "scheduling.k8s.io/v1alpha2"}},
      {Kind::Queue, "Queue", "muster.scheduler/v1alpha1", "queues", "queue", kCluster, IfInstalled},
      {Kind::Reservation, "Reservation", "muster.scheduler/v1alpha1", "reservations", "reservation",
       kCluster, IfInstalled},
      {Kind::Budget, "PodDisruptionBudget", "policy/v1", "poddisruptionbudgets",
       "poddisruptionbudget", kNamespaced, Always},
      {Kind::Job, "Job", "batch/v1", "jobs", "job", kNamespaced, IfEnabled},
      {Kind::JobSet, "JobSet", "jobset.x-k8s.io/v1alpha2", "jobsets", "jobset", kNamespaced,
       IfInstalled},
      {Kind::TrainJob, "TrainJob", "trainer.kubeflow.org/v1alpha1", "trainjobs", "trainjob",
       kNamespaced, IfInstalled},
      {Kind::LeaderWorkerSet, "LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1", "leaderworkersets",
       "leaderworkerset", kNamespaced, IfInstalled},
      {Kind::PyTorchJob, "PyTorchJob", "kubeflow.org/v1", "pytorchjobs", "pytorchjob", kNamespaced,
       IfInstalled},
      {Kind::MpiJob, "MPIJob", "kubeflow.org/v2beta1", "mpijobs", "mpijob", kNamespaced,
       IfInstalled},
      {Kind::RayCluster, "RayCluster", "ray.io/v1", "rayclusters", "raycluster", kNamespaced,
       IfInstalled},
      {Kind::RayJob, "RayJob", "ray.io/v1", "rayjobs", "rayjob", kNamespaced, IfInstalled},
      {Kind::SparkApplication, "SparkApplication", "sparkoperator.k8s.io/v1beta2",
       "sparkapplications", "sparkapplication", kNamespaced, IfInstalled},
      {Kind::Deployment, "Deployment", "apps/v1", "deployments", "deployment", kNamespaced,
       IfEnabled},
      {Kind::StatefulSet, "StatefulSet", "apps/v1", "statefulsets", "statefulset", kNamespaced,
       IfEnabled},
      {Kind::PriorityClass, "PriorityClass", "scheduling.k8s.io/v1", "priorityclasses",
       "priorityclass", kCluster, IfEnabled},
      {Kind::Volume, "PersistentVolume", "v1", "persistentvolumes", "persistentvolume", kCluster,
       IfEnabled},
      {Kind::VolumeClaim, "PersistentVolumeClaim", "v1", "persistentvolumeclaims",
       "persistentvolumeclaim", kNamespaced, IfEnabled},
      {Kind::DeviceClass, "DeviceClass", kDeviceApi, "deviceclasses", "deviceclass", kCluster,
       IfEnabled},
      {Kind::ResourceSlice, "ResourceSlice", kDeviceApi, "resourceslices", "resourceslice",
       kCluster, IfEnabled},
      {Kind::ResourceClaim, "ResourceClaim", kDeviceApi, "resourceclaims", "resourceclaim",
       kNamespaced, IfEnabled},
      {Kind::ClaimTemplate, "ResourceClaimTemplate", kDeviceApi, "resourceclaimtemplates",
       "resourceclaimtemplate", kNamespaced, IfEnabled},
      {Kind::DeviceTaintRule,
       "DeviceTaintRule",
       kDeviceApi,
       "devicetaintrules",
       "devicetaintrule",
       kCluster,
       IfEnabled,
       {"resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"}},
      {Kind::ProvisioningRequest,
       "ProvisioningRequest",
       "autoscaling.x-k8s.io/v1",
       "provisioningrequests",
       "provisioningrequest",
       kNamespaced,
       IfInstalled,
       {},
       names::kOrder},
      {Kind::CapacityBuffer,
       "CapacityBuffer",
       "autoscaling.x-k8s.io/v1beta1",
       "capacitybuffers",
       "capacitybuffer",
       kNamespaced,
       IfInstalled,
       {},
       names::kOrder},
      {Kind::PodTemplate,
       "PodTemplate",
       "v1",
       "podtemplates",
       "podtemplate",
       kNamespaced,
       IfEnabled,
       {},
       names::kOrder},
  }};
}();
static_assert(std::ranges::equal(kKinds, kAll<Kind>, {}, &KindInfo::kind));

constexpr const KindInfo& info_of(Kind kind) { return kKinds[static_cast<std::size_t>(kind)]; }

}  // namespace muster
