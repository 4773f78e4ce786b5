// The search of the preempt verb, which has the offered nodes to choose from.
#include <algorithm>

#include "clearing.hpp"
#include "muster/policy/eviction_plan.hpp"

namespace muster {
namespace {

/// As many as kube-scheduler offers in a cluster of 5,000.
constexpr std::size_t kNodesForeseen = 500;

/// The pod's victims on one node, in an empty toll.
std::optional<Cost> preempt_on(const Overlay& overlay, const Entitlement& right,
                               const NodeState& node, Toll& toll) {
  const Cache& cache = overlay.cache();
  const Task& task = *right.task;
  const Shortfall shortfall = shortfall_on(overlay, task, node, Clearing::OnlySchedulersRules);
  if (shortfall.is_met(toll) || is_kept_for_starving(overlay, right, node) ||
      check_suitability(task, node, cache.settings()) ||
      !choose_victims(cache, right, shortfall, candidates_on(cache, right, node, shortfall),
                      toll)) {
    return std::nullopt;
  }
  const bool clear = shortfall_on(overlay, task, node, Clearing::Exclusivity).is_met(toll);
  if (!clear || !has_quota(right, toll)) {
    return std::nullopt;
  }
  return cost_of(cache, toll, 0, shortfall);
}

/// A job that is broken for one node may leave room on another, where the other victims are not
/// needed. Spares those, and returns the node that the pod then takes.
const NodeState* reseat(const Overlay& overlay, const Entitlement& right,
                        std::span<const NodeState* const> offered, const NodeState* node,
                        Toll& toll) {
  const Task& task = *right.task;
  const auto has_room = [&](const NodeState* other) {
    return toll.freed(*other, pods_resource()) > 0 &&
           !is_kept_for_starving(overlay, right, *other) &&
           !check_suitability(task, *other, overlay.cache().settings()) &&
           shortfall_on(overlay, task, *other, Clearing::Exclusivity).is_met(toll);
  };
  toll.put_back(0, [&](const Task&) {
    return std::ranges::any_of(offered, has_room) && has_quota(right, toll);
  });
  return has_room(node) ? node : *std::ranges::find_if(offered, has_room);
}

}  // namespace

std::optional<Displacement> plan_preemption(const Cache& cache, const Entitlement& right,
                                            std::span<const NodeState* const> nodes) {
  const Overlay overlay = without(cache, {right.task});
  Toll toll{cache};
  Offers offers;
  for (const NodeState* node : nodes) {
    if (auto cost = preempt_on(overlay, right, *node, toll)) {
      offers.add({.node = node, .cost = std::move(*cost)});
    }
    toll.truncate(0);
  }
  const auto cheapest = offers.take_cheapest();
  if (!cheapest) {
    return std::nullopt;
  }
  preempt_on(overlay, right, *cheapest->node, toll);
  const NodeState* node = toll.size() > kVictimsReseated || toll.budget_violations() > 0
                              ? cheapest->node
                              : reseat(overlay, right, nodes, cheapest->node, toll);
  return Displacement{.seats = {{.task = right.task, .node = node}},
                      .victims = toll.victims(),
                      .budget_violations = toll.budget_violations()};
}

std::optional<Displacement> foresee_preemption(const Cache& cache, const Entitlement& right) {
  const Task& task = *right.task;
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
    if (priority >= right.ask->priority || nodes.size() == kNodesForeseen) {
      break;
    }
    const NodeState& node = *cache.nodes().at(slot);
    const Shortfall shortfall = shortfall_on(overlay, task, node, Clearing::OnlySchedulersRules);
    if (shortfall.might_be_met_by(candidates_on(cache, right, node, shortfall))) {
      nodes.push_back(&node);
    }
  }
  return plan_preemption(cache, right, nodes);
}

}  // namespace muster
