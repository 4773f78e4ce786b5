#include "admission/keeping.hpp"

#include "admission/kept_pools.hpp"
#include "muster/policy/eligibility.hpp"

namespace muster {
namespace {

/// A pod that is being bound is expected to end a little later with every moment. A start does not
/// follow such small changes.
constexpr Duration kDrift = std::chrono::seconds{1};

/// A start that has passed is kept, so that it shows how long the work is late.
Time settled_start(Time promised, Time found, Time now) {
  const bool same = promised != kNever && found != kNever && found >= promised &&
                    found <= std::max(promised, now) + kDrift;
  return same ? promised : found;
}

Nodes sorted_nodes_of(const Starver& starver) {
  Nodes nodes(starver.nodes.size());
  std::ranges::transform(starver.nodes, nodes.begin(), &Assignment::node);
  std::ranges::sort(nodes, {}, &NodeState::slot);
  return nodes;
}

EarliestStart earliest_on_nodes(const Timeline& present, Ask ask, const Starver& starver) {
  // A start by time limits counts on evicting whatever passes its limit.
  if (!present.cache().has_time_limits() || starver.work->retry.overran) {
    return {};
  }
  EarliestStart own;
  if (starver.keep.start != kNever && !starver.nodes.empty()) {
    Nodes kept = sorted_nodes_of(starver);
    kept.erase(std::ranges::unique(kept).begin(), kept.end());
    Ask in_place = ask;
    in_place.scope = Scope::among(kept);
    own = earliest_start(present, std::move(in_place), Detail::BestNodes);
  }
  if (own.cut_off) {
    return own;
  }
  EarliestStart elsewhere = earliest_start(present, std::move(ask), Detail::BestNodes, own.time);
  return std::move(elsewhere.time < own.time || own.time == kNever ? elsewhere : own);
}

Starver plan_nodes(const Timeline& from, Ask ask, Starver starver,
                   std::span<const Starver> holders) {
  Timeline present = from.branch();
  for (const Starver& holder : holders) {
    if (holder.work != starver.work && takes_turn_from(starver, holder)) {
      present.keep_nodes(holder.work->members, {}, {});
    }
  }
  EarliestStart earliest = earliest_on_nodes(present, ask, starver);
  if (earliest.time != kNever) {
    const Time promised = starver.nodes.empty() ? kNever : starver.keep.start;
    starver.keep = {.start = settled_start(promised, earliest.time, present.now()),
                    .firm = true,
                    .stops_reclaim = stops_reclaim(starver, ask)};
    starver.nodes = std::move(earliest.assignments);
    return starver;
  }
  if (earliest.cut_off && !starver.nodes.empty() && starver.keep.start != kNever) {
    return starver;
  }
  starver.keep = {.firm = starver.overdue, .stops_reclaim = stops_reclaim(starver, ask)};
  if (!starver.nodes.empty() && !starver.overdue) {
    return starver;
  }
  ask.future = &present;
  ask.outlook = Outlook::Empty;
  ask.any_part = false;
  Decision nearest = decide(present.cache(), ask, Detail::BestNodes);
  if (auto* found = std::get_if<Fits>(&nearest);
      found != nullptr &&
      (starver.nodes.empty() || distance_from(present.nodes(), found->assignments) <
                                    distance_from(present.nodes(), starver.nodes))) {
    starver.nodes = std::move(found->assignments);
  }
  return starver;
}

}  // namespace

Starver starver_of(const Work& work) {
  Starver starver{.work = &work,
                  .overdue = work.overdue,
                  .keep = work.starving() == nullptr ? Keep{} : work.starving()->keep};
  for (const Task* task : work.starves_for_nodes() ? work.reserved()->pods : std::vector<Task*>{}) {
    if (task->reservation) {
      starver.nodes.push_back({.task = task, .node = task->reservation->node});
    }
  }
  return starver;
}

bool stops_reclaim(const Starver& starver, const Ask& ask) {
  return starver.overdue && !would_be_on_loan(ask.quota, *ask.account);
}

bool takes_turn_from(const Starver& starver, const Starver& holder) {
  if (starver.overdue) {
    return starver.priority() > holder.priority() ||
           (starver.priority() == holder.priority() && !holder.keep.firm && !holder.overdue);
  }
  // Work that has had a turn already takes none from others.
  return starver.work->retry.starved_at == Time::min() && starver.priority() > holder.priority();
}

double distance_from(const Overlay& nodes, const Assignments& assignments) {
  constexpr Viewpoint kAsItIs{.outlook = Outlook::Offered, .precedence = Viewpoint::kAboveAll};
  std::unordered_map<const NodeState*, Resources> asked;
  for (const auto& [task, node] : assignments) {
    asked[node] += task->request();
  }
  double distance = 0;
  for (const auto& [task, node] : assignments) {
    for (const auto& entry : task->request()) {
      const Amount size = node->node.allocatable[entry.name];
      // An exclusive pod waits for every other pod, whatever its size.
      const bool alone =
          task->traits.exclusivity != Exclusivity::None && entry.name == pods_resource();
      const Amount lack =
          (alone ? size : 0) + asked[node][entry.name] - free_on(nodes, *node, entry.name, kAsItIs);
      distance += Ratio{std::max<Amount>(lack, 0), size}.approximate();
    }
  }
  return distance;
}

std::optional<Election> elect_for_nodes(KeptPools& pools, const Timeline& present, Ask ask,
                                        const Starver& starver, std::span<const Starver> holders) {
  const Cache& cache = present.cache();
  const bool is_new = starver.nodes.empty();
  const std::optional<Nodes> open = pools.open_to(starver, holders);
  // Nodes are not kept idle for work that could not use them for want of quota.
  if (is_new && ((open && open->empty()) || !fits(decide(cache, ask, Detail::Quota)))) {
    return std::nullopt;
  }
  ask.scope = open ? Scope::among(*open) : Scope{};
  // Work takes another's turn only to get one of its own, and not to better it.
  holders = holders.first(is_new ? holders.size() : 0);
  Starver plan = plan_nodes(present, ask, starver, holders);
  // The members that found nodes may not be the first ones, and may need other quota.
  if (plan.nodes.empty() ||
      (plan.keep == starver.keep && sorted_nodes_of(plan) == sorted_nodes_of(starver)) ||
      (is_new && ask.shortage(cache, ask.quota_of(members_of(plan.nodes))))) {
    return std::nullopt;
  }
  std::vector<const Work*> rivals = pools.rivals_of(plan, holders);
  return Election{.winner = std::move(plan), .rivals = std::move(rivals)};
}

std::optional<Election> elect_for_quota(const Starver& starver, const QuotaShortage& shortage,
                                        std::span<const Starver> holders) {
  const auto gives_way = [&](const Starver& holder) {
    return starver.overdue ? takes_turn_from(starver, holder)
                           : holder.priority() < starver.priority();
  };
  if (shortage.hopeless || !std::ranges::all_of(holders, gives_way) ||
      (!starver.overdue && shortage.refusal.rule == Rule::QuotaKept)) {
    return std::nullopt;
  }
  Election election{.winner = starver};
  if (starver.overdue) {
    std::ranges::transform(holders, std::back_inserter(election.rivals), &Starver::work);
  }
  return election;
}

Keep plan_quota(const Timeline& present, const Ask& ask, const Starver& starver) {
  const EarliestStart earliest = present.cache().has_time_limits() && !starver.work->retry.overran
                                     ? earliest_start(present, ask, Detail::Quota)
                                     : EarliestStart{};
  const Time start = earliest.cut_off
                         ? starver.keep.start
                         : settled_start(starver.keep.start, earliest.time, present.now());
  return {.start = start,
          .firm = start != kNever || starver.overdue,
          .stops_reclaim = stops_reclaim(starver, ask)};
}

}  // namespace muster
