#include "preemptor.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "muster/policy/fit.hpp"

namespace muster {
namespace {

bool is_privileged(const Preemptor& preemptor) {
  return preemptor.basis == Basis::Priority &&
         (preemptor.task().traits.node_bound || is_system_critical(preemptor.task().pod));
}

/// Whether queues' shares restrict taking this victim.
bool crosses_queues(const Preemptor& preemptor, const Task& victim) {
  const QueueState* queue = victim.account->queue;
  return queue != nullptr && queue != preemptor.quota().queue && !is_privileged(preemptor) &&
         !is_overrun(preemptor.cache, victim);
}

/// Whether `holds` is true of the queue, and of each ancestor that the preemptor does not share.
template <typename Predicate>
bool on_branch(const Preemptor& preemptor, const QueueState* queue, Predicate holds) {
  for (const QueueState* level = queue; !level->contains(preemptor.quota().queue);
       level = level->parent) {
    if (!holds(*level)) {
      return false;
    }
  }
  return true;
}

Amount staying(const QueueState& level, const Symbol& resource) {
  return level.usage[resource][Charge::Staying];
}

/// Whether the queue uses more than it deserves, without its victims and with `returned` added. An
/// ancestor must be above too, but only if it names the resource.
bool is_above(const Preemptor& preemptor, const VictimSet& victim_set, const QueueState* queue,
              const Symbol& resource, Amount returned) {
  return on_branch(preemptor, queue, [&](const QueueState& level) {
    const auto deserved = level.deserved.find(resource);
    return (!deserved && &level != queue) ||
           staying(level, resource) - victim_set.taken(level, resource) + returned >
               deserved.value_or(0);
  });
}

/// The least that any one job among the victims holds of the resource, under this queue. A victim
/// whose job goes on counts by itself.
Amount smallest_loss(const VictimSet& victim_set, const QueueState& level, const Symbol& resource) {
  std::unordered_map<const Task*, Amount> losses;
  for (const Victim& victim : victim_set.victims()) {
    if (const Amount held = victim.task->charged()[resource];
        held > 0 && level.contains(victim.task->account->queue)) {
      losses[victim.breaker == nullptr ? victim.task : victim.breaker] += held;
    }
  }
  return std::ranges::min(losses | std::views::values);
}

/// A guarantee protects the jobs that fit inside it. A queue may fall below its guarantee, but only
/// if none of its victims could have stayed within it.
bool keeps_guarantees(const Preemptor& preemptor, const VictimSet& victim_set,
                      const QueueState* queue, ShortResources resources) {
  return on_branch(preemptor, queue, [&](const QueueState& level) {
    return std::ranges::all_of(level.queue.spec.guarantee, [&](const Resources::Entry& guarantee) {
      const Amount before = staying(level, guarantee.name);
      const Amount left = before - victim_set.taken(level, guarantee.name);
      const auto is_this = [&](const Symbol* resource) { return *resource == guarantee.name; };
      const auto is_named = [&](const Symbol* resource) {
        return level.deserved.find(*resource).has_value();
      };
      // A queue that is below its guarantee of one resource may still have borrowed another, if its
      // share names that one.
      const bool at_stake = before >= guarantee.amount || std::ranges::any_of(resources, is_this) ||
                            std::ranges::none_of(resources, is_named);
      if (left == before || !at_stake || left >= guarantee.amount) {
        return true;
      }
      if (!preemptor.may_dip_below_guarantee) {
        preemptor.notes.guarantee_in_the_way = true;
        return false;
      }
      preemptor.cache.note_effort(victim_set.size() * effort::kComparison);
      return left + smallest_loss(victim_set, level, guarantee.name) > guarantee.amount;
    });
  });
}

/// What a victim's controller would ask for again, in one piece.
Amount comeback_of(const VictimSet& victim_set, const Victim& victim, const Symbol& resource) {
  if (victim.breaker == nullptr) {
    return victim.task->charged()[resource];
  }
  if (const Group* group = victim.task->group) {
    return group->floor()[resource];
  }
  Amount job = 0;
  for (const Victim& other : victim_set.victims()) {
    job += other.breaker == victim.breaker ? other.task->charged()[resource] : 0;
  }
  return job;
}

/// Whether the preemptor would leave too little of the resource for the victim's return: on the
/// victim's node, or under a limit that their queues share.
bool would_lack(const Preemptor& preemptor, const VictimSet& victim_set, const Task& victim,
                const Symbol& resource, Amount comeback) {
  const QuotaAsk& ask = preemptor.quota();
  const Amount free = free_on(Overlay{preemptor.cache}, *victim.node, resource,
                              {.outlook = Outlook::Later, .precedence = Viewpoint::kAboveAll});
  bool lacks = ask.request[resource] + comeback > free + victim_set.freed(*victim.node, resource);
  for (const QueueState* level = ask.queue; level != nullptr; level = level->parent) {
    const auto limit = level->queue.spec.capability.find(resource);
    lacks |= limit && level->contains(victim.account->queue) &&
             used_after(ask, *level, resource) - victim_set.taken(*level, resource) +
                     level->idle[Horizon::Later].below[resource] + comeback >
                 *limit;
  }
  return lacks;
}

/// Priority must not take a queue so far within its share that a victim, or work that waits there,
/// could reclaim. That work would evict the preemptor, which would preempt again, for ever.
bool none_could_reclaim(const Preemptor& preemptor, const VictimSet& victim_set,
                        const QueueState* queue, ShortResources resources) {
  const QuotaAsk& ask = preemptor.quota();
  const auto is_within = [&](const Symbol& resource, Amount asked) {
    return asked > 0 && !is_above(preemptor, victim_set, queue, resource, asked);
  };
  const auto on_short_resources = [&](const auto& asks) {
    const auto asked = [&](const Symbol* resource) { return asks(*resource) > 0; };
    const auto within = [&](const Symbol* resource) {
      return !asked(resource) || is_within(*resource, asks(*resource));
    };
    return std::ranges::any_of(resources, asked) && std::ranges::all_of(resources, within);
  };
  // On its return a victim may be short of something else, which the preemptor has then borrowed.
  const auto on_borrowed_resources = [&](const Task& victim, const auto& asks) {
    return ask.queue != nullptr && ask.queue->queue.spec.reclaimable &&
           std::ranges::any_of(ask.request, [&](const Resources::Entry& request) {
             const Symbol& resource = request.name;
             return is_within(resource, asks(resource)) &&
                    used_after(ask, *ask.queue, resource) > ask.queue->deserved[resource] &&
                    would_lack(preemptor, victim_set, victim, resource, asks(resource));
           });
  };
  const auto waiting = [&](const Symbol& resource) {
    return preemptor.terms.least_waiting
               ? amount_in(preemptor.terms.least_waiting(), queue, resource)
               : 0;
  };
  const auto could_return = [&](const Victim& victim) {
    const auto comeback = [&](const Symbol& resource) {
      return comeback_of(victim_set, victim, resource);
    };
    const bool leads = victim.breaker == nullptr || victim.breaker == victim.task;
    return leads && victim.task->account->queue == queue &&
           (on_short_resources(comeback) || on_borrowed_resources(*victim.task, comeback));
  };
  preemptor.cache.note_effort(queue->deserved.empty() ? 0
                                                      : victim_set.size() * effort::kComparison);
  return queue->deserved.empty() ||
         (!on_short_resources(waiting) && std::ranges::none_of(victim_set.victims(), could_return));
}

/// Whether the preemptor's queue stays within what it deserves. Pods that would take any model are
/// judged as if they all went to this one.
bool is_owed(const Preemptor& preemptor, const Symbol& resource) {
  const QuotaAsk& ask = preemptor.quota();
  const Amount undecided =
      ask.request[preemptor.cache.model_names().plain(resource)] - ask.request[resource];
  return used_after(ask, *ask.queue, resource) + undecided <= ask.queue->deserved[resource];
}

bool is_own_work(const Task& preemptor, const Task& victim) {
  return (preemptor.group != nullptr && preemptor.group == victim.group) ||
         preemptor.pod.owner_pod.view() == victim.pod.uid;
}

/// Whether the preemptor's right reaches this pod, by their priorities and their queues' settings.
bool outranks(const Preemptor& preemptor, const Task& other) {
  if (is_overrun(preemptor.cache, other)) {
    return !is_own_work(preemptor.task(), other);
  }
  if (preemptor.basis == Basis::Overrun || other.traits.node_bound ||
      (preemptor.needs_lower_priority() && other.traits.priority >= preemptor.quota().priority)) {
    return false;
  }
  const QueueState* queue = other.account->queue;
  const bool crosses = crosses_queues(preemptor, other);
  if (crosses && (!queue->problem.empty() || queue->contains(preemptor.quota().queue))) {
    return false;
  }
  const auto reclaimable = [](const QueueState& level) { return level.queue.spec.reclaimable; };
  if (preemptor.basis == Basis::Reclaim &&
      (!crosses || is_system_critical(other.pod) || !on_branch(preemptor, queue, reclaimable))) {
    return false;
  }
  return !is_own_work(preemptor.task(), other) &&
         std::ranges::count(preemptor.spared_jobs(), other.traits.job) == 0;
}

/// Whether this member of a job can go along with the chosen one.
bool may_go_with(const Preemptor& preemptor, const VictimSet& victim_set, const Task& chosen,
                 const Task& member) {
  // A member that is still being bound cannot be a victim, so its job cannot go whole.
  const bool binding =
      member.group != nullptr && member.group->counts.held + member.group->counts.issued > 0;
  // Only the chosen victim's queue was judged to have something to give.
  const bool unjudged =
      member.account->queue != chosen.account->queue && crosses_queues(preemptor, member);
  // kube-scheduler deletes pods on one node. Elsewhere a budget would keep the member, idle.
  const bool kept = preemptor.by_verb() && !is_privileged(preemptor) &&
                    member.node != chosen.node && victim_set.is_past_budget(member);
  if (kept) {
    preemptor.notes.note_protected(member);
  }
  return !binding && !unjudged && !kept && member.traits.job != preemptor.task().traits.job &&
         may_ever_take(preemptor, member);
}

}  // namespace

bool may_ever_take(const Preemptor& preemptor, const Task& victim) {
  preemptor.cache.note_effort(effort::kPod);
  if (victim.state != TaskState::Bound || victim.evicting || !outranks(preemptor, victim)) {
    return false;
  }
  if (is_wanted_by(preemptor.cache, preemptor.task().pod, victim.pod)) {
    return false;  // the preemptor's own affinity may need it
  }
  if (const auto until = safe_until(preemptor.cache, victim); until && !is_privileged(preemptor)) {
    preemptor.notes.note_young(victim, *until);
    return false;
  }
  if (const Time gone = preemptor.terms.now + victim.pod.grace_period; gone > preemptor.ask.when) {
    preemptor.notes.note_slow(gone);
    return false;
  }
  if (preemptor.by_verb()) {
    // kube-scheduler passes a budget by. That is for priority alone, and no excuse for an overrun.
    const bool by_priority =
        preemptor.basis != Basis::Overrun && victim.traits.priority < preemptor.quota().priority;
    return by_priority || preemptor.cache.budgets_of(victim.pod).empty();
  }
  // The API server refuses to evict a pod that two budgets cover, or whose budget is used up.
  const Cache::CoveringBudgets budgets = preemptor.cache.budgets_of(victim.pod);
  if (budgets.size() > 1 || (!budgets.empty() && budgets.front()->disruptions_allowed <= 0)) {
    preemptor.notes.note_protected(victim);
    return false;
  }
  const auto* refused = preemptor.terms.history.refused;
  return refused == nullptr || !refused->contains(&victim);
}

bool may_displace(const Preemptor& preemptor, const Task& waiting) {
  preemptor.cache.note_effort(effort::kPod);
  if (!outranks(preemptor, waiting) || &waiting == &preemptor.task()) {
    return false;
  }
  if (!crosses_queues(preemptor, waiting)) {
    return true;
  }
  // Work within its share never gives way, so two pieces of work cannot displace each other.
  const QueueState& theirs = *waiting.account->queue;
  const QuotaAsk& own = preemptor.quota();
  return !is_within_share(theirs, waiting.charged(),
                          [&](const Symbol& resource) {
                            return theirs.usage[resource].sum(used_at(Horizon::Later));
                          }) &&
         (preemptor.basis == Basis::Priority ||
          (own.queue != nullptr &&
           is_within_share(*own.queue, own.request, [&](const Symbol& resource) {
             return used_after(own, *own.queue, resource);
           })));
}

bool may_claim(const Preemptor& preemptor, ShortResources resources) {
  const QuotaAsk& ask = preemptor.quota();
  if (preemptor.basis != Basis::Reclaim) {
    return true;
  }
  if (ask.queue == nullptr || resources.empty()) {
    return false;
  }
  return std::ranges::all_of(resources,
                             [&](const Symbol* resource) { return is_owed(preemptor, *resource); });
}

bool queue_may_give(const Preemptor& preemptor, const VictimSet& victim_set, const Task& victim,
                    ShortResources resources) {
  if (!crosses_queues(preemptor, victim)) {
    return true;
  }
  const QueueState* queue = victim.account->queue;
  // Between subtrees, the preemptor's side must be within what its ancestors deserve as well.
  const auto ancestors_within = [&](const Symbol& resource) {
    for (const QueueState* level = preemptor.quota().queue; !level->contains(queue);
         level = level->parent) {
      const auto deserved = level->deserved.find(resource);
      if (deserved && used_after(preemptor.quota(), *level, resource) > *deserved) {
        return false;
      }
    }
    return true;
  };
  return std::ranges::any_of(resources, [&](const Symbol* resource) {
    const Symbol& theirs = share_name(preemptor.cache, queue, *victim.node, *resource);
    return victim.charged()[*resource] > 0 && is_above(preemptor, victim_set, queue, theirs, 0) &&
           (preemptor.basis == Basis::Priority || ancestors_within(*resource));
  });
}

bool may_have_taken(const Preemptor& preemptor, const VictimSet& victim_set, std::size_t from,
                    ShortResources resources) {
  const Victim& chosen = victim_set.victims()[from];
  const QueueState* checked = nullptr;
  for (const Victim& victim : std::span{victim_set.victims()}.subspan(from)) {
    const Task& task = *victim.task;
    const QueueState* queue = task.account->queue;
    if (victim.breaker != nullptr && !may_go_with(preemptor, victim_set, *chosen.task, task)) {
      return false;
    }
    if (queue != checked && crosses_queues(preemptor, task)) {
      checked = queue;
      if (!keeps_guarantees(preemptor, victim_set, queue, resources) ||
          (preemptor.basis == Basis::Priority &&
           !none_could_reclaim(preemptor, victim_set, queue, resources))) {
        return false;
      }
    }
  }
  return true;
}

bool could_have_victims(const Preemptor& preemptor) {
  const Cache& cache = preemptor.cache;
  const QuotaAsk& ask = preemptor.quota();
  if (preemptor.basis == Basis::Overrun) {
    return !preemptor.overrun_nodes.empty();
  }
  if (preemptor.needs_lower_priority() && !cache.has_bound_below(ask.priority)) {
    return false;
  }
  if (preemptor.basis == Basis::Priority) {
    return true;
  }
  const auto may_reclaim = [&](const Symbol& resource) {
    const auto borrows = [&](const auto& entry) {
      const QueueState& other = entry.second;
      cache.note_effort(effort::kNode);
      const auto is_over = [&](const ModelName& name) {
        return name.resource == resource && other.deserved.find(name.name) &&
               staying(other, name.name) > other.deserved[name.name];
      };
      return !other.contains(ask.queue) && other.queue.spec.reclaimable &&
             (staying(other, resource) > other.deserved[resource] ||
              std::ranges::any_of(cache.model_names().all(), is_over));
    };
    return ask.request[cache.model_names().plain(resource)] > 0 && is_owed(preemptor, resource) &&
           std::ranges::any_of(cache.queues().all(), borrows);
  };
  return ask.queue != nullptr &&
         (std::ranges::any_of(ask.request, may_reclaim, &Resources::Entry::name) ||
          std::ranges::any_of(cache.model_names().all(), may_reclaim, &ModelName::name));
}

const Symbol& share_name(const Cache& cache, const QueueState* queue, const NodeState& node,
                         const Symbol& lacking) {
  const ModelNames& names = cache.model_names();
  const Symbol& resource = cache.claims().devices().whole_of(lacking);
  const Symbol* by_model =
      queue == nullptr ? nullptr : names.find(names.plain(resource), node.model);
  return by_model != nullptr && queue->deserved.find(*by_model) ? *by_model : resource;
}

}  // namespace muster
