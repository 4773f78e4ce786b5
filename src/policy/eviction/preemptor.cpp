#include "preemptor.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "muster/policy/fit/fit.hpp"
#include "shares.hpp"

namespace muster {
namespace {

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
  const bool by_priority =
      preemptor.with_priority && other.traits.priority < preemptor.quota().priority;
  if (preemptor.basis == Basis::Reclaim &&
      !(crosses ? on_branch(preemptor, queue, reclaimable) : by_priority)) {
    return false;
  }
  return !is_own_work(preemptor.task(), other) &&
         (other.node == nullptr || !would_win_back(preemptor, other, *other.node)) &&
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
  const bool kept = preemptor.by_verb() && !preemptor.privileged && member.node != chosen.node &&
                    victim_set.is_past_budget(member);
  if (kept) {
    preemptor.notes.note_protected(member);
  }
  return !binding && !unjudged && !kept && member.traits.job != preemptor.task().traits.job &&
         may_ever_take(preemptor, member);
}

}  // namespace

bool would_win_back(const Preemptor& preemptor, const Task& victim, const NodeState& node) {
  const EvictionHistory& history = preemptor.terms.history;
  const Time came = victim.reservation ? victim.reservation->hold->since : victim.timing.started;
  return preemptor.basis == Basis::Priority && came <= history.evicted_at &&
         std::ranges::binary_search(history.lost_nodes, node.node.name) &&
         !is_overrun(preemptor.cache, victim);
}

bool may_ever_take(const Preemptor& preemptor, const Task& victim) {
  preemptor.cache.note_effort(effort::kPod);
  if (victim.state != TaskState::Bound || victim.evicting || !outranks(preemptor, victim)) {
    return false;
  }
  if (preemptor.resort == Resort::Sparing &&
      preemptor.notes.guaranteed.contains(workload_id_of(victim))) {
    return false;
  }
  if (is_wanted_by(preemptor.cache, preemptor.task().pod, victim.pod)) {
    return false;  // the preemptor's own affinity may need it
  }
  if (const auto until = safe_until(preemptor.cache, victim); until && !preemptor.privileged) {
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
  if (preemptor.cache.budgets_protect(victim.pod)) {
    preemptor.notes.note_protected(victim);
    return false;
  }
  const auto* refused = preemptor.terms.history.refused;
  return refused == nullptr || !refused->contains(&victim);
}

bool may_displace(const Preemptor& preemptor, const Task& waiting) {
  preemptor.cache.note_effort(effort::kPod);
  const Hold& room = *waiting.reservation->hold;
  const bool is_free = room.kind == HoldKind::Ready;
  // Where nobody has been evicted for the room, a share on any model will do.
  const auto is_owed = [&] {
    return is_free ? has_share(preemptor.cache, preemptor.ask)
                   : stays_within_share(preemptor.quota());
  };
  // A pod with no queue is never reclaimed. But it is better that it waits than that another goes.
  if (preemptor.basis == Basis::Reclaim && waiting.account->queue == nullptr) {
    return is_free && !room.keep.stops_reclaim && !is_exempt(waiting) && is_owed() &&
           has_something_to_reclaim(preemptor);
  }
  const bool would_be_safe = waiting.timing.min_run > Duration{} && !preemptor.privileged;
  if (would_be_safe || !outranks(preemptor, waiting) || &waiting == &preemptor.task() ||
      (is_free && would_win_back(preemptor, waiting, *waiting.reservation->node))) {
    return false;
  }
  if (!crosses_queues(preemptor, waiting)) {
    return true;
  }
  // Work within its share never gives way, so two pieces of work cannot displace each other.
  // A gang borrows if any member does, such as one on another model.
  const Resources asked =
      waiting.group == nullptr
          ? waiting.charged()
          : waiting.group->counts.usage.total({Charge::Promised, Charge::Awaited});
  const auto borrows = [&](const QueueState& level) {
    return !is_within_share(level, asked, [&](const Symbol& resource) {
      return level.usage[resource].sum(used_at(Horizon::Later));
    });
  };
  return on_branch(preemptor, waiting.account->queue, borrows) &&
         (preemptor.basis == Basis::Priority || is_owed());
}

bool may_have_taken(const Preemptor& preemptor, const VictimSet& victim_set, std::size_t from) {
  const Victim& chosen = victim_set.victims()[from];
  const QueueState* checked = nullptr;
  for (const Victim& victim : std::span{victim_set.victims()}.subspan(from)) {
    const Task& task = *victim.task;
    const QueueState* queue = task.account->queue;
    if (victim.breaker != nullptr && !may_go_with(preemptor, victim_set, *chosen.task, task)) {
      return false;
    }
    if (&victim == &chosen && would_reclaim_its_place(preemptor, victim_set, victim)) {
      return false;
    }
    // A job that is past its limit has no claim, but its going may give an earlier victim one.
    const auto crosses_from_there = [&](const Victim& other) {
      return other.task->account->queue == queue && crosses_queues(preemptor, *other.task);
    };
    if (queue != checked && (crosses_queues(preemptor, task) ||
                             (is_overrun(preemptor.cache, task) &&
                              std::ranges::any_of(victim_set.victims(), crosses_from_there)))) {
      checked = queue;
      if (!keeps_guarantees(preemptor, victim_set, queue) ||
          (preemptor.basis == Basis::Priority &&
           !none_could_reclaim(preemptor, victim_set, queue))) {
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
  if ((preemptor.needs_lower_priority() || preemptor.with_priority) &&
      !cache.has_bound_below(ask.priority)) {
    return false;
  }
  return preemptor.basis == Basis::Priority || has_something_to_reclaim(preemptor);
}

}  // namespace muster
