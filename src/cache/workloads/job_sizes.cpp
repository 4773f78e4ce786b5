// What Jobs say about their groups: how many pods will still come, and which pods belong together.
#include <algorithm>

#include "muster/cache/workloads/workloads.hpp"

namespace muster {
namespace {

Time bound_at_of(const Pod& pod) { return pod.bound_at.value_or(pod.created); }

bool has_started(const Task& task) { return !task.pod.node.empty(); }

/// A stopped Job makes no pods. So if one waits, the watch has not shown yet that the Job resumed.
bool makes_pods(const Job& job, const MemberCounts::OfJob& pods) {
  return !(job.stopped || job.suspended) || pods.waiting > 0;
}

}  // namespace

/// A group may also have pods from Jobs that do not exist yet, or from other controllers. So its
/// known Jobs take off only the pods that they once ran and need no more.
Expectation Workloads::expectation_of(const Group& group) const {
  if (group.is_job()) {
    return group.expectation;  // it is set along with its minima
  }
  const MemberCounts& counts = group.counts;
  // A Job with no member left counts only if it ran beside the present ones, and not before them.
  const auto ran_alongside = [&](const Symbol& uid) {
    Time present_since = kNever;
    Time last_start = Time::min();
    for (const Task* task : group.tasks) {
      const Job* job = find_job(job_uid_of(task->pod));
      if (is_member(*task)) {
        present_since = std::min(present_since, job != nullptr ? job->created : task->pod.created);
      } else if (job_uid_of(task->pod) == uid && has_started(*task)) {
        last_start = std::max(last_start, bound_at_of(task->pod));
      }
    }
    return last_start >= present_since;
  };
  std::int64_t at_first = 0;
  std::int64_t from_now = 0;
  std::int64_t others = counts.members();
  for (const auto& [uid, pods] : counts.jobs) {
    const Job* job = find_job(uid);
    if (job != nullptr && (pods.members > 0 || ran_alongside(uid))) {
      at_first += group.base != nullptr || uid == group.sole_job ? INT32_MAX : job->width();
      from_now += std::max(makes_pods(*job, pods) ? job->width_left() : 0, pods.members);
      others -= pods.members;
    }
  }
  if (at_first == 0) {
    return {};
  }
  others = std::max(others, group.min_member().value_or(0) - at_first);
  return {
      .most = static_cast<std::int32_t>(std::min<std::int64_t>(from_now + others, INT32_MAX / 2)),
      .certain = others == 0};
}

bool Workloads::is_latecomer(const Group& group, const Symbol& job_uid, bool just_listed) const {
  const MemberCounts::OfJob& own = group.counts.jobs.at(job_uid);
  const Job* job = find_job(job_uid);
  const bool untried = own.waiting == own.all;
  // A Job that has started is judged once, when a new process has listed the cluster.
  if (!group.counts.roles.empty() || own.members == 0 || own.members == group.counts.members() ||
      (!untried && !just_listed) || (job != nullptr && job->width() < 2)) {
    return false;
  }
  const auto is_own = [&](const Task* task) { return job_uid_of(task->pod) == job_uid; };
  const Task& first = **std::ranges::find_if(group.tasks, is_own);
  const auto ran_before = std::ranges::count_if(group.tasks, [&](const Task* task) {
    return !is_own(task) && task->state == TaskState::Bound && !task->evicting &&
           (untried || bound_at_of(task->pod) < first.pod.created);
  });
  if (group.run.running && group.run.size > 1 &&
      ran_before + group.run.succeeded >= group.run.size && !group.was_raised()) {
    return true;
  }
  // A Job that can fill the quorum by itself is also kept apart from one that is ahead of it.
  const auto fills_quorum = [&](const Job* any) {
    return any != nullptr && group.min_member() > 1 && any->width() >= group.min_member();
  };
  return untried && fills_quorum(job) &&
         (ran_before > 0 || std::ranges::any_of(group.counts.jobs, [&](const auto& entry) {
            const Job* other = find_job(entry.first);
            return entry.second.members > 0 && fills_quorum(other) &&
                   std::tie(other->created, other->name) < std::tie(job->created, job->name);
          }));
}

}  // namespace muster
