#include "muster/cache/queue_tree.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "muster/cache/node_state.hpp"
#include "muster/model/names.hpp"
#include "tally.hpp"

namespace muster {
namespace {

bool may_name(const QueueState& state, const Symbol& ns) {
  return std::ranges::any_of(state.queue.spec.namespaces, [&](const Symbol& allowed) {
    return allowed == ns || allowed.view() == "*";
  });
}

Resources effective_deserved(const QueueSpec& spec) {
  Resources deserved = spec.guarantee;
  for (const auto& [resource, amount] : spec.deserved) {
    deserved.set(resource, amount);
  }
  return deserved;
}

void give_orphans(QueueState& state) {
  state.orphans = std::make_unique<QueueState>();
  state.orphans->parent = &state;
  state.orphans->accelerators = state.accelerators;
}

void reset(QueueState& state) {
  state.leaf = true;
  state.guards = false;
  state.guarding_children.clear();
  state.guaranteed_below = {};
  state.usage = {};
  state.orphans->usage = {};
  state.waiting_pods = 0;
  state.idle = {};
  state.idle_when_empty = {};
  state.quota_reservations.clear();
  state.in_use_below.clear();
  state.users.clear();
  state.linked = true;
}

std::shared_ptr<QueueState> part_of(QueueState& queue, const Account::Key& key) {
  const Symbol identity = identity_of(key);
  if (const auto known = queue.users.find(identity);
      known != queue.users.end() && !known->second.expired()) {
    return known->second.lock();
  }
  auto part = std::make_shared<QueueState>();
  part->queue = {.name = queue.name(), .spec = {.capability = queue.queue.spec.per_user}};
  part->parent = &queue;
  part->accelerators = queue.accelerators;
  part->user = key.user.empty() ? Symbol{names::kUnknownUser} : key.user;
  part->user_key = user_key_of(queue.name(), key);
  return part;
}

void follow_ancestors(Account& account) {
  account.stopped_by = nullptr;
  account.users.clear();
  QueueMode least_open = QueueMode::Open;
  for (QueueState* level = account.queue; level != nullptr && !level->is_cluster();
       level = level->parent) {
    const QueueSpec& spec = level->queue.spec;
    if (spec.state > least_open) {
      least_open = spec.state;
      account.stopped_by = level;
    }
    if ((level == account.queue && !level->name().empty()) || !spec.per_user.empty()) {
      account.users.push_back(part_of(*level, account.key));
    }
  }
}

std::size_t depth_of(const QueueState& state) {
  return state.is_cluster() ? 0 : 1 + depth_of(*state.parent);
}

Amount running_pods_in(const Usage& usage) { return usage[pods_resource()].sum(kAllocated); }

/// Gives `idle` its own part, and passes the change up.
void set_idle(QueueState::Idle& idle, const Resources& unused, QueueState::Idle& above) {
  above.below -= idle.own;
  idle.own = idle.below + excess(unused, idle.below);
  above.below += idle.own;
}

}  // namespace

std::optional<Charge> charge_of(const Task& task) {
  if (task.gone || task.state == TaskState::Ended || task.stuck) {
    return std::nullopt;
  }
  if (task.state != TaskState::Pending) {
    return task.terminating() ? Charge::Terminating : Charge::Staying;
  }
  if (task.has_reservation(HoldKind::Ready)) {
    return Charge::Promised;
  }
  if (task.has_reservation(HoldKind::Awaited)) {
    return Charge::Awaited;
  }
  if (task.waiting() && task.watched && !task.gated()) {
    return Charge::Exposed;
  }
  return std::nullopt;
}

bool QueueState::contains(const QueueState* other) const {
  while (other != nullptr && other != this) {
    other = other->parent;
  }
  return other == this || is_cluster();
}

bool QueueState::counts(const Account& account) const {
  return user.empty() ? contains(account.queue)
                      : std::ranges::any_of(
                            account.users, [this](const auto& part) { return part.get() == this; });
}

Symbol identity_of(const Account::Key& key) {
  return key.user.empty() ? Symbol{key.ns.str().append("/").append(names::kUnknownUser)} : key.user;
}

Symbol user_key_of(const Symbol& queue, const Account::Key& key) {
  return Symbol{queue.str() + "/" + identity_of(key).str()};
}

QueueTree::QueueTree(const Accelerators& accelerators) {
  cluster_.accelerators = &accelerators;
  give_orphans(cluster_);
}

const QueueState* QueueTree::find(const Symbol& name) const {
  const auto found = queues_.find(name);
  return found == queues_.end() ? nullptr : &found->second;
}

bool QueueTree::put(Queue queue) {
  const auto [entry, added] = queues_.try_emplace(queue.name);
  QueueState& state = entry->second;
  const bool differs = added || state.queue.spec != queue.spec;
  state.queue = std::move(queue);

  if (added) {
    state.accelerators = cluster_.accelerators;
    give_orphans(state);
  }
  restated_.insert(state.name());
  return differs;
}

void QueueTree::remember_below(const QueueState& state) {
  for (const Symbol& name : std::views::keys(state.in_use_below)) {
    left_behind_[state.name()].insert(name);
  }
}

void QueueTree::erase(const Symbol& name) {
  restated_.insert(name);
  if (const QueueState* state = find(name)) {
    remember_below(*state);
  }
  queues_.erase(name);
}

/// One with a bad field stays under its parent, which must go on counting its running pods.
bool QueueTree::check_ancestry(QueueState& state) {
  state.problem = state.queue.spec.problem;
  const QueueState* ancestor = &state;
  for (std::size_t depth = 1; !ancestor->queue.spec.parent.empty(); ++depth) {
    const Symbol& next = ancestor->queue.spec.parent;
    ancestor = ancestor->named_parent;
    if (ancestor == nullptr) {
      state.problem = (depth == 1 ? "its parent " : "its ancestor ") + next.str() + " is missing";
      return false;
    }
    if (ancestor == &state) {
      state.problem = "its parents form a cycle";
      return false;
    }
    if (depth == kDeepest) {
      state.problem =
          "its ancestors form a cycle, or nest more than " + std::to_string(kDeepest) + " deep";
      return false;
    }
    if (state.problem.empty() && !ancestor->queue.spec.problem.empty()) {
      state.problem = "its ancestor " + next.str() + " is broken: " + ancestor->queue.spec.problem;
    }
  }
  return true;
}

/// A queue whose ancestry is unsound hangs from its home, so that the caps there still hold.
void QueueTree::link() {
  std::vector<QueueState*> sound{&cluster_};
  std::vector<QueueState*> unsound;
  for (auto& [name, state] : queues_) {
    const auto parent = queues_.find(state.queue.spec.parent);
    state.named_parent = parent == queues_.end() ? nullptr : &parent->second;
  }
  for (auto& [name, state] : queues_) {
    const std::string problem = state.problem;
    (check_ancestry(state) ? sound : unsound).push_back(&state);
    state.parent = state.named_parent != nullptr ? state.named_parent : &cluster_;
    if (problem != state.problem) {
      restated_.insert(name);
    }
  }
  std::ranges::stable_sort(sound, {}, [](const QueueState* state) { return depth_of(*state); });
  find_homes(sound);
  for (QueueState* state : unsound) {
    remember_below(*state);
    const auto home = homes_.find(state->name());
    state->parent = home == homes_.end() ? &cluster_ : home->second;
  }
}

void QueueTree::find_homes(const std::vector<QueueState*>& sound) {
  const std::set<const QueueState*> has_place{sound.begin(), sound.end()};
  for (auto& [deleted, names] : left_behind_) {
    std::erase_if(names, [&](const Symbol& name) {
      return !cluster_.in_use_below.contains(name) || has_place.contains(find(name));
    });
  }
  std::erase_if(left_behind_, [](const auto& entry) { return entry.second.empty(); });
  homes_.clear();
  for (QueueState* state : sound) {
    const auto settle = [&](const auto& names) {
      for (const Symbol& name : names) {
        homes_[name] = state;
      }
    };
    settle(std::views::keys(state->in_use_below));
    if (!state->linked) {
      settle(state->queue.status.queues_in_use);
    }
    if (const auto left = left_behind_.find(state->name()); left != left_behind_.end()) {
      settle(left->second);
    }
  }
}

void QueueTree::sum_guarantees() {
  for (auto& [name, state] : queues_) {
    const bool guaranteed = state.problem.empty() && !state.queue.spec.guarantee.empty();
    for (QueueState* level = &state; guaranteed && !level->is_cluster(); level = level->parent) {
      if (!std::exchange(level->guards, true)) {
        level->parent->guarding_children.push_back(level);
      }
      level->parent->guaranteed_below += state.queue.spec.guarantee;
      set_idle(level->idle_when_empty, level->queue.spec.guarantee, level->parent->idle_when_empty);
      update_idle(*level);
    }
  }
}

void QueueTree::relink() {
  link();
  reset(cluster_);
  for (auto& [name, state] : queues_) {
    state.deserved = effective_deserved(state.queue.spec);
    // Its figures may have moved, and its warnings depend on the queues above it.
    if (!state.usage.rows().empty() || state.waiting_pods > 0 || !state.deserved.empty()) {
      restated_.insert(name);
    }
    reset(state);
  }
  for (auto& [name, state] : queues_) {
    state.parent->leaf &= state.parent != state.named_parent;
  }
  sum_guarantees();
}

/// Running pods stay charged through every edit. A pod that was never allowed in the queue that it
/// names is charged to its Namespace's, so that no label takes it out of that.
const QueueState* QueueTree::charged_for(const Account& account, const Symbol& name,
                                         const Symbol& namespace_queue) const {
  const QueueState* state = find(name);
  const bool was_allowed = account.queue_name == name && running_pods_in(account.usage) > 0;
  if (name.empty() || (state != nullptr && (was_allowed || !account.problem ||
                                            account.problem->rule != Rule::QueueForbidden))) {
    return state;
  }
  if (const auto home = homes_.find(name); state == nullptr && home != homes_.end()) {
    return home->second->orphans.get();
  }
  const QueueState* fallback = find(namespace_queue);
  return fallback != nullptr || state != nullptr ? fallback : cluster_.orphans.get();
}

void QueueTree::resolve(Account& account, const Symbol& namespace_queue) const {
  const Account::Key& key = account.key;
  const bool unnamed = key.named.empty() || (key.implicit && find(key.named) == nullptr);
  const Symbol& name = unnamed ? namespace_queue : key.named;
  const QueueState* state = find(name);
  const auto refuse = [&](Rule rule, std::string detail) {
    account.problem = Refusal{.rule = rule, .queue = name, .detail = std::move(detail)};
  };
  account.problem.reset();
  if (state == nullptr) {
    if (!name.empty()) {
      refuse(Rule::QueueMissing, {});
    }
  } else if (!key.kept && name != namespace_queue && !may_name(*state, key.ns)) {
    refuse(Rule::QueueForbidden, key.ns.str());
  } else if (!state->problem.empty()) {
    refuse(Rule::QueueInvalid, state->problem);
  } else if (!state->leaf) {
    refuse(Rule::QueueInner, {});
  }
  const QueueState* charged = charged_for(account, name, namespace_queue);
  account.cluster = &cluster_;
  // The tree owns every QueueState, and only the tree changes one through an account.
  account.queue = const_cast<QueueState*>(charged);
  // Until the tree is first linked, a queue that seems to be missing may only be late.
  account.queue_name = charged == nullptr || !cluster_.linked ? Symbol{}
                       : charged->name().empty()              ? name
                                                              : charged->name();
  follow_ancestors(account);
}

void QueueTree::enrol(const Account& account) {
  for (const std::shared_ptr<QueueState>& part : account.users) {
    part->parent->users[identity_of(account.key)] = part;
  }
}

void QueueTree::update_idle(QueueState& state) {
  for (const Horizon horizon : kAll<Horizon>) {
    Resources unused;
    for (const auto& [resource, amount] : state.queue.spec.guarantee) {
      unused.add(resource, amount - state.usage[resource].sum(used_at(horizon)));
    }
    set_idle(state.idle[horizon], unused, state.parent->idle[horizon]);
  }
}

void QueueTree::post(const Account& account, const Usage& change, std::int64_t waiting_pods) {
  const Usage borne = borne_usage(account, change);
  const Amount running = running_pods_in(account.usage);
  const bool runs = running > 0;
  const bool ran = running > running_pods_in(change);
  for (QueueState* level = account.queue; level != nullptr && !level->is_cluster();
       level = level->parent) {
    level->usage.add(borne, 1);
    level->waiting_pods += waits_in_queue(account) ? waiting_pods : 0;
    if (level->guards) {
      update_idle(*level);
    }
    if (runs != ran) {
      tally(level->parent->in_use_below, account.queue_name, runs ? 1 : -1);
    }
    restated_.insert(level->name());
  }
  for (const std::shared_ptr<QueueState>& part : account.users) {
    part->usage.add(borne, 1);
  }
  cluster_.usage.add(borne, 1);
  cluster_.waiting_pods += waiting_pods;
}

void QueueTree::resize_cluster(const Resources& allocatable, bool in_service, int sign) {
  cluster_.queue.spec.capability.add(allocatable, sign);
  cluster_.size_in_service.add(allocatable, in_service ? sign : 0);
}

void QueueTree::count_in_service(const Task& task, int sign) {
  cluster_.out_of_service.add(out_of_service_of(task), sign);
}

QueueState* QueueTree::level_named(const Symbol& name) {
  return name.empty() ? &cluster_ : const_cast<QueueState*>(find(name));
}

void QueueTree::reserve_quota(std::span<const QueueState* const> levels,
                              const QuotaReservation& reservation) {
  for (const QueueState* level : levels) {
    const_cast<QueueState*>(level)->quota_reservations.push_back(reservation);
  }
}

void QueueTree::drop_quota_reservation(const Symbol& leaf, const Symbol& user,
                                       std::uint64_t serial) {
  const auto is_it = [&](const QuotaReservation& kept) { return kept.serial == serial; };
  for (QueueState* level = level_named(leaf); level != nullptr; level = level->parent) {
    std::erase_if(level->quota_reservations, is_it);
    if (const auto part = level->users.find(user);
        part != level->users.end() && !part->second.expired()) {
      std::erase_if(part->second.lock()->quota_reservations, is_it);
    }
  }
}

std::set<Symbol> QueueTree::take_restated() {
  if (std::exchange(all_restated_, false)) {
    for (const auto& [name, state] : queues_) {
      restated_.insert(restated_.end(), name);
    }
  }
  return std::exchange(restated_, {});
}

Usage out_of_service_of(const Task& task) {
  Usage usage;
  const auto footprint = footprint_of(task);
  if (!footprint || footprint->use == RoomUse::Starving) {
    return usage;
  }
  if (task.stuck) {
    usage.add(Charge::Staying, task.charged(), footprint->node->in_service ? -1 : 0);
  } else if (!footprint->node->in_service) {
    usage.add(*charge_of(task), task.charged(), 1);
  }
  return usage;
}

Usage borne_usage(const Account& account, const Usage& usage) {
  Usage borne = usage;
  const auto leave_out = [&](std::initializer_list<Charge> charges) {
    for (const Charge charge : charges) {
      borne.add(charge, usage.total({charge}), -1);
    }
  };
  if (account.problem || account.queue == nullptr) {
    leave_out({Charge::Floor, Charge::FloorLater});
  }
  if (account.problem) {
    leave_out({Charge::Promised, Charge::Awaited, Charge::Exposed});
  }
  return borne;
}

bool waits_in_queue(const Account& account) {
  return !account.problem || account.problem->rule == Rule::QueueInvalid;
}

}  // namespace muster
