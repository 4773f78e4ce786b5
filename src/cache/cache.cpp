// Objects other than pods.
#include "muster/cache/cache.hpp"

#include <algorithm>
#include <utility>

#include "muster/model/names.hpp"

namespace muster {
namespace {

Labels dedication_of(const Node& node) {
  Labels dedicated;
  for (const Label& label : node.labels) {
    const std::string_view key = label.key.view();
    if (key == names::kDedicatedNamespace || key == names::kDedicatedApp ||
        key == names::kDedicatedType) {
      dedicated.push_back(label);
    }
  }
  return dedicated;
}

/// Pods that may be in the wrong account, each with the queue that it has been charged to.
using Strays = std::vector<std::pair<Task*, Symbol>>;

void note_strays(const Account& account, const Symbol& was_in, Strays& strays) {
  for (Task* task : account.tasks) {
    const Symbol& started_in = task->pod.started_in.empty() ? was_in : task->pod.started_in;
    if (account.key.kept || (!started_in.empty() && started_in != account.queue_name)) {
      strays.emplace_back(task, was_in);
    }
  }
}

const Symbol& dedicated_app(const NodeState& state) {
  static const Symbol key{names::kDedicatedApp};
  return label_value(state.dedicated, key);
}

}  // namespace

void Cache::apply(std::vector<Event> events) {
  claims_deferred_ = true;
  for (Event& event : events) {
    if (auto* object = std::get_if<Object>(&event)) {
      std::visit([&](auto& value) { put(std::move(value)); }, *object);
    } else {
      remove(std::get<Removal>(event));
    }
  }
  settle_queues();
  claims_deferred_ = false;
  settle_devices();
  if (synced_) {
    regroup();
  }
}

void Cache::regroup() {
  // Moving pods touches more groups, so the list may grow.
  for (std::size_t next = 0; next < changes_.groups.size();) {
    Group& group = *changes_.groups[next++];
    split_latecomers(group);
    reconsider_accounts(group);
  }
}

void Cache::set_synced() {
  synced_ = true;
  relink_due_ = true;
  settle_queues();
  settle_devices();
  synced_ = false;  // the groups are first judged as they were found
  tasks_.for_each([&](Task& task) {
    if (task.pod.request.size() > kMostCountedResources) {
      adopt(task, task.pod);  // the nodes and queues that name its resources may have come after it
    }
  });
  groups_.for_each([&](Group& group) {
    group.expectation = expectation_of(group);
    group.recall_phase();
    group.follow_run();
    touch(group);
  });
  regroup();
  synced_ = true;
  groups_.for_each([&](Group& group) { refresh(group); });
  if (settings_.placement == Placement::Auto) {
    static_cast<void>(node_values());  // the first reading is slow, and no verb waits yet
  }
}

void Cache::put(Node node) {
  NodeState& state = node_named(node.name);
  state.listed = generations_[Kind::Node];
  if (!state.present || (state.devices.empty() ? state.node != node : stated_node(state) != node)) {
    set_node(state, std::move(node), true);
  }
}

void Cache::set_node(NodeState& state, Node node, bool present) {
  const auto count_size = [&](int sign) {
    state.occupancy.ledger.add(RoomUse::Allocatable, state.node.allocatable, sign);
    queues_.resize_cluster(size_of(state), state.in_service, sign);
    for (const auto& occupant : state.occupancy.occupants) {
      queues_.count_in_service(*occupant.task, sign);
    }
    index_room(state, state.node.allocatable);

    accelerator_nodes_ += state.accelerated ? sign : 0;
  };
  const Symbol app_before = dedicated_app(state);
  // A node that lists the resource itself has the same devices, through a device plugin.
  state.devices = present ? excess(claims_.devices().on(node.name), node.allocatable) : Resources{};
  node.allocatable += state.devices;
  if (state.node.allocatable != node.allocatable) {
    queues_.restate_all();
  }
  if (state.node.labels != node.labels || state.present != present) {
    domains_.clear();
  }
  count_size(-1);
  state.node = std::move(node);
  state.present = present;
  state.in_service = present && is_in_service(state.node);
  state.accelerated = accelerators().count_in(state.node.allocatable) > 0;
  state.dedicated = dedication_of(state.node);
  const Symbol model_before = state.model;
  // The pods of a deleted node keep their charge for as long as they exist.
  state.model = present ? label_value(state.node.labels, settings_.model_label) : model_before;
  count_size(1);
  if (state.model != model_before) {
    queues_.restate_all();
    reassess_pods_on(state);
  }
  node_values_.note_node(state.slot);
  changes_.all_rules_changed |= count_placement_use(dedicated_app(state), 1);
  count_placement_use(app_before, -1);

  changes_.room_grew.push_back(&state);
  changes_.room_shrank.push_back(&state);
  changes_.nodes = true;
  doubtful_nodes_.insert(state.slot);
  ++version_;
  ++capacity_version_;
}

NodeState& Cache::node_named(const Symbol& name) {
  NodeState*& state = node_by_name_[name.view()];
  if (state == nullptr) {
    state = &nodes_.insert();
    state->node.name = name;
  }
  return *state;
}

void Cache::put(Namespace ns) {
  const auto [entry, added] = namespaces_.try_emplace(ns.name);
  if (added || entry->second.value != ns) {
    note_namespace_change(ns.name);
  }
  entry->second = {.value = std::move(ns), .listed = generations_[Kind::Namespace]};
}

void Cache::note_namespace_change(const Symbol& ns) {
  const auto first = accounts_.lower_bound({.ns = ns});
  const bool has_pods = first != accounts_.end() && first->first.ns == ns;
  relink_due_ |= has_pods;
  // Its labels may matter to anti-affinity, and a pod waits for its Namespace to be seen.
  changes_.all_rules_changed |= has_pods;
}

void Cache::put(Queue queue) {
  const QueueState* known = queues_.find(queue.name);
  // Its place in the tree and its guarantee also bear on queues that are not below it.
  const bool reshapes =
      deleted_queues_.erase(queue.name) > 0 ||
      (known == nullptr ? !queue.spec.guarantee.empty() || queues_.all().empty()
                        : known->queue.spec.parent != queue.spec.parent ||
                              known->queue.spec.guarantee != queue.spec.guarantee ||
                              known->queue.spec.problem != queue.spec.problem);
  const Symbol name = queue.name;
  if (queues_.put(std::move(queue), generations_[Kind::Queue]) || reshapes) {
    edited_queues_.insert(name);
    relink_due_ = true;
    changes_.all_rules_changed |= reshapes;
  }
}

/// Once a batch, or once for all the first lists, and from the accounts, so that its cost does not
/// grow with the pods.
void Cache::settle_queues() {
  if (!synced_ || !std::exchange(relink_due_, false)) {
    return;
  }
  // Only now, since accounts point at these until they are resolved again.
  for (const Symbol& name : std::exchange(deleted_queues_, {})) {
    queues_.erase(name);
  }
  const bool first_link = !queues_.cluster().linked;
  queues_.relink();
  const std::set<Symbol> edited = std::exchange(edited_queues_, {});
  std::vector<const Account*> retimed;
  Strays strays;
  for (auto& [key, account] : accounts_) {
    const std::pair before{account.queue, account.problem};
    const QueueTimes times_before = account.times;
    const Symbol was_in = account.queue_name;
    resolve(account);
    if (first_link || key.kept || was_in != account.queue_name) {
      note_strays(account, was_in, strays);
    }
    if (account.times != times_before || (account.queue == nullptr) != (before.first == nullptr)) {
      retimed.push_back(&account);
    }
    queues_.post(account, account.usage, account.waiting_pods);
    bool rules_changed = before != std::pair{account.queue, account.problem};
    changes_.all_rules_changed |=
        rules_changed && !account.usage.total(kAllocated).empty();  // its usage has moved
    for (const QueueState* level = account.queue; level != nullptr; level = level->parent) {
      rules_changed |= edited.contains(level->name());
    }
    if (rules_changed) {
      changes_.rules_changed.push_back(&account);
    }
  }
  for (const Account* account : retimed) {
    retime(*account);
  }
  for (const auto& [task, was_in] : strays) {
    reconsider_account(*task, was_in);
  }
  follow_model_names();
  ++capacity_version_;  // limits and guarantees can rule work out
  changes_.queues = true;
  ++version_;
}

void Cache::put(Budget budget) {
  Listed<Budget>& entry = budgets_[budget.ns][budget.name];
  entry = {.value = std::move(budget), .listed = generations_[Kind::Budget]};
  ++version_;
}

void Cache::put(PodGroup object) {
  Group& group = group_named(object.ns, object.name);
  const GroupApi api = object.api;
  group.listed[api] = generations_[kind_of(api)];
  set_group_object(group, api, std::move(object));
}

void Cache::set_group_object(Group& group, GroupApi api, std::optional<PodGroup> object) {
  std::optional<PodGroup>& stored = group.objects[api];
  const bool same_object = stored && object && stored->uid == object->uid;
  const bool same_spec = same_object && stored->spec == object->spec;
  if (!stored && !object) {
    return;
  }
  stored = std::move(object);
  touch(group);
  if (same_spec) {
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

void Cache::readopt_members(Group& group) {
  for (Task* task : std::vector(group.tasks.begin(), group.tasks.end())) {
    adopt(*task, task->pod);
  }
  refresh(group);
}

void Cache::put(PriorityClass named) {
  Listed<PriorityClass>& entry = priority_classes_[named.name];
  entry.listed = generations_[Kind::PriorityClass];
  if (entry.value != named) {
    entry.value = std::move(named);
    readopt_groups_of_class(entry.value.name);
  }
}

void Cache::readopt_groups_of_class(const Symbol& name) {
  groups_.for_each([&](Group& group) {
    if (group.object() != nullptr && group.object()->spec.priority_class == name) {
      readopt_members(group);
    }
  });
}

void Cache::reserve_quota(const Symbol& leaf, const QueueState& top,
                          const QuotaReservation& reservation) {
  queues_.reserve_quota(leaf, top, reservation);
}

void Cache::drop_quota_reservation(const Symbol& leaf, std::uint64_t serial) {
  queues_.drop_quota_reservation(leaf, serial);
  ++version_;
}

void Cache::touch(Task& task) {
  if (!std::exchange(task.touched, true)) {
    changes_.tasks.push_back(&task);
  }
}

void Cache::touch(Group& group) {
  if (!std::exchange(group.touched, true)) {
    changes_.groups.push_back(&group);
  }
}

Changes Cache::take_changes() {
  for (Task* task : changes_.tasks) {
    task->touched = false;
  }
  for (Group* group : changes_.groups) {
    group->touched = false;
  }
  return std::exchange(changes_, {});
}

const NodeState* Cache::find_node(std::string_view name) const {
  const auto found = node_by_name_.find(name);
  return found != node_by_name_.end() && found->second->present ? found->second : nullptr;
}

std::vector<const NodeState*> Cache::find_nodes(std::span<const std::string_view> names) const {
  std::vector<const NodeState*> nodes(names.size());
  std::ranges::transform(names, nodes.begin(),
                         [&](std::string_view name) { return find_node(name); });
  return nodes;
}

const Group* Cache::find_group(const Symbol& ns, const Symbol& name) const {
  const auto found = group_by_name_.find({ns, name});
  return found == group_by_name_.end() ? nullptr : found->second;
}

Cache::CoveringBudgets Cache::budgets_of(const Pod& pod) const {
  CoveringBudgets covering;
  if (const auto found = budgets_.find(pod.ns); found != budgets_.end()) {
    note_effort(found->second.size());
    for (const auto& [name, entry] : found->second) {
      if (entry.value.selector && matches(*entry.value.selector, pod.labels)) {
        covering.push_back(&entry.value);
      }
    }
  }
  if (covering.size() == 1 && covering.front()->spares_only_ready && !pod.ready) {
    covering.clear();
  }
  return covering;
}

const Labels& Cache::namespace_labels(const Symbol& ns) const {
  static const Labels none;
  const auto found = namespaces_.find(ns);
  return found == namespaces_.end() ? none : found->second.value.labels;
}

bool Cache::awaits_namespace(const Pod& pod) const {
  // Only a pod that an API server stored, and so stamped, is sure to have a Namespace.
  return is_watched(Kind::Namespace) && pod.created != Time{} && !queues_.all().empty() &&
         !namespaces_.contains(pod.ns);
}

}  // namespace muster
