// Placing a gang twice: once to learn that it fits, and again to follow its preferences.
#include <algorithm>
#include <utility>

#include "favourites.hpp"
#include "free_placing.hpp"
#include "muster/cache/effort.hpp"
#include "muster/cache/workloads/pod_set.hpp"
#include "muster/model/names.hpp"

namespace muster {
namespace {

constexpr std::size_t kEffortOnPreferences = 5 * effort::kSearch;
/// How many times a gang in topology domains lowers its demands before it takes any node.
constexpr std::size_t kMostConcessions = 3;

/// The nodes that the sample fits, the best liked first.
std::vector<Rank> by_liking(const Overlay& overlay, const Task& sample, const PlacingTerms& terms) {
  std::vector<Rank> ranks;
  for_each_candidate(overlay, sample, terms.view.outlook, terms.scope, [&](const NodeState& node) {
    if (fit_in(terms.scope, overlay, sample, node, terms.view).may_fit()) {
      ranks.push_back({.node = &node});
    }
    return true;
  });
  Preferences{overlay, sample, terms.view.outlook, ranks}.weigh(ranks);
  std::ranges::stable_sort(ranks, std::greater{}, &Rank::preference);
  return ranks;
}

/// Domains are chosen by counting room. So this counts only the room on well-liked nodes, and then
/// on more and more of them, until the gang fits.
Assignments place_in_liked_domains(const Overlay& overlay, const Members& members,
                                   const Members& alike, PlacingTerms terms, Amount per_node) {
  const Task& sample = *alike.front();
  const std::vector<Rank> ranks = by_liking(overlay, sample, terms);
  std::vector<Amount> wanted(overlay.cache().nodes().extent());
  terms.wanted_by_slot = wanted;
  Amount room = 0;
  std::size_t concessions = 0;
  for (std::size_t i = 0; i < ranks.size() && terms.follows_preferences(overlay.cache()); ++i) {
    wanted[ranks[i].node->slot] = per_node;
    room += copies_on(overlay, sample, *ranks[i].node, terms.view, per_node);
    const bool ends_tier =
        i + 1 == ranks.size() ||
        (concessions < kMostConcessions && ranks[i + 1].preference != ranks[i].preference);
    if (ends_tier && room >= std::ssize(alike)) {
      ++concessions;
      if (Assignments found = place_by_layout(overlay, members, terms);
          found.size() == members.size()) {
        return found;
      }
    }
  }
  terms.wanted_by_slot = {};
  return place_by_layout(overlay, members, terms);
}

Assignments place_by_preference(const Overlay& overlay, const Members& members,
                                const Members& alike, const PlacingTerms& terms) {
  if (overlay.layout() == nullptr) {
    return place_freely(overlay, members, terms);
  }
  std::vector<Symbol> apart = kin_keys_of(overlay.cache(), alike.front()->pod).apart;
  const bool apart_by_host = std::erase(apart, Symbol{names::kHostname}) > 0;
  const auto is_stated = [](const Unit& unit) {
    return unit.required != nullptr || unit.members.front()->topology();
  };
  // What the gang says goes before the closeness that `--topology-levels` gives to every gang.
  if (!apart.empty() && std::ranges::none_of(overlay.layout()->units, is_stated)) {
    Overlay loose = overlay.layer();
    loose.set_layout(nullptr);
    return place_freely(loose, members, terms);
  }
  return place_in_liked_domains(overlay, members, alike, terms, apart_by_host ? 1 : INT32_MAX);
}

}  // namespace

Assignments place_members(const Overlay& overlay, const Members& members,
                          const PlacingTerms& terms) {
  const Cache& cache = overlay.cache();
  Assignments plain = place_by_layout(overlay, members, terms);
  const auto states_any = [](const Task* member) {
    return states_preferences(*member->pod.constraints);
  };
  // Work that is planned for a later time is placed again when that comes.
  if (plain.empty() || terms.any_nodes || terms.view.outlook == Outlook::Empty ||
      overlay.now() != cache.now() ||
      (cache.preferrers().empty() && std::ranges::none_of(members, states_any))) {
    return plain;
  }
  const PodSets shapes = pod_sets_of(cache, members);
  const auto is_concerned = [&](const PodSet& set) {
    return meets_preferences(cache, set.model());
  };
  // If only some members fit, others of them might need other victims.
  const bool are_interchangeable = shapes.size() == 1 && overlay.layout() == nullptr;
  if ((plain.size() < members.size() && !are_interchangeable) ||
      std::ranges::none_of(shapes, is_concerned)) {
    return plain;
  }
  PlacingTerms liking = terms;
  liking.why_not = nullptr;
  liking.preferences_until = cache.effort() + kEffortOnPreferences;
  Assignments preferred = place_by_preference(overlay, members, commonest_of(shapes), liking);
  return std::move(preferred.size() < plain.size() ? plain : preferred);
}

}  // namespace muster
