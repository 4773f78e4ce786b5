// The search of the preempt verb, which has the offered nodes to choose from.
#include <algorithm>

#include "clearing.hpp"
#include "muster/policy/eviction_plan.hpp"

namespace muster {
namespace {

/// As many as kube-scheduler offers in a cluster of 5,000.
constexpr std::size_t kNodesForeseen = 500;

/// The pod's victims on one node, in an empty toll.
std::optional<Cost> preempt_on(const Overlay& overlay, const Preemptor& preemptor,
                               const NodeState& node, VictimSet& victim_set) {
  const Cache& cache = overlay.cache();
  const Task& task = *preemptor.task;
  const MustFree must_free = must_free_on(overlay, task, node, Clearing::OnlySchedulersRules);
  if (must_free.is_met(victim_set) || is_kept_for_starving(overlay, preemptor, node) ||
      check_suitability(task, node, cache.settings()) ||
      !choose_victims(cache, preemptor, must_free, candidates_on(cache, preemptor, node, must_free),
                      victim_set)) {
    return std::nullopt;
  }
  const bool clear = must_free_on(overlay, task, node, Clearing::Exclusivity).is_met(victim_set);
  if (!clear || !has_quota(preemptor, victim_set)) {
    return std::nullopt;
  }
  return cost_of(cache, victim_set, 0, must_free);
}

/// A job that is broken for one node may leave room on another, where the other victims are not
/// needed. Spares those, and returns the node that the pod then takes.
const NodeState* move_to_freed_node(const Overlay& overlay, const Preemptor& preemptor,
                                    std::span<const NodeState* const> offered,
                                    const NodeState* node, VictimSet& victim_set) {
  const Task& task = *preemptor.task;
  const auto has_room = [&](const NodeState* other) {
    return victim_set.freed(*other, pods_resource()) > 0 &&
           !is_kept_for_starving(overlay, preemptor, *other) &&
           !check_suitability(task, *other, overlay.cache().settings()) &&
           must_free_on(overlay, task, *other, Clearing::Exclusivity).is_met(victim_set);
  };
  victim_set.put_back(0, [&](const Task&) {
    return std::ranges::any_of(offered, has_room) && has_quota(preemptor, victim_set);
  });
  return has_room(node) ? node : *std::ranges::find_if(offered, has_room);
}

}  // namespace

std::optional<EvictionPlan> plan_preemption(const Cache& cache, const Preemptor& preemptor,
                                            std::span<const NodeState* const> nodes) {
  const Overlay overlay = without(cache, {preemptor.task});
  VictimSet victim_set{cache};
  Offers offers;
  for (const NodeState* node : nodes) {
    if (auto cost = preempt_on(overlay, preemptor, *node, victim_set)) {
      offers.add({.node = node, .cost = std::move(*cost)});
    }
    victim_set.truncate(0);
  }
  const auto cheapest = offers.take_cheapest();
  if (!cheapest) {
    return std::nullopt;
  }
  preempt_on(overlay, preemptor, *cheapest->node, victim_set);
  const NodeState* node =
      victim_set.size() > kVictimsReplanned || victim_set.budget_violations() > 0
          ? cheapest->node
          : move_to_freed_node(overlay, preemptor, nodes, cheapest->node, victim_set);
  return EvictionPlan{.assignments = {{.task = preemptor.task, .node = node}},
                      .victims = victim_set.victims(),
                      .budget_violations = victim_set.budget_violations()};
}

std::optional<EvictionPlan> foresee_preemption(const Cache& cache, const Preemptor& preemptor) {
  const Task& task = *preemptor.task;
  std::vector<std::pair<std::int64_t, std::size_t>> slots;
  for_each_node(cache, task, [&](const NodeState& node) {
    if (!check_constraints(task, node)) {
      slots.emplace_back(lowest_priority_on(node), node.slot);
    }
    return true;
  });
  std::ranges::sort(slots);
  const Overlay overlay = without(cache, {&task});
  std::vector<const NodeState*> nodes;
  for (const auto& [priority, slot] : slots) {
    if (priority >= preemptor.ask->priority || nodes.size() == kNodesForeseen) {
      break;
    }
    const NodeState& node = *cache.nodes().at(slot);
    const MustFree must_free = must_free_on(overlay, task, node, Clearing::OnlySchedulersRules);
    if (must_free.might_be_met_by(candidates_on(cache, preemptor, node, must_free))) {
      nodes.push_back(&node);
    }
  }
  return plan_preemption(cache, preemptor, nodes);
}

}  // namespace muster
