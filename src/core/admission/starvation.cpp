#include "admission/starvation.hpp"

#include <algorithm>
#include <functional>

#include "judge/asks.hpp"

namespace muster {
namespace {

constexpr Duration kWithoutProgress = std::chrono::minutes{30};

/// How far the work is from fitting: the share of its request that its queue lacks, plus the shares
/// of its reserved nodes that are still in use.
double distance_of(const Cache& cache, const Work& work, const QuotaShortage* shortage) {
  constexpr Viewpoint kWithAllStarving{.outlook = Outlook::Offered, .precedence = INT64_MIN};
  double distance =
      shortage == nullptr ? 0 : Ratio{shortage->amount(), shortage->refusal.request}.approximate();
  const Overlay as_is{cache};
  for (const Task* task :
       work.reserved() == nullptr ? std::vector<Task*>{} : work.reserved()->tasks) {
    const NodeState& node = *task->reservation->node;
    for (const auto& entry : task->request()) {
      const Amount size = node.node.allocatable[entry.name];
      // An exclusive pod waits for every other pod, whatever its size.
      const bool alone =
          task->traits.exclusivity != Exclusivity::None && entry.name == pods_resource();
      const Amount lack = (alone ? size : 0) - free_on(as_is, node, entry.name, kWithAllStarving);
      distance += Ratio{std::max<Amount>(lack, 0), size}.approximate();
    }
  }
  return distance;
}

}  // namespace

bool Starvation::has_waited(const Work& work) const {
  return context_.now >= work.since + context_.settings().starvation_after;
}

void Starvation::wake_at(const Work& work, Time when) { timers_.set(subject_of(work), when); }

void Starvation::consider(Work& work, const QuotaShortage* shortage) {
  const bool hopeless = shortage != nullptr && shortage->hopeless;
  if (hopeless || (has_waited(work) && never_fits(context_.cache, *work.peers))) {
    reservations_.stop_starving(work);
    return;
  }
  if (work.is<state::Starving>() && !follow_progress(work, shortage)) {
    return;
  }
  if (!has_waited(work)) {
    wake_at(work, work.since + context_.settings().starvation_after);
    return;
  }
  const std::int32_t priority = work.peers->key->priority;
  if (shortage == nullptr) {
    nominate(work);
    return;
  }
  const auto& kept = shortage->level->quota_reservations;
  const StarvingTurn* turn = work.starving();
  const bool has_its_own = turn != nullptr && std::ranges::count(kept, turn->quota_serial,
                                                                 &QuotaReservation::serial) > 0;
  const bool first = std::ranges::all_of(
      kept, [&](const QuotaReservation& other) { return other.priority < priority; });
  if (!has_its_own && shortage->refusal.rule != Rule::QuotaKept && (first || turn != nullptr)) {
    if (turn == nullptr) {
      work.starve({.distance = distance_of(context_.cache, work, shortage),
                   .deadline = context_.now + kWithoutProgress});
    }
    reservations_.reserve_quota(work, *shortage->level);
  }
}

bool Starvation::follow_progress(Work& work, const QuotaShortage* shortage) {
  StarvingTurn turn = *work.starving();
  if (const double distance = distance_of(context_.cache, work, shortage);
      distance < turn.distance) {
    turn.distance = distance;
    turn.deadline = context_.now + kWithoutProgress;
    work.set_starving(turn);
  }
  if (turn.deadline > context_.now) {
    wake_at(work, turn.deadline);
    return true;
  }
  reservations_.stop_starving(work);
  work.retry.starved_at = context_.now;
  work.since = context_.now;
  return false;
}

void Starvation::nominate(const Work& work) {
  if (work.reserved() == nullptr) {
    // Work whose turn ran out comes after all that has had none.
    candidates_[{work.retry.starved_at, work.peers->sort_key()}] = subject_of(work);
  }
}

void Starvation::elect() {
  if (std::exchange(vacancies_, reservations_.vacancies()) != reservations_.vacancies()) {
    candidates_.clear();
    for (const EquivalenceClass* peers : backlog_.short_of_room()) {
      if (has_waited(peers->head())) {
        nominate(peers->head());
      }
    }
  }
  const Slice slice{context_.cache};
  while (!candidates_.empty() && !slice.is_spent() && !context_.cache.has_changes()) {
    Work* work = backlog_.find_work(candidates_.extract(candidates_.begin()).mapped());
    context_.cache.note_effort(effort::kPod);
    if (work != nullptr && work->peers != nullptr && work->peers->short_of_room &&
        work->reserved() == nullptr && has_waited(*work)) {
      try_keeping_nodes(*work);
    }
  }
}

void Starvation::try_keeping_nodes(Work& work) {
  const std::optional<Nodes> open = pools_.open_to(work);
  if ((open && open->empty()) || never_fits(context_.cache, *work.peers)) {
    return;
  }
  Ask ask = ask_of(work);
  // Nodes are not kept idle for work that could not use them for want of quota.
  if (!fits(decide(context_.cache, ask, Detail::Quota))) {
    return;
  }
  ask.outlook = Outlook::Empty;
  ask.any_part = false;
  ask.scope = open ? Scope::among(*open) : Scope{};
  const Decision nearest = decide(context_.cache, ask, Detail::BestNodes);
  if (!fits(nearest)) {
    return;
  }
  const Assignments& assignments = std::get<Fits>(nearest).assignments;
  // The members that found nodes may not be the first ones.
  if (!fits(decide(context_.cache, ask_of(work, members_of(assignments)), Detail::Quota))) {
    return;
  }
  for (Work* rival : pools_.rivals_of(work, assignments)) {
    reservations_.stop_starving(*rival);
  }
  reservations_.keep_nodes(work, assignments, {.deadline = context_.now + kWithoutProgress});
  StarvingTurn turn = *work.starving();
  turn.distance = distance_of(context_.cache, work, nullptr);
  work.set_starving(std::move(turn));
  context_.note(work.title() + " has waited long, and room is now kept for it");
}

void Starvation::advance() {
  while (const auto subject = timers_.take_due(context_.now)) {
    if (const Work* work = backlog_.find_work(*subject);
        work != nullptr && work->peers != nullptr) {
      backlog_.mark_due(*work->peers);
    }
  }
}

}  // namespace muster
