// How gangs follow their PodGroups, their Jobs and their pods.
#include <algorithm>

#include "muster/cache/cache.hpp"

namespace muster {

Group& Cache::group_named(const Symbol& ns, const Symbol& name) {
  if (Group* known = workloads_.find_group(ns, name)) {
    return *known;
  }
  Group& group = workloads_.add_group(ns, name);
  group.own_account = &account_for({.ns = ns});
  ++group.own_account->groups;
  return group;
}

void Cache::follow(const PodGroup* before, const PodGroup* after) {
  const PodGroup& either = after != nullptr ? *after : *before;
  Group& group = group_named(either.ns, either.name);
  group.objects[either.api] = after;
  count_pod_group(after, 1);
  count_pod_group(before, -1);
  touch(group);
  const bool same_object = before != nullptr && after != nullptr && before->uid == after->uid;
  if (same_object && before->spec == after->spec) {
    return;
  }
  if (!same_object) {
    group.foreign = group.foreign && !group.tasks.empty();
    group.had_pods = group.counts.waiting + group.counts.held > 0 || group.has_member_on_node();
    group.outcome = group.run.running ? group.outcome : std::nullopt;
    if (synced_) {
      group.recall_phase();
    }
  }
  // What it was admitted with no longer holds, and its pods may have a new queue.
  group.admission = Admission::None;
  group.measure_quorum();
  Account& account = account_for(account_key(group.ns, {}, &group));
  ++account.groups;
  --group.own_account->groups;
  doubtful_accounts_.insert(std::exchange(group.own_account, &account)->key);
  changes_.quota_freed.push_back(group.account());
  readopt_members(group);
  for (Group* latecomer : group.latecomers) {
    latecomer->admission = Admission::None;
    readopt_members(*latecomer);
  }
}

void Cache::follow(const PriorityClass* before, const PriorityClass* after) {
  const Symbol& name = (after != nullptr ? after : before)->name;
  workloads_.groups().for_each([&](Group& group) {
    if (group.object() != nullptr && group.object()->spec.priority_class == name) {
      readopt_members(group);
    }
  });
}

void Cache::readopt_members(Group& group) {
  for (Task* task : std::vector(group.tasks.begin(), group.tasks.end())) {
    adopt(*task, task->pod);
  }
  refresh(group);
}

void Cache::regroup() {
  // Moving pods touches more groups, so the list may grow.
  for (std::size_t next = 0; next < changes_.groups.size();) {
    Group& group = *changes_.groups[next++];
    split_latecomers(group);
    reconsider_accounts(group);
  }
}

void Cache::split_latecomers(Group& group) {
  for (const auto& entry :
       group.base == nullptr ? group.counts.jobs : decltype(group.counts.jobs){}) {
    if (!workloads_.is_latecomer(group, entry.first, !synced_)) {
      continue;
    }
    std::vector<Task*> moved;
    std::ranges::copy_if(group.tasks, std::back_inserter(moved),
                         [&](const Task* task) { return job_uid_of(task->pod) == entry.first; });
    Group& own = group_named(group.ns, latecomer_name(group, moved.front()->pod));
    if (std::exchange(own.base, &group) == nullptr) {
      group.latecomers.push_back(&own);
    }
    for (Task* task : moved) {
      adopt(*task, task->pod);
    }
  }
}

/// Updates whether the group runs, and the quota that it holds, from its member counts.
void Cache::refresh(Group& group) {
  std::erase_if(group.accounts, [](const auto& entry) { return entry.second == 0; });
  if (!group.extra_quota.rows().empty() && group.charged->queue != group.account()->queue) {
    group.admission = Admission::None;  // the queue that its pods name never admitted it
  }
  const PriorityClass* named = class_of(group);
  group.priority = named == nullptr ? 0 : named->value;
  if (!group.tasks.empty()) {
    group.foreign = group.counts.served == 0;
  }
  if (synced_) {
    group.expectation = workloads_.expectation_of(group);
    group.follow_run();
  }
  Usage due = group.vacant() ? Usage{} : group.due_extra_quota();
  if (due != group.extra_quota || group.charged != group.account()) {
    if (!group.extra_quota.rows().empty()) {
      Usage withdrawn;
      withdrawn.add(group.extra_quota, -1);
      post(*group.charged, withdrawn, 0);
      changes_.quota_freed.push_back(group.charged);
    }
    group.extra_quota = std::move(due);
    group.charged = group.account();
    post(*group.charged, group.extra_quota, 0);
  }
  endings_.refresh(group);
  if (group.vacant()) {
    doubtful_groups_.insert(group.slot);
  }
  touch(group);
  ++version_;
}

}  // namespace muster
