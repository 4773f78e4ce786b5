#pragma once

#include <optional>
#include <set>
#include <tuple>

#include "muster/cache/task.hpp"
#include "muster/cache/workloads/group.hpp"

namespace muster {

/// When a running job reaches its time limit. The job is a gang, or else one pod.
struct JobEnd {
  Time time;
  const Group* group = nullptr;
  const Task* task = nullptr;

  /// Calls `visit` with each of its pods that runs and is not being evicted.
  template <typename Visit>
  void for_each_pod(Visit visit) const {
    if (task != nullptr) {
      visit(*task);
      return;
    }
    for (const Task* member : group->tasks) {
      if (member->state == TaskState::Bound && !member->evicting) {
        visit(*member);
      }
    }
  }

  friend bool operator<(const JobEnd& a, const JobEnd& b) { return a.key() < b.key(); }

 private:
  [[nodiscard]] std::tuple<Time, bool, std::size_t> key() const {
    if (task != nullptr) {
      return {time, false, task->slot};
    }
    return {time, true, group == nullptr ? SIZE_MAX : group->slot};
  }
};

/// The pods and gangs that have a time limit.
struct Endings {
  std::set<JobEnd> running;
  std::set<Task*, ByAge> starting;  ///< they hold room, and are not Bound yet
  std::int64_t limited_pods = 0;    ///< those that wait too

  /// The first job that reaches its limit later than this.
  [[nodiscard]] std::set<JobEnd>::const_iterator after(Time time) const {
    return running.upper_bound({.time = time});
  }

  /// The entry of `running` for the pod's job.
  [[nodiscard]] static std::optional<JobEnd> of_job(const Task& task);

  void count(Task& task, int sign);
  void refresh(Group& group);
  /// Whether it is listed where it should be. The audit asks.
  [[nodiscard]] bool lists(const Task& task) const;
};

}  // namespace muster
