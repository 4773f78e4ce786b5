// The sums and indexes that follow from tasks and groups.
#include <algorithm>

#include "muster/cache/cache.hpp"

namespace muster {
namespace {

void count_account(Group& group, Account* account, int sign) {
  auto entry = std::ranges::find(group.accounts, account, &std::pair<Account*, int>::first);
  if (entry == group.accounts.end()) {
    entry = group.accounts.insert(entry, {account, 0});
  }
  entry->second += sign;
}

template <typename Order>
void list_in(std::set<Task*, Order>& tasks, Task& task, int sign) {
  if (sign > 0) {
    tasks.insert(&task);
  } else {
    tasks.erase(&task);
  }
}

}  // namespace

void Cache::count(Task& task, int sign) {
  if (task.gone) {
    return;
  }
  if (const auto footprint = footprint_of(task)) {
    Occupancy& occupancy = footprint->node->occupancy;
    sign > 0 ? occupancy.add(task, footprint->use) : occupancy.remove(task);
    if (kAlwaysTaken.has(footprint->use)) {
      index_room(*footprint->node, task.request());
    }
    capacity_version_ += footprint->use == RoomUse::NodeBound ? 1 : 0;
    index_terms(task, *footprint->node, sign);
  }
  if (task.terminating()) {
    sign > 0 ? void(terminating_.emplace(task.leaves_at, task.slot))
             : void(terminating_.erase({task.leaves_at, task.slot}));
  } else if (task.has_reservation(ReservationKind::Awaited)) {
    list_in(awaiting_, task, sign);
  } else if (charge_of(task) == Charge::Promised) {
    list_in(promised_, task, sign);
  }
  endings_.count(task, sign);
  queues_.count_in_service(task, sign);
  Usage change;
  if (const auto charge = charge_of(task)) {
    change.add(*charge, task.charged(), sign);
  }
  post(*task.account, change, task.waiting() && task.state == TaskState::Pending ? sign : 0);
  if (task.group != nullptr) {
    task.group->counts.count(task, sign);
    if (is_member(task)) {
      count_account(*task.group, task.account, sign);
    }
  }
  if (task.state == TaskState::Bound && !task.traits.node_bound) {
    index_bound(task, sign);
  }
  if (!task.pod.owner_pod.empty() && !task.traits.node_bound && task.state != TaskState::Ended &&
      task.state != TaskState::Releasing) {
    index_owned(task, sign);
  }
}

void Cache::index_room(const NodeState& node, const Resources& resources) {
  node_values_.note_room(node.slot);
  for (const auto& entry : resources) {
    const auto& row = node.occupancy.ledger[entry.name];
    free_room_.set(node.slot, entry.name, row[RoomUse::Allocatable] - row.sum(kAlwaysTaken));
    empty_room_.set(node.slot, entry.name, row[RoomUse::Allocatable] - row[RoomUse::NodeBound]);
  }
}

void Cache::index_bound(Task& task, int sign) {
  const Pod& pod = task.pod;
  priorities_[task.traits.priority] += sign;
  if (priorities_[task.traits.priority] == 0) {
    priorities_.erase(task.traits.priority);
  }
  if (task.evicting) {
    list_in(evicting_, task, sign);
  }
  if (task.group == nullptr && !pod.controller.kind.empty()) {
    JobTasks& job = jobs_[task.traits.job];
    sign > 0 ? job.insert(task) : job.erase(task);
    if (job.empty()) {
      jobs_.erase(task.traits.job);
    }
  }
}

void Cache::index_owned(Task& task, int sign) {
  const Symbol& owner = task.pod.owner_pod;
  Dependents& owned = dependents_[owner.view()];
  owned.uid = owner;
  list_in(owned.tasks, task, sign);
  if (owned.tasks.empty()) {
    dependents_.erase(owner.view());
  }
}

void Cache::post(Account& account, const Usage& change, std::int64_t waiting_pods) {
  if (change.rows().empty() && waiting_pods == 0) {
    return;
  }
  account.usage.add(change, 1);
  account.waiting_pods += waiting_pods;
  queues_.post(account, change, waiting_pods);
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
    group.expectation = expectation_of(group);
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

Group& Cache::group_named(const Symbol& ns, const Symbol& name) {
  Group*& group = group_by_name_[{ns, name}];
  if (group == nullptr) {
    group = &groups_.insert();
    group->ns = ns;
    group->name = name;
    group->full_name = Symbol{ns.str() + "/" + name.str()};
    group->own_account = &account_for({.ns = ns});
    ++group->own_account->groups;
  }
  return *group;
}

const Cache::JobTasks* Cache::job_tasks(const Symbol& job) const {
  const auto found = jobs_.find(job);
  return found == jobs_.end() ? nullptr : &found->second;
}

const std::set<Task*, ByAge>* Cache::dependents(const Task& owner) const {
  const auto found = dependents_.empty() ? dependents_.end() : dependents_.find(owner.pod.uid);
  return found == dependents_.end() ? nullptr : &found->second.tasks;
}

}  // namespace muster
