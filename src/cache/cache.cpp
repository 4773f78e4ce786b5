// Objects other than pods.
#include "muster/cache/cache.hpp"

#include <algorithm>
#include <utility>

#include "muster/model/names.hpp"
#include "muster/model/overloaded.hpp"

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

template <typename Value>
void Cache::follow(const Value* before, const Value* after) {
  claims_.follow(before, after);
}

void Cache::apply(std::vector<Event> events) {
  const auto follower = [this](const auto* before, const auto* after) { follow(before, after); };
  claims_deferred_ = true;
  for (Event& event : events) {
    if (auto* object = std::get_if<Object>(&event)) {
      std::visit(Overloaded{[&](Pod& pod) { put(std::move(pod)); },
                            [&](auto& value) { objects_.put(std::move(value), follower); }},
                 *object);
    } else if (const auto& [kind, ns, name, uid] = std::get<Removal>(event); kind != Kind::Pod) {
      const bool namespaced = info_of(kind).scope == KindScope::Namespace;
      objects_.remove(kind, {namespaced ? ns : Symbol{}, Symbol{name}}, follower);
    } else if (const Task* task = find_task(uid)) {
      forget(edit(*task));
    }
  }
  settle_queues();
  claims_deferred_ = false;
  settle_devices();
  if (synced_) {
    settle_jobs();
    regroup();
  }
}

void Cache::end_list(Kind kind) {
  std::vector<Event> removals;
  for (const auto& [ns, name] : objects_.unlisted(kind)) {
    removals.emplace_back(Removal{.kind = kind, .ns = ns, .name = name.str()});
  }
  if (kind == Kind::Pod) {
    // A pod that only a verb has told of may be newer than the list.
    tasks_.for_each([&](const Task& task) {
      if (task.listed != objects_.lists(kind) && task.watched) {
        removals.emplace_back(Removal{.uid = task.pod.uid});
      }
    });
  }
  apply(std::move(removals));
}

void Cache::set_synced() {
  synced_ = true;
  relink_due_ = true;
  settle_queues();
  settle_devices();
  synced_ = false;  // the groups are first judged as they were found
  for (const std::size_t slot : std::exchange(changed_gangs_, {})) {
    settle_gang(*workloads_.groups().at(slot));
  }
  tasks_.for_each([&](Task& task) {
    if (task.pod.request->size() > kMostCountedResources) {
      adopt(task, task.pod);  // the nodes and queues that name its resources may have come after it
    }
  });
  workloads_.groups().for_each([&](Group& group) {
    group.expectation = workloads_.expectation_of(group);
    group.recall_phase();
    group.follow_run();
    touch(group);
  });
  regroup();
  synced_ = true;
  workloads_.groups().for_each([&](Group& group) {
    refresh(group);
    if (group.is_job()) {
      changed_gangs_.insert(group.slot);
    }
  });
  settle_jobs();
  regroup();
  if (settings_.placement == Placement::Auto) {
    static_cast<void>(node_values());  // the first reading is slow, and no verb waits yet
  }
}

