#include "shares.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "muster/cache/effort.hpp"

namespace muster {
namespace {

Amount staying(const QueueState& level, const Symbol& resource) {
  return level.usage[resource][Charge::Staying];
}

Amount left_in(const VictimSet& victim_set, const QueueState& level, const Symbol& resource) {
  return staying(level, resource) - victim_set.taken(level, resource);
}

/// What the queue deserves of the resource. Absent if it may use any amount without borrowing.
std::optional<Amount> share_in(const QueueState& queue, const Symbol& resource) {
  const auto deserved = queue.deserved.find(resource);
  return !deserved && (queue.deserved.empty() || is_accelerator(queue, resource)) ? 0 : deserved;
}

/// The name under which the queue's share of a resource is judged on this node. That is the name by
/// model, if the queue deserves some of that model.
const Symbol& share_name(const Cache& cache, const QueueState& queue, const NodeState& node,
                         const Symbol& name) {
  const Symbol& resource =
      cache.model_names().plain(cache.claims().devices().sorts().whole_of(name));
  const Symbol* by_model = cache.model_names().find(resource, node.model);
  return by_model != nullptr && queue.deserved.find(*by_model) ? *by_model : resource;
}

/// What each job among the victims holds under this queue. A victim whose job goes on counts by
/// itself. One that is past its time limit has no claim to stay.
std::unordered_map<const Task*, Resources> losses_of(const Cache& cache,
                                                     const VictimSet& victim_set,
                                                     const QueueState& level) {
  cache.note_effort(victim_set.size() * effort::kComparison);
  std::unordered_map<const Task*, Resources> losses;
  for (const Victim& victim : victim_set.victims()) {
    if (level.contains(victim.task->account->queue) && !is_overrun(cache, *victim.task)) {
      losses[victim.breaker == nullptr ? victim.task : victim.breaker] += victim.task->charged();
    }
  }
  return losses;
}

/// By how much the largest job among the earlier victims is larger than this one's.
Amount lead_over(const Cache& cache, const VictimSet& victim_set, const QueueState& level,
                 const Task& victim, const Symbol& name) {
  Amount largest = 0;
  for (const auto& [leader, loss] : losses_of(cache, victim_set, level)) {
    largest = std::max(largest, loss[name]);
  }
  return largest - (victim_set.would_break_group(victim)
                        ? victim.group->counts.usage[name][Charge::Staying]
                        : victim.charged()[name]);
}

/// Whether the victim's queue is above its share of the resource, without the victims of `gone`. An
/// ancestor must be above too, but only if it names the resource.
bool has_borrowed(const Preemptor& preemptor, const VictimSet* gone, const Task& victim,
                  const Symbol& resource) {
  const Cache& cache = preemptor.cache;
  const QueueState* queue = victim.account->queue;
  return on_branch(preemptor, queue, [&](const QueueState& level) {
    const Symbol& name = share_name(cache, level, *victim.node, resource);
    const auto share = &level == queue ? share_in(level, name) : level.deserved.find(name);
    if (!share) {
      return &level != queue;
    }
    const Amount used = gone == nullptr ? staying(level, name) : left_in(*gone, level, name);
    // It may have been above still, had this victim gone before a larger one.
    return used > *share || (gone != nullptr && staying(level, name) > *share &&
                             used + lead_over(cache, *gone, level, victim, name) > *share &&
                             preemptor.may_resort_to(Resort::Deeper));
  });
}

/// What the preemptor takes back from a queue on nodes of this model: the part of its request that
/// its share names. Empty if that would take its own side of the tree beyond its share.
Resources owed_on(const Preemptor& preemptor, const Symbol& model, const QueueState* from) {
  const QuotaAsk& ask = preemptor.quota();
  // At least one pod goes there. `may_start_on` counts them all, once they have their nodes.
  const Resources undecided =
      preemptor.ask.model.empty() && preemptor.task().traits.model.empty()
          ? excess(preemptor.cache.model_names().on(model, preemptor.task().charged()), ask.request)
          : Resources{};
  Resources request = ask.request;
  for (const auto& entry : undecided) {
    request.set(entry.name, request[preemptor.cache.model_names().plain(entry.name)]);
  }
  const auto used_in = [&](const QueueState& level, const Symbol& name) {
    return used_after(ask, level, name) + undecided[name] -
           (preemptor.with_priority ? (*preemptor.with_priority)[name] : 0);
  };
  if (!is_within_share(*ask.queue, request,
                       [&](const Symbol& name) { return used_in(*ask.queue, name); })) {
    return {};
  }
  for (const QueueState* level = ask.queue; !level->contains(from); level = level->parent) {
    for (const auto& [name, deserved] : level->deserved) {
      if (request[name] > 0 && used_in(*level, name) > deserved) {
        return {};
      }
    }
  }
  Resources owed_back;
  for (const auto& entry : ask.queue->deserved) {
    owed_back.add(entry.name, request[entry.name]);
  }
  return owed_back;
}

/// Whether all that is short is named by the victim's share, and is within it.
bool is_owed_all_that_is_short(const Preemptor& preemptor, const VictimSet& victim_set,
                               const Task& victim, ShortResources resources) {
  return !resources.empty() && std::ranges::all_of(resources, [&](const Symbol* resource) {
    const QueueState& queue = *victim.account->queue;
    return queue.deserved.find(share_name(preemptor.cache, queue, *victim.node, *resource)) &&
           !has_borrowed(preemptor, &victim_set, victim, *resource);
  });
}

/// Whether the victim holds some of what is owed, and its queue has borrowed that. Whatever else
/// it holds comes free with it. A pod that holds none may go for what its queue borrows besides.
bool owes(const Preemptor& preemptor, const VictimSet& victim_set, const Task& victim,
          ShortResources resources) {
  const auto borrows = [&](const Symbol* name) {
    return amount_of(victim, *name) > 0 && has_borrowed(preemptor, &victim_set, victim, *name);
  };
  const auto owes_it = [&](const Resources::Entry& owed) {
    if (victim.charged()[owed.name] == 0) {
      return !victim.traits.accelerated && has_borrowed(preemptor, nullptr, victim, owed.name) &&
             std::ranges::any_of(resources, borrows);
    }
    // A job does not lose GPUs that it is owed for CPUs that nobody lacks.
    return borrows(&owed.name) &&
           (is_accelerator(*victim.account->queue, owed.name) ||
            !is_owed_all_that_is_short(preemptor, victim_set, victim, resources));
  };
  return std::ranges::any_of(owed_on(preemptor, victim.node->model, victim.account->queue),
                             owes_it);
}

/// Whether the share of some queue on the branch covers a job, which `added` brings back there.
bool is_within_a_share(const Preemptor& preemptor, const VictimSet& victim_set,
                       const QueueState* queue, const Resources& request, const Resources& added) {
  return !on_branch(preemptor, queue, [&](const QueueState& level) {
    return !is_within_share(level, request, [&](const Symbol& name) {
      return left_in(victim_set, level, name) + added[name];
    });
  });
}

/// A job with accelerators is judged by those alone, so that no other resource costs it them.
bool fits_guarantee(const VictimSet& victim_set, const QueueState& level, const Resources& job) {
  Resources accelerators;
  for (const auto& [name, amount] : job) {
    accelerators.add(name, is_accelerator(level, name) ? amount : 0);
  }
  return is_covered(
      level, level.queue.spec.guarantee, accelerators.empty() ? job : accelerators,
      [&](const Symbol& name) { return left_in(victim_set, level, name) + job[name]; });
}

/// What a victim's controller would ask for again, in one piece.
Resources comeback_of(const Cache& cache, const VictimSet& victim_set, const Victim& victim) {
  if (victim.breaker == nullptr) {
    return victim.task->charged();
  }
  if (const Group* group = victim.task->group) {
    return group->floor() + cache.model_names().on(victim.task->node->model, group->floor());
  }
  Resources job;
  for (const Victim& other : victim_set.victims()) {
    job.add(other.task->charged(), other.breaker == victim.breaker ? 1 : 0);
  }
  return job;
}

}  // namespace

bool crosses_queues(const Preemptor& preemptor, const Task& victim) {
  const QueueState* queue = victim.account->queue;
  return queue != nullptr && queue != preemptor.quota().queue && !preemptor.privileged &&
         !is_overrun(preemptor.cache, victim);
}

Resources beyond_share(const QuotaAsk& ask) {
  Resources beyond;
  for (const auto& [name, deserved] : ask.queue->deserved) {
    beyond.add(name, ask.request[name] > 0
                         ? std::max<Amount>(used_after(ask, *ask.queue, name) - deserved, 0)
                         : 0);
  }
  return beyond;
}

bool has_lesser_right(const Task& waiting, const QuotaAsk& ask) {
  const QueueState* queue = waiting.account->queue;
  if (queue == nullptr) {
    return !is_exempt(waiting);
  }
  const Amount pods = waiting.group == nullptr ? 1 : std::max(waiting.group->missing(), 1);
  return queue != ask.queue && !is_within_share(*queue, waiting.charged(), [&](const Symbol& name) {
           return queue->usage[name].sum(used_at(Horizon::Later)) +
                  (waiting.charged()[name] * pods);
         });
}

bool has_something_to_reclaim(const Preemptor& preemptor) {
  const Cache& cache = preemptor.cache;
  const QueueState* own = preemptor.quota().queue;
  if (own == nullptr || own->deserved.empty()) {
    return false;
  }
  const std::vector<ModelName>& models = cache.model_names().all();
  Resources owed_back = owed_on(preemptor, {}, own);
  for (const ModelName& name : models) {
    owed_back += owed_on(preemptor, name.model, own);
  }
  const auto borrows = [&](const QueueState& other) {
    cache.note_effort(effort::kNode);
    const auto is_over = [&](const Symbol& name, std::optional<Amount> share) {
      Amount used = other.usage[name].sum({Charge::Staying, Charge::Promised});
      for (const QuotaReservation& kept : other.quota_reservations) {
        used += kept.amount[name];
      }
      return share && used > *share;
    };
    const auto borrows_it = [&](const Resources::Entry& owed) {
      const Symbol& resource = cache.model_names().plain(owed.name);
      return is_over(resource, share_in(other, resource)) ||
             std::ranges::any_of(models, [&](const ModelName& name) {
               return name.resource == resource &&
                      is_over(name.name, other.deserved.find(name.name));
             });
    };
    const bool has_pods =
        other.leaf || (!other.is_cluster() && other.parent->in_use_below.contains(other.name()));
    return has_pods && !other.contains(own) && other.queue.spec.reclaimable &&
           std::ranges::any_of(owed_back, borrows_it);
  };
  const auto it_or_its_orphans = [&](const QueueState& queue) {
    return borrows(queue) || (!queue.orphans->usage.rows().empty() && borrows(*queue.orphans));
  };
  return !owed_back.empty() &&
         (it_or_its_orphans(cache.queues().cluster()) ||
          std::ranges::any_of(std::views::values(cache.queues().all()), it_or_its_orphans));
}

bool queue_may_give(const Preemptor& preemptor, const VictimSet& victim_set, const Task& victim,
                    ShortResources resources) {
  if (!crosses_queues(preemptor, victim)) {
    return true;
  }
  if (preemptor.basis == Basis::Reclaim) {
    return owes(preemptor, victim_set, victim, resources);
  }
  return !is_owed_all_that_is_short(preemptor, victim_set, victim, resources) &&
         !is_within_a_share(preemptor, victim_set, victim.account->queue, victim.charged(), {});
}

bool keeps_guarantees(const Preemptor& preemptor, const VictimSet& victim_set,
                      const QueueState* queue) {
  return on_branch(preemptor, queue, [&](const QueueState& level) {
    const auto dips = [&](const Resources::Entry& guarantee) {
      return victim_set.taken(level, guarantee.name) > 0 &&
             left_in(victim_set, level, guarantee.name) < guarantee.amount;
    };
    if (std::ranges::none_of(level.queue.spec.guarantee, dips)) {
      return true;
    }
    if (!preemptor.may_resort_to(Resort::Deeper)) {
      return false;
    }
    bool kept = true;
    for (const auto& [leader, loss] : losses_of(preemptor.cache, victim_set, level)) {
      if (fits_guarantee(victim_set, level, loss)) {
        preemptor.notes.note_guaranteed(*leader);
        kept = false;
      }
    }
    return kept;
  });
}

bool none_could_reclaim(const Preemptor& preemptor, const VictimSet& victim_set,
                        const QueueState* queue) {
  if (queue->deserved.empty()) {
    return true;
  }
  const auto could_reclaim = [&](const Resources& request) {
    return is_within_a_share(preemptor, victim_set, queue, request, request);
  };
  // Quota that is short above both queues could be taken back on any model.
  const auto could_on_another_model = [&](const Resources& comeback) {
    const ModelNames& models = preemptor.cache.model_names();
    const auto shortage = models.all().empty()
                              ? std::nullopt
                              : first_shortage(preemptor.quota(), {.horizon = Horizon::Later});
    return shortage && !shortage->level->is_cluster() && shortage->level->contains(queue) &&
           std::ranges::any_of(models.all(), [&](const ModelName& name) {
             return could_reclaim({{.name = name.name, .amount = comeback[name.resource]}});
           });
  };
  const auto could_return = [&](const Victim& victim) {
    const bool leads = victim.breaker == nullptr || victim.breaker == victim.task;
    if (!leads || victim.task->account->queue != queue ||
        is_overrun(preemptor.cache, *victim.task)) {
      return false;
    }
    const Resources comeback = comeback_of(preemptor.cache, victim_set, victim);
    return could_reclaim(comeback) ||
           (victim.task->traits.model.empty() && could_on_another_model(comeback));
  };
  if (const auto& least_waiting = preemptor.terms.least_waiting;
      least_waiting && least_waiting().contains(queue) &&
      could_reclaim(least_waiting().at(queue))) {
    return false;
  }
  preemptor.cache.note_effort(victim_set.size() * effort::kComparison);
  return std::ranges::none_of(victim_set.victims(), could_return);
}

bool would_reclaim_its_place(const Preemptor& preemptor, const VictimSet& victim_set,
                             const Victim& victim) {
  const Cache& cache = preemptor.cache;
  const Task& task = *victim.task;
  const QuotaAsk& own = preemptor.quota();
  if (own.queue == nullptr || own.queue != task.account->queue || own.queue->deserved.empty() ||
      task.traits.never_preempts || is_overrun(cache, task) || stays_within_share(own)) {
    return false;
  }
  Ask ask = ask_for(task);
  ask.quota.held[Horizon::Later] += own.extra[Horizon::Later] - victim_set.taken(*own.queue) +
                                    comeback_of(cache, victim_set, victim);
  const EvictionTerms terms{.now = preemptor.terms.now};
  const Preemptor back{.cache = cache,
                       .ask = ask,
                       .terms = terms,
                       .basis = Basis::Reclaim,
                       .allowance = preemptor.allowance,
                       .notes = preemptor.notes,
                       .overrun_nodes = preemptor.overrun_nodes};
  if (!has_something_to_reclaim(back)) {
    return false;
  }
  const auto gives_way = [&](const Occupancy::Occupant& other) {
    return crosses_queues(back, *other.task) && may_ever_take(back, *other.task) &&
           owes(back, victim_set, *other.task, {});
  };
  return std::ranges::any_of(task.node->occupancy.occupants, gives_way) ||
         first_shortage(own, {.horizon = Horizon::Later}).has_value();
}

double age_factor(const Preemptor& preemptor, const Task& victim, bool with_its_gang) {
  const QueueState* queue = victim.account->queue;
  double factor = 1;
  for (const auto& [name, own] : victim.charged()) {
    if (queue != nullptr && preemptor.cache.accelerators().has(name)) {
      const Amount held = with_its_gang && victim.group != nullptr
                              ? victim.group->counts.usage[name][Charge::Staying]
                              : own;
      const Amount borrowed = staying(*queue, name) - queue->deserved[name];
      const Amount due = std::max({std::min(own, borrowed), preemptor.quota().request[name],
                                   std::clamp<Amount>(own, 1, kDevice)});
      factor = std::max(factor, Ratio{held, due}.approximate());
    }
  }
  return factor;
}

}  // namespace muster
