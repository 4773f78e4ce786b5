#include "admission/eviction_judge.hpp"

#include <algorithm>
#include <ranges>

#include "backlog/asks.hpp"

namespace muster {

EvictionTerms EvictionJudge::terms_for(Actor actor, const Ask& ask, const Work* work) const {
  EvictionTerms terms{
      .actor = actor,
      .now = context_.now,
      .stale = context_.stale,
      .history = {.refused = &memory_.refused.tasks()},
      .least_waiting = [this]() -> const ResourcesByQueue& { return backlog_.least_waiting(); },
      .reclaimers = std::bind_front(&EvictionJudge::reclaimers, this)};
  EvictionHistory& history = terms.history;
  if (!ask.members.empty()) {
    memory_.cycles.recall(*ask.members.front(), history);
  }
  if (work == nullptr) {
    return terms;
  }
  history.futile = work->retry.ban && work->retry.ban->holds(context_, work->members);
  history.awaits_victims = actor == Actor::Loop && work->is(WorkState::AwaitingVictims);
  if (const Work* taker = backlog_.find_work(work->retry.taken_by);
      taker != nullptr && taker->retry.spared_others_victims) {
    history.taken_by = taker->id;
  }

  history.owed_room = work->retry.owed_room;
  history.cut_offs = work->peers == nullptr ? 0 : work->peers->cut_offs;
  for (const Symbol& name : work->retry.vetoed_on) {
    history.vetoed_on.push_back(context_.cache.find_node(name.view()));
  }
  return terms;
}

std::vector<Ask> EvictionJudge::reclaimers(const ResourcesByQueue& relief,
                                           const Members& displaced) const {
  constexpr std::size_t kMost = 8;
  std::vector<Ask> asks;
  for (const Task* task : displaced) {
    const Work& work = *backlog_.owner_of(*task);
    if (work.quorum > 0 && task->account->queue != nullptr && !work.terms.never_preempts &&
        std::ranges::count(asks, work.id, &Ask::id) == 0) {
      asks.push_back(ask_of(work));
    }
  }
  for (const auto& [key, peers] : backlog_.classes()) {
    const Work& work = peers.head();
    const QueueState* queue = work.account->queue;
    const bool may_have_share = peers.has_share || peers.stirred_by.share ||
                                (relief.contains(queue) && !queue->deserved.empty());
    // Work that has just given back another's room has no verdict yet, and would take it again.
    const bool is_blocked = peers.verdict || work.retry.spared_others_victims;
    if (may_have_share && is_blocked && asks.size() < kMost && work.quorum > 0 &&
        !key.terms.never_preempts && peers.could_run() && !work.retry.overran && !work.retry.ban &&
        !work.is(WorkState::AwaitingVictims)) {
      asks.push_back(ask_of(work));
    }
  }
  return asks;
}

EvictionDecision EvictionJudge::for_loop(const Work& work) const {
  const Ask ask = ask_of(work);
  return decide_eviction(context_.cache, ask, terms_for(Actor::Loop, ask, &work));
}

std::optional<EvictionJudge::Foresight> EvictionJudge::foresee(const Work& work,
                                                               const EvictionPlan& plan) const {
  constexpr std::size_t kMostAsked = 4;
  const Cache& cache = context_.cache;
  std::vector<const Work*> others;
  for (const auto& [key, peers] : backlog_.classes()) {
    const auto other =
        std::ranges::find_if(peers.works, [&](const Work* one) { return one != &work; });
    if (other != peers.works.end() && key.quorum > 0 && peers.could_run() && !key.guessed &&
        ((*other)->is(WorkState::Queued) || (*other)->is(WorkState::Starving)) &&
        (peers.has_share || cache.has_bound_below(key.terms.priority))) {
      others.push_back(*other);
    }
  }
  // Work that has waited for long has had its chance to evict.
  std::ranges::sort(others, std::greater{}, &Work::serial);
  for (const Work* other : others | std::views::take(kMostAsked)) {
    const Ask ask = ask_of(*other);
    EvictionTerms terms = terms_for(Actor::Loop, ask, other);
    terms.foresees = true;
    terms.max_effort /= 2 * kMostAsked;
    if (fits(decide(cache, ask, Detail::Verdict))) {
      continue;
    }
    EvictionDecision decision = decide_eviction(cache, ask, terms);
    if (auto* evict = std::get_if<Evict>(&decision);
        evict != nullptr && evict->plan.displaced.empty()) {
      if (Members spared = victims_spared_by(cache, ask_of(work), plan, ask, evict->plan);
          !spared.empty()) {
        return Foresight{
            .next = other->id, .eviction = std::move(*evict), .spared = std::move(spared)};
      }
    }
  }
  return std::nullopt;
}

EvictionDecision EvictionJudge::for_verb(const Task& task, const Scope& scope,
                                         bool refused_by_filter) const {
  const Work* work = backlog_.owner_of(task);
  Ask ask = ask_for(task, work == nullptr ? 0 : work->quota_seniority());
  ask.scope = scope;
  EvictionTerms terms = terms_for(Actor::Verb, ask, work);
  // Free room may be reserved for this pod. If filter refused it, kube-scheduler did not offer that
  // node, and no eviction is needed.
  terms.history.has_room = task.reservation && (work->has_firm_reservations() ||
                                                (work->is_ready() && refused_by_filter));
  // A pod that has left a reservation unused needs something that a plan does not show.
  terms.history.saw_only_a_sample =
      refused_by_filter && (work == nullptr || work->retry.failures == 0);
  return decide_eviction(context_.cache, ask, terms);
}

}  // namespace muster
