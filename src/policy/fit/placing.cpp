#include "muster/policy/fit/placing.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "cohorts.hpp"
#include "favourites.hpp"
#include "free_placing.hpp"
#include "muster/cache/effort.hpp"
#include "muster/policy/fit/rank.hpp"

namespace muster {
namespace {

// Bounds on the search that follows when greedy orders fail.
constexpr std::size_t kLargestSearchedGroup = 64;
constexpr std::size_t kSearchSteps = 20'000;

const NodeState* former_place(const Overlay& overlay, const Task& task, const PlacingTerms& terms) {
  const auto home = overlay.home_of(task);
  // Room is kept for starving work where it will come free first, whatever the work prefers.
  if (home && home->use == RoomUse::Starving && terms.preferences_until != 0 &&
      terms.view.outlook == Outlook::Plan) {
    return nullptr;
  }
  return home ? home->node : overlay.cache().find_node(task.pod.nominated_node.view());
}

/// One attempt to place a gang, on its own layer of the overlay.
class Planner {
 public:
  Planner(const Overlay& base, const PlacingTerms& terms) : overlay_(base.layer()), terms_(terms) {}

  [[nodiscard]] const Assignments& assignments() const { return assignments_; }

  [[nodiscard]] Cohorts hardest_first(const Members& members) const {
    Cohorts cohorts = cohorts_of(overlay_.cache(), members);
    sort_by_choice(cohorts, overlay_, terms_);
    return cohorts;
  }

  /// Puts each member where it was before, if it still fits there. Returns the others.
  Members keep_places(const Members& members) {
    Members rest;
    for (const Task* member : members) {
      const NodeState* node = former_place(overlay_, *member, terms_);
      if (node != nullptr && terms_.keeps_places && terms_.view.outlook != Outlook::Empty &&
          fit_on_any(overlay_, *member, *node, terms_.view).fits()) {
        place(*member, *node);
      } else {
        rest.push_back(member);
      }
    }
    return rest;
  }

  /// Gives each member in turn the best node, until `most` have one.
  void place_greedily(const Cohorts& cohorts, Placement placement,
                      std::size_t most = std::numeric_limits<std::size_t>::max()) {
    NodeFinder finder{overlay_, terms_, cohorts};
    for (const Cohort& cohort : cohorts) {
      std::span<const Task* const> rest = cohort.members;
      rest = rest.first(std::min(rest.size(), most - assignments_.size()));
      if (terms_.follows_preferences(overlay_.cache())) {
        fill_favourites(cohort, nodes_to_compare(cohorts, cohort), placement, rest, finder);
      }
      if (rest.empty()) {
        continue;
      }
      if (!cohort.members.front()->pod.constraints->domain_rules->spread.empty()) {
        spread_out(cohort, rest, finder);
        continue;
      }
      // For pods of one shape, the choice of nodes does not change how many fit.
      const std::size_t compared =
          terms_.any_nodes && cohorts.size() == 1 ? 1 : nodes_to_compare(cohorts, cohort);
      const Task& sample = *cohort.members.front();
      const Ranker ranker{overlay_, sample, terms_.view.outlook};
      std::vector<Rank> ranks;
      finder.for_each(cohort, placement == Placement::Spread, [&](const NodeState& node) {
        if (!rest.empty() && fit_in(terms_.scope, overlay_, sample, node, terms_.view).fits()) {
          ranks.push_back(ranker.rank(node));
        }
        if (ranks.size() == compared) {
          fill_best(std::exchange(ranks, {}), placement, rest, finder);
        }
        return !rest.empty();
      });
      fill_best(std::move(ranks), placement, rest, finder);
    }
  }

  /// Tries every arrangement, depth first, for a bounded number of steps.
  bool search(const Cohorts& cohorts) {
    std::vector<Choices> choices;
    for (const Cohort& cohort : cohorts) {
      const Task& sample = *cohort.members.front();
      Nodes& nodes = choices.emplace_back(Choices{.members = &cohort.members}).nodes;
      for_each_candidate(
          overlay_, sample, terms_.view.outlook, terms_.scope, [&](const NodeState& node) {
            if (fit_in(terms_.scope, overlay_, sample, node, terms_.view).may_fit()) {
              nodes.push_back(&node);
            }
            return nodes.size() < nodes_to_compare(cohorts, cohort);
          });
    }
    return search(choices, 0, 0);
  }

