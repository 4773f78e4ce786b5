#include "admission/admitter.hpp"

#include <algorithm>

#include "backlog/asks.hpp"
#include "muster/policy/eviction/stuck.hpp"
#include "muster/policy/naming_causes.hpp"
#include "muster/policy/time/shut_out.hpp"

namespace muster {
namespace {

/// Building a class's question and parking it again.
constexpr std::size_t kEffortOfAGlance = 5 * effort::kChange;

/// Whether new pods of several queues were left to kube-scheduler, and some limit has no room for
/// them all. kube-scheduler would serve them by age, and reclaim would then evict pods that it had
/// just bound.
bool is_contested(const Cache& cache, const EquivalenceClass& peers,
                  const std::set<EquivalenceClass*>& open) {
  const QueueState* queue = peers.head().account->queue;
  const auto is_over = [&](const QueueState& level, const Symbol& resource) {
    const auto limit = level.queue.spec.capability.find(resource);
    const auto& usage = level.usage[resource];
    const Amount used = usage.sum(used_at(Horizon::Now));
    if (!limit || used + usage[Charge::Exposed] <= *limit) {
      return false;
    }
    Amount asked = 0;
    bool rivals = false;
    for (const EquivalenceClass* other : open) {
      const Work& head = other->head();
      if (level.contains(head.account->queue)) {
        const Amount each = other->key->sets.front().shape.request[resource];
        asked += each * std::ssize(other->works);
        rivals |= each > 0 && head.account->queue != queue;
      }
    }
    return rivals && used + asked > *limit;
  };
  for (const QueueState* level = queue == nullptr ? &cache.queues().cluster() : queue;
       level != nullptr && open.size() > 1 && cache.accounts().size() > 1; level = level->parent) {
    if (std::ranges::any_of(peers.key->sets.front().shape.request,
                            [&](const auto& entry) { return is_over(*level, entry.name); })) {
      return true;
    }
  }
  return false;
}

/// A gang that got stuck goes back to those nodes only if it fits nowhere else.
Assignments away_from(const Cache& cache, Ask ask, const std::vector<Symbol>& stuck_on,
                      Assignments anywhere) {
  if (stuck_on.empty()) {
    return anywhere;
  }
  const Nodes others = nodes_other_than(cache, stuck_on);
  ask.scope = Scope::among(others);
  ask.freed = nullptr;
  Decision decision = decide(cache, ask, Detail::BestNodes);
  return std::move(fits(decision) ? std::get<Fits>(decision).assignments : anywhere);
}

}  // namespace

void Admitter::serve_next() {
  if (backlog_.first_due() == nullptr) {
    return;
  }
  EquivalenceClass& peers = *backlog_.first_due();
  // Room that starving work has a claim to must be kept before later work can take it.
  if (peers.key->tier == SortKey::Tier::New &&
      (starvation_.restore_next() || starvation_.elect(&peers))) {
    return;
  }
  const bool for_sweep = &peers == swept_;
  swept_ = for_sweep ? nullptr : swept_;
  const std::size_t effort_before = context_.cache.effort();
  searched_ = 0;
  serve(peers);
  sweep_.spend(for_sweep ? context_.cache.effort() - effort_before : searched_);
}

void Admitter::serve(EquivalenceClass& peers) {
  const Cache& cache = context_.cache;
  const Work& work = peers.head();
  const bool takes_turn = work.whole_group || peers.takes_turns || peers.key->gated ||
                          peers.key->solo != 0 || work.retry.failures > 0;
  cache.note_effort(kEffortOfAGlance + (work.members.size() * effort::kPod));
  Ask ask = ask_of(work);
  Nodes freed;
  for (const std::size_t slot : peers.hints.value_or(EquivalenceClass::Hints{})) {
    if (const NodeState* node = cache.nodes().at(slot)) {
      freed.push_back(node);
    }
  }
  ask.freed = peers.hints ? &freed : nullptr;
  ask.calls_off_evictions =
      work.reserved() != nullptr && evictor_.may_spare(work.reserved()->round);
  // Work that may reclaim must do so in its turn, before later work takes the room or evicts for
  // it. Work that outranks what is about to start must take that room before it is used.
  peers.has_share = has_share(cache, ask);
  peers.search_due |= peers.has_share || outranks_promised(cache, peers);
  peers.precedence = peers.has_share ? Viewpoint::kAboveAll : ask.precedence;
  Decision decision = decide(cache, ask, takes_turn ? Detail::BestNodes : Detail::Verdict);
  if (auto refusal = fits(decision) ? backlog_.refusal_to_lend(work) : std::nullopt) {
    orders_.cancel(peers.head());
    reservations_.stop_starving(peers.head());
    if (const Duration left = Backlog::kLongestStandOff - work.retry.not_lent.elapsed(context_.now);
        left > Duration{}) {
      patience_.set(work.id, context_.now + left);
    }
    const QuotaShortage lent{.level = &cache.queues().cluster()};
    backlog_.park(peers, std::move(refusal), &lent, false);
    return;
  }
  if (fits(decision) && serve_ungated_first(peers, ask)) {
    return;
  }
  if (auto* found = std::get_if<Fits>(&decision)) {
    admit(peers, away_from(cache, ask, work.retry.stuck_on, std::move(found->assignments)),
          takes_turn);
  } else {
    block(peers, ask, decision);
  }
}

void Admitter::admit(EquivalenceClass& peers, const Assignments& assignments, bool takes_turn) {
  Work& work = peers.head();
  peers.search_due = true;
  if (!takes_turn) {
    open_ahead_.push_back(work.id);
    backlog_.park(peers, std::nullopt, nullptr, false);
    if (is_contested(context_.cache, peers, backlog_.left_open())) {
      backlog_.have_open_classes_take_turns();
    }
    return;
  }
  if (serve_open_ahead_first()) {
    return;
  }
  if (work.quorum == 0) {
    reservations_.admit_without_pods(work);
  } else if (work.is(WorkState::Finishing)) {
    reservations_.extend(work, assignments);
  } else {
    lowest_admitted_ = std::min(lowest_admitted_, peers.precedence);
    reservations_.reserve(work, assignments);
  }
}

bool Admitter::serve_open_ahead_first() {
  const std::vector<WorkloadId> ids = std::exchange(open_ahead_, {});
  for (const WorkloadId id : ids) {
    if (const Work* ahead = backlog_.find_work(id); ahead != nullptr && ahead->peers != nullptr) {
      ahead->peers->takes_turns = true;
      backlog_.mark_due(*ahead->peers);
    }
  }
  return !ids.empty();
}

void Admitter::block(EquivalenceClass& peers, const Ask& ask, const Decision& decision) {
  Work& work = peers.head();
  const std::size_t effort_before = context_.cache.effort();
  const bool too_large = lacks_room(decision) && never_fits(context_.cache, peers);
  const bool shut_out = is_shut_out(context_.cache, peers);
  const bool took_long = context_.cache.effort() - effort_before > effort::kSearch / 2;
  const bool has_room = work.is(WorkState::AwaitingVictims) || work.is_ready();
  const bool lacks_nodes = !has_room && std::holds_alternative<LacksRoom>(decision);
  const bool orders = lacks_nodes && !shut_out && orders_.handles(work, ask);
  const Decision verdict =
      lacks_nodes ? turn_to_autoscaler(*peers.key, ask, decision, orders) : decision;
  const QuotaShortage* shortage = shortage_in(verdict);
  const bool buys = orders && std::holds_alternative<LacksRoom>(verdict);
  if (!buys) {
    orders_.cancel(work);
  }
  if (fits(verdict)) {
    return;
  }
  if (has_room) {
    reservations_.check_quota(work);
    if (has_lost_patience(work) && peers.search_due && make_room(peers, took_long)) {
      return;
    }
  } else {
    const bool hopeless =
        (too_large || (shortage != nullptr && shortage->hopeless)) && work.quorum > 0;
    const bool may_evict = !hopeless && !shut_out && !orders_.are_coming(work);
    if (may_evict && peers.search_due && make_room(peers, took_long)) {
      return;
    }
    if (buys) {
      orders_.place(work, ask);
    }
    wait_in_line(work, shortage_in(decision), hopeless);
  }
  // A window may shut it out then, and it must let go of what is kept for it.
  if (const Time turn = peers.shut_out_judged.first; turn < patience_.when(work.id)) {
    patience_.set(work.id, turn);
  }
  std::optional<Refusal> reason = buys ? orders_.refusal_of(work) : std::nullopt;
  if (!reason) {
    reason = naming_cause(context_.cache, ask, refusal_in(verdict, ask, too_large), shut_out);
  }
  backlog_.park(peers, std::move(reason), shortage, lacks_room(decision));
}

Decision Admitter::turn_to_autoscaler(const EquivalenceClass::Key& key, const Ask& ask,
                                      const Decision& lack, bool orders) {
  const bool is_real = key.presence == Presence::Real;
  if (!orders) {
    return key.gated && is_real ? open_gates(ask) : lack;
  }
  // Nodes may be ordered only if they could be bought for its pods, once their gates were open.
  const Decision quota = key.gated || !is_real ? decide_gate(ask) : lack;
  return fits(quota) ? lack : quota;
}

void Admitter::wait_in_line(Work& work, const QuotaShortage* shortage, bool hopeless) {
  if (!orders_.is_open(work)) {
    if (hopeless) {
      reservations_.withdraw(work);
      suspender_.make_real(work);
    }
    starvation_.consider(work, shortage);
  }
  if (std::exchange(work.retry.owed_room, false)) {
    reservations_.touch(work);
  }
}

bool Admitter::serve_ungated_first(EquivalenceClass& peers, const Ask& ask) {
  if (!peers.key->gated || peers.key->tier != SortKey::Tier::New) {
    return false;
  }
  const Decision decision = decide_gate(ask);
  const QuotaShortage* shortage = shortage_in(decision);
  if (shortage == nullptr) {
    return false;
  }
  if (EquivalenceClass* ungated =
          backlog_.first_ungated(*shortage->level, peers.key->terms.priority)) {
    ungated->takes_turns = true;
    backlog_.mark_due(*ungated);
    serve(*ungated);
    return true;
  }
  if (!reservations_.awaits_first_retry(*shortage->level, peers.key->terms.priority)) {
    return false;
  }
  backlog_.park(peers, refusal_in(decision, ask), shortage, false);
  return true;
}

Decision Admitter::decide_gate(Ask ask) const {
  const ResourcesByQueue hopeless = backlog_.hopeless_requests();
  ask.for_gate = &hopeless;
  return decide(context_.cache, ask, Detail::Quota);
}

Decision Admitter::open_gates(const Ask& ask) {
  Decision decision = decide_gate(ask);
  for (const Task* member : fits(decision) ? ask.first_members() : Members{}) {
    if (member->gated()) {
      context_.cache.set_gate_opened(context_.cache.edit(*member), true);
    }
  }
  return decision;
}

bool Admitter::make_room(EquivalenceClass& peers, bool verbs_first) {
  Work& work = peers.head();
  if ((verbs_first || !sweep_.may_search()) && !work.retry.owed_room) {
    sweep_.defer_search(peers);
    return false;
  }
  const std::size_t effort_before = context_.cache.effort();
  const std::uint64_t version = context_.cache.version();
  EvictionDecision decision = judge_.for_loop(work);
  searched_ = context_.cache.effort() - effort_before;
  if (!std::holds_alternative<Nobody>(decision) && serve_open_ahead_first()) {
    return true;
  }
  if (const auto* evict = std::get_if<Evict>(&decision)) {
    carry_out(work, evict->plan, {.cause = evict->cause, .beneficiary = work.title()});
  } else if (auto* wait = std::get_if<WaitForTermination>(&decision);
             wait != nullptr && wait->may_reserve) {
    reservations_.make_room(
        work,
        {.assignments = std::move(wait->assignments), .displaced = std::move(wait->displaced)}, {});
  } else if (const auto* nobody = std::get_if<Nobody>(&decision);
             nobody != nullptr && nobody->cut_off) {
    // The next sweep searches other nodes. A few such sweeps follow even if nothing changes.
    constexpr std::size_t kSearchesInARow = 32;
    context_.wakeups += ++peers.cut_offs % kSearchesInARow == 0 ? 0U : 1U;
  }
  if (const auto* nobody = std::get_if<Nobody>(&decision);
      nobody != nullptr && nobody->retry_at < patience_.when(work.id)) {
    patience_.set(work.id, nobody->retry_at);
  }
  peers.search_due = context_.cache.version() != version;
  return peers.search_due;
}

void Admitter::carry_out(Work& work, const EvictionPlan& plan, EvictionReason reason) {
  reservations_.make_room(work, plan, std::move(reason));
  const bool evicts =
      !plan.victims.empty() && plan.victims.front().task->evicting && !work.is_guessed();
  if (const auto ahead = evicts ? judge_.foresee(work, plan) : std::nullopt) {
    Work& next = *backlog_.find_work(ahead->next);
    reservations_.make_room(next, ahead->eviction.plan,
                            {.cause = ahead->eviction.cause, .beneficiary = next.title()});
    evictor_.take_back(ahead->spared);
  }
}

bool Admitter::has_lost_patience(const Work& work) {
  const Duration patience = EvictionTerms{}.patience;
  const auto& terminating = context_.cache.terminating();
  if (!work.is(WorkState::AwaitingVictims) || terminating.empty() ||
      terminating.rbegin()->first <= context_.now + patience) {
    return false;
  }
  // Most pods stop long before their grace period ends.
  if (const Time until = work.reserved()->since + patience; until > context_.now) {
    patience_.set(work.id, until);
    return false;
  }
  return !evictor_.may_spare(work.reserved()->round);
}

void Admitter::take_over() {
  starvation_.inherit();
  first_pass_ = true;
}

bool Admitter::is_still_to_serve_work_ahead_of(const Task& task) {
  const EquivalenceClass* next = backlog_.has_due() ? backlog_.first_with_news() : nullptr;
  if (next == nullptr || (!first_pass_ && !next->verdict) || is_exempt(task) || task.reservation) {
    return false;
  }
  const Work* work = backlog_.owner_of(task);
  return work == nullptr || work->peers == nullptr ||
         (work->peers != next && (first_pass_ || *next->due < backlog_.sort_key(*work->peers)));
}

void Admitter::end_pass() {
  first_pass_ = false;
  orders_.end_pass();
  open_ahead_.clear();
  starvation_.elect();
  // With a few victims besides, more important work may fit in the room that has just been given.
  backlog_.recheck_above(std::exchange(lowest_admitted_, INT64_MAX));
}

void Admitter::advance() {
  starvation_.advance();
  while (const auto id = patience_.take_due(context_.now)) {
    if (const Work* work = backlog_.find_work(*id); work != nullptr && work->peers != nullptr) {
      work->peers->search_due = true;
      backlog_.mark_due(*work->peers);
    }
  }
  if (!backlog_.has_due()) {
    swept_ = sweep_.step();
  }
}

Time Admitter::next_due() const {
  return backlog_.has_due()
             ? Time::min()
             : std::min({starvation_.next_due(), sweep_.next_due(), patience_.next()});
}

}  // namespace muster
