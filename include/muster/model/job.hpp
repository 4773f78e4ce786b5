#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "muster/model/kinds.hpp"
#include "muster/model/pod.hpp"

// The objects that own pods: a Job, a JobSet, a Deployment and so on.
namespace muster {

struct JobKind {
  Kind kind;
  std::string_view suspend_in;  ///< the JSON pointer of the object with `suspend`; empty for none
  std::string_view role_label;  ///< on its pods; empty if they are all alike
  bool is_gang = false;         ///< unless it says otherwise
};

inline constexpr auto kJobKinds = std::to_array<JobKind>({
    {Kind::Job, "/spec", ""},
    {Kind::JobSet, "/spec", "jobset.sigs.k8s.io/replicatedjob-name", true},
    {Kind::TrainJob, "/spec", ""},
    {Kind::LeaderWorkerSet, "", "leaderworkerset.sigs.k8s.io/worker-index", true},
    {Kind::PyTorchJob, "/spec/runPolicy", "training.kubeflow.org/replica-type", true},
    {Kind::MpiJob, "/spec/runPolicy", "training.kubeflow.org/job-role", true},
    {Kind::RayCluster, "/spec", "ray.io/group", true},
    {Kind::RayJob, "/spec", "ray.io/group", true},
    {Kind::SparkApplication, "/spec", "spark-role"},
    {Kind::Deployment, "", ""},
    {Kind::StatefulSet, "", ""},
});

/// Null unless objects of this kind own pods.
constexpr const JobKind* job_kind_of(Kind kind) {
  const auto* found = std::ranges::find(kJobKinds, kind, &JobKind::kind);
  return found == kJobKinds.end() ? nullptr : found;
}

/// The same, by the name in an owner reference.
constexpr const JobKind* job_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(
      kJobKinds, name, [](const JobKind& each) { return info_of(each.kind).name; });
  return found == kJobKinds.end() ? nullptr : found;
}

/// Muster's labels and annotations on an owner, as written. They stand for those of its pods.
struct Marks {
  Labels labels;
  Symbol group_annotation;
  std::optional<Symbol> gang;
  std::optional<Symbol> min_member;
  std::optional<Symbol> time_limit;
  Time checkpointed_at;
  Rare<Topology> topology;
  friend bool operator==(const Marks&, const Marks&) = default;
};

/// The pods of a job that come from one template.
struct Role {
  static constexpr std::int32_t kNoneLater = INT32_MAX;

  Symbol name;                          ///< the value of its kind's `role_label`; empty matches any
  std::int32_t replicas = 1;            ///< such as a JobSet's like Jobs
  std::int32_t width = 1;               ///< pods in each
  std::optional<std::int32_t> minimum;  ///< of all of them together, if not all must run
  /// In each replica, the pods from this one on are made only after others are bound or ready.
  std::int32_t first_later = kNoneLater;
  std::vector<Symbol> after;  ///< the roles that must complete before it has pods
  Symbol index_label;         ///< empty if its pods have no numbers
  std::int32_t first_index = 0;
  /// Those of the objects between the job and the pods, with the template's `gang`.
  Rare<Marks> marks;
  bool has_group_label = false;
  Symbol priority_class;
  Symbol path;    ///< the template's JSON pointer
  Rare<Pod> pod;  ///< the template, if Muster may have to plan from it

  [[nodiscard]] std::int32_t size() const {
    constexpr std::int64_t kLargest = 1'000'000;
    return static_cast<std::int32_t>(std::min(std::int64_t{replicas} * width, kLargest));
  }
  friend bool operator==(const Role&, const Role&) = default;
};

struct Job {
  Symbol ns;
  Symbol name;
  Symbol uid;
  Time created;

  // Only a batch/v1 Job has these.
  std::int32_t parallelism = 1;
  std::optional<std::int32_t> completions;
  std::int32_t succeeded = 0;
  std::int32_t failed_indexes = 0;  ///< these are never tried again

  bool stopped = false;  ///< it has ended, or is being deleted
  Rare<WorkloadMemory> memory;
  Kind kind = Kind::Job;
  std::string version;  ///< its resourceVersion
  Owner controller;
  Rare<Marks> marks;
  std::vector<Role> roles;
  Symbol role;                          ///< which of its owner's roles it is
  std::optional<std::int32_t> minimum;  ///< of all its roles together, where its spec states one
  std::optional<Duration> deadline;     ///< activeDeadlineSeconds
  Controls controls;
  Symbol suspended_for;  ///< muster.scheduler/suspended-by-muster
  bool suspended = false;
  bool can_be_suspended = false;  ///< by Muster: nothing but a CronJob controls it
  bool complete = false;
  bool has_failed_pods = false;
  bool ignores_disruption = false;  ///< its podFailurePolicy does not count an evicted pod
  bool counts_disruption = false;   ///< that policy says in so many words that it does
  bool has_no_retries = false;  ///< one lost pod fails it or its index, and no rule speaks of that

  [[nodiscard]] bool is_suspended_by_muster() const {
    return suspended && !suspended_for.empty() && can_be_suspended;
  }
  [[nodiscard]] bool is_held() const { return !controls.hold.empty(); }
  /// Another job, or a pod, made it.
  [[nodiscard]] bool is_part_of_another() const {
    return job_kind_named(controller.kind.view()) != nullptr || controller.kind.view() == "Pod";
  }
  [[nodiscard]] bool is_service() const { return job_kind_of(kind)->suspend_in.empty(); }
  /// How many pods it runs at once when it starts.
  [[nodiscard]] std::int32_t width() const {
    return std::min(parallelism, completions.value_or(parallelism));
  }
  /// How many it runs at once from now on, unless it is stopped.
  [[nodiscard]] std::int32_t width_left() const {
    if (!completions) {
      return succeeded > 0 ? 0 : parallelism;  // after one success it makes no more pods
    }
    const std::int64_t left = std::int64_t{*completions} - succeeded - failed_indexes;
    return static_cast<std::int32_t>(std::clamp<std::int64_t>(left, 0, parallelism));
  }
  friend bool operator==(const Job&, const Job&) = default;
};

inline PodRef ref_of(const Job& job) {
  return {.ns = job.ns, .name = job.name.str(), .uid = job.uid.str()};
}

}  // namespace muster
