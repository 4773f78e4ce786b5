#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "muster/model/node_reservation.hpp"
#include "muster/model/object.hpp"

namespace muster {

/// Names one open call of the bind verb. The caller chooses it, and never uses it twice.
using CallId = std::uint64_t;

/// Ends a bind call. An empty error is success.
struct AnswerBind {
  CallId call = 0;
  std::string error;
};

/// POST a Binding, with the UID. Always report back with `Core::binding_finished`.
struct BindPod {
  PodRef pod;
  Symbol node;
  std::int32_t started_with = 0;  ///< unless 0, the annotation muster.scheduler/started-with
  Symbol started_in;              ///< unless empty, the queue in muster.scheduler/started-in
  ScaleDownMarks marks;           ///< to add
};

/// GET the pod. Always report back with `Core::pod_read`.
struct ReadPod {
  PodRef pod;
};

/// POST an Eviction, with a UID precondition. Always report back with `Core::eviction_finished`.
/// Send it once: only the core knows whether a retry is still wanted.
struct EvictPod {
  PodRef pod;
  bool dry_run = false;
  std::uint64_t round = 0;
};

/// GET a job that a pod names and the watch has not shown. Call `Core::owner_is_absent` if there is
/// none that Muster can read. An empty UID matches any.
struct ReadOwner {
  Kind kind = Kind::Job;
  PodRef job;
};

/// Create a pod from the job's template in a dry run. Give the pod to `Core::pod_tried`.
struct TryPod {
  Kind kind = Kind::Job;
  PodRef job;
  Symbol role;
  Symbol path;  ///< the template's JSON pointer
};

// The core repeats the writes below until the watch shows their effect, so they report nothing.

/// Make kube-scheduler retry the pod, by writing `stamp` to the annotation muster.scheduler/woken,
/// and set status.nominatedNodeName unless `node` is empty.
struct WakePod {
  PodRef pod;
  Symbol node;
  std::string stamp;
};

struct ClearNomination {
  PodRef pod;
};

/// Remove the scheduling gate muster.scheduler/admission, and no other.
struct OpenGate {
  PodRef pod;
};

/// Add or remove the annotation muster.scheduler/failed-start.
struct MarkFailedLaunch {
  PodRef pod;
  bool failed = true;
};

/// Write the annotations that a pod's Binding did not bring.
struct RecordStart {
  PodRef pod;
  Symbol queue;          ///< as in `BindPod`
  ScaleDownMarks marks;  ///< the same
};

/// Replace the annotation muster.scheduler/memory of a pod, a Job or a PodGroup.
struct SaveMemory {
  Kind kind = Kind::Pod;
  PodRef object;
  WorkloadMemory memory;
};

/// Patch a job, unless it has changed since this version.
struct ChangeJob {
  enum class To : std::uint8_t {
    Resume,   ///< and take Muster's mark off
    Suspend,  ///< and mark it with `why`
    Hold,     ///< the same, and hold it for its overrun
    Fail,     ///< by a deadline that has passed
  };

  Kind kind = Kind::Job;
  PodRef job;
  std::string version;
  To to = To::Resume;
  Symbol why;
};

/// Take the Job's finalizer off a pod, so that its end uses up no retry. Or put it back.
struct UntrackPod {
  PodRef pod;
  bool untracked = true;
};

/// Give a pod that its kubelet can no longer end the phase Failed, with DisruptionTarget.
struct FailPod {
  PodRef pod;
};

struct WriteGroupStatus {
  GroupApi api = GroupApi::SchedulerPlugins;
  Symbol ns;
  Symbol name;
  GroupStatus status;  ///< never Failed for Volcano, which has no such phase
};

/// Replaces the whole status.
struct WriteQueueStatus {
  Symbol name;
  QueueStatus status;
};

/// The same.
struct WriteReservationStatus {
  Symbol name;
  NodeReservationStatus status;
};

/// Take the allocation off a ResourceClaim, unless the claim has changed since this version.
struct ClearClaim {
  Symbol ns;
  Symbol name;
  Symbol resource_version;
};

struct OrderedPods {
  Symbol pod_template;
  std::int32_t count = 0;
};

/// Create an `OrderPart` in its owner's namespace.
struct CreateOrderPart {
  Kind kind = Kind::PodTemplate;
  Symbol name;
  Symbol order;
  Kind owner_kind = Kind::Pod;
  PodRef owner;
  Rare<Pod> pod;                  ///< for a PodTemplate
  std::vector<OrderedPods> pods;  ///< for the others; a CapacityBuffer takes one
};

struct DeleteOrderPart {
  Kind kind = Kind::PodTemplate;
  PodRef part;
};

/// Set the message of a gated pod's condition PodScheduled. Unlike an Event, it does not expire.
struct ExplainGate {
  PodRef pod;
  std::string message;
};

/// A Kubernetes Event on a pod, a job or a PodGroup.
struct RecordEvent {
  PodRef pod;
  Kind kind = Kind::Pod;  ///< of what `pod` names
  bool warning = false;
  std::string reason;
  std::string message;
};

/// A line for the operator's log. It may hold users' text.
struct Note {
  bool warning = false;
  std::string text;
};

using Action =
    std::variant<AnswerBind, BindPod, ReadPod, EvictPod, ReadOwner, TryPod, ChangeJob, UntrackPod,
                 FailPod, WakePod, ClearNomination, OpenGate, MarkFailedLaunch, RecordStart,
                 SaveMemory, WriteGroupStatus, WriteQueueStatus, WriteReservationStatus, ClearClaim,
                 CreateOrderPart, DeleteOrderPart, ExplainGate, RecordEvent, Note>;

enum class BindingResult : std::uint8_t {
  Bound,
  Failed,   ///< certainly not written: never sent, or a 4xx other than 409
  Unknown,  ///< 409, 5xx, or no answer
};

enum class ReadResult : std::uint8_t {
  Found,
  Gone,  ///< 404, or another UID has the name
  Failed,
};

enum class EvictionResult : std::uint8_t {
  Accepted,
  Gone,    ///< 404
  Failed,  ///< any other status, or no answer
};

}  // namespace muster
