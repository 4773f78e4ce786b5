#include <charconv>

#include "muster/codec/timestamp.hpp"
#include "muster/model/names.hpp"
#include "read.hpp"
#include "saved_jobs.hpp"

namespace muster::codec {
namespace {

/// Counts the numbers in a list such as `1,3-5`.
std::int32_t count_indexes(const Field& field) {
  const std::string_view text = field.text();
  std::int64_t count = 0;
  for (const char* next = text.begin(); next != text.end();) {
    std::int32_t first = 0;
    auto read = std::from_chars(next, text.end(), first);
    std::int32_t last = first;
    if (read.ec == std::errc{} && read.ptr != text.end() && *read.ptr == '-') {
      read = std::from_chars(read.ptr + 1, text.end(), last);
    }
    if (read.ec != std::errc{} || first < 0 || last < first ||
        (read.ptr != text.end() && *read.ptr != ',')) {
      field.reject("is not a list of indexes");
    }
    count += std::int64_t{last} - first + 1;
    next = read.ptr == text.end() ? read.ptr : read.ptr + 1;
  }
  return static_cast<std::int32_t>(std::min<std::int64_t>(count, INT32_MAX));
}

bool has_condition(const Field& status, std::initializer_list<std::string_view> types) {
  return std::ranges::any_of(status["conditions"].items(), [&](const Field& condition) {
    return equal_in_any_case(condition["status"].text(), "True") &&
           std::ranges::count(types, condition["type"].text()) > 0;
  });
}

/// Ray and Spark give a state where the others have conditions.
bool has_ended(const Field& status) {
  const auto is_final = [](std::string_view state) {
    return equal_in_any_case(state, "Complete") || equal_in_any_case(state, "Completed") ||
           equal_in_any_case(state, "Failed");
  };
  return has_condition(status, {"Complete", "Completed", "Succeeded", "SuccessCriteriaMet",
                                "Failed", "FailureTarget"}) ||
         is_final(status["jobDeploymentStatus"].text()) ||
         is_final(status["applicationState"]["state"].text());
}

bool is_about_disruption(const Field& rule) {
  return std::ranges::any_of(rule["onPodConditions"].items(), [](const Field& condition) {
    return condition["type"].text() == "DisruptionTarget" && condition["status"].text() != "False";
  });
}

void read_failure_rules(const Field& spec, Job& job) {
  const std::vector<Field> rules = spec["podFailurePolicy"]["rules"].items();
  const auto found = std::ranges::find_if(rules, is_about_disruption);
  const bool has_rule = found != rules.end();
  const auto ignores = [](const Field& rule) { return rule["action"].text() == "Ignore"; };
  job.counts_disruption = has_rule && !ignores(*found);
  // The first rule that matches decides, and an evicted pod may end with any exit code.
  job.ignores_disruption = has_rule && std::all_of(rules.begin(), std::next(found), ignores);
  const auto is_zero = [](const Field& limit) { return limit && read_count(limit) == 0; };
  job.has_no_retries =
      !has_rule && (is_zero(spec["backoffLimit"]) || is_zero(spec["backoffLimitPerIndex"]));
}

void read_batch_job(const Field& object, Job& job) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  job.parallelism = spec["parallelism"] ? read_count(spec["parallelism"]) : 1;
  if (spec["completions"]) {
    job.completions = read_count(spec["completions"]);
  }
  job.succeeded = read_count(status["succeeded"]);
  job.failed_indexes = count_indexes(status["failedIndexes"]);
  job.has_failed_pods = read_count(status["failed"]) > 0;
  job.complete = has_condition(status, {"Complete", "SuccessCriteriaMet"});
  read_failure_rules(spec, job);
  job.role = object["metadata"]["labels"][job_kind_of(Kind::JobSet)->role_label].symbol();
}

}  // namespace

Marks read_marks_in(const Field& annotations) {
  const auto as_written = [&](std::string_view key) {
    return annotations[key] ? std::optional{annotations[key].symbol()} : std::nullopt;
  };
  Marks marks;
  marks.group_annotation = annotations[names::kGroupAnnotation].symbol();
  marks.gang = as_written(names::kGang);
  marks.min_member = as_written(names::kMinMemberAnnotation);
  marks.time_limit = as_written(names::kTimeLimitAnnotation);
  marks.checkpointed_at = parse_time(annotations[names::kCheckpointedAt].text()).value_or(Time{});
  marks.topology = Rare{Topology{.required = as_written(names::kRequiredTopology),
                                 .preferred = as_written(names::kPreferredTopology),
                                 .segment_size = as_written(names::kSegmentSize)}};
  return marks;
}

Controls read_controls(const Field& annotations) {
  const Field priority = annotations[names::kPriority];
  Controls controls;
  controls.user = annotations[names::kUser].symbol();
  controls.hold = annotations[names::kHold].symbol();
  controls.priority = priority ? std::optional{priority.symbol()} : std::nullopt;
  return controls;
}

Marks read_marks(const Field& metadata) {
  Marks marks = read_marks_in(metadata["annotations"]);
  marks.labels = read_labels(metadata["labels"]);
  std::erase_if(marks.labels, [](const Label& label) {
    return !label.key.view().starts_with("muster.scheduler/") &&
           label.key.view() != names::kGroupLabel;
  });
  return marks;
}

Job read_job(Kind kind, const Field& object, std::string_view fallback_namespace) {
  const Field metadata = object["metadata"];
  const Field spec = object["spec"];
  Job job{.ns = Symbol{metadata["namespace"].text().empty() ? fallback_namespace
                                                            : metadata["namespace"].text()}};
  job.kind = kind;
  job.name = metadata["name"].symbol();
  job.created = metadata["creationTimestamp"].time().value_or(Time{});
  job.version = metadata["resourceVersion"].str();
  job.controller = read_controller(metadata);
  job.marks = Rare{read_marks(metadata)};
  job.controls = read_controls(metadata["annotations"]);
  job.suspended_for = metadata["annotations"][names::kSuspended].symbol();
  job.stopped = metadata["deletionTimestamp"] || has_ended(object["status"]);
  if (kind == Kind::Job) {
    read_batch_job(object, job);
  }
  if (const std::string_view within = job_kind_of(kind)->suspend_in; !within.empty()) {
    const Field policy = within == "/spec" ? spec : spec["runPolicy"];
    job.suspended = policy["suspend"].boolean();
    job.deadline = read_deadline(policy);
    // Kueue suspends and resumes the jobs that have its label.
    job.can_be_suspended =
        (job.controller.kind.empty() || job.controller.kind.view() == "CronJob") &&
        !metadata["labels"]["kueue.x-k8s.io/queue-name"];
  }
  if (object.origin() == Origin::File && object[kSavedRoles]) {
    read_saved_roles(object[kSavedRoles], job);
  } else if (std::string ignored; object.origin() == Origin::Wire) {
    // Its pods are then scheduled by what they say themselves.
    attempt(ignored, [&] { read_roles(object, job); });
    job.roles.resize(ignored.empty() ? job.roles.size() : 0);
  } else {
    read_roles(object, job);
  }
  return job;
}

}  // namespace muster::codec
