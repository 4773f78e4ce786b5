#include "muster/cache/audit.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "muster/cache/cursor.hpp"
#include "muster/model/quantity.hpp"

namespace muster {
namespace {

using Differences = std::vector<std::string>;

enum class AuditPart : std::uint8_t { Tasks, Nodes, Groups, Accounts, Queues, Count };

constexpr std::size_t kTasksAStretch = 2'000;
constexpr std::size_t kContainersAStretch = 50;

void compare(Differences& out, const std::string& what, std::int64_t kept, std::int64_t counted) {
  if (kept != counted) {
    out.push_back(what + " is " + std::to_string(kept) + ", recounted " + std::to_string(counted));
  }
}

void compare(Differences& out, const std::string& what, const Resources& kept,
             const Resources& counted) {
  if (kept != counted) {
    out.push_back(what + " is {" + format_resources(kept) + "}, recounted {" +
                  format_resources(counted) + "}");
  }
}

template <typename Column, std::size_t kRows>
void compare(Differences& out, const std::string& what, const Ledger<Column, kRows>& kept,
             const Ledger<Column, kRows>& counted) {
  if (kept == counted) {
    return;
  }
  for (const Column column : kAll<Column>) {
    compare(out, what + " column " + std::to_string(static_cast<int>(column)), kept.total({column}),
            counted.total({column}));
  }
}

/// Every total is recounted from a list of tasks, so each task must be on the right lists.
void audit_task(const Cache& cache, const Task& task, Differences& out) {
  const auto expect = [&](bool holds, std::string_view what) {
    if (!holds) {
      out.push_back("pod " + full_name(task.pod) + " " + std::string{what});
    }
  };
  expect(cache.find_task(task.pod.uid) == &task, "is not indexed by its UID");
  expect(task.account->tasks.contains(task), "is missing from its account");
  if (const auto footprint = footprint_of(task)) {
    const auto& occupants = footprint->node->occupancy.occupants;
    expect(std::ranges::count(occupants, &task, &Occupancy::Occupant::task) == 1,
           "is not on its node exactly once");
  }
  expect(cache.terminating().contains({task.leaves_at, task.slot}) == task.terminating(),
         "is wrongly listed as terminating or not");
  expect(cache.awaiting().contains(const_cast<Task*>(&task)) ==
             task.has_reservation(HoldKind::Awaited),
         "is wrongly listed as awaiting victims or not");
  expect(
      cache.promised().contains(const_cast<Task*>(&task)) == (charge_of(task) == Charge::Promised),
      "is wrongly listed as about to start or not");
  expect(*task.claimed == cache.claims().resolve(task),
         "is not counted by its claims as they are now");
  expect(task.charged() == cache.due_charge(task), "is charged for the wrong amounts or model");
  expect(cache.endings().lists(task), "is wrongly listed by the end of its time limit");
  expect(task.family == cache.families().find(task.pod) &&
             (task.family == nullptr || task.family->pods.contains(task)),
         "is missing from its owner");
  expect(!task.stand_in ||
             (task.family != nullptr &&
              std::ranges::count(std::views::values(task.family->planned().stand_ins), &task) == 1),
         "stands in for a pod that no job will make");
  if (!task.traits.group.empty()) {
    const Group* group = cache.workloads().find_group(task.pod.ns, task.traits.group);
    expect(group != nullptr && (group == task.group || group == task.group->base) &&
               task.group->tasks.contains(const_cast<Task*>(&task)),
           "is missing from its group");
  }
}

void audit_room(const Cache& cache, const NodeState& state, Differences& out) {
  for (const auto& row : state.occupancy.ledger.rows()) {
    const auto less = [&](RoomUses uses) {
      return std::max<Amount>(0, row[RoomUse::Allocatable] - row.sum(uses));
    };
    if (cache.free_room().at(state.slot, row.resource) != less(kAlwaysTaken) ||
        cache.empty_room().at(state.slot, row.resource) != less({RoomUse::NodeBound})) {
      out.push_back("node " + state.node.name.str() + " is indexed with the wrong room for " +
                    row.resource.str());
    }
  }
}

void audit_node(const Cache& cache, const NodeState& state, Differences& out) {
  const std::string what = "node " + state.node.name.str();
  Occupancy counted;
  counted.ledger.add(RoomUse::Allocatable, state.node.allocatable, 1);
  for (auto entry = cache.claims().loose().begin();
       !state.loose_claims.empty() && entry != cache.claims().loose().end(); ++entry) {
    const LooseClaim& hold = entry->second;
    counted.ledger.add(hold.leaving ? RoomUse::Terminating : RoomUse::Firm, hold.room,
                       hold.node == &state ? 1 : 0);
  }
  const DeviceBook& devices = cache.claims().devices();
  if (state.present &&
      (!devices.is_consistent(state.node.name) || state.devices != devices.on(state.node.name))) {
    out.push_back(what + " has other devices than its ResourceSlices list");
  }
  for (const auto& [name, window] : cache.windows()) {
    if (std::ranges::count(state.windows, &window) !=
        (state.present && window.wants(state.node) ? 1 : 0)) {
      out.push_back(what + " disagrees with Reservation " + name.str());
    }
  }
  std::set<Symbol> jobs;
  for (const auto& occupant : state.occupancy.occupants) {
    const auto footprint = footprint_of(*occupant.task);
    if (!footprint || footprint->node != &state) {
      out.push_back(what + " lists pod " + full_name(occupant.task->pod) + ", which is not there");
      continue;
    }
    counted.add(*occupant.task, footprint->use);
    jobs.insert(occupant.task->traits.job);
  }
  jobs.erase(Symbol{});
  const Occupancy& kept = state.occupancy;
  compare(out, what, kept.ledger, counted.ledger);
  compare(out, what + " jobs", kept.jobs, std::ssize(jobs));
  compare(out, what + " exclusive pods", kept.exclusive, counted.exclusive);
  compare(out, what + " repelling pods", kept.repelling, counted.repelling);
  compare(out, what + " reservations", kept.reservations, counted.reservations);
  compare(out, what + " lowest priority", kept.lowest_priority, counted.lowest_priority);
}

/// For the nodes in these slots.
void audit_terms(const Cache& cache, std::size_t from, std::size_t to, Differences& out) {
  Cache::TermIndex repellers;
  Cache::TermIndex preferrers;
  for (std::size_t slot = from; slot < to; ++slot) {
    const NodeState* node = cache.nodes().at(slot);
    for (std::size_t i = 0; node != nullptr && i < node->occupancy.occupants.size(); ++i) {
      const Constraints& constraints = *node->occupancy.occupants[i].task->pod.constraints;
      for (const PodTerm& term : constraints.domain_rules->apart) {
        ++repellers[term][slot];
      }
      for (const PreferredPods& preferred : constraints.pod_preferences->affinity) {
        ++preferrers[preferred.term][slot];
      }
    }
  }
  const auto stretch_of = [&](const Cache::TermIndex& index) {
    Cache::TermIndex part;
    for (const auto& [term, by_slot] : index) {
      if (const auto first = by_slot.lower_bound(from); first != by_slot.lower_bound(to)) {
        part[term].insert(first, by_slot.lower_bound(to));
      }
    }
    return part;
  };
  if (stretch_of(cache.repellers()) != repellers) {
    out.emplace_back("the index of required anti-affinity differs from the nodes' pods");
  }
  if (stretch_of(cache.preferrers()) != preferrers) {
    out.emplace_back("the index of preferred pod affinity differs from the nodes' pods");
  }
}

void audit_group(const Group& group, Differences& out) {
  const std::string what = "group " + group.full_name.str();
  MemberCounts counted;
  for (const Task* task : group.tasks) {
    counted.count(*task, 1);
  }
  if (counted != group.counts) {
    out.push_back(what + " has member counts that differ from its pods");
  }
  compare(out, what + " hold", group.extra_quota, group.due_extra_quota());
}

void audit_account(const Account& account, const Usage& holds, Differences& out) {
  const std::string what = "account " + account.key.ns.str() + "/" + account.key.named.str();
  Usage counted = holds;
  std::int64_t waiting = 0;
  for (const Task* task : account.tasks) {
    if (const auto charge = charge_of(*task)) {
      counted.add(*charge, task->charged(), 1);
    }
    waiting += task->waiting() && task->state == TaskState::Pending ? 1 : 0;
  }
  compare(out, what, account.usage, counted);
  compare(out, what + " pods that wait as pods", account.waiting_as_pods,
          std::ranges::count_if(account.tasks, &Task::waits_as_pod));
  compare(out, what + " suspended pods", account.suspended_pods,
          std::ranges::count_if(account.tasks, &Task::suspended));
  compare(out, what + " waiting pods", account.waiting_pods, waiting);
}

void audit_idle(const QueueState& state, const EnumArray<Horizon, Resources>& below,
                Differences& out) {
  for (const Horizon horizon : kAll<Horizon>) {
    const std::string what = "queue " + state.name().str() + " idle guarantee";
    const Resources& counted = below[horizon];
    compare(out, what + " below", state.idle[horizon].below, counted);
    if (state.guards) {
      const auto own = excess(state.queue.spec.guarantee, state.usage.total(used_at(horizon)));
      compare(out, what, state.idle[horizon].own, counted + excess(own, counted));
    }
  }
}

void audit_size(const Cache& cache, Differences& out) {
  Resources size;
  Resources size_in_service;
  Usage out_of_service;
  cache.nodes().for_each([&](const NodeState& state) {
    size += size_of(state);
    size_in_service.add(size_of(state), state.present && is_in_service(state.node) ? 1 : 0);
    for (const auto& occupant : state.occupancy.occupants) {
      out_of_service.add(out_of_service_of(*occupant.task), 1);
    }
  });
  const QueueState& cluster = cache.queues().cluster();
  compare(out, "cluster size", cluster.queue.spec.capability, size);
  compare(out, "cluster size in service", cluster.size_in_service, size_in_service);
  compare(out, "cluster usage out of service", cluster.out_of_service, out_of_service);
}

void audit_users(const Cache& cache, Differences& out) {
  std::map<Symbol, Usage> by_user;
  for (const auto& [key, account] : cache.accounts()) {
    for (const auto& part : account.users) {
      by_user[part->user_key].add(borne_usage(account, account.usage), 1);
    }
  }
  for (const auto& [key, account] : cache.accounts()) {
    for (const auto& part : account.users) {
      compare(out, "user " + part->user_key.str(), part->usage, by_user[part->user_key]);
    }
  }
}

void audit_queues(const Cache& cache, Differences& out) {
  struct Recount {
    Usage usage;
    std::int64_t waiting_pods = 0;
    EnumArray<Horizon, Resources> idle_below;
    std::map<Symbol, std::int32_t> in_use_below;
  };
  const QueueState& cluster = cache.queues().cluster();
  std::map<const QueueState*, Recount> counted;

  for (const auto& [key, account] : cache.accounts()) {
    const Usage borne = borne_usage(account, account.usage);

    for (const QueueState* level = account.queue == nullptr ? &cluster : account.queue;
         level != nullptr; level = level->parent) {
      counted[level].usage.add(borne, 1);
      if (!level->is_cluster() && account.usage[pods_resource()].sum(kAllocated) > 0) {
        ++counted[level->parent].in_use_below[account.queue_name];
      }
      if (level->is_cluster() || waits_in_queue(account)) {
        counted[level].waiting_pods += account.waiting_pods;
      }
    }
  }
  for (const auto& [name, state] : cache.queues().all()) {
    for (const Horizon horizon : kAll<Horizon>) {
      counted[state.parent].idle_below[horizon] += state.idle[horizon].own;
    }
  }
  for (const auto& [name, state] : cache.queues().all()) {
    compare(out, "queue " + name.str(), state.usage, counted[&state].usage);
    compare(out, "queue " + name.str() + " waiting pods", state.waiting_pods,
            counted[&state].waiting_pods);
    audit_idle(state, counted[&state].idle_below, out);
    compare(out, "queue " + name.str() + " orphans", state.orphans->usage,
            counted[state.orphans.get()].usage);
    if (state.in_use_below != counted[&state].in_use_below) {
      out.push_back("queue " + name.str() + " lists other queues in use than its accounts show");
    }
  }
  audit_users(cache, out);

  compare(out, "cluster usage", cluster.usage, counted[&cluster].usage);
  compare(out, "cluster waiting pods", cluster.waiting_pods, counted[&cluster].waiting_pods);
  audit_idle(cluster, counted[&cluster].idle_below, out);

  audit_size(cache, out);
  if (cache.settings().placement == Placement::Auto && !cache.node_values().is_consistent()) {
    out.emplace_back("the room for the commonest shapes differs from its sum over the nodes");
  }
  if (!cache.free_room().is_consistent() || !cache.empty_room().is_consistent()) {
    out.emplace_back("the index of free room has a block with the wrong largest amount");
  }
}

/// Returns the position after the last one that it covered.
std::size_t audit_accounts(const Cache& cache, std::size_t from, Differences& out) {
  std::map<const Account*, Usage> holds;
  cache.groups().for_each([&](const Group& group) {
    if (!group.extra_quota.rows().empty()) {
      holds[group.charged].add(group.extra_quota, 1);
    }
  });
  for (const auto& [name, hold] : cache.claims().loose()) {
    holds[hold.account].add(hold.leaving ? Charge::Terminating : Charge::Staying, hold.quota, 1);
  }
  std::size_t position = 0;
  std::ptrdiff_t tasks = 0;
  for (const auto& [key, account] : cache.accounts()) {
    if (tasks > std::ptrdiff_t{4} * std::ptrdiff_t{kTasksAStretch}) {
      break;
    }
    if (position++ >= from) {
      audit_account(account, holds[&account], out);
      tasks += account.tasks.end() - account.tasks.begin();
    }
  }
  return position;
}

template <typename Item, typename Check>
std::size_t audit_slots(const Slots<Item>& slots, std::size_t from, std::size_t most, Check check) {
  const std::size_t end = std::min(slots.extent(), from + most);
  for (std::size_t slot = from; slot < end; ++slot) {
    if (const Item* item = slots.at(slot)) {
      check(*item);
    }
  }
  return end;
}

}  // namespace

std::optional<std::size_t> audit(const Cache& cache, std::size_t cursor, Differences& differences) {
  const Cursor<AuditPart> at{cursor};
  const std::size_t from = at.position();
  std::size_t reached = 0;
  std::size_t extent = 0;
  if (at.part() == AuditPart::Tasks) {
    extent = cache.tasks().extent();
    reached = audit_slots(cache.tasks(), from, kTasksAStretch,
                          [&](const Task& task) { audit_task(cache, task, differences); });
  } else if (at.part() == AuditPart::Nodes) {
    extent = cache.nodes().extent();
    reached = audit_slots(cache.nodes(), from, kContainersAStretch, [&](const NodeState& state) {
      audit_node(cache, state, differences);
      audit_room(cache, state, differences);
    });
    audit_terms(cache, from, reached, differences);
  } else if (at.part() == AuditPart::Groups) {
    extent = cache.groups().extent();
    reached = audit_slots(cache.groups(), from, kContainersAStretch,
                          [&](const Group& group) { audit_group(group, differences); });
  } else if (at.part() == AuditPart::Accounts) {
    extent = cache.accounts().size();
    reached = audit_accounts(cache, from, differences);
  } else {
    audit_queues(cache, differences);
  }
  return at.next(reached < extent ? std::optional{reached} : std::nullopt);
}

}  // namespace muster
