#include "muster/policy/fit/neighbours.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "muster/cache/effort.hpp"
#include "muster/policy/fit/room.hpp"

namespace muster {
namespace {

bool meets_all(const Cache& cache, const std::vector<PodTerm>& terms, const Pod& pod) {
  return !terms.empty() &&
         std::ranges::all_of(terms, [&](const PodTerm& term) { return cache.is_among(term, pod); });
}

bool takes_part_in_hard(const Constraints& owner, std::size_t rule, const NodeState& node) {
  const std::vector<SpreadRule>& rules = owner.domain_rules->spread;
  return takes_part(owner, rules, rules[rule], node);
}

}  // namespace

bool has_spread_keys(const std::vector<SpreadRule>& rules, const NodeState& node) {
  return std::ranges::all_of(rules, [&](const SpreadRule& rule) {
    return find_label(node.node.labels, rule.term.topology_key) != nullptr;
  });
}

bool takes_part(const Constraints& owner, const std::vector<SpreadRule>& rules,
                const SpreadRule& rule, const NodeState& node) {
  return node.present && has_spread_keys(rules, node) &&
         (!rule.honours_affinity || selects(owner, node.node)) &&
         (!rule.honours_taints || tolerates_taints(owner, node.node));
}

bool is_spread_with(const Cache& cache, const PodTerm& term, const Pod& pod) {
  // kube-scheduler counts no terminating pod, and none for a selector that is empty.
  return !pod.deletion && !term.pods.empty() && cache.is_among(term, pod);
}

bool is_wanted_by(const Cache& cache, const Pod& pod, const Pod& other) {
  return pod.constraints->domain_rules &&
         meets_all(cache, pod.constraints->domain_rules->together, other);
}

std::int32_t Neighbours::Tally::in(const Symbol& domain) const {
  const auto found = by_domain.find(domain);
  return found == by_domain.end() ? 0 : found->second;
}

void Neighbours::note_placed(const Task& task) {
  if (!task.pod.constraints->domain_rules) {
    return;
  }
  for (const PodTerm& term : task.pod.constraints->domain_rules->apart) {
    if (std::ranges::count(planned_terms_, term) == 0) {
      planned_terms_.push_back(term);
      last_uid_.reset();
    }
  }
}

bool Neighbours::is_counted(const Overlay& overlay, const Query& query, const NodeState& node,
                            const Occupancy::Occupant& occupant) {
  const Pod& pod = occupant.task->pod;
  const bool is_there = counts_against(overlay, node, occupant, query.view);
  switch (query.role) {
    case Role::Avoided:
      return is_there && overlay.cache().is_among(query.term, pod);
    case Role::Avoiding:
      return is_there && std::ranges::count(pod.constraints->domain_rules->apart, query.term) > 0;
    case Role::Wanted:
      // A pod could not do without these even in an otherwise empty cluster.
      return (is_there ||
              (query.view.outlook == Outlook::Empty && occupant.use == RoomUse::Firm)) &&
             occupant.use != RoomUse::Starving && occupant.use != RoomUse::Awaited &&
             meets_all(overlay.cache(), query.owner.domain_rules->together, pod);
    case Role::Spread:
      break;
  }
  return is_there && occupant.use != RoomUse::Starving &&
         is_spread_with(overlay.cache(), query.term, pod);
}

void Neighbours::recount(const Overlay& overlay, Tally& tally, const NodeState& node) {
  const Query& query = tally.query;
  const Symbol* domain = find_label(node.node.labels, query.term.topology_key);
  if (domain == nullptr ||
      (query.role == Role::Spread && !takes_part_in_hard(query.owner, query.rule, node))) {
    return;
  }
  const auto& occupants = overlay.at(node).occupants;
  overlay.cache().note_effort(effort::kNode + occupants.size());
  const auto count = static_cast<std::int32_t>(std::ranges::count_if(
      occupants, [&](const auto& occupant) { return is_counted(overlay, query, node, occupant); }));
  const std::int32_t change = count - std::exchange(tally.by_node[&node], count);
  tally.by_domain[*domain] += change;
  tally.total += change;
  tally.least.reset();
}

std::size_t Neighbours::tally_of(const Overlay& overlay, Query query) {
  const Cache& cache = overlay.cache();
  const auto position = static_cast<std::size_t>(std::ranges::find(tallies_, query, &Tally::query) -
                                                 tallies_.begin());
  if (position < tallies_.size()) {
    return position;
  }
  Tally& tally = tallies_.emplace_back(Tally{.query = std::move(query)});
  const PodTerm& term = tally.query.term;
  if (tally.query.role == Role::Spread) {
    cache.note_effort(cache.nodes().size());
    cache.nodes().for_each([&](const NodeState& node) {
      if (takes_part_in_hard(tally.query.owner, tally.query.rule, node)) {
        tally.by_domain.try_emplace(label_value(node.node.labels, term.topology_key));
      }
    });
  }
  if (tally.query.role != Role::Avoiding) {
    for (const NodeState* node : cache.nodes_with(term)) {
      recount(overlay, tally, *node);
    }
  } else if (const auto found = cache.repellers().find(term); found != cache.repellers().end()) {
    for (const auto& [slot, pods] : found->second) {
      recount(overlay, tally, *cache.nodes().at(slot));
    }
  }
  return position;
}

void Neighbours::find_tallies(const Overlay& overlay, const Task& task, const Viewpoint& view) {
  const Cache& cache = overlay.cache();
  const Constraints& own = *task.pod.constraints;
  const auto add = [&](Query query) {
    query.view = view;
    last_tallies_.push_back(tally_of(overlay, std::move(query)));
  };
  const auto add_if_avoided = [&](const PodTerm& term) {
    cache.note_effort(effort::kComparison);
    if (cache.is_among(term, task.pod)) {
      add({.role = Role::Avoiding, .term = term});
    }
  };
  last_tallies_.clear();
  for (const auto& [term, by_slot] : cache.repellers()) {
    add_if_avoided(term);
  }
  std::ranges::for_each(planned_terms_, add_if_avoided);
  for (const PodTerm& term : own.domain_rules->apart) {
    add({.role = Role::Avoided, .term = term});
  }
  for (const PodTerm& term : own.domain_rules->together) {
    add({.role = Role::Wanted, .term = term, .owner = {.domain_rules = own.domain_rules}});
  }
  for (std::size_t rule = 0; rule < own.domain_rules->spread.size(); ++rule) {
    add({.role = Role::Spread,
         .term = own.domain_rules->spread[rule].term,
         .owner = own,
         .rule = rule});
  }
}

const std::vector<std::size_t>& Neighbours::tallies_for(const Overlay& overlay, const Task& task,
                                                        const Viewpoint& view) {
  if (last_uid_ != task.pod.uid || last_view_ != view) {
    last_uid_ = task.pod.uid;
    last_view_ = view;
    find_tallies(overlay, task, view);
  }
  for (const std::size_t position : last_tallies_) {
    for (Tally& tally = tallies_[position]; tally.edits_seen < edited_.size();) {
      recount(overlay, tally, *edited_[tally.edits_seen++]);
    }
  }
  return last_tallies_;
}

std::optional<std::int32_t> Neighbours::surplus(const Cache& cache, Tally& tally, const Task& task,
                                                const NodeState& node) const {
  const Query& query = tally.query;
  const Symbol* domain = find_label(node.node.labels, query.term.topology_key);
  if (query.role == Role::Avoided || query.role == Role::Avoiding) {
    return domain == nullptr ? 0 : tally.in(*domain);
  }
  if (domain == nullptr) {
    return std::nullopt;
  }
  if (query.role == Role::Wanted) {
    // The first pod of a kind that wants its own kind may go to any domain.
    const auto has_none = [&](std::size_t position) {
      return tallies_[position].query.role != Role::Wanted || tallies_[position].total == 0;
    };
    const bool met = tally.in(*domain) > 0 || (std::ranges::all_of(last_tallies_, has_none) &&
                                               is_wanted_by(cache, task.pod, task.pod));
    return met ? std::optional{0} : std::nullopt;
  }
  const SpreadRule& rule = query.owner.domain_rules->spread[query.rule];
  if (!tally.least) {
    cache.note_effort(tally.by_domain.size() / 16);
    tally.least = std::ssize(tally.by_domain) < rule.min_domains
                      ? 0
                      : std::ranges::min_element(
                            tally.by_domain, {}, [](const auto& entry) { return entry.second; })
                            ->second;
  }
  const std::int32_t itself = matches(query.term.pods, *task.pod.labels) ? 1 : 0;
  return std::max(0, tally.in(*domain) + itself - *tally.least - rule.max_skew);
}

std::optional<Rule> Neighbours::broken_rule(const Overlay& overlay, const Task& task,
                                            const NodeState& node, const Viewpoint& view,
                                            bool only_apart) {
  for (const std::size_t position : tallies_for(overlay, task, view)) {
    const Role role = tallies_[position].query.role;
    const Rule rule = role == Role::Wanted   ? Rule::PodAffinity
                      : role == Role::Spread ? Rule::TopologySpread
                                             : Rule::AntiAffinity;
    if ((rule == Rule::AntiAffinity || !only_apart) &&
        surplus(overlay.cache(), tallies_[position], task, node) != 0) {
      return rule;
    }
  }
  return std::nullopt;
}

std::optional<std::vector<InTheWay>> Neighbours::in_the_way(const Overlay& overlay,
                                                            const Task& task, const NodeState& node,
                                                            const Viewpoint& view) {
  std::vector<InTheWay> found;
  for (const std::size_t position : tallies_for(overlay, task, view)) {
    Tally& tally = tallies_[position];
    const std::optional<std::int32_t> count = surplus(overlay.cache(), tally, task, node);
    if (!count) {
      return std::nullopt;
    }
    if (*count == 0) {
      continue;
    }
    InTheWay& crowd = found.emplace_back(InTheWay{.count = static_cast<std::size_t>(*count)});
    const Symbol& key = tally.query.term.topology_key;
    overlay.cache().note_effort(tally.by_node.size());
    for (const auto& [other, pods] : tally.by_node) {
      const bool shares_domain =
          pods > 0 && label_value(other->node.labels, key) == label_value(node.node.labels, key);
      for (const auto& occupant : shares_domain ? std::span{overlay.at(*other).occupants}
                                                : std::span<const Occupancy::Occupant>{}) {
        if (is_counted(overlay, tally.query, *other, occupant)) {
          crowd.pods.push_back(occupant.task);
        }
      }
    }
  }
  return found;
}

}  // namespace muster