 private:
  struct Choices {
    const Members* members = nullptr;
    Nodes nodes;
  };

  /// Places members from `rest` on the nodes that they like best, of up to `compared`.
  void fill_favourites(const Cohort& cohort, std::size_t compared, Placement placement,
                       std::span<const Task* const>& rest, NodeFinder& finder) {
    const Task& sample = *cohort.members.front();
    const Ranker ranker{overlay_, sample, terms_.view.outlook};
    std::vector<Rank> choice;
    finder.for_each(cohort, placement == Placement::Spread, [&](const NodeState& node) {
      if (stays_in_choice(fit_in(terms_.scope, overlay_, sample, node, terms_.view))) {
        choice.push_back(ranker.rank(node));
      }
      return choice.size() < compared;
    });
    Favourites favourites{overlay_, sample, terms_, placement, choice};
    for (; !rest.empty() && terms_.follows_preferences(overlay_.cache()); rest = rest.subspan(1)) {
      const NodeState* node = favourites.best_for(*rest.front());
      if (node == nullptr) {
        return;
      }
      place(*rest.front(), *node);
      finder.refresh(*node);
      favourites.note_placed(*rest.front());
    }
  }

  /// Gives each domain one member in turn, since a domain that is ahead must wait for the others.
  void spread_out(const Cohort& cohort, std::span<const Task* const> rest, NodeFinder& finder) {
    const Task& sample = *cohort.members.front();
    const Ranker ranker{overlay_, sample, terms_.view.outlook};
    std::map<std::vector<Symbol>, std::vector<Rank>> by_domain;
    finder.for_each(cohort, false, [&](const NodeState& node) {
      if (fit_in(terms_.scope, overlay_, sample, node, terms_.view).may_fit()) {
        std::vector<Symbol> domain;
        for (const SpreadRule& rule : sample.pod.constraints->domain_rules->spread) {
          domain.push_back(label_value(node.node.labels, rule.term.topology_key));
        }
        by_domain[domain].push_back(ranker.rank(node));
      }
      return true;
    });
    const RankOrder order{terms_.view.outlook == Outlook::Empty
                              ? Placement::Spread
                              : placement_of(sample, overlay_.cache())};
    const auto worse = [&](const Rank& a, const Rank& b) { return order(b, a); };
    std::vector<std::vector<Rank>> heaps;
    for (auto& [domain, ranks] : by_domain) {
      std::ranges::make_heap(heaps.emplace_back(std::move(ranks)), worse);
    }
    for (std::size_t before = 0;
         !rest.empty() && std::exchange(before, rest.size()) != rest.size();) {
      std::erase_if(heaps, [](const std::vector<Rank>& heap) { return heap.empty(); });
      std::ranges::sort(heaps, order, [](const std::vector<Rank>& heap) { return heap.front(); });
      for (auto heap = heaps.begin(); heap != heaps.end() && !rest.empty(); ++heap) {
        rest = rest.subspan(place_on_best(*heap, worse, *rest.front(), finder) ? 1 : 0);
      }
    }
  }

  /// Drops the nodes that are full. Returns false if none takes the member now.
  template <typename Worse>
  bool place_on_best(std::vector<Rank>& heap, const Worse& worse, const Task& member,
                     NodeFinder& finder) {
    while (!heap.empty()) {
      const NodeState& node = *heap.front().node;
      const Fit fit = fit_on_offered(overlay_, member, node, terms_.view);
      if (fit.broken_rule == Rule::TopologySpread) {
        return false;
      }
      std::ranges::pop_heap(heap, worse);
      if (fit.fits()) {
        place(member, node);
        finder.refresh(node);
        heap.back() = rank_of(overlay_, member, node, terms_.view.outlook);
        std::ranges::push_heap(heap, worse);
        return true;
      }
      heap.pop_back();
    }
    return false;
  }

