#include "muster/policy/placing.hpp"

#include <algorithm>
#include <limits>

#include "muster/policy/rank.hpp"

namespace muster {
namespace {

// Bounds on the search that follows when greedy orders fail.
constexpr std::size_t kLargestSearchedGroup = 64;
constexpr std::size_t kSearchSteps = 20'000;

/// Members of one shape, and the nodes where one of them fits before any is placed.
struct Cohort {
  Members members;
  std::vector<const NodeState*> nodes;
  Ratio size;  ///< one member's largest share of the cluster
};

const NodeState* former_place(const Cache& cache, const Task& task) {
  const auto footprint = footprint_of(task);
  return footprint ? footprint->node : cache.find_node(task.pod.nominated_node.view());
}

class Planner {
 public:
  Planner(const Overlay& base, const PlacingTerms& terms) : overlay_(base), terms_(terms) {}

  [[nodiscard]] std::vector<Cohort> cohorts_of(const Members& members) const {
    const Cache& cache = overlay_.cache();
    std::vector<Cohort> cohorts;
    for (Members& alike : group_by_shape(cache, members)) {
      Cohort& cohort = cohorts.emplace_back(Cohort{.members = std::move(alike)});
      const Task& sample = *cohort.members.front();
      const auto consider = [&](const NodeState& node) {
        if (!fit_on_any(overlay_, asker(sample), node)) {
          cohort.nodes.push_back(&node);
        }
        return true;
      };
      if (terms_.nodes.empty()) {
        for_each_node(cache, sample, consider);
      }
      for (const NodeState* node : terms_.nodes) {
        consider(*node);
      }
      const Resources& cluster = cache.queues().cluster().queue.spec.capability;
      for (const auto& [resource, amount] : sample.pod.request) {
        if (resource != pods_resource()) {
          cohort.size = std::max(cohort.size, Ratio{amount, cluster[resource]});
        }
      }
    }
    return cohorts;
  }

  /// Seats each member where it was, if it still fits there. Returns the others.
  Members keep_places(const Members& members) {
    Members rest;
    for (const Task* member : members) {
      const NodeState* node = former_place(overlay_.cache(), *member);
      if (node != nullptr && terms_.outlook != Outlook::Empty &&
          !fit_on_any(overlay_, asker(*member), *node)) {
        place(*member, *node);
      } else {
        rest.push_back(member);
      }
    }
    return rest;
  }

  void place_greedily(const std::vector<Cohort>& cohorts, Placement placement,
                      std::size_t most = std::numeric_limits<std::size_t>::max()) {
    const auto worse = [order = RankOrder{placement}](const Rank& a, const Rank& b) {
      return order(b, a);
    };
    std::vector<Rank> heap;
    for (const Cohort& cohort : cohorts) {
      const Asker sample = asker(*cohort.members.front());
      heap.clear();
      for (const NodeState* node : cohort.nodes) {
        heap.push_back(rank_of(overlay_, sample, *node));
      }
      std::ranges::make_heap(heap, worse);
      auto member = cohort.members.begin();
      while (member != cohort.members.end() && !heap.empty() && assignments_.size() < most) {
        std::ranges::pop_heap(heap, worse);
        const NodeState& node = *heap.back().node;
        if (fit_on_offered(overlay_, sample, node)) {
          heap.pop_back();
          continue;
        }
        place(**member++, node);
        heap.back() = rank_of(overlay_, sample, node);
        std::ranges::push_heap(heap, worse);
      }
    }
  }

  /// Depth first. Members of one shape take nodes in order, since swapping them changes nothing.
  bool search(std::span<const Cohort> cohorts, std::size_t member, std::size_t first_node) {
    if (cohorts.empty()) {
      return true;
    }
    const Cohort& cohort = cohorts.front();
    if (member == cohort.members.size()) {
      return search(cohorts.subspan(1), 0, 0);
    }
    const Task& task = *cohort.members[member];
    for (std::size_t i = first_node; i < cohort.nodes.size() && steps_++ < kSearchSteps; ++i) {
      const NodeState& node = *cohort.nodes[i];
      if (fit_on_offered(overlay_, asker(task), node)) {
        continue;
      }
      place(task, node);
      if (search(cohorts, member + 1, i)) {
        return true;
      }
      overlay_.unplace(task, node);
      assignments_.pop_back();
    }
    return false;
  }

  [[nodiscard]] const Assignments& assignments() const { return assignments_; }

 private:
  [[nodiscard]] Asker asker(const Task& task) const {
    return {.task = &task, .outlook = terms_.outlook, .precedence = terms_.precedence};
  }

  void place(const Task& task, const NodeState& node) {
    overlay_.place(task, node,
                   terms_.outlook == Outlook::Empty ? RoomUse::NodeBound : RoomUse::Reserved);
    assignments_.push_back({.task = &task, .node = &node});
  }

  Overlay overlay_;
  const PlacingTerms& terms_;
  Assignments assignments_;
  std::size_t steps_ = 0;
};

std::vector<Cohort> most_constrained_first(std::vector<Cohort> cohorts) {
  std::ranges::stable_sort(cohorts, [](const Cohort& a, const Cohort& b) {
    return a.nodes.size() != b.nodes.size() ? a.nodes.size() < b.nodes.size() : a.size > b.size;
  });
  return cohorts;
}

/// False if some shape does not fit even with the cluster to itself.
bool each_fits_alone(const Overlay& overlay, const std::vector<Cohort>& cohorts,
                     const PlacingTerms& terms) {
  return std::ranges::all_of(cohorts, [&](const Cohort& cohort) {
    Planner alone{overlay, terms};
    alone.place_greedily({cohort}, Placement::Pack);
    return alone.assignments().size() == cohort.members.size();
  });
}

}  // namespace

Assignments place_members(const Overlay& overlay, const Members& members,
                          const PlacingTerms& terms) {
  if (members.empty()) {
    return {};
  }
  const Placement placement = terms.outlook == Outlook::Empty
                                  ? Placement::Spread
                                  : placement_of(*members.front(), overlay.cache().settings());
  Planner first{overlay, terms};
  const Members rest = first.keep_places(members);
  std::vector<Cohort> cohorts = most_constrained_first(first.cohorts_of(rest));
  first.place_greedily(cohorts, placement);
  if (first.assignments().size() == members.size()) {
    return first.assignments();
  }

  // For members of one shape, any order finds every seat that there is.
  Planner packed{overlay, terms};
  if (rest.size() != members.size()) {
    cohorts = most_constrained_first(packed.cohorts_of(members));
  }
  if (cohorts.size() == 1 || !each_fits_alone(overlay, cohorts, terms)) {
    return first.assignments();
  }
  packed.place_greedily(cohorts, Placement::Pack);
  if (packed.assignments().size() == members.size()) {
    return packed.assignments();
  }
  Planner searched{overlay, terms};
  const bool found = members.size() <= kLargestSearchedGroup && searched.search(cohorts, 0, 0);
  return found ? searched.assignments() : first.assignments();
}

Assignments place_any(const Overlay& overlay, const Members& members, std::size_t wanted,
                      const PlacingTerms& terms) {
  Planner planner{overlay, terms};
  std::vector<Cohort> cohorts = planner.cohorts_of(members);
  std::ranges::stable_sort(cohorts, {}, &Cohort::size);
  planner.place_greedily(cohorts, Placement::Pack, wanted);
  return planner.assignments();
}

Overlay without(const Cache& cache, const Members& members) {
  Overlay overlay{cache};
  for (const Task* member : members) {
    overlay.lift(*member);
  }
  return overlay;
}

}  // namespace muster