void Cache::follow(const Node* before, const Node* after) {
  const bool present = after != nullptr;
  Node node = present ? *after : Node{.name = before->name};
  NodeState& state = node_named(node.name);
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
  claims_.follow(before, after);
  state.devices = present ? claims_.devices().on(node.name) : Resources{};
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
  list_windows_on(state);
  const Symbol model_before = state.model;
  // The pods of a deleted node keep their charge for as long as they exist.
  state.model = present ? label_value(state.node.labels, settings_.model_label) : model_before;
  count_size(1);
  if (const bool now = !present || is_unreachable(state.node);
      std::exchange(state.unreachable, now) != now) {
    for (const auto& occupant :
         std::vector(state.occupancy.occupants.begin(), state.occupancy.occupants.end())) {
      restall(edit(*occupant.task));
    }
  }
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

void Cache::follow(const Namespace* before, const Namespace* after) {
  const Symbol& ns = (after != nullptr ? after : before)->name;
  const auto first = accounts_.lower_bound({.ns = ns});
  const bool has_pods = first != accounts_.end() && first->first.ns == ns;
  relink_due_ |= has_pods;
  // Its labels may matter to anti-affinity, and a pod waits for its Namespace to be seen.
  changes_.all_rules_changed |= has_pods;
}

void Cache::follow(const Queue* before, const Queue* after) {
  if (after == nullptr) {
    deleted_queues_.insert(before->name);
    changes_.all_rules_changed = relink_due_ = true;
    return;
  }
  const Queue& queue = *after;
  const QueueState* known = queues_.find(queue.name);
  // Its place in the tree and its guarantee also bear on queues that are not below it.
  const bool reshapes =
      deleted_queues_.erase(queue.name) > 0 ||
      (known == nullptr ? !queue.spec.guarantee.empty() || queues_.all().empty()
                        : known->queue.spec.parent != queue.spec.parent ||
                              known->queue.spec.guarantee != queue.spec.guarantee ||
                              known->queue.spec.problem != queue.spec.problem);
  if (queues_.put(queue) || reshapes) {
    edited_queues_.insert(queue.name);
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
    QueueTree::enrol(account);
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

void Cache::drop_quota_reservation(const Symbol& leaf, const Symbol& user, std::uint64_t serial) {
  queues_.drop_quota_reservation(leaf, user, serial);
  ++version_;
}

void Cache::touch(const Task& task) {
  if (!std::exchange(edit(task).touched, true)) {
    changes_.tasks.push_back(&edit(task));
  }
}

void Cache::touch(const Group& group) {
  if (!std::exchange(edit(group).touched, true)) {
    changes_.groups.push_back(&edit(group));
  }
}

Changes Cache::take_changes() {
  if (synced_ && !changed_jobs_.empty()) {
    settle_jobs();
    regroup();
  }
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

Cache::CoveringBudgets Cache::budgets_of(const Pod& pod) const {
  CoveringBudgets covering;
  const auto& budgets = objects_.all<Budget>();
  for (auto entry = budgets.lower_bound({pod.ns, {}});
       entry != budgets.end() && entry->first.first == pod.ns; ++entry) {
    note_effort();
    if (const Budget& budget = entry->second.value;
        budget.selector && matches(*budget.selector, *pod.labels)) {
      covering.push_back(&budget);
    }
  }
  if (covering.size() == 1 && covering.front()->spares_only_ready && !pod.ready) {
    covering.clear();
  }
  return covering;
}

bool Cache::budgets_protect(const Pod& pod,
                            const std::function<std::int64_t(const Budget&)>& allowed) const {
  const CoveringBudgets budgets = budgets_of(pod);
  return budgets.size() > 1 || (!budgets.empty() && allowed(*budgets.front()) <= 0);
}

const Labels& Cache::namespace_labels(const Symbol& ns) const {
  static const Labels none;
  const auto* found = objects_.find<Namespace>({{}, ns});
  return found == nullptr ? none : found->labels;
}

bool Cache::awaits_namespace(const Pod& pod) const {
  // Only a pod that an API server stored, and so stamped, is sure to have a Namespace.
  return is_watched(Kind::Namespace) && pod.created != Time{} && !queues_.all().empty() &&
         objects_.find<Namespace>({{}, pod.ns}) == nullptr;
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
    if (const Group& group = *workloads_.groups().at(slot); group.vacant() && !group.touched) {
      --group.own_account->groups;
      doubtful_accounts_.insert(group.own_account->key);
      if (group.base != nullptr) {
        std::erase(group.base->latecomers, &group);
        refresh(*group.base);
      }
      changed_gangs_.erase(slot);
      workloads_.erase(group);
    }
  }
  families_.collect();
  for (const Account::Key& key : std::exchange(doubtful_accounts_, {})) {
    if (const Account& account = accounts_.at(key);
        account.tasks.empty() && account.groups == 0 && account.loose_claims == 0) {
      accounts_.erase(key);
      ++version_;
    }
  }
  for (const std::size_t slot : std::exchange(doubtful_nodes_, {})) {
    if (const NodeState& state = *nodes_.at(slot);
        !state.present && state.occupancy.occupants.empty() && state.loose_claims.empty()) {
      node_by_name_.erase(state.node.name.view());
      nodes_.erase(state);
    }
  }
}

}  // namespace muster
