#include "admission/starvation.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "backlog/asks.hpp"
#include "muster/policy/time/window_rules.hpp"

namespace muster {
namespace {

constexpr Duration kWithoutProgress = std::chrono::minutes{30};
/// Looking at plans again takes about a tenth of a core, and may run this far ahead of that.
constexpr Duration kPlanningCredit = std::chrono::milliseconds{200};

/// Work whose turn ran out comes after all that has had none.
Time last_turn_of(const Work& work) { return work.overdue ? Time::min() : work.retry.starved_at; }

/// How far the work is from fitting: the share of its request that its queue lacks, plus the shares
/// of its reserved nodes that are still in use.
double distance_of(const Cache& cache, const Work& work, const QuotaShortage* shortage) {
  return (shortage == nullptr
              ? 0
              : Ratio{shortage->amount(), shortage->refusal.request}.approximate()) +
         distance_from(Overlay{cache}, starver_of(work).nodes);
}

/// With no start in view, it could not use nodes that a window has come too near to.
bool keeps_nodes_in_vain(const Work& work, Time now) {
  return work.starves_for_nodes() && work.starving()->keep.start == kNever &&
         std::ranges::any_of(work.reserved()->pods, [&](const Task* task) {
           return task->reservation &&
                  window_against(*task, *task->reservation->node, now) != nullptr;
         });
}

/// A quick test. If true, the work could use a node that the holder keeps, and cannot take its
/// turn.
bool waits_behind(const Work& work, const Starver& holder) {
  const auto& [kept_for, node] = holder.nodes.front();
  const Task& own = *work.members.front();
  return !takes_turn_from({.work = &work, .overdue = work.overdue}, holder) &&
         own.pod.constraints == kept_for->pod.constraints &&
         own.traits.exclusivity == Exclusivity::None && !own.pod.claims &&
         own.claimed == kept_for->claimed && node->dedicated.empty() &&
         std::ranges::all_of(own.request(), [&, &size = node->node.allocatable](const auto& asked) {
           return asked.amount <= size[asked.name];
         });
}

}  // namespace

void Starvation::wake_at(const Work& work, Time when) { timers_.set(work.id, when); }

void Starvation::consider(Work& work, const QuotaShortage* shortage) {
  const bool hopeless = shortage != nullptr && shortage->hopeless;
  if (hopeless || is_shut_out(context_.cache, *work.peers) ||
      (has_waited(work) && (never_fits(context_.cache, *work.peers) ||
                            (shortage == nullptr && backlog_.refusal_to_lend(work))))) {
    reservations_.stop_starving(work);
    return;
  }
  if (work.is(WorkState::Starving)) {
    replan(work, shortage);
  }
  if (keeps_nodes_in_vain(work, context_.now)) {
    reservations_.stop_starving(work);
  }
  if (work.is(WorkState::Starving) && !follow_progress(work, shortage)) {
    return;
  }
  if (!has_waited(work)) {
    wake_at(work, protected_from(work, context_.settings()));
  } else if (shortage == nullptr) {
    nominate(work);
  } else {
    try_keeping_quota(work, *shortage);
  }
}

void Starvation::try_keeping_quota(Work& work, const QuotaShortage& shortage) {
  std::vector<Starver> holders;
  for (const QuotaReservation& kept : shortage.level->quota_reservations) {
    holders.push_back(starver_of(*reservations_.quota_starvers().at(kept.serial)));
    if (holders.back().work == &work) {
      return;
    }
  }
  const Starver starver = starver_of(work);
  const std::optional<Election> election = elect_for_quota(starver, shortage, holders);
  if (election) {
    end_turns_of(election->rivals);
  } else if (!work.is(WorkState::Starving) || shortage.refusal.rule == Rule::QuotaKept) {
    return;
  }
  if (work.is(WorkState::Starving)) {
    reservations_.reserve_quota(work, *shortage.level);
    return;
  }
  reservations_.keep_quota(
      work,
      {.until = context_.now + kWithoutProgress,
       .keep = plan_quota(Timeline{context_.cache, *shortage.level}, ask_of(work), starver),
       .distance = distance_of(context_.cache, work, &shortage)},
      shortage.level);
}

void Starvation::end_turns_of(const std::vector<const Work*>& rivals) {
  for (const Work* rival : rivals) {
    reservations_.stop_starving(*backlog_.find_work(rival->id));
  }
}

std::vector<Starver> Starvation::node_holders() const {
  std::vector<Starver> holders;
  holders.reserve(reservations_.room_starvers().size());
  for (const Work* starver : reservations_.room_starvers()) {
    holders.push_back(starver_of(*starver));
  }
  return holders;
}

void Starvation::rest_after(std::size_t effort_before) {
  constexpr std::size_t kTimesAsLong = 10;
  rested_at_ =
      std::max(rested_at_, context_.now) +
      Duration{(context_.cache.effort() - effort_before) * kTimesAsLong / effort::kMillisecond};
}

void Starvation::replan(Work& work, const QuotaShortage* shortage) {
  const Cache& cache = context_.cache;
  if ((!cache.has_time_limits() && !work.overdue && !work.is_kept_firmly()) ||
      rested_at_ > context_.now + kPlanningCredit) {
    put_off_ |= rested_at_ > context_.now + kPlanningCredit;
    return;
  }
  const std::size_t effort_before = cache.effort();
  const Starver before = starver_of(work);
  Ask ask = ask_of(work);
  if (work.starves_for_nodes()) {
    if (const auto moved =
            elect_for_nodes(pools_, Timeline{cache}, std::move(ask), before, node_holders())) {
      reservations_.keep_nodes(work, moved->winner.nodes,
                               {.until = work.hold()->until,
                                .keep = moved->winner.keep,
                                .distance = work.hold()->distance});
    }
  } else if (const Keep keep = shortage == nullptr
                                   ? Keep{.start = before.keep.start,
                                          .firm = before.keep.firm || work.overdue,
                                          .stops_reclaim = stops_reclaim(before, ask)}
                                   : plan_quota(Timeline{cache, *shortage->level}, ask, before);
             keep != before.keep) {
    reservations_.retime_quota(work, keep);
  }
  rest_after(effort_before);
}

bool Starvation::follow_progress(Work& work, const QuotaShortage* shortage) {
  Hold& turn = *work.hold();
  if (const double distance = distance_of(context_.cache, work, shortage);
      distance < turn.distance) {
    turn.distance = distance;
    turn.until = context_.now + kWithoutProgress;
  }
  // Its time runs only from its start, and then only because something has gone wrong.
  turn.until = std::min(turn.until, context_.now + kWithoutProgress);
  if (turn.keep.start != kNever) {
    turn.until = std::max(turn.until, turn.keep.start + kWithoutProgress);
  }

  if (work.overdue) {
    return true;
  }
  if (turn.until > context_.now) {
    wake_at(work, turn.until);
    return true;
  }
  reservations_.stop_starving(work);
  work.retry.starved_at = context_.now;
  work.since = context_.now;
  return false;
}

void Starvation::note_ends() {
  const auto look_again = [&](const Work* work) {
    if (work->peers != nullptr && (work->is_kept_firmly() || context_.cache.has_time_limits())) {
      backlog_.recheck(*work->peers);
    }
  };
  if (rested_at_ > context_.now + kPlanningCredit) {
    put_off_ = true;
    return;
  }
  put_off_ = false;
  std::ranges::for_each(reservations_.room_starvers(), look_again);
  std::ranges::for_each(std::views::values(reservations_.quota_starvers()), look_again);
}

void Starvation::nominate(const Work& work) {
  if (work.reserved() == nullptr) {
    candidates_.push_back({.turn_ran_out = last_turn_of(work),
                           .key = backlog_.sort_key(*work.peers),
                           .work = work.id});
    std::ranges::push_heap(candidates_, std::greater{});
  }
}

void Starvation::inherit() {
  std::vector<const Work*> waited;
  for (Work* work : backlog_.works()) {
    // Only a pod that kube-scheduler has refused, or that has a gate, has surely been blocked.
    const auto was_blocked = [](const Task* task) {
      return task->pod.unschedulable || task->pod.gated;
    };
    if (!work->has_had_a_turn() && std::ranges::all_of(work->first_members(), was_blocked)) {
      work->since = std::min(work->since, work->waiting_since());
    }
    if (work->peers != nullptr && &work->peers->head() == work && has_waited(*work)) {
      waited.push_back(work);
    }
  }
  std::ranges::sort(waited, {}, [](const Work* work) {
    return std::tuple{last_turn_of(*work), work->created, work->serial};
  });
  inherited_.clear();
  std::ranges::transform(waited, std::back_inserter(inherited_),
                         [](const Work* work) { return work->id; });
}

bool Starvation::restore_next() {
  if (inherited_.empty()) {
    return false;
  }
  Work* work = backlog_.find_work(inherited_.front());
  inherited_.pop_front();
  if (work == nullptr || work->peers == nullptr || !work->is(WorkState::Queued)) {
    return true;
  }
  const Decision decision = decide(context_.cache, ask_of(*work), Detail::Verdict);
  if (const QuotaShortage* shortage = shortage_in(decision)) {
    consider(*work, shortage);
  } else if (lacks_room(decision)) {
    try_keeping_nodes(*work);
  }
  return true;
}

bool Starvation::elect(const EquivalenceClass* next) {
  if (std::exchange(vacancies_, reservations_.vacancies()) != reservations_.vacancies()) {
    candidates_.clear();
    for (const EquivalenceClass* peers : backlog_.short_of_room()) {
      if (has_waited(peers->head())) {
        nominate(peers->head());
      }
    }
  }
  const Slice slice{context_.cache};
  const auto has_candidate = [&] {
    if (candidates_.empty() || next == nullptr) {
      return !candidates_.empty();
    }
    const Candidate& first = candidates_.front();
    return first.turn_ran_out == Time::min() && first.key < *next->due &&
           keeps_room_before(first.key, has_waited(next->head()));
  };
  const bool any = has_candidate();
  while (has_candidate() && !slice.is_spent() && !context_.cache.has_changes()) {
    std::ranges::pop_heap(candidates_, std::greater{});
    Work* work = backlog_.find_work(candidates_.back().work);
    candidates_.pop_back();
    context_.cache.note_effort(effort::kPod);
    if (work != nullptr && work->peers != nullptr && work->peers->short_of_room &&
        work->reserved() == nullptr && has_waited(*work)) {
      try_keeping_nodes(*work);
    }
  }
  return any;
}

void Starvation::try_keeping_nodes(Work& work) {
  const Cache& cache = context_.cache;
  const auto election = never_fits(cache, *work.peers) || is_shut_out(cache, *work.peers) ||
                                backlog_.refusal_to_lend(work)
                            ? std::nullopt
                            : elect_for_nodes(pools_, Timeline{cache}, ask_of(work),
                                              starver_of(work), node_holders());
  if (!election) {
    return;
  }
  end_turns_of(election->rivals);
  reservations_.keep_nodes(
      work, election->winner.nodes,
      {.until = context_.now + kWithoutProgress, .keep = election->winner.keep});
  work.hold()->distance = distance_of(cache, work, nullptr);
  if (pools_.takes_every_node(work)) {
    std::erase_if(candidates_, [&](const Candidate& other) {
      const Work* rival = backlog_.find_work(other.work);
      return rival == nullptr || rival->peers == nullptr || waits_behind(*rival, election->winner);
    });
    std::ranges::make_heap(candidates_, std::greater{});
  }
  context_.note(work.title() + " has waited long, and room is now kept for it");
}

void Starvation::advance() {
  if (put_off_ && rested_at_ <= context_.now) {
    note_ends();
  }
  while (const auto id = timers_.take_due(context_.now)) {
    if (const Work* work = backlog_.find_work(*id); work != nullptr && work->peers != nullptr) {
      backlog_.mark_due(*work->peers);
    }
  }
}

}  // namespace muster
