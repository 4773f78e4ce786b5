// The end of objects' lives: deletions, lists that no longer show them, and freeing their memory.
#include <utility>

#include "muster/cache/cache.hpp"

namespace muster {
namespace {

/// What a finished list of `kind` did not show.
std::vector<Removal> unlisted(const Cache& cache, Kind kind, std::uint32_t generation) {
  std::vector<Removal> removals;
  const auto check = [&](std::uint32_t listed, const Symbol& ns, const Symbol& name) {
    if (listed != generation) {
      removals.push_back({.kind = kind, .ns = ns, .name = name.str()});
    }
  };
  switch (kind) {
    case Kind::Pod:
      // A pod that only a verb has told of may be newer than the list.
      cache.tasks().for_each([&](const Task& task) {
        if (task.listed != generation && task.watched) {
          removals.push_back({.kind = kind, .uid = task.pod.uid});
        }
      });
      break;
    case Kind::Node:
      cache.nodes().for_each(
          [&](const NodeState& node) { check(node.listed, {}, node.node.name); });
      break;
    case Kind::Namespace:
      for (const auto& [name, entry] : cache.namespaces()) {
        check(entry.listed, {}, name);
      }
      break;
    case Kind::Queue:
      for (const auto& [name, state] : cache.queues().all()) {
        check(state.listed, {}, name);
      }
      break;
    case Kind::Budget:
      for (const auto& [ns, budgets] : cache.budgets()) {
        for (const auto& [name, entry] : budgets) {
          check(entry.listed, ns, name);
        }
      }
      break;
    case Kind::Job:
      for (const auto& [uid, entry] : cache.job_objects()) {
        if (entry.listed != generation) {
          removals.push_back({.kind = kind, .uid = uid.str()});
        }
      }
      break;
    case Kind::PriorityClass:
      for (const auto& [name, entry] : cache.priority_classes()) {
        check(entry.listed, {}, name);
      }
      break;
    case Kind::PodGroup:
    case Kind::VolcanoPodGroup:
      cache.groups().for_each(
          [&](const Group& group) { check(group.listed[api_of(kind)], group.ns, group.name); });
      break;
    default:
      return cache.claims().unlisted(kind, generation);
  }
  return removals;
}

}  // namespace

void Cache::begin_list(Kind kind) { ++generations_[kind]; }

void Cache::end_list(Kind kind) {
  for (const Removal& removal : unlisted(*this, kind, generations_[kind])) {
    remove(removal);
  }
  settle_queues();
  settle_devices();
  if (synced_) {
    regroup();
  }
}

void Cache::remove(const Removal& removal) {
  const Symbol name{removal.name};
  switch (removal.kind) {
    case Kind::Pod:
      if (const Task* task = find_task(removal.uid)) {
        forget(edit(*task));
      }
      break;
    case Kind::Node:
      if (const NodeState* state = find_node(removal.name)) {
        set_node(edit(*state), {.name = name}, false);
      }
      break;
    case Kind::Namespace:
      namespaces_.erase(name);
      note_namespace_change(name);
      break;
    case Kind::Queue:
      deleted_queues_.insert(name);
      changes_.all_rules_changed = true;
      relink_due_ = true;
      break;
    case Kind::Budget:
      budgets_[removal.ns].erase(name);
      if (budgets_[removal.ns].empty()) {
        budgets_.erase(removal.ns);
      }
      ++version_;
      break;
    case Kind::Job:
      remove_job(Symbol{removal.uid});
      break;
    case Kind::PriorityClass:
      priority_classes_.erase(name);
      readopt_groups_of_class(name);
      break;
    case Kind::PodGroup:
    case Kind::VolcanoPodGroup:
      if (const Group* group = find_group(removal.ns, name)) {
        set_group_object(edit(*group), api_of(removal.kind), std::nullopt);
      }
      break;
    default:
      claims_.remove(removal);
      break;
  }
}

void Cache::collect() {
  constexpr std::size_t kMostPaths = 64;  // users choose them
  if (domains_.size() > kMostPaths) {
    domains_.clear();
  }
  if (!doubtful_nodes_.empty()) {
    free_room_.shrink();
    empty_room_.shrink();
  }
  for (const Task* task : std::exchange(gone_tasks_, {})) {
    tasks_.erase(*task);
  }
  for (const std::size_t slot : std::exchange(doubtful_groups_, {})) {
    // A group that is touched again is freed later, once the core has seen that it is vacant.
    if (const Group& group = *groups_.at(slot); group.vacant() && !group.touched) {
      --group.own_account->groups;
      doubtful_accounts_.insert(group.own_account->key);
      group_by_name_.erase({group.ns, group.name});
      if (group.base != nullptr) {
        std::erase(group.base->latecomers, &group);
        refresh(*group.base);
      }
      groups_.erase(group);
    }
  }
  for (const Account::Key& key : std::exchange(doubtful_accounts_, {})) {
    if (const Account& account = accounts_.at(key);
        account.tasks.empty() && account.groups == 0 && account.loose_claims == 0) {
      accounts_.erase(key);
    }
  }
  for (const std::size_t slot : std::exchange(doubtful_nodes_, {})) {
    if (const NodeState& state = *nodes_.at(slot);
        !state.present && state.occupancy.occupants.empty() && state.loose_claims == 0) {
      node_by_name_.erase(state.node.name.view());
      nodes_.erase(state);
    }
  }
}

}  // namespace muster
