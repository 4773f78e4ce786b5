// Pods, and the transitions of their tasks.
#include <utility>

#include "muster/cache/cache.hpp"

namespace muster {
namespace {

bool has_ended(const Pod& pod) {
  return pod.phase == PodPhase::Succeeded || pod.phase == PodPhase::Failed;
}

bool runs_on_node(const Pod& pod) { return !pod.node.empty() && !has_ended(pod); }

bool is_on_node(const Task& task) {
  return !task.gone && (task.state == TaskState::Bound || task.state == TaskState::Releasing);
}

/// Moves a task to where its pod shows it. A pod with no node stays Assumed or Binding.
void follow_pod(Task& task, NodeState* node) {
  const Pod& pod = task.pod;
  const bool placed = task.state == TaskState::Bound || task.state == TaskState::Releasing;
  const bool withdrawn = pod.deletion && !task.issued && !placed;
  task.gate_opened = task.gate_opened && pod.gated;
  if (has_ended(pod)) {
    task.state = TaskState::Ended;
    task.node = nullptr;
  } else if (node != nullptr) {
    task.state = pod.deletion ? TaskState::Releasing : TaskState::Bound;
    task.node = node;
    task.leaves_at = pod.deletion.value_or(task.leaves_at);
  } else if (withdrawn) {
    task.state = TaskState::Pending;
    task.node = nullptr;
  } else {
    return;
  }
  task.reservation.reset();
  task.issued = false;
  task.evicting = task.evicting && task.state == TaskState::Bound;
}

void move_reservation(Task& task, NodeState& node) {
  if (task.reservation) {
    task.reservation->node = &node;
  }
}

/// The copy that the cache has is likely to be shared with other pods.
template <typename Value>
void keep_if_equal(Rare<Value>& fresh, const Rare<Value>& kept) {
  if (fresh == kept) {
    fresh = kept;
  }
}

/// How strongly a charge counts against others.
int weight(std::optional<Charge> charge) {
  if (!charge) {
    return 0;
  }
  return charge == Charge::Exposed ? 1 : 2;
}

}  // namespace

/// What a task holds, to tell whether a change let anything go.
struct Cache::Stake {
  explicit Stake(const Task& task)
      : by_model(static_cast<bool>(task.billed)),
        footprint(footprint_of(task)),
        account(task.account),
        charge(charge_of(task)) {}

  [[nodiscard]] NodeState* node() const { return footprint ? footprint->node : nullptr; }

  /// The accelerator model whose quota it holds.
  [[nodiscard]] Symbol model() const {
    return by_model && footprint ? footprint->node->model : Symbol{};
  }

