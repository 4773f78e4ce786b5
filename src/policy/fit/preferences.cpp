#include "preferences.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "muster/cache/effort.hpp"

namespace muster {
namespace {

/// The nodes that may have a pod which this one's soft rules are about, or the other way round.
Nodes nodes_concerning(const Overlay& overlay, const Pod& pod) {
  const Cache& cache = overlay.cache();
  Nodes nodes = overlay.neighbours().edited();
  for_each_term(*pod.constraints->pod_preferences, [&](const PodTerm& term) {
    std::ranges::copy(cache.nodes_with(term), std::back_inserter(nodes));
  });
  cache.note_effort(cache.preferrers().size() * effort::kComparison);
  for (const auto& [term, by_slot] : cache.preferrers()) {
    if (cache.is_among(term, pod)) {
      for (const auto& [slot, pods] : by_slot) {
        nodes.push_back(cache.nodes().at(slot));
      }
    }
  }
  std::ranges::sort(nodes, {}, &NodeState::slot);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return nodes;
}

/// The least and the greatest of some numbers.
struct Extent {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();

  void add(double value) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
};

double part_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

bool meets_preferences(const Cache& cache, const Task& task) {
  cache.note_effort(cache.preferrers().size() * effort::kComparison);
  return states_preferences(*task.pod.constraints) ||
         std::ranges::any_of(cache.preferrers(), [&](const auto& entry) {
           return cache.is_among(entry.first, task.pod);
         });
}

void Preferences::ByDomain::add(const NodeState& node, std::int64_t amount) {
  if (const Symbol* domain = find_label(node.node.labels, key)) {
    sums[*domain] += amount;
  }
}

std::optional<std::int64_t> Preferences::ByDomain::at(const NodeState& node) const {
  const Symbol* domain = find_label(node.node.labels, key);
  if (domain == nullptr) {
    return std::nullopt;
  }
  const auto found = sums.find(*domain);
  return found == sums.end() ? 0 : found->second;
}

Preferences::Preferences(const Overlay& overlay, const Task& task, Outlook outlook,
                         std::span<const Rank> choice)
    : cache_(overlay.cache()), pod_(task.pod) {
  const std::vector<SpreadRule>& rules = pod_.constraints->pod_preferences->spread;
  for (const SpreadRule& rule : rules) {
    std::unordered_set<Symbol> domains;
    cache_.note_effort(choice.size() * effort::kNode);
    for (const Rank& rank : choice) {
      if (has_spread_keys(rules, *rank.node)) {
        domains.insert(label_value(rank.node->node.labels, rule.term.topology_key));
      }
    }
    crowds_.push_back({.pods = {.key = rule.term.topology_key},
                       .weight = std::log(static_cast<double>(domains.size() + 2))});
  }
  const RoomUses there = uses_against(outlook == Outlook::Later ? outlook : Outlook::Plan);
  for (const NodeState* node : nodes_concerning(overlay, pod_)) {
    const auto& occupants = overlay.at(*node).occupants;
    cache_.note_effort(effort::kNode + occupants.size());
    for (const Occupancy::Occupant& occupant : occupants) {
      if (there.has(occupant.use)) {
        add(occupant.task->pod, *node);
      }
    }
  }
}

void Preferences::add(const Pod& other, const NodeState& node) {
  add_weights(pod_, other, node);
  add_weights(other, pod_, node);
  const std::vector<SpreadRule>& rules = pod_.constraints->pod_preferences->spread;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (is_spread_with(cache_, rules[i].term, other) &&
        takes_part(*pod_.constraints, rules, rules[i], node)) {
      crowds_[i].pods.add(node, 1);
    }
  }
}

void Preferences::add_weights(const Pod& owner, const Pod& other, const NodeState& node) {
  for (const auto& [weight, term] : owner.constraints->pod_preferences->affinity) {
    if (cache_.is_among(term, other)) {
      const auto known = std::ranges::find(weights_, term.topology_key, &ByDomain::key);
      (known != weights_.end() ? *known : weights_.emplace_back(ByDomain{.key = term.topology_key}))
          .add(node, weight);
    }
  }
}

Liking Preferences::of(const NodeState& node) const {
  const Constraints& own = *pod_.constraints;
  cache_.note_effort(effort::kComparison *
                     (1 + own.preferred_nodes.size() + weights_.size() + crowds_.size()));
  Liking liking{.node_weights = preference_for(own, node.node), .spreads = !crowds_.empty()};
  for (const ByDomain& weights : weights_) {
    liking.pod_weights += weights.at(node).value_or(0);
  }
  for (std::size_t i = 0; i < crowds_.size(); ++i) {
    const std::optional<std::int64_t> pods = crowds_[i].pods.at(node);
    liking.spreads &= pods.has_value();
    liking.crowding += (static_cast<double>(pods.value_or(0)) * crowds_[i].weight) +
                       (own.pod_preferences->spread[i].max_skew - 1);
  }
  return liking;
}

void Preferences::weigh(std::span<Rank> ranks) const {
  std::vector<Liking> likings;
  likings.reserve(ranks.size());
  Extent by_node;
  Extent by_pods;
  Extent crowding;
  for (const Rank& rank : ranks) {
    Liking& liking = likings.emplace_back(of(*rank.node));
    liking.crowding = std::round(liking.crowding);
    by_node.add(static_cast<double>(liking.node_weights));
    by_pods.add(static_cast<double>(liking.pod_weights));
    if (liking.spreads) {
      crowding.add(liking.crowding);
    }
  }
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const Liking& liking = likings[i];
    ranks[i].preference = static_cast<float>(
        part_of(static_cast<double>(liking.node_weights), by_node.most) +
        part_of(static_cast<double>(liking.pod_weights) - by_pods.least,
                by_pods.most - by_pods.least) +
        (liking.spreads ? 1 - part_of(liking.crowding - crowding.least, crowding.most) : 0));
  }
}

KinKeys kin_keys_of(const Cache& cache, const Pod& pod) {
  KinKeys keys;
  for (const auto& [weight, term] : pod.constraints->pod_preferences->affinity) {
    if (cache.is_among(term, pod)) {
      (weight > 0 ? keys.near : keys.apart).push_back(term.topology_key);
    }
  }
  for (const SpreadRule& rule : pod.constraints->pod_preferences->spread) {
    if (is_spread_with(cache, rule.term, pod)) {
      keys.apart.push_back(rule.term.topology_key);
    }
  }
  return keys;
}

}  // namespace muster
