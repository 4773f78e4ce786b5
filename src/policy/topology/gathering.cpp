#include "gathering.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "fit/free_placing.hpp"
#include "muster/cache/effort.hpp"
#include "muster/policy/fit/rank.hpp"

namespace muster {
namespace {

struct Space {
  std::vector<const NodeState*> nodes;
  double room = 0;  ///< in pods like the sample, with fractions
};

/// The domains that have room, roomiest first.
std::vector<Space> spaces_for(const Overlay& overlay, const Members& members, const Domains& level,
                              const PlacingTerms& terms) {
  std::map<std::size_t, Space> by_position;
  const auto note = [&](const NodeState& node) {
    if (const Domain* domain = level.of(node)) {
      Space& space = by_position[domain->position];
      space.nodes.push_back(&node);
      space.room += std::max(
          0.0, 1 + rank_of(overlay, *members.front(), node, terms.view.outlook).room.approximate());
    }
  };
  if (terms.scope.kind == Scope::Kind::Anywhere) {
    for (const Domain& domain : level.all()) {
      std::ranges::for_each(domain.nodes, [&](const NodeState* node) { note(*node); });
    }
  } else {
    std::ranges::for_each(terms.scope.nodes, [&](const NodeState* node) { note(*node); });
  }
  std::vector<Space> spaces;
  for (auto& [position, space] : by_position) {
    overlay.cache().note_effort(space.nodes.size() * effort::kNode);
    if (space.room > 0) {
      spaces.push_back(std::move(space));
    }
  }
  std::ranges::stable_sort(spaces, std::greater{}, &Space::room);
  return spaces;
}

std::size_t domains_in(const Assignments& placed, const Domains& level) {
  std::set<const Domain*> domains;
  for (const Assignment& assignment : placed) {
    domains.insert(level.of(*assignment.node));
  }
  return domains.size();
}

}  // namespace

Assignments gather(const Overlay& overlay, Assignments placed, const Domains& level,
                   const PlacingTerms& terms) {
  if (domains_in(placed, level) < 2) {
    return placed;
  }
  Members members(placed.size());
  std::ranges::transform(placed, members.begin(), &Assignment::task);
  const std::vector<Space> spaces = spaces_for(overlay, members, level, terms);
  const auto fits_in = [&](std::span<const Space> some) {
    std::vector<const NodeState*> nodes;
    for (const Space& space : some) {
      nodes.insert(nodes.end(), space.nodes.begin(), space.nodes.end());
    }
    PlacingTerms within = terms;
    within.scope = Scope::among(nodes);
    Assignments found = place_freely(overlay, members, within);
    const bool whole = found.size() == members.size();
    if (whole) {
      placed = std::move(found);
    }
    return whole;
  };
  const std::size_t last_effort = overlay.cache().effort() + effort::kSearch;
  const auto may_go_on = [&] { return overlay.cache().effort() < last_effort; };
  std::size_t fewer = std::min(domains_in(placed, level) - 1, spaces.size());
  while (fewer > 1 && may_go_on() && fits_in(std::span{spaces}.first(fewer))) {
    fewer = domains_in(placed, level) - 1;
  }
  // One domain may do though the roomiest does not, and the fullest that does is the best.
  for (std::size_t i = spaces.size(); fewer == 1 && i > 0 && may_go_on(); --i) {
    fewer = fits_in(std::span{spaces}.subspan(i - 1, 1)) ? 0 : 1;
  }
  return placed;
}

}  // namespace muster
