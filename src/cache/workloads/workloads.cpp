#include "muster/cache/workloads/workloads.hpp"

#include <algorithm>

#include "tally.hpp"

namespace muster {

Symbol latecomer_name(const Group& labelled, const Pod& pod) {
  return Symbol{labelled.name.str() + "/" + pod.controller.name.str()};
}

Group* Workloads::find_group(const Symbol& ns, const Symbol& name) const {
  const auto found = group_by_name_.find({ns, name});
  return found == group_by_name_.end() ? nullptr : found->second;
}

const Job* Workloads::find_job(const Symbol& uid) const {
  const auto found = job_by_uid_.find(uid);
  return found == job_by_uid_.end() ? nullptr : found->second;
}

std::vector<Group*> Workloads::groups_of(const Symbol& job_uid) {
  std::vector<Group*> groups;
  if (const auto found = groups_by_job_.find(job_uid); found != groups_by_job_.end()) {
    for (const auto& [slot, pods] : found->second) {
      groups.push_back(groups_.at(slot));
    }
  }
  return groups;
}

const Workloads::JobTasks* Workloads::job_tasks(const Symbol& job) const {
  const auto found = jobs_.find(job);
  return found == jobs_.end() ? nullptr : &found->second;
}

const std::set<Task*, ByAge>* Workloads::dependents(const Task& owner) const {
  const auto found = dependents_.empty() ? dependents_.end() : dependents_.find(owner.pod.uid);
  return found == dependents_.end() ? nullptr : &found->second.tasks;
}

Group& Workloads::add_group(const Symbol& ns, const Symbol& name) {
  Group& group = groups_.insert();
  group.id = new_id();
  group.ns = ns;
  group.name = name;
  group.full_name = Symbol{ns.str() + "/" + name.str()};
  group_by_name_[{ns, name}] = &group;
  return group;
}

void Workloads::erase(const Group& group) {
  group_by_name_.erase({group.ns, group.name});
  groups_.erase(group);
}

void Workloads::follow(const Job* before, const Job* after) {
  if (before != nullptr) {
    job_by_uid_.erase(before->uid);
  }
  if (after != nullptr) {
    job_by_uid_[after->uid] = after;
  }
}

void Workloads::join(Task& task, Group& labelled) {
  task.group = &labelled;
  if (const Symbol& job_uid = job_uid_of(task.pod); !job_uid.empty()) {
    const auto own = labelled.latecomers.empty()
                         ? labelled.latecomers.end()
                         : std::ranges::find(labelled.latecomers,
                                             latecomer_name(labelled, task.pod), &Group::name);
    task.group = own == labelled.latecomers.end() ? &labelled : *own;
    ++groups_by_job_[job_uid][task.group->slot];
  }
  task.group->tasks.insert(&task);
  task.group->had_pods = true;
}

void Workloads::leave(Task& task) {
  Group* group = std::exchange(task.group, nullptr);
  if (group == nullptr) {
    return;
  }
  group->tasks.erase(&task);
  if (const auto job = groups_by_job_.find(job_uid_of(task.pod)); job != groups_by_job_.end()) {
    tally(job->second, group->slot, -1);
    if (job->second.empty()) {
      groups_by_job_.erase(job);
    }
  }
}

Roster Workloads::present_roster(const Group& group) const {
  Roster roster;
  for (const Task* task : group.tasks) {
    if (task->topology()->segment_size && is_member(*task)) {
      roster.note(task->pod, find_job(job_uid_of(task->pod)), group.counts.members());
    }
  }
  return roster;
}

void Workloads::keep_roster(Group& group, const Task& member) const {
  if (!group.has_member_on_node()) {
    group.roster.reset();  // the next run may have another shape
  } else if (!group.roster) {
    group.roster = present_roster(group);
  } else {
    group.roster->note(member.pod, find_job(job_uid_of(member.pod)), group.counts.members());
  }
}

void Workloads::count(Task& task, int sign) {
  if (sign > 0 && task.group != nullptr && task.topology()->segment_size && is_member(task)) {
    keep_roster(*task.group, task);
  }
  if (task.traits.node_bound) {
    return;
  }
  if (task.state == TaskState::Bound && task.group == nullptr &&
      !task.pod.controller.kind.empty()) {
    JobTasks& job = jobs_[task.traits.job];
    sign > 0 ? job.insert(task) : job.erase(task);
    if (job.empty()) {
      jobs_.erase(task.traits.job);
    }
  }
  if (const Symbol& owner = task.pod.owner_pod;
      !owner.empty() && task.state != TaskState::Ended && task.state != TaskState::Releasing) {
    Dependents& owned = dependents_[owner.view()];
    owned.uid = owner;
    sign > 0 ? void(owned.tasks.insert(&task)) : void(owned.tasks.erase(&task));
    if (owned.tasks.empty()) {
      dependents_.erase(owner.view());
    }
  }
}

}  // namespace muster
