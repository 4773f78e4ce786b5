// The sums and indexes that follow from tasks and groups.
#include <algorithm>

#include "muster/cache/cache.hpp"
#include "tally.hpp"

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
  } else if (task.has_reservation(HoldKind::Awaited)) {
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
  task.account->waiting_as_pods += task.waits_as_pod() ? sign : 0;
  task.account->suspended_pods += task.suspended ? sign : 0;
  if (task.group != nullptr) {
    task.group->counts.count(task, sign);
    if (is_member(task)) {
      count_account(*task.group, task.account, sign);
    }
  }
  if (task.state == TaskState::Bound && !task.traits.node_bound) {
    tally(priorities_, task.traits.priority, sign);
    demoted_ += sign * static_cast<std::int64_t>(task.traits.priority < task.pod.priority);
    if (task.evicting) {
      list_in(evicting_, task, sign);
    }
  }
  workloads_.count(task, sign);
}

void Cache::index_room(const NodeState& node, const Resources& resources) {
  node_values_.note_room(node.slot);
  for (const auto& entry : resources) {
    const auto& row = node.occupancy.ledger[entry.name];
    free_room_.set(node.slot, entry.name, row[RoomUse::Allocatable] - row.sum(kAlwaysTaken));
    empty_room_.set(node.slot, entry.name, row[RoomUse::Allocatable] - row[RoomUse::NodeBound]);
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

}  // namespace muster
