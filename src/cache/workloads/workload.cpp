#include "muster/cache/workloads/workload.hpp"

#include <algorithm>

#include "muster/cache/workloads/families.hpp"

namespace muster {

Time job_submitted(const Task& task) {
  const Job* job = task.family == nullptr ? nullptr : lineage_of(task).job();
  return job == nullptr || job->is_service() || job->created == Time{} ? kNever : job->created;
}

JobTerms terms_of(std::span<const Task* const> pods, const Group* group) {
  if (pods.empty()) {
    return {.priority = group == nullptr ? 0 : group->priority};
  }
  JobTerms terms{.priority = INT32_MAX, .limit = {}};
  for (const Task* pod : pods) {
    terms.priority = std::min(terms.priority, pod->traits.priority);
    terms.limit = std::max(terms.limit, limit_of(*pod));
    terms.never_preempts |= pod->traits.never_preempts;
  }
  return terms;
}

bool Workload::gated() const {
  return std::ranges::any_of(std::span{members}.first(quorum), &Task::gated);
}

bool Workload::lacks_pods() const {
  return std::ranges::any_of(std::span{members}.first(quorum),
                             [](const Task* pod) { return pod->stand_in && !pod->comes_later; });
}

bool Workload::is_guessed() const {
  return std::ranges::any_of(std::span{members}.first(quorum),
                             [](const Task* pod) { return pod->stand_in && !pod->tried; });
}

std::string Workload::title() const {
  return whole_group ? "group " + group->full_name.str() : "pod " + full_name(members.front()->pod);
}

Workload Workload::with(const Cache& cache, Members pods, std::size_t first) const {
  Workload other{.id = id,
                 .account = account,
                 .group = group,
                 .whole_group = whole_group,
                 .submitted = submitted,
                 .members = std::move(pods),
                 .quorum = first};
  other.pod_sets = pod_sets_of(cache, other.members, first);
  other.terms = terms_of(std::span{other.members}.first(first), group);
  return other;
}

Workload workload_of(const Task& task) {
  return {.id = task.id,
          .account = task.account,
          .group = task.group,
          .submitted = std::min(task.pod.created, job_submitted(task)),
          .members = {&task},
          .quorum = 1,
          .pod_sets = {{.pods = {&task}, .minimum = 1}},
          .terms = terms_of(std::array{&task}, task.group)};
}

Workload workload_of(const Group& group) {
  const PodGroup* object = group.object();
  const Time job_created = group.tasks.empty() ? kNever : job_submitted(**group.tasks.rbegin());
  const Time oldest = group.tasks.empty() ? Time{} : (*group.tasks.begin())->pod.created;
  return {.id = group.id,
          .account = group.account(),
          .group = &group,
          .whole_group = true,
          .submitted = std::min(object != nullptr ? object->created : oldest, job_created),
          .terms = terms_of({}, &group)};
}

}  // namespace muster
