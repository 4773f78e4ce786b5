#pragma once

#include <span>
#include <string>

#include "muster/cache/workloads/pod_set.hpp"

namespace muster {

/// What pods that start together count as.
struct JobTerms {
  std::int32_t priority = 0;    ///< their lowest
  Duration limit = kNoLimit;    ///< their longest
  bool never_preempts = false;  ///< one of them does not

  friend std::strong_ordering operator<=>(const JobTerms&, const JobTerms&) = default;
};

/// With no pods, those of the group.
JobTerms terms_of(std::span<const Task* const> pods, const Group* group);

/// What waits, and is planned, as one: a gang, or a pod that goes alone. The adapters below make
/// it. It is true until one of its pods, or its group, next changes.
struct Workload {
  WorkloadId id{};
  const Account* account = nullptr;
  /// The gang that it is, or that its one pod joins. Null for a pod in no gang.
  const Group* group = nullptr;
  bool whole_group = false;  ///< the pods go as their group's quorum, and not each by itself
  Time submitted;
  /// The pods that wait. The first `quorum` must start together, and the others may stand in.
  Members members;
  std::size_t quorum = 0;
  PodSets pod_sets;  ///< the same pods, by shape
  JobTerms terms;    ///< of the quorum

  [[nodiscard]] Members first_members() const {
    return {members.begin(), members.begin() + static_cast<std::ptrdiff_t>(quorum)};
  }
  /// Whether one of the first members still has Muster's scheduling gate.
  [[nodiscard]] bool gated() const;
  /// Whether one of them has yet to be made, though it will not wait for the others to start.
  [[nodiscard]] bool lacks_pods() const;
  /// Whether one of them is known only by its template, which admission may change.
  [[nodiscard]] bool is_guessed() const;
  /// `pod ns/name` or `group ns/name`
  [[nodiscard]] std::string title() const;
  /// The same workload, with other pods.
  [[nodiscard]] Workload with(const Cache& cache, Members pods, std::size_t first) const;
};

/// When its job was created, which gives all its pods their place in line. `kNever` for a service.
Time job_submitted(const Task& task);
/// A pod that goes alone.
Workload workload_of(const Task& task);
/// A gang with no pods. Its PodGroup may ask for quota all the same.
Workload workload_of(const Group& group);

/// The pod's gang, or else the pod.
inline WorkloadId workload_id_of(const Task& task) {
  return task.group != nullptr ? task.group->id : task.id;
}

}  // namespace muster
