#pragma once

#include <string_view>

/// The labels, annotations and gate that users and other controllers write for Muster.
namespace muster::names {

inline constexpr std::string_view kApp = "muster.scheduler/app";
inline constexpr std::string_view kType = "muster.scheduler/type";
inline constexpr std::string_view kExclusive = "muster.scheduler/exclusive";
inline constexpr std::string_view kQueue = "muster.scheduler/queue";
inline constexpr std::string_view kRole = "muster.scheduler/role";
inline constexpr std::string_view kPreemptible = "muster.scheduler/preemptible";
inline constexpr std::string_view kDedicatedNamespace = "muster.scheduler/dedicated-namespace";
inline constexpr std::string_view kDedicatedApp = "muster.scheduler/dedicated-app";
inline constexpr std::string_view kDedicatedType = "muster.scheduler/dedicated-type";
inline constexpr std::string_view kGroupLabel = "scheduling.x-k8s.io/pod-group";
inline constexpr std::string_view kGroupAnnotation = "scheduling.k8s.io/group-name";
inline constexpr std::string_view kMinMemberAnnotation = "muster.scheduler/min-member";
inline constexpr std::string_view kTimeLimitAnnotation = "muster.scheduler/time-limit";
inline constexpr std::string_view kRequiredTopology = "muster.scheduler/required-topology";
inline constexpr std::string_view kPreferredTopology = "muster.scheduler/preferred-topology";
inline constexpr std::string_view kSegmentSize = "muster.scheduler/segment-size";
inline constexpr std::string_view kGang = "muster.scheduler/gang";
inline constexpr std::string_view kHold = "muster.scheduler/hold";
inline constexpr std::string_view kUser = "muster.scheduler/user";
inline constexpr std::string_view kUnknownUser = "unknown";
inline constexpr std::string_view kPriority = "muster.scheduler/priority";
inline constexpr std::string_view kHeldByUser = "user";

inline constexpr std::string_view kHeldForOverrun = "time-limit";
/// Its value says why: `kSuspendedToWait`, or the cause of an eviction.
inline constexpr std::string_view kSuspended = "muster.scheduler/suspended-by-muster";
inline constexpr std::string_view kSuspendedToWait = "waiting";
/// On a victim whose Job's finalizer Muster has taken off, so that its end is not counted.
inline constexpr std::string_view kUntracked = "muster.scheduler/untracked";
inline constexpr std::string_view kCheckpointedAt = "muster.scheduler/checkpointed-at";
inline constexpr std::string_view kWokenAnnotation = "muster.scheduler/woken";
/// Muster writes these two on group members, for the next leader: the size with which the group
/// started, and that one of its Bindings failed.
inline constexpr std::string_view kQuorumAnnotation = "muster.scheduler/started-with";
inline constexpr std::string_view kFailedLaunchAnnotation = "muster.scheduler/failed-start";
/// These two are for the next leader too. Each names the UID of the object that it is on, so that
/// a copied manifest inherits nothing.
inline constexpr std::string_view kStartedInAnnotation = "muster.scheduler/started-in";
inline constexpr std::string_view kMemoryAnnotation = "muster.scheduler/memory";
/// On the objects with which Muster asks an autoscaler for nodes. Those of one job share a value.
inline constexpr std::string_view kOrder = "muster.scheduler/node-order";
inline constexpr std::string_view kGate = "muster.scheduler/admission";

// Other projects' names.
inline constexpr std::string_view kJobFinalizer = "batch.kubernetes.io/job-tracking";
inline constexpr std::string_view kJobIndex = "jobset.sigs.k8s.io/job-index";
inline constexpr std::string_view kLeaderSet = "leaderworkerset.sigs.k8s.io/name";
inline constexpr std::string_view kLeaderGroup = "leaderworkerset.sigs.k8s.io/group-index";
inline constexpr std::string_view kLeaderGroupSize = "leaderworkerset.sigs.k8s.io/size";
inline constexpr std::string_view kSparkApplication = "sparkoperator.k8s.io/app-name";
inline constexpr std::string_view kSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict";
inline constexpr std::string_view kDoNotDisrupt = "karpenter.sh/do-not-disrupt";
inline constexpr std::string_view kUnreachable = "node.kubernetes.io/unreachable";
inline constexpr std::string_view kHostname = "kubernetes.io/hostname";
inline constexpr std::string_view kDefaultScheduler = "default-scheduler";

}  // namespace muster::names
