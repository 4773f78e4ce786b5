#include "muster/cache/queue_tree.hpp"

#include <algorithm>
#include <utility>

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

}  // namespace

std::optional<Charge> charge_of(const Task& task) {
  if (task.gone || task.state == TaskState::Ended) {
    return std::nullopt;
  }
  if (task.state != TaskState::Pending) {
    return task.terminating() ? Charge::Terminating : Charge::Staying;
  }
  if (task.has_reservation(ReservationKind::Ready)) {
    return Charge::Promised;
  }
  if (task.has_reservation(ReservationKind::Awaited)) {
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

const QueueState* QueueTree::find(const Symbol& name) const {
  const auto found = queues_.find(name);
  return found == queues_.end() ? nullptr : &found->second;
}

bool QueueTree::put(Queue queue, std::uint32_t listed) {
  const auto [entry, added] = queues_.try_emplace(queue.name);
  QueueState& state = entry->second;
  const bool differs = added || state.queue.spec != queue.spec;
  state.queue = std::move(queue);
  state.listed = listed;
  restated_.insert(state.name());
  return differs;
}

void QueueTree::erase(const Symbol& name) {
  restated_.insert(name);
  queues_.erase(name);
}

/// A queue whose ancestry is unsound hangs from the cluster. One with a bad field stays under its
/// parent, which must go on counting its running pods.
void QueueTree::link(QueueState& state) {
  state.parent = &cluster_;
  state.problem = state.queue.spec.problem;
  const QueueState* ancestor = &state;
  for (std::size_t depth = 1; !ancestor->queue.spec.parent.empty(); ++depth) {
    const Symbol& next = ancestor->queue.spec.parent;
    ancestor = ancestor->named_parent;
    if (ancestor == nullptr) {
      state.problem = (depth == 1 ? "its parent " : "its ancestor ") + next.str() + " is missing";
      return;
    }
    if (ancestor == &state) {
      state.problem = "its parents form a cycle";
      return;
    }
    if (depth == kDeepest) {
      state.problem =
          "its ancestors form a cycle, or nest more than " + std::to_string(kDeepest) + " deep";
      return;
    }
    if (state.problem.empty() && !ancestor->queue.spec.problem.empty()) {
      state.problem = "its ancestor " + next.str() + " is broken: " + ancestor->queue.spec.problem;
    }
  }
  if (!state.queue.spec.parent.empty()) {
    state.parent = state.named_parent;
  }
}

void QueueTree::relink() {
  const auto reset = [](QueueState& state) {
    state.leaf = true;
    state.guards = false;
    state.guarding_children.clear();
    state.guaranteed_below = {};
    state.usage = {};
    state.waiting_pods = 0;
    state.idle = {};
    state.quota_reservations.clear();
  };
  reset(cluster_);
  for (auto& [name, state] : queues_) {
    const auto parent = queues_.find(state.queue.spec.parent);
    state.named_parent = parent == queues_.end() ? nullptr : &parent->second;
  }
  for (auto& [name, state] : queues_) {
    const std::string problem = state.problem;
    const bool had_figures = !state.usage.rows().empty() || state.waiting_pods > 0 ||
                             !state.queue.spec.guarantee.empty();
    reset(state);
    state.deserved = effective_deserved(state.queue.spec);
    link(state);
    if (had_figures || problem != state.problem) {
      restated_.insert(name);
    }
  }
  for (auto& [name, state] : queues_) {
    state.parent->leaf = false;
    const bool guaranteed = state.problem.empty() && !state.queue.spec.guarantee.empty();
    for (QueueState* level = &state; guaranteed && !level->is_cluster(); level = level->parent) {
      if (!std::exchange(level->guards, true)) {
        level->parent->guarding_children.push_back(level);
      }
      level->parent->guaranteed_below += state.queue.spec.guarantee;
      update_idle(*level);
    }
  }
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
  } else if (name != namespace_queue && !may_name(*state, key.ns)) {
    refuse(Rule::QueueForbidden, key.ns.str());
  } else if (!state->problem.empty()) {
    refuse(Rule::QueueInvalid, state->problem);
  } else if (!state->leaf) {
    refuse(Rule::QueueInner, {});
  }
  // The tree owns every QueueState, and only the tree changes one through an account.
  account.queue = const_cast<QueueState*>(waits_in_queue(account) ? state : find(namespace_queue));
}

void QueueTree::update_idle(QueueState& state) {
  for (const Horizon horizon : kAll<Horizon>) {
    QueueState::Idle& idle = state.idle[horizon];
    Resources own = idle.below;
    for (const auto& [resource, amount] : state.queue.spec.guarantee) {
      const Amount unused = amount - state.usage[resource].sum(used_at(horizon));
      own.add(resource, std::max<Amount>(0, unused - own[resource]));
    }
    Resources& above = state.parent->idle[horizon].below;
    above -= idle.own;
    above += own;
    idle.own = std::move(own);
  }
}

void QueueTree::post(const Account& account, const Usage& change, std::int64_t waiting_pods) {
  const Usage borne = borne_usage(account, change);
  for (QueueState* level = account.queue; level != nullptr && !level->is_cluster();
       level = level->parent) {
    level->usage.add(borne, 1);
    level->waiting_pods += waits_in_queue(account) ? waiting_pods : 0;
    if (level->guards) {
      update_idle(*level);
    }
    restated_.insert(level->name());
  }
  cluster_.usage.add(borne, 1);
  cluster_.waiting_pods += waiting_pods;
}

void QueueTree::resize_cluster(const Resources& allocatable, int sign) {
  cluster_.queue.spec.capability.add(allocatable, sign);
}

void QueueTree::reserve_quota(const Symbol& leaf, const QueueState& top,
                              const QuotaReservation& reservation) {
  for (QueueState* level = &queues_.at(leaf); level != top.parent; level = level->parent) {
    level->quota_reservations.push_back(reservation);
  }
}

void QueueTree::drop_quota_reservation(const Symbol& leaf, std::uint64_t serial) {
  const auto found = queues_.find(leaf);
  for (QueueState* level = found == queues_.end() ? nullptr : &found->second; level != nullptr;
       level = level->parent) {
    std::erase_if(level->quota_reservations, [&](const QuotaReservation& reservation) {
      return reservation.serial == serial;
    });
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
