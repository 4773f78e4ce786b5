#include <array>
#include <charconv>

#include "memory.hpp"
#include "muster/model/names.hpp"
#include "muster/model/time_limit.hpp"
#include "pod_reading.hpp"
#include "read.hpp"

namespace muster::codec {
namespace {

void read_metadata(const Field& metadata, std::string_view fallback_namespace, Pod& pod) {
  pod.uid = metadata["uid"].str();
  pod.name = metadata["name"].str();
  const std::string_view ns = metadata["namespace"].text();
  pod.ns = Symbol{ns.empty() ? fallback_namespace : ns};
  pod.labels = Rare{read_labels(metadata["labels"])};
  pod.created = metadata["creationTimestamp"].time().value_or(Time{});
  pod.deletion = metadata["deletionTimestamp"].time();

  const Field annotations = metadata["annotations"];
  Marks marks = read_marks_in(annotations);
  pod.group_annotation = std::move(marks.group_annotation);
  pod.min_member = std::move(marks.min_member);
  pod.time_limit = std::move(marks.time_limit);
  pod.topology = std::move(marks.topology);
  pod.checkpointed_at = marks.checkpointed_at;
  pod.mirror = static_cast<bool>(annotations[kMirrorAnnotation]);
  const std::string_view quorum = annotations[names::kQuorumAnnotation].text();
  std::from_chars(quorum.begin(), quorum.end(), pod.started_with);
  const std::string_view size = annotations[names::kLeaderGroupSize].text();
  std::from_chars(size.begin(), size.end(), pod.group_size);
  pod.untracked = static_cast<bool>(annotations[names::kUntracked]);
  pod.scale_down_marks = {.cluster_autoscaler = static_cast<bool>(annotations[names::kSafeToEvict]),
                          .karpenter = static_cast<bool>(annotations[names::kDoNotDisrupt])};
  pod.failed_launch = static_cast<bool>(annotations[names::kFailedLaunchAnnotation]);

  pod.started_in = read_started_in(annotations, pod.uid);
  pod.memory = read_memory(annotations, pod.uid);

  pod.controller = read_controller(metadata);
  pod.controls = Rare{pod.controller.kind.empty() ? read_controls(annotations) : Controls{}};
  for (const Field& owner : metadata["ownerReferences"].items()) {
    if (pod.owner_pod.empty() && owner["kind"].text() == "Pod") {
      pod.owner_pod = owner["uid"].symbol();
    }
  }
}

Claims read_claims(const Field& object, const Pod& pod) {
  Claims claims{.devices = read_claim_refs(object)};
  for (const Field& volume : object["spec"]["volumes"].items()) {
    if (volume["persistentVolumeClaim"]) {
      claims.volumes.push_back(volume["persistentVolumeClaim"]["claimName"].symbol());
    } else if (volume["ephemeral"]) {
      claims.volumes.emplace_back(pod.name + "-" + volume["name"].str());
    }
  }
  return claims;
}

void read_spec(const Field& spec, Pod& pod) {
  const std::string_view scheduler = spec["schedulerName"].text();
  pod.scheduler = Symbol{scheduler.empty() ? names::kDefaultScheduler : scheduler};
  pod.node = spec["nodeName"].symbol();
  if (pod.group_annotation.empty()) {
    pod.group_annotation = spec["schedulingGroup"]["podGroupName"].symbol();
  }
  pod.priority = spec["priority"].int32();
  pod.never_preempts = spec["preemptionPolicy"].text() == "Never";
  if (const Field grace = spec["terminationGracePeriodSeconds"]) {
    pod.grace_period = std::chrono::seconds{std::clamp<std::int64_t>(grace.int64(), 0, INT32_MAX)};
  }
  pod.active_deadline = read_deadline(spec);
  for (const Field& gate : spec["schedulingGates"].items()) {
    (gate["name"].text() == names::kGate ? pod.gated : pod.gated_by_other) = true;
  }
}

bool is_stalled(const Field& container) {
  static constexpr auto kReasons = std::to_array<std::string_view>(
      {"ImagePullBackOff", "ErrImagePull", "ErrImageNeverPull", "InvalidImageName",
       "ImageInspectError", "RegistryUnavailable", "CreateContainerConfigError",
       "CreateContainerError"});
  return std::ranges::count(kReasons, container["state"]["waiting"]["reason"].text()) > 0;
}

/// The pod's own reason, or else that of its first container to fail.
Symbol failure_of(const Field& status) {
  constexpr std::size_t kLongestReason = 64;
  if (const std::string_view reason = status["reason"].text(); !reason.empty()) {
    return Symbol{cut(reason, 2 * kLongestReason)};
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Field& container : status[list].items()) {
      const Field end = container["state"]["terminated"];
      if (const std::int32_t code = end["exitCode"].int32(); code != 0) {
        const std::string reason{cut(end["reason"].text(), kLongestReason)};
        return Symbol{reason + (reason.empty() ? "" : ", ") + "exit code " + std::to_string(code)};
      }
    }
  }
  return {};
}

void read_status(const Field& status, Pod& pod) {
  pod.stalled = std::ranges::any_of(status["containerStatuses"].items(), is_stalled) ||
                std::ranges::any_of(status["initContainerStatuses"].items(), is_stalled);
  pod.phase = read_word(status["phase"], kPodPhases).value_or(PodPhase::Pending);
  if (pod.phase == PodPhase::Succeeded || pod.phase == PodPhase::Failed) {
    for (const Field& container : status["containerStatuses"].items()) {
      const std::optional<Time> end = container["state"]["terminated"]["finishedAt"].time();
      pod.ended_at = std::max(pod.ended_at, end.value_or(Time{}));
    }
  }
  pod.failure = pod.phase == PodPhase::Failed ? failure_of(status) : Symbol{};
  pod.nominated_node = status["nominatedNodeName"].symbol();
  for (const Field& condition : status["conditions"].items()) {
    const std::string_view type = condition["type"].text();
    const std::string_view truth = condition["status"].text();
    if (type == "PodScheduled") {
      pod.unschedulable =
          equal_in_any_case(truth, "False") && condition["reason"].text() != "SchedulingGated";
      if (equal_in_any_case(truth, "True")) {
        pod.bound_at = condition["lastTransitionTime"].time();
      }
    } else if (type == "Ready") {
      pod.ready = equal_in_any_case(truth, "True");
    } else if (type == "DisruptionTarget") {
      pod.disrupted = equal_in_any_case(truth, "True");
    }
  }
  if (!pod.bound_at) {
    pod.bound_at = status["startTime"].time();
  }
}

}  // namespace

