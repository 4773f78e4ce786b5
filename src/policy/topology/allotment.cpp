#include "allotment.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

namespace muster {
namespace {

struct Portion {
  const Domain* domain = nullptr;  ///< null for the nodes that lack the label
  Nodes nodes;
  std::int64_t capacity = 0;
};

/// Roomiest first, with the nodes of no domain last.
std::vector<Portion> portions_of(const Nodes& nodes, const Domains& level,
                                 const Capacities& capacities) {
  std::map<std::size_t, Portion> by_position;
  for (const NodeState* node : nodes) {
    if (capacities[node->slot] > 0) {
      const Domain* domain = level.of(*node);
      Portion& portion = by_position[domain == nullptr ? SIZE_MAX : domain->position];
      portion.domain = domain;
      portion.nodes.push_back(node);
      portion.capacity += capacities[node->slot];
    }
  }
  std::vector<Portion> portions;
  portions.reserve(by_position.size());
  for (auto& [position, portion] : by_position) {
    portions.push_back(std::move(portion));
  }
  std::ranges::stable_sort(portions, {}, [](const Portion& portion) {
    return std::pair{portion.domain == nullptr, -portion.capacity};
  });
  return portions;
}

/// The closest fit in one of these, and among those the fullest. Absent if none holds the pods.
std::optional<Allotment> tightest_of(std::span<const Portion> portions,
                                     std::span<const Domains* const> below, std::int64_t pods,
                                     const Capacities& capacities) {
  std::optional<Allotment> best;
  std::pair<std::int64_t, std::ptrdiff_t> best_fullness;
  for (const Portion& portion : portions) {
    if (portion.capacity < pods || (portion.domain == nullptr && &portion != portions.data())) {
      break;
    }
    Allotment inside = allot(portion.nodes, below, pods, capacities);
    // With equal room, the larger domain is the fuller.
    const std::pair fullness{portion.capacity,
                             portion.domain == nullptr ? 0 : -std::ssize(portion.domain->nodes)};
    if (!best || std::tie(inside.used, fullness) < std::tie(best->used, best_fullness)) {
      best = std::move(inside);
      best_fullness = fullness;
    }
  }
  return best;
}

}  // namespace

Allotment allot(const Nodes& nodes, std::span<const Domains* const> levels, std::int64_t pods,
                const Capacities& capacities) {
  if (levels.empty()) {
    return {.shares = {{.nodes = nodes, .pods = pods}}};
  }
  const std::vector<Portion> portions = portions_of(nodes, *levels.front(), capacities);
  Allotment whole{.used = std::vector<std::size_t>(levels.size())};
  for (std::span rest{portions}; pods > 0 && !rest.empty(); rest = rest.subspan(1)) {
    std::optional<Allotment> part = tightest_of(rest, levels.subspan(1), pods, capacities);
    pods -= part ? pods : rest.front().capacity;
    if (!part) {
      part = allot(rest.front().nodes, levels.subspan(1), rest.front().capacity, capacities);
    }
    std::ranges::move(part->shares, std::back_inserter(whole.shares));
    ++whole.used.front();
    for (std::size_t level = 0; level < part->used.size(); ++level) {
      whole.used[level + 1] += part->used[level];
    }
  }
  return whole;
}

}  // namespace muster
