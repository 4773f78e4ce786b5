#include "time/node_picking.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "muster/cache/effort.hpp"
#include "muster/policy/fit/overlay.hpp"
#include "muster/policy/time/time_rules.hpp"
#include "muster/policy/time/window_rules.hpp"

namespace muster {
namespace {

struct NodeOnOffer {
  const NodeState* node = nullptr;
  bool is_broken = false;
  bool clashes = false;
  bool is_new = true;
  Time free_at;  ///< no earlier than the window's start
  std::size_t pods_in_the_way = 0;

  [[nodiscard]] auto merit() const { return std::tie(is_broken, clashes, is_new, free_at); }
};

/// Nodes are cordoned and shut down in the course of maintenance, and that must not move it.
bool has_failed(const Window& window, const NodeState& node, Time now) {
  return window.is_maintenance() ? node.unreachable && now < window.start() : !node.in_service;
}

bool is_open_to(const Window& window, const NodeState& node) {
  return node.present && window.selects(node.node) && keeps(window, node);
}

NodeOnOffer weigh(const Cache& cache, const Window& window, const NodeState& node, bool is_new) {
  NodeOnOffer candidate{
      .node = &node,
      .is_broken = is_new ? !node.in_service : has_failed(window, node, cache.now()),
      .clashes =
          is_new && std::ranges::any_of(
                        node.windows, [&](const Window* other) { return window.overlaps(*other); }),
      .is_new = is_new,
      .free_at = std::max(window.start(), cache.now())};
  cache.note_effort(node.occupancy.occupants.size() * effort::kPod);
  const Time wanted_from = candidate.free_at;
  for (const Occupancy::Occupant& occupant : node.occupancy.occupants) {
    const Task& task = *occupant.task;
    if (occupant.use != RoomUse::NodeBound && occupant.use != RoomUse::Starving &&
        !is_guest(window, *task.account)) {
      const Time end = expected_end(cache, task);
      candidate.free_at = std::max(candidate.free_at, end);
      candidate.pods_in_the_way += end > wanted_from ? 1 : 0;
    }
  }
  return candidate;
}

/// Adds `count` of the equally good candidates to `picked`. At each level it goes to the domains of
/// the nodes that it has, then to the tightest that holds the rest, and then to the largest.
void add_close_together(std::vector<NodeOnOffer> equals, std::size_t count,
                        std::span<const Symbol> levels, Nodes& picked) {
  if (levels.empty()) {
    std::ranges::sort(equals, {}, [](const NodeOnOffer& each) {
      return std::tie(each.pods_in_the_way, each.node->node.name);
    });
    std::ranges::transform(std::span{equals}.first(count), std::back_inserter(picked),
                           &NodeOnOffer::node);
    return;
  }
  const auto domain_of = [&](const NodeState* node) {
    return label_value(node->node.labels, levels.front());
  };
  std::map<Symbol, std::vector<NodeOnOffer>> domains;
  std::map<Symbol, std::ptrdiff_t> picked_in;
  for (const NodeOnOffer& each : equals) {
    domains[domain_of(each.node)].push_back(each);
  }
  for (const NodeState* node : picked) {
    ++picked_in[domain_of(node)];
  }
  while (count > 0) {
    const auto best = std::ranges::min_element(domains, {}, [&](const auto& domain) {
      const auto size = std::ssize(domain.second);
      const bool holds_rest = domain.second.size() >= count;
      return std::tuple{-picked_in[domain.first], !holds_rest, holds_rest ? size : -size};
    });
    const std::size_t taken = std::min(count, best->second.size());
    add_close_together(std::move(best->second), taken, levels.subspan(1), picked);
    domains.erase(best);
    count -= taken;
  }
}

Nodes best_of(const Cache& cache, std::vector<NodeOnOffer> candidates, std::size_t count) {
  std::ranges::sort(candidates, {}, &NodeOnOffer::merit);
  const NodeOnOffer last = candidates[count - 1];
  Nodes picked;
  std::vector<NodeOnOffer> equals;
  for (const NodeOnOffer& each : candidates) {
    if (each.merit() < last.merit()) {
      picked.push_back(each.node);
    } else if (each.merit() == last.merit()) {
      equals.push_back(each);
    }
  }
  add_close_together(std::move(equals), count - picked.size(), cache.settings().topology_levels,
                     picked);
  return picked;
}

}  // namespace

std::vector<Symbol> pick_nodes(const Cache& cache, const Window& window,
                               const std::vector<Symbol>& had) {
  const auto wanted = static_cast<std::size_t>(*window.spec.nodes);
  const auto still_serves = [&](const Symbol& name) {
    const NodeState* node = cache.find_node(name.view());
    return node != nullptr && is_open_to(window, *node) && !has_failed(window, *node, cache.now());
  };
  if (had.size() == wanted && std::ranges::all_of(had, still_serves)) {
    return had;
  }
  std::size_t matching = 0;
  std::vector<NodeOnOffer> candidates;
  cache.nodes().for_each([&](const NodeState& node) {
    matching += node.present && window.selects(node.node) ? 1U : 0U;
    if (is_open_to(window, node)) {
      candidates.push_back(
          weigh(cache, window, node, !std::ranges::binary_search(had, node.node.name)));
    }
  });
  if (matching < wanted) {
    // A mistyped number must not close the cluster.
    std::erase_if(candidates, [](const NodeOnOffer& each) { return each.is_new; });
  }
  const std::size_t count = std::min(wanted, candidates.size());
  std::vector<Symbol> names;
  for (const NodeState* node :
       count == 0 ? Nodes{} : best_of(cache, std::move(candidates), count)) {
    names.push_back(node->node.name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace muster