  /// Places members from `rest` on these nodes, best first, until none of the nodes has room.
  void fill_best(std::vector<Rank> heap, Placement placement, std::span<const Task* const>& rest,
                 NodeFinder& finder) {
    const auto worse = [order = RankOrder{placement}](const Rank& a, const Rank& b) {
      return order(b, a);
    };
    std::ranges::make_heap(heap, worse);
    while (!rest.empty() && place_on_best(heap, worse, *rest.front(), finder)) {
      rest = rest.subspan(1);
    }
  }

  /// Members of one shape take nodes in order, since swapping them changes nothing but their
  /// spread.
  bool search(std::span<const Choices> choices, std::size_t member, std::size_t first_node) {
    if (choices.empty()) {
      return true;
    }
    const auto& [members, nodes] = choices.front();
    if (member == members->size()) {
      return search(choices.subspan(1), 0, 0);
    }
    const Task& task = *(*members)[member];
    for (std::size_t i = first_node; i < nodes.size() && steps_++ < kSearchSteps; ++i) {
      const NodeState& node = *nodes[i];
      if (!fit_on_offered(overlay_, task, node, terms_.view).fits()) {
        continue;
      }
      place(task, node);
      if (search(choices, member + 1, task.pod.constraints->domain_rules->spread.empty() ? i : 0)) {
        return true;
      }
      overlay_.unassign(task, node);
      assignments_.pop_back();
    }
    return false;
  }

  void place(const Task& task, const NodeState& node) {
    overlay_.cache().note_effort(effort::kChange);
    overlay_.assign(task, node, terms_.view.outlook);
    assignments_.push_back({.task = &task, .node = &node});
  }

  Overlay overlay_;
  const PlacingTerms& terms_;
  Assignments assignments_;
  std::size_t steps_ = 0;
};

}  // namespace

Members members_of(const Assignments& assignments) {
  Members members(assignments.size());
  std::ranges::transform(assignments, members.begin(), &Assignment::task);
  return members;
}

Assignments place_freely(const Overlay& overlay, const Members& members,
                         const PlacingTerms& terms) {
  if (members.empty()) {
    return {};
  }
  const Placement placement = terms.view.outlook == Outlook::Empty
                                  ? Placement::Spread
                                  : placement_of(*members.front(), overlay.cache());
  Planner first{overlay, terms};
  const Members rest = first.keep_places(members);
  Cohorts cohorts = first.hardest_first(rest);
  first.place_greedily(cohorts, placement);
  if (first.assignments().size() == members.size()) {
    return first.assignments();
  }

  Planner packed{overlay, terms};
  if (rest.size() != members.size()) {
    cohorts = packed.hardest_first(members);
  }
  // For members of one shape, any order finds all the room that there is.
  const bool any_order = cohorts.size() == 1 && !members.front()->pod.constraints->domain_rules;
  if (any_order || !might_all_fit(cohorts, overlay, terms)) {
    return first.assignments();
  }
  packed.place_greedily(cohorts, Placement::Pack);
  if (packed.assignments().size() == members.size()) {
    return packed.assignments();
  }
  Planner searched{overlay, terms};
  return members.size() <= kLargestSearchedGroup && searched.search(cohorts)
             ? searched.assignments()
             : first.assignments();
}

Assignments place_any(const Overlay& overlay, const Members& members, std::size_t wanted,
                      const PlacingTerms& terms) {
  Cohorts cohorts = cohorts_of(overlay.cache(), members);
  std::ranges::stable_sort(cohorts, {}, &Cohort::size);
  Planner planner{overlay, terms};
  planner.place_greedily(cohorts, Placement::Pack, wanted);
  return planner.assignments();
}

std::vector<Members> most_constrained_first(const Overlay& overlay, const Members& members,
                                            const PlacingTerms& terms) {
  Cohorts cohorts = cohorts_of(overlay.cache(), members);
  sort_by_choice(cohorts, overlay, terms);
  std::vector<Members> sets(cohorts.size());
  std::ranges::transform(cohorts, sets.begin(),
                         [](Cohort& cohort) { return std::move(cohort.members); });
  return sets;
}

}  // namespace muster
