#include <algorithm>

#include "clearing.hpp"
#include "searches.hpp"

namespace muster {
namespace {

/// As many as kube-scheduler offers in a cluster of 5,000.
constexpr std::size_t kNodesOffered = 500;

/// Adds the pod's victims on one node to an empty set, and returns their cost.
std::optional<Cost> preempt_on(const Overlay& overlay, const Preemptor& preemptor,
                               const NodeState& node, VictimSet& victim_set) {
  const Cache& cache = overlay.cache();
  const Task& task = preemptor.task();
  const MustFree must_free =
      must_free_on(overlay, preemptor, task, node, Clearing::OnlySchedulersRules);
  if (must_free.is_met(victim_set) || is_kept_for_starving(overlay, preemptor, node) ||
      !fit_to_purpose(task, node, cache.settings()).fits() ||
      !choose_victims(preemptor, must_free, candidates_on(preemptor, node, must_free),
                      victim_set)) {
    return std::nullopt;
  }
  const bool clear = must_free_on(overlay, preemptor, task, node).is_met(victim_set);
  if (!clear || !may_start_on(preemptor, victim_set, {{.task = &task, .node = &node}})) {
    return std::nullopt;
  }
  return cost_of(preemptor, victim_set, 0, must_free);
}

/// A job that is broken for one node may leave room on another, where the other victims are not
/// needed. Spares those, and returns the node that the pod then takes.
const NodeState* move_to_freed_node(const Overlay& overlay, const Preemptor& preemptor,
                                    std::span<const NodeState* const> offered,
                                    const NodeState* node, VictimSet& victim_set) {
  const Task& task = preemptor.task();
  const auto has_room = [&](const NodeState* other) {
    return victim_set.freed(*other, pods_resource()) > 0 &&
           !is_kept_for_starving(overlay, preemptor, *other) &&
           fit_to_purpose(task, *other, overlay.cache().settings()).fits() &&
           must_free_on(overlay, preemptor, task, *other).is_met(victim_set) &&
           may_start_on(preemptor, victim_set, {{.task = &task, .node = other}});
  };
  Nodes freed;
  std::ranges::copy_if(offered, std::back_inserter(freed), [&](const NodeState* other) {
    return victim_set.freed(*other, pods_resource()) > 0;
  });
  victim_set.put_back(0, [&](const Task&) { return std::ranges::any_of(freed, has_room); });
  return has_room(node) ? node : *std::ranges::find_if(freed, has_room);
}

/// The nodes of the scope that may have victims. Those with the lowest priorities and the newest
/// pods come first, so the answer does not depend on the order of an offer.
Nodes most_promising(const Overlay& overlay, const Preemptor& preemptor, const Scope& scope) {
  const Task& task = preemptor.task();
  const std::size_t extent = overlay.cache().nodes().extent();
  const std::size_t first = starting_point(preemptor.terms.history.cut_offs, extent);
  std::vector<std::tuple<std::int64_t, std::int64_t, std::size_t>> places;
  for_each_candidate(overlay, task, Outlook::Empty, scope, [&](const NodeState& node) {
    overlay.cache().note_effort(effort::kComparison);
    if (may_have_candidates(preemptor, node) &&
        (scope.kind == Scope::Kind::Offered || fit_to_constraints(task, node).fits())) {
      places.emplace_back(lowest_priority_on(preemptor, node), least_age_on(preemptor, node),
                          (node.slot + extent - first) % extent);
    }
    return true;
  });
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  Nodes nodes(places.size());
  std::ranges::transform(places, nodes.begin(), [&](const auto& place) {
    return overlay.cache().nodes().at((std::get<2>(place) + first) % extent);
  });
  return nodes;
}

}  // namespace

std::optional<EvictionPlan> search_one_node(const Preemptor& preemptor, const Scope& scope) {
  const Overlay overlay = preemptor.ask.overlay(preemptor.cache);
  const Nodes nodes = most_promising(overlay, preemptor, scope);
  Allowance& allowance = preemptor.allowance;
  VictimSet victim_set{preemptor.cache};
  Offers offers;
  std::size_t found = 0;
  for (const NodeState* node : nodes) {
    if (found == kNodesOffered || allowance.is_spent()) {
      break;
    }
    if (auto cost = preempt_on(overlay, preemptor, *node, victim_set)) {
      ++found;
      offers.add({.node = node, .cost = std::move(*cost)});
    }
    victim_set.truncate(0);
  }
  const auto cheapest = offers.take_cheapest();
  if (!cheapest) {
    return std::nullopt;
  }
  allowance.lift();  // this repeats a choice that has been made within the allowance
  preempt_on(overlay, preemptor, *cheapest->node, victim_set);
  const NodeState* node =
      victim_set.size() > kVictimsReplanned || victim_set.budget_violations() > 0
          ? cheapest->node
          : move_to_freed_node(overlay, preemptor, nodes, cheapest->node, victim_set);
  return EvictionPlan{.assignments = {{.task = &preemptor.task(), .node = node}},
                      .victims = victim_set.victims(),
                      .budget_violations = victim_set.budget_violations()};
}

}  // namespace muster
