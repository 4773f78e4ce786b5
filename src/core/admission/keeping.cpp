#include "admission/keeping.hpp"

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

Nodes sorted_nodes_of(const Claimant& claimant) {
  Nodes nodes(claimant.nodes.size());
  std::ranges::transform(claimant.nodes, nodes.begin(), &Assignment::node);
  std::ranges::sort(nodes, {}, &NodeState::slot);
  return nodes;
}

EarliestStart earliest_on_nodes(const Timeline& present, Ask ask, const Claimant& claimant) {
  // A start by time limits counts on evicting whatever passes its limit.
  if (!present.cache().has_time_limits() || claimant.work->retry.overran) {
    return {};
  }
  EarliestStart own;
  if (claimant.keep.start != kNever && !claimant.nodes.empty()) {
    Nodes kept = sorted_nodes_of(claimant);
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

}  // namespace

Claimant claimant_of(const Work& work) {
  Claimant claimant{.work = &work,
                    .overdue = work.overdue,
                    .keep = work.starving() == nullptr ? Keep{} : work.starving()->keep};
  for (const Task* task :
       work.starves_for_nodes() ? work.reserved()->tasks : std::vector<Task*>{}) {
    if (task->reservation) {
      claimant.nodes.push_back({.task = task, .node = task->reservation->node});
    }
  }
  return claimant;
}

Time podless_since(const Work& work) {
  if (work.group == nullptr || !may_admit_without_pods(*work.group)) {
    return kNever;
  }
  const Time created = work.group->object()->created;
  return work.group->had_pods || created == Time{} ? work.since : created;
}

bool stops_reclaim(const Claimant& claimant, const Ask& ask) {
  return claimant.overdue && !would_be_on_loan(ask.quota, *ask.account);
}

bool takes_turn_from(const Claimant& claimant, const Claimant& holder) {
  if (claimant.overdue) {
    return claimant.priority() > holder.priority() ||
           (claimant.priority() == holder.priority() && !holder.keep.firm && !holder.overdue);
  }
  // Work that has had a turn already takes none from others.
  return claimant.work->retry.starved_at == Time::min() && claimant.priority() > holder.priority();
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

bool keeps_the_same(const Claimant& a, const Claimant& b) {
  return a.keep == b.keep && sorted_nodes_of(a) == sorted_nodes_of(b);
}

Claimant plan_nodes(const Timeline& from, Ask ask, Claimant claimant,
                    std::span<const Claimant> holders) {
  Timeline present = from.branch();
  for (const Claimant& holder : holders) {
    if (holder.work != claimant.work && takes_turn_from(claimant, holder)) {
      present.keep_nodes(holder.work->members, {}, {});
    }
  }
  EarliestStart earliest = earliest_on_nodes(present, ask, claimant);
  if (earliest.time != kNever) {
    const Time promised = claimant.nodes.empty() ? kNever : claimant.keep.start;
    claimant.keep = {.start = settled_start(promised, earliest.time, present.now()),
                     .firm = true,
                     .stops_reclaim = stops_reclaim(claimant, ask)};
    claimant.nodes = std::move(earliest.assignments);
    return claimant;
  }
  if (earliest.cut_off && !claimant.nodes.empty() && claimant.keep.start != kNever) {
    return claimant;
  }
  claimant.keep = {.firm = claimant.overdue, .stops_reclaim = stops_reclaim(claimant, ask)};
  if (!claimant.nodes.empty() && !claimant.overdue) {
    return claimant;
  }
  ask.future = &present;
  ask.outlook = Outlook::Empty;
  ask.any_part = false;
  Decision nearest = decide(present.cache(), ask, Detail::BestNodes);
  if (auto* found = std::get_if<Fits>(&nearest);
      found != nullptr &&
      (claimant.nodes.empty() || distance_from(present.nodes(), found->assignments) <
                                     distance_from(present.nodes(), claimant.nodes))) {
    claimant.nodes = std::move(found->assignments);
  }
  return claimant;
}

bool may_keep_quota(const Claimant& claimant, const QuotaShortage& shortage,
                    std::span<const Claimant> holders) {
  if (claimant.overdue) {
    return std::ranges::all_of(
        holders, [&](const Claimant& holder) { return takes_turn_from(claimant, holder); });
  }
  return shortage.refusal.rule != Rule::QuotaKept &&
         std::ranges::all_of(holders, [&](const Claimant& holder) {
           return holder.priority() < claimant.priority();
         });
}

Keep plan_quota(const Timeline& present, const Ask& ask, const Claimant& claimant) {
  const EarliestStart earliest = present.cache().has_time_limits() && !claimant.work->retry.overran
                                     ? earliest_start(present, ask, Detail::Quota)
                                     : EarliestStart{};
  const Time start = earliest.cut_off
                         ? claimant.keep.start
                         : settled_start(claimant.keep.start, earliest.time, present.now());
  return {.start = start,
          .firm = start != kNever || claimant.overdue,
          .stops_reclaim = stops_reclaim(claimant, ask)};
}

}  // namespace muster