Owner read_controller(const Field& metadata) {
  for (const Field& owner : metadata["ownerReferences"].items()) {
    if (owner["controller"].boolean()) {
      return {.kind = owner["kind"].symbol(),
              .name = owner["name"].symbol(),
              .uid = owner["uid"].symbol()};
    }
  }
  return {};
}

std::optional<Duration> read_deadline(const Field& spec) {
  const std::chrono::seconds seconds{
      std::min(spec["activeDeadlineSeconds"].int64(), kLongestLimit / std::chrono::seconds{1})};
  return seconds.count() > 0 ? std::optional<Duration>{seconds} : std::nullopt;
}

Pod read_pod(const Field& object, std::string_view fallback_namespace) {
  Pod pod;
  const Field metadata = object["metadata"];
  PodFaults faults{!metadata["resourceVersion"].text().empty()};
  faults.read([&] { read_metadata(metadata, fallback_namespace, pod); });
  faults.read([&] { read_spec(object["spec"], pod); });
  faults.read([&] { pod.constraints = Rare{read_constraints(object["spec"], pod)}; });
  if (const std::string_view limit = limit_passed_by(*pod.constraints); !limit.empty()) {
    pod.constraints = {};
    faults.note(object["spec"], limit);
  }
  faults.read([&] { read_status(object["status"], pod); });
  read_request(object["spec"], object["status"], pod, faults);
  faults.read([&] { pod.claims = Rare{read_claims(object, pod)}; });
  const std::string stated = stated_problem(metadata);
  pod.problem = Symbol{stated.empty() ? faults.first() : stated};
  return pod;
}

}  // namespace muster::codec