  bool by_model;
  std::optional<Footprint> footprint;
  Account* account;
  std::optional<Charge> charge;
};

template <typename Mutation>
void Cache::change(Task& task, Mutation mutation) {
  const Stake before{task};
  Group* group_before = task.group;
  const bool ran = is_on_node(task);
  Changes::Ended ending{
      .task = &task,
      .group = group_before,
      .members_on_nodes = group_before == nullptr
                              ? 1
                              : group_before->counts.bound + group_before->counts.terminating,
      .evicted = task.evicting || task.pod.disrupted,
      // Claimed devices are no longer its own once it has ended.
      .used = ran && task.claimed ? plain_charge(task) : Resources{}};
  const bool seen_unbound = synced_ && task.watched && !task.gone && task.pod.node.empty();
  count(task, -1);
  mutation();
  note_start(task, seen_unbound);
  task.stalled = is_on_node(task) &&
                 (task.node->unreachable || (task.pod.stalled && task.state == TaskState::Bound));
  assess(task);
  count(task, 1);
  if (ran && !is_on_node(task)) {
    ending.used = ending.used.empty() ? plain_charge(task) : std::move(ending.used);
    changes_.ended.push_back(std::move(ending));
  }
  if (task.group != nullptr) {
    task.group->credit(task);
    refresh(*task.group);
  }
  if (group_before != nullptr && group_before != task.group) {
    refresh(*group_before);
  }
  note_release(before, Stake{task});
  touch(task);
  ++version_;
  if (task.pod.claims) {
    claims_.note_user(task);
    settle_claims();
  }
}

void Cache::note_release(const Stake& before, const Stake& after) {
  if (NodeState* left = before.node(); left != nullptr && left != after.node()) {
    changes_.room_grew.push_back(left);
    if (!left->present) {
      doubtful_nodes_.insert(left->slot);
    }
  }
  const bool had_room = before.footprint && before.node() == after.node() &&
                        kResidents.with(RoomUse::Reserved).has(before.footprint->use);
  if (after.footprint && kResidents.has(after.footprint->use) && !had_room) {
    changes_.room_shrank.push_back(after.node());
  }
  const bool moved =
      before.charge && (before.account != after.account || before.model() != after.model());
  if (moved || weight(after.charge) < weight(before.charge)) {
    changes_.quota_freed.push_back(before.account);
  }
}

void Cache::put(Pod pod) {
  if (pod.resize_excess && server_version_ <= kLastToResizeByContainer) {
    count_resize_by_container(pod);
  }
  const Task* known = find_task(pod.uid);
  if (known == nullptr) {
    admit(std::move(pod), true).listed = objects_.lists(Kind::Pod);
    return;
  }
  Task& task = edit(*known);
  task.listed = objects_.lists(Kind::Pod);
  if (!task.watched) {
    change(task, [&] { task.watched = true; });
  }
  if (task.pod != pod) {
    adopt(task, std::move(pod));
  }
}

Task& Cache::learn(Pod pod) {
  pod.node = {};
  pod.phase = PodPhase::Pending;
  const Task* known = find_task(pod.uid);
  if (known == nullptr) {
    Task& task = admit(std::move(pod), false);
    settle_jobs();
    regroup();
    return task;
  }
  Task& task = edit(*known);
  if (!task.watched && task.waiting() && task.pod != pod) {
    adopt(task, std::move(pod));
  }
  return task;
}

Task& Cache::admit(Pod pod, bool watched) {
  if (Task* stand_in = take_stand_in_for(pod)) {
    take_over(*stand_in, std::move(pod), watched);
    return *stand_in;
  }
  return insert({.pod = std::move(pod), .watched = watched});
}

void Cache::take_over(Task& stand_in, Pod pod, bool watched) {
  const std::pair asked{stand_in.charged(), stand_in.account};
  change(stand_in, [&] {
    stand_in.stand_in = stand_in.comes_later = stand_in.suspended = stand_in.tried =
        stand_in.leads = false;
    stand_in.watched = watched;
  });
  share_parts(pod);
  adopt(stand_in, std::move(pod));
  if (stand_in.reservation) {
    changes_.room_shrank.push_back(stand_in.reservation->node);
    changes_.arrived.emplace_back(&stand_in,
                                  asked != std::pair{stand_in.charged(), stand_in.account});
  }
}

Task& Cache::insert(Task made) {
  Task& task = tasks_.insert();
  made.slot = task.slot;
  task = std::move(made);
  task.id = workloads_.new_id();
  share_parts(task.pod);
  task.inherited = inheritance_of(task.pod, {});
  task.traits = traits_of(task.pod, *task.inherited, settings_);
  count_placement_use(task.pod, task.traits, 1);
  attach(task);
  node_values_.note_pod(task, synced_);
  if (task.group != nullptr) {
    task.group->gave_up = false;
  }
  // It starts out holding nothing, so that one ordinary change counts it in.
  task.gone = true;
  change(task, [&] {
    task.gone = false;
    follow_pod(task, runs_on_node(task.pod) ? &node_named(task.pod.node) : nullptr);
  });
  return task;
}

void Cache::share_parts(Pod& pod) {
  recent_labels_.share(pod.labels);
  recent_requests_.share(pod.request);
  recent_constraints_.share(pod.constraints);
}

void Cache::adopt(Task& task, Pod pod) {
  keep_if_equal(pod.labels, task.pod.labels);
  keep_if_equal(pod.request, task.pod.request);
  keep_if_equal(pod.constraints, task.pod.constraints);
  Rare<Inherited> inherited = inheritance_of(pod, task.inherited);
  Traits traits = traits_of(pod, *inherited, settings_);
  count_placement_use(pod, traits, 1);
  count_placement_use(task.pod, task.traits, -1);
  const Stake before{task};
  const bool reshaped = pod.request != task.pod.request || pod.claims != task.pod.claims ||
                        pod.labels != task.pod.labels;
  change(task, [&] {
    detach(task);
    task.timing.started = pod.bound_at == task.pod.bound_at ? task.timing.started : kNever;
    task.pod = std::move(pod);
    task.inherited = std::move(inherited);
    task.traits = std::move(traits);
    attach(task);
    follow_pod(task, runs_on_node(task.pod) ? &node_named(task.pod.node) : nullptr);
  });
  if (reshaped && before.footprint) {
    changes_.room_grew.push_back(before.node());
    changes_.room_shrank.push_back(before.node());
    changes_.quota_freed.push_back(before.account);
  }
}

void Cache::attach(Task& task) {
  const Pod& pod = task.pod;
  claims_.count_user(task, 1);
  measure(task);
  task_by_uid_.insert(&task);
  if (!task.traits.group.empty()) {
    workloads_.join(task, group_named(pod.ns, task.traits.group));
  }
  take_priority_of_job(task);
  families_.join(task);
  note_job_of(task);
  task.account = &due_account(task, task.account == nullptr ? Symbol{} : task.account->queue_name);
  task.account->tasks.insert(task);
  take_times_of_queue(task);
}

void Cache::move_to(Task& task, Account& account) {
  change(task, [&] {
    task.account->tasks.erase(task);
    doubtful_accounts_.insert(std::exchange(task.account, &account)->key);
    account.tasks.insert(task);
    take_times_of_queue(task);
  });
}

void Cache::take_times_of_queue(Task& task) {
  // These are never evicted, so they are never past a limit.
  const bool exempt = task.traits.node_bound || is_exempt(task);
  task.timing.limit = exempt ? kNoLimit : limit_in_queue(task, task.account->times);
  task.timing.min_run = task.account->times.min_run;
}

void Cache::note_start(Task& task, bool just_bound) const {
  if (task.timing.started != kNever || !is_on_node(task)) {
    return;
  }
  const Time stated = task.pod.bound_at.value_or(task.pod.created);
  // A start that this process saw is exact on its own clock, whatever the API server's says.
  task.timing.started = just_bound || stated == Time{} ? std::max(stated, now()) : stated;
}

void Cache::remeasure(Task& task) {
  if (task.gone || *task.claimed == claims_.resolve(task)) {
    return;
  }
  const Stake before{task};
  const bool was_accelerated = task.traits.accelerated;
  change(task, [&] { measure(task); });
  if (!was_accelerated && task.waiting()) {
    node_values_.note_pod(task, false);
  }
  if (before.footprint) {
    changes_.room_grew.push_back(before.node());
    changes_.room_shrank.push_back(before.node());
    changes_.quota_freed.push_back(before.account);
  }
}

void Cache::recharge(Task& task) {
  if (!task.gone && task.charged() != due_charge(task)) {
    change(task, [] {});
    changes_.quota_freed.push_back(task.account);
  }
}

void Cache::retime(const Account& account) {
  for (Task* task : account.tasks) {
    change(*task, [&] { take_times_of_queue(*task); });
  }
}

void Cache::detach(Task& task) {
  claims_.count_user(task, -1);
  task_by_uid_.erase(&task);
  note_job_of(task);
  families_.leave(task);
  workloads_.leave(task);
  task.account->tasks.erase(task);
  if (task.account->tasks.empty()) {
    doubtful_accounts_.insert(task.account->key);
  }
}

void Cache::forget(Task& task) {
  count_placement_use(task.pod, task.traits, -1);
  change(task, [&] {
    detach(task);
    task.gone = true;
    task.reservation.reset();
    task.node = nullptr;
    task.evicting = false;
  });
  gone_tasks_.push_back(&task);
}

void Cache::assume(Task& task, NodeState& node) {
  change(task, [&] {
    task.state = TaskState::Assumed;
    task.node = &node;
    move_reservation(task, node);
  });
}

void Cache::bind(Task& task, NodeState& node) {
  change(task, [&] {
    task.state = TaskState::Binding;
    task.node = &node;
    move_reservation(task, node);
  });
}

void Cache::issue(Task& task) {
  change(task, [&] { task.issued = true; });
}

void Cache::release(Task& task) {
  change(task, [&] {
    task.state = TaskState::Pending;
    task.node = nullptr;
    task.issued = false;
  });
}

void Cache::reserve(Task& task, const Reservation& reservation) {
  change(task, [&] {
    task.reservation = reservation;
    task.node = task.state == TaskState::Assumed ? reservation.node : task.node;
  });
}

void Cache::unreserve(Task& task) {
  if (task.reservation) {
    change(task, [&] { task.reservation.reset(); });
  }
}

void Cache::set_evicting(Task& task, Time now) {
  change(task, [&] {
    task.evicting = true;
    task.leaves_at = now + task.pod.grace_period;
  });
  changes_.room_shrank.push_back(task.node);
}

void Cache::spare(Task& task) {
  if (task.state == TaskState::Bound && !task.gone) {
    change(task, [&] { task.evicting = false; });
    changes_.room_shrank.push_back(task.node);
  }
}

void Cache::set_stuck(Task& task) {
  change(task, [&] { task.stuck = true; });
  changes_.room_shrank.push_back(task.node);
}

void Cache::set_suspended(Task& stand_in, bool suspended) {
  if (stand_in.suspended != suspended) {
    change(stand_in, [&] { stand_in.suspended = suspended; });
  }
}

void Cache::restall(Task& task) {
  change(task, [] {});
}

void Cache::set_gate_opened(Task& task, bool opened) {
  change(task, [&] { task.gate_opened = opened; });
}

void Cache::give_up_on_missing(Group& group) {
  group.gave_up = true;
  refresh(group);
}

void Cache::set_admission(const Group& group, Admission admission) {
  if (std::exchange(edit(group).admission, admission) != admission) {
    refresh(edit(group));
  }
}

void Cache::count_placement_use(const Pod& pod, const Traits& traits, int sign) {
  if (traits.exclusivity == Exclusivity::App && count_placement_use(traits.app, sign)) {
    changes_.apps.push_back(traits.app);
  }
  for_each_pod_term(*pod.constraints, [&](const PodTerm& term) {
    for (const Requirement& requirement : term.pods) {
      changes_.all_rules_changed |= count_placement_use(requirement.key, sign);
    }
  });
}

/// True if the symbol affects placement now, and did not before.
bool Cache::count_placement_use(const Symbol& symbol, int sign) {
  if (symbol.empty()) {
    return false;
  }
  const std::int64_t uses = placement_uses_[symbol] += sign;
  if (uses == 0) {
    placement_uses_.erase(symbol);
  }
  return sign > 0 && uses == 1;
}

const Task* Cache::find_task(std::string_view uid) const {
  const auto found = task_by_uid_.find(uid);
  return found == task_by_uid_.end() ? nullptr : *found;
}

const Task* Cache::find_task(std::string_view ns, std::string_view name) const {
  const Task* newest = nullptr;
  const Symbol wanted{ns};
  for (auto entry = accounts_.lower_bound({.ns = wanted});
       entry != accounts_.end() && entry->first.ns == wanted; ++entry) {
    for (const Task* task : entry->second.tasks) {
      if (task->pod.name == name && (newest == nullptr || ByAge{}(newest, task))) {
        newest = task;
      }
    }
  }
  return newest;
}

}  // namespace muster
