#pragma once

#include <map>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "muster/cache/objects.hpp"
#include "muster/cache/slots.hpp"
#include "muster/cache/workloads/group.hpp"

namespace muster {

/// Which pods belong together: the gangs, the pods of each job, and the pods that others own.
class Workloads {
 public:
  using JobTasks = TaskList<&Task::job_position>;

  [[nodiscard]] const Slots<Group>& groups() const { return groups_; }
  [[nodiscard]] Slots<Group>& groups() { return groups_; }
  [[nodiscard]] Group* find_group(const Symbol& ns, const Symbol& name) const;
  [[nodiscard]] const Job* find_job(const Symbol& uid) const;
  /// The groups in which the Job with this UID has pods.
  [[nodiscard]] std::vector<Group*> groups_of(const Symbol& job_uid);
  /// The Bound tasks of a job that has a controller and is no group; null if there are none.
  [[nodiscard]] const JobTasks* job_tasks(const Symbol& job) const;
  /// The Bound tasks that name this pod as an owner; null if there are none.
  [[nodiscard]] const std::set<Task*, ByAge>* dependents(const Task& owner) const;

  /// Of the members that the group has now.
  [[nodiscard]] Roster present_roster(const Group& group) const;

  // job_sizes.cpp
  [[nodiscard]] Expectation expectation_of(const Group& group) const;
  /// Whether the Job has come late to the group, and so is a gang of its own.
  [[nodiscard]] bool is_latecomer(const Group& group, const Symbol& job_uid,
                                  bool just_listed) const;

  WorkloadId new_id() { return WorkloadId{++last_id_}; }
  Group& add_group(const Symbol& ns, const Symbol& name);
  void erase(const Group& group);
  void follow(const Job* before, const Job* after);
  /// `labelled` is the group that the task names. The task joins that, or its Job's own.
  void join(Task& task, Group& labelled);
  void leave(Task& task);
  /// Keeps `job_tasks`, `dependents` and the roster. The group's counts must have followed.
  void count(Task& task, int sign);

 private:
  void keep_roster(Group& group, const Task& member) const;

  struct Dependents {
    Symbol uid;  ///< owns the key's text
    std::set<Task*, ByAge> tasks;
  };

  Slots<Group> groups_;
  std::map<ObjectName, Group*> group_by_name_;
  std::unordered_map<Symbol, const Job*> job_by_uid_;
  /// How many pods each Job, by UID, has in each group, by slot.
  std::unordered_map<Symbol, std::map<std::size_t, std::int32_t>> groups_by_job_;
  std::unordered_map<Symbol, JobTasks> jobs_;
  std::unordered_map<std::string_view, Dependents> dependents_;
  std::uint64_t last_id_ = 0;
};

/// The name of the gang that a Job which has come late to `labelled` forms.
Symbol latecomer_name(const Group& labelled, const Pod& pod);

}  // namespace muster
