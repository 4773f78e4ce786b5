#include "saved_jobs.hpp"

#include "memory.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/model/names.hpp"
#include "read.hpp"

namespace muster::codec {
namespace {

template <typename Value>
void put_if_set(json::object& object, std::string_view key, const std::optional<Value>& value) {
  if constexpr (std::is_same_v<Value, Symbol>) {
    if (value) {
      object[key] = value->view();
    }
  } else if (value) {
    object[key] = *value;
  }
}

json::object annotations_of(const Marks& marks) {
  json::object annotations;
  put(annotations, names::kGroupAnnotation, marks.group_annotation.view());
  put_if_set(annotations, names::kGang, marks.gang);
  put_if_set(annotations, names::kMinMemberAnnotation, marks.min_member);
  put_if_set(annotations, names::kTimeLimitAnnotation, marks.time_limit);
  put(annotations, names::kCheckpointedAt,
      marks.checkpointed_at == Time{} ? "" : format_time(marks.checkpointed_at));
  put_if_set(annotations, names::kRequiredTopology, marks.topology->required);
  put_if_set(annotations, names::kPreferredTopology, marks.topology->preferred);
  put_if_set(annotations, names::kSegmentSize, marks.topology->segment_size);
  return annotations;
}

json::object write_role(const Role& role) {
  json::object object{{"replicas", role.replicas},
                      {"width", role.width},
                      {"firstLater", role.first_later},
                      {"firstIndex", role.first_index},
                      {"hasGroupLabel", role.has_group_label}};
  put(object, "name", role.name.view());
  put_if_set(object, "minimum", role.minimum);
  put(object, "after", write_each(role.after, write_symbol));
  put(object, "indexLabel", role.index_label.view());
  put(object, "labels", write_labels(role.marks->labels));
  put(object, "annotations", annotations_of(*role.marks));
  put(object, "priorityClassName", role.priority_class.view());
  put(object, "path", role.path.view());
  put(object, "template", role.pod ? write_pod(*role.pod) : json::object{});
  return object;
}

Role read_role(const Field& saved) {
  Role role{.name = saved["name"].symbol()};
  role.replicas = read_count(saved["replicas"]);
  role.width = read_count(saved["width"]);
  role.minimum = saved["minimum"] ? std::optional{saved["minimum"].int32()} : std::nullopt;
  role.first_later = read_count(saved["firstLater"]);
  role.after = read_each(saved["after"], std::mem_fn(&Field::symbol));
  role.index_label = saved["indexLabel"].symbol();
  role.first_index = read_count(saved["firstIndex"]);
  role.marks = Rare{read_marks(saved)};
  role.has_group_label = saved["hasGroupLabel"].boolean();
  role.priority_class = saved["priorityClassName"].symbol();
  role.path = saved["path"].symbol();
  role.pod = saved["template"] ? Rare{read_pod(saved["template"])} : Rare<Pod>{};
  return role;
}

json::object write_metadata(const Job& job) {
  json::object annotations = annotations_of(*job.marks);
  put(annotations, names::kMemoryAnnotation, write_memory(*job.memory, job.uid.view()));
  put_controls(annotations, job.controls);
  put(annotations, names::kSuspended, job.suspended_for.view());
  json::object labels = write_labels(job.marks->labels);
  put(labels, job_kind_of(Kind::JobSet)->role_label, job.role.view());
  json::object metadata = named(job.name.view(), job.ns);
  metadata["uid"] = job.uid.view();
  metadata["creationTimestamp"] = format_time(job.created);
  put(metadata, "labels", std::move(labels));
  put(metadata, "annotations", std::move(annotations));
  put(metadata, "ownerReferences", write_controller(job.controller));
  return metadata;
}

}  // namespace

json::object write_kind(const Job& job) {
  json::object policy = object_of("suspend", job.suspended);
  if (job.deadline) {
    policy["activeDeadlineSeconds"] = *job.deadline / std::chrono::seconds{1};
  }
  const std::string_view within = job_kind_of(job.kind)->suspend_in;
  json::object spec = within == "/spec" ? std::move(policy)
                      : within.empty()  ? json::object{}
                                        : object_of("runPolicy", std::move(policy));
  json::object status;
  if (job.kind == Kind::Job) {
    spec["parallelism"] = job.parallelism;
    put_if_set(spec, "completions", job.completions);
    put(spec, "podFailurePolicy",
        job.counts_disruption || job.ignores_disruption
            ? policy_on_disruption(job.ignores_disruption ? "Ignore" : "Count")
            : json::object{});
    if (job.has_no_retries) {
      spec["backoffLimit"] = 0;
    }
    status = {{"succeeded", job.succeeded}, {"failed", job.has_failed_pods ? 1 : 0}};
    put(status, "failedIndexes",
        job.failed_indexes > 0 ? "0-" + std::to_string(job.failed_indexes - 1) : "");
  }
  if (job.stopped) {
    status["conditions"] =
        list_of({{"type", job.complete ? "Complete" : "Failed"}, {"status", "True"}});
  }
  json::object saved{{"roles", write_each(job.roles, write_role)},
                     {"canBeSuspended", job.can_be_suspended}};
  put_if_set(saved, "minimum", job.minimum);
  json::object object = header(job.kind, write_metadata(job));
  object["spec"] = std::move(spec);
  object["status"] = std::move(status);
  object[kSavedRoles] = std::move(saved);
  return object;
}

void read_saved_roles(const Field& saved, Job& job) {
  job.roles = read_each(saved["roles"], read_role);
  job.can_be_suspended = saved["canBeSuspended"].boolean() && !job.is_service();
  job.minimum = saved["minimum"] ? std::optional{read_count(saved["minimum"])} : std::nullopt;
}

}  // namespace muster::codec
