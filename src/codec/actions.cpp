#include "muster/codec/actions.hpp"

#include <boost/json/parse.hpp>

#include "memory.hpp"
#include "muster/codec/text.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/model/names.hpp"
#include "words.hpp"
#include "write.hpp"

namespace muster::codec {
namespace {

constexpr std::string_view kJson = "application/json";
constexpr std::string_view kJsonPatch = "application/json-patch+json";
constexpr std::string_view kMergePatch = "application/merge-patch+json";
constexpr std::string_view kStrategicPatch = "application/strategic-merge-patch+json";
constexpr std::string_view kComponent = "muster";
constexpr std::size_t kEventMessageBytes = 1024;

Body body_of(std::string_view content_type, const json::value& value) {
  return {.content_type = content_type, .text = json_text(value)};
}

json::object metadata_of(const PodRef& pod) {
  return {{"name", pod.name}, {"namespace", pod.ns.view()}, {"uid", pod.uid}};
}

/// A UID cannot be changed, so the patch fails on another pod of the same name.
json::object only_for(const PodRef& pod) { return object_of("uid", pod.uid); }

Body annotations_patch(const PodRef& object, json::object annotations) {
  json::object metadata = only_for(object);
  metadata["annotations"] = std::move(annotations);
  return body_of(kMergePatch, object_of("metadata", std::move(metadata)));
}

/// An empty text removes the annotation.
Body annotation_patch(const PodRef& object, std::string_view key, std::string_view text) {
  return annotations_patch(object,
                           object_of(key, text.empty() ? json::value() : json::value(text)));
}

json::object annotations_of_start(const PodRef& pod, const Symbol& queue, ScaleDownMarks marks) {
  json::object annotations;
  put(annotations, names::kStartedInAnnotation, write_started_in(queue, pod.uid));
  put_scale_down_marks(annotations, marks);
  return annotations;
}

}  // namespace

Body encode_action(const BindPod& action) {
  const json::object target{{"apiVersion", "v1"}, {"kind", "Node"}, {"name", action.node.view()}};
  json::object metadata = metadata_of(action.pod);
  // The API server copies a Binding's annotations to its pod.
  json::object annotations = annotations_of_start(action.pod, action.started_in, action.marks);
  put(annotations, names::kQuorumAnnotation,
      action.started_with > 0 ? std::to_string(action.started_with) : "");

  put(metadata, "annotations", std::move(annotations));
  return body_of(
      kJson,
      json::object{
          {"apiVersion", "v1"}, {"kind", "Binding"}, {"metadata", metadata}, {"target", target}});
}

Body encode_action(const EvictPod& action) {
  json::object options = object_of("preconditions", only_for(action.pod));
  if (action.dry_run) {
    options["dryRun"].emplace_array().emplace_back("All");
  }
  const json::object metadata{{"name", action.pod.name}, {"namespace", action.pod.ns.view()}};
  return body_of(kJson, json::object{{"apiVersion", "policy/v1"},
                                     {"kind", "Eviction"},
                                     {"metadata", metadata},
                                     {"deleteOptions", options}});
}

Body encode_action(const WakePod& action) {
  json::object metadata = only_for(action.pod);
  metadata["annotations"] = object_of(names::kWokenAnnotation, action.stamp);
  json::object patch = object_of("metadata", std::move(metadata));
  if (!action.node.empty()) {
    patch["status"] = object_of("nominatedNodeName", action.node.view());
  }
  return body_of(kMergePatch, patch);
}

Body encode_action(const ClearNomination& action) {
  return body_of(kMergePatch, json::object{{"metadata", only_for(action.pod)},
                                           {"status", object_of("nominatedNodeName", nullptr)}});
}

Body encode_action(const OpenGate& action) {
  const json::array gates = list_of({{"$patch", "delete"}, {"name", names::kGate}});
  return body_of(kStrategicPatch, json::object{{"metadata", only_for(action.pod)},
                                               {"spec", object_of("schedulingGates", gates)}});
}

Body encode_action(const MarkFailedLaunch& action) {
  return annotation_patch(action.pod, names::kFailedLaunchAnnotation, action.failed ? "true" : "");
}

Body encode_action(const RecordStart& action) {
  return annotations_patch(action.pod,
                           annotations_of_start(action.pod, action.queue, action.marks));
}

Body encode_action(const SaveMemory& action) {
  return annotation_patch(action.object, names::kMemoryAnnotation,
                          write_memory(action.memory, action.object.uid));
}

Body encode_action(const ChangeJob& action) {
  using enum ChangeJob::To;
  json::object metadata = only_for(action.job);
  put(metadata, "resourceVersion", action.version);
  const json::object policy = action.to == Fail ? object_of("activeDeadlineSeconds", 1)
                                                : object_of("suspend", action.to != Resume);
  json::object annotations = object_of(names::kSuspended, action.to == Resume || action.to == Fail
                                                              ? json::value()
                                                              : json::value(action.why.view()));
  put(annotations, names::kHold, action.to == Hold ? names::kHeldForOverrun : "");
  metadata["annotations"] = std::move(annotations);
  const bool in_spec = job_kind_of(action.kind)->suspend_in == "/spec";
  return body_of(kMergePatch,
                 json::object{{"metadata", metadata},
                              {"spec", in_spec ? policy : object_of("runPolicy", policy)}});
}

std::optional<Body> encode_action(const UntrackPod& action, std::string_view pod) {
  boost::system::error_code error;
  const json::value whole = json::parse(pod, error, {}, {.max_depth = 128});
  const auto at = [&](std::string_view pointer) {
    const json::value* found = whole.find_pointer(pointer, error);
    return found == nullptr ? json::value{} : *found;
  };
  const json::value annotations = at("/metadata/annotations");
  const bool is_untracked =
      annotations.is_object() && annotations.get_object().contains(names::kUntracked);
  const json::value phase = at("/status/phase");
  if (is_untracked == action.untracked || phase == "Failed" ||
      (action.untracked && phase == "Succeeded")) {
    return std::nullopt;
  }
  json::object metadata = only_for(action.pod);
  metadata["resourceVersion"] = at("/metadata/resourceVersion");
  metadata["annotations"] =
      object_of(names::kUntracked, action.untracked ? json::value("true") : json::value());
  metadata[action.untracked ? "$deleteFromPrimitiveList/finalizers" : "finalizers"]
      .emplace_array()
      .emplace_back(names::kJobFinalizer);
  return body_of(kStrategicPatch, object_of("metadata", std::move(metadata)));
}

Body encode_action(const FailPod& action) {
  const json::array conditions = list_of(
      {{"type", "DisruptionTarget"},
       {"status", "True"},
       {"reason", "NodeUnreachable"},
       {"message", "Muster: the pod is past its grace period, and its node is unreachable"}});
  return body_of(
      kStrategicPatch,
      json::object{{"metadata", only_for(action.pod)},
                   {"status", json::object{{"phase", "Failed"}, {"conditions", conditions}}}});
}

std::optional<Body> encode_action(const TryPod& action, std::string_view job) {
  boost::system::error_code error;
  json::value whole = json::parse(job, error, {}, {.max_depth = 128});
  json::value* found = error ? nullptr : whole.find_pointer(action.path.view(), error);
  json::value* containers =
      found == nullptr ? nullptr : found->find_pointer("/spec/containers", error);
  if (containers == nullptr || !containers->is_array()) {
    return std::nullopt;
  }
  // A controller may add the volumes that these name, and they take no room.
  for (json::value* list : {containers, found->find_pointer("/spec/initContainers", error)}) {
    for (std::size_t i = 0; list != nullptr && list->is_array() && i < list->get_array().size();
         ++i) {
      if (json::object* fields = list->get_array()[i].if_object()) {
        fields->erase("volumeMounts");
        fields->erase("volumeDevices");
      }
    }
  }
  json::object& pod = found->get_object();
  json::object& metadata =
      pod["metadata"].is_object() ? pod["metadata"].get_object() : pod["metadata"].emplace_object();
  metadata.erase("name");
  metadata["generateName"] = "muster-dry-run-";
  pod["apiVersion"] = "v1";
  pod["kind"] = "Pod";
  return body_of(kJson, pod);
}

Body encode_action(const ExplainGate& action) {
  const std::string message = valid_utf8(action.message);
  const json::array conditions =
      list_of({{"type", "PodScheduled"}, {"message", cut(message, kEventMessageBytes)}});
  return body_of(kStrategicPatch, json::object{{"metadata", only_for(action.pod)},
                                               {"status", object_of("conditions", conditions)}});
}

Body encode_action(const WriteGroupStatus& action) {
  return body_of(kMergePatch, object_of("status", write_group_status(action.api, action.status)));
}

Body encode_action(const WriteQueueStatus& action) {
  return body_of(
      kJsonPatch,
      list_of({{"op", "add"}, {"path", "/status"}, {"value", write_queue_status(action.status)}}));
}

Body encode_action(const WriteReservationStatus& action) {
  return body_of(kJsonPatch, list_of({{"op", "add"},
                                      {"path", "/status"},
                                      {"value", write_reservation_status(action.status)}}));
}

Body encode_action(const ClearClaim& action) {
  const json::object status{
      {"allocation", nullptr}, {"reservedFor", nullptr}, {"devices", nullptr}};
  return body_of(
      kMergePatch,
      json::object{{"metadata", object_of("resourceVersion", action.resource_version.view())},
                   {"status", status}});
}

Body encode_action(const RecordEvent& action, std::string_view host, Time now) {
  json::object pod = metadata_of(action.pod);
  const KindInfo& type = info_of(action.kind);
  pod["apiVersion"] = type.version;
  pod["kind"] = type.name;
  const json::object metadata{{"generateName", action.pod.name + "-"},
                              {"namespace", action.pod.ns.view()}};
  const std::string message = valid_utf8(action.message);
  const std::string time = format_time(std::chrono::floor<std::chrono::seconds>(now));
  return body_of(kJson, json::object{{"apiVersion", "v1"},
                                     {"kind", "Event"},
                                     {"metadata", metadata},
                                     {"involvedObject", pod},
                                     {"type", action.warning ? "Warning" : "Normal"},
                                     {"reason", action.reason},
                                     {"message", cut(message, kEventMessageBytes)},
                                     {"source", object_of("component", kComponent)},
                                     {"reportingComponent", kComponent},
                                     {"reportingInstance", host},
                                     {"firstTimestamp", time},
                                     {"lastTimestamp", time},
                                     {"count", 1}});
}

}  // namespace muster::codec
