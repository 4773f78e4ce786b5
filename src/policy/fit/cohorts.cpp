#include "cohorts.hpp"

#include <algorithm>
#include <map>

#include "muster/cache/effort.hpp"
#include "muster/cache/workloads/pod_set.hpp"

namespace muster {
namespace {

constexpr std::size_t kNodesForACohort = 5'000;
constexpr std::size_t kNodesForAGang = 20'000;
constexpr std::size_t kManyCohorts = 64;

bool are_few(const Cohorts& cohorts, const Cache& cache) {
  return cohorts.size() * std::min(cache.nodes().size(), kNodesForACohort) <= kNodesForAGang;
}

/// A pod like the pool's members, which asks for no more of anything than each of them does.
Task least_of_pool(const Cohorts& cohorts, const Cohort& member) {
  Task least = *member.members.front();
  Resources request = least.request();
  for (const Cohort& cohort : cohorts) {
    if (cohort.pool == member.pool) {
      request -= excess(request, cohort.members.front()->request());
    }
  }
  least.counted = Rare<Resources>(std::move(request));
  return least;
}

/// With `by_room_alone` it reads only the index, which is enough to compare cohorts of one pool.
std::size_t count_choices(const Overlay& overlay, const Task& task, const PlacingTerms& terms,
                          bool by_room_alone) {
  std::size_t choices = 0;
  for_each_candidate(overlay, task, terms.view.outlook, terms.scope, [&](const NodeState& node) {
    choices +=
        by_room_alone || fit_in(terms.scope, overlay, task, node, terms.view).fits() ? 1U : 0U;
    return choices < kNodesForACohort;
  });
  return choices;
}

}  // namespace

Cohorts cohorts_of(const Cache& cache, const Members& members) {
  const Resources& cluster = cache.queues().cluster().queue.spec.capability;
  std::map<Shape, std::size_t> pools;
  Cohorts cohorts;
  for (auto& [alike, minimum] : pod_sets_of(cache, members)) {
    Cohort& cohort = cohorts.emplace_back(Cohort{.members = std::move(alike)});
    Shape shape = shape_of(cache, *cohort.members.front());
    for (const auto& [resource, amount] : std::exchange(shape.request, {})) {
      if (resource != pods_resource()) {
        cohort.size = std::max(cohort.size, Ratio{amount, cluster[resource]});
      }
    }
    cohort.pool = pools.try_emplace(std::move(shape), pools.size()).first->second;
  }
  return cohorts;
}

void sort_by_choice(Cohorts& cohorts, const Overlay& overlay, const PlacingTerms& terms) {
  const bool few = are_few(cohorts, overlay.cache());
  const auto key_of = [&](const Cohort& cohort) -> const void* {
    return few ? cohort.members.front() : nullptr;
  };
  const bool one_pool =
      std::ranges::all_of(cohorts, [](const Cohort& cohort) { return cohort.pool == 0; });
  // Many cohorts are judged by their pool, and one pool needs no judging.
  std::map<std::pair<std::size_t, const void*>, std::size_t> choices;
  for (const Cohort& cohort : cohorts) {
    const auto [entry, added] = choices.try_emplace({cohort.pool, key_of(cohort)}, 0);
    if (added && cohorts.size() > 1 && (few || !one_pool)) {
      entry->second =
          count_choices(overlay, few ? *cohort.members.front() : least_of_pool(cohorts, cohort),
                        terms, one_pool && terms.scope.kind == Scope::Kind::Anywhere);
    }
  }
  const auto keys = [&](const Cohort& cohort) {
    return std::pair{choices.at({cohort.pool, key_of(cohort)}), few ? 0 : cohort.pool};
  };
  std::ranges::stable_sort(cohorts, [&](const Cohort& a, const Cohort& b) {
    return keys(a) != keys(b) ? keys(a) < keys(b) : a.size > b.size;
  });
  // A pod's affinity may be to a sibling, which must be placed first.
  std::ranges::stable_partition(cohorts, [&](const Cohort& cohort) {
    const Pod& pod = cohort.members.front()->pod;
    return pod.constraints->domain_rules->together.empty() ||
           is_wanted_by(overlay.cache(), pod, pod);
  });
}

std::size_t nodes_to_compare(const Cohorts& cohorts, const Cohort& cohort) {
  return std::max(std::min(kNodesForACohort,
                           (cohorts.size() <= kManyCohorts ? kNodesForAGang : kNodesForACohort) /
                               cohorts.size()),
                  cohort.members.size());
}

bool might_all_fit(const Cohorts& cohorts, const Overlay& overlay, const PlacingTerms& terms) {
  const auto holds = [&](const Task& task, Amount members) {
    for_each_candidate(overlay, task, terms.view.outlook, terms.scope, [&](const NodeState& node) {
      if (fit_in(terms.scope, overlay, task, node, terms.view).may_fit()) {
        members -= copies_on(overlay, task, node, terms.view, members);
      }
      return members > 0;
    });
    return members <= 0;
  };
  std::map<std::size_t, std::pair<const Cohort*, Amount>> pools;
  for (const Cohort& cohort : cohorts) {
    pools.try_emplace(cohort.pool, &cohort, 0).first->second.second += std::ssize(cohort.members);
  }
  const auto cohort_fits = [&](const Cohort& cohort) {
    return holds(*cohort.members.front(), std::ssize(cohort.members));
  };
  const auto pool_fits = [&](const auto& pool) {
    return holds(least_of_pool(cohorts, *pool.second.first), pool.second.second);
  };
  return pools.size() > kManyCohorts ||
         (std::ranges::all_of(pools, pool_fits) &&
          (cohorts.size() > kManyCohorts || std::ranges::all_of(cohorts, cohort_fits)));
}

NodeFinder::NodeFinder(const Overlay& overlay, const PlacingTerms& terms, const Cohorts& cohorts)
    : overlay_(overlay), terms_(terms), cohorts_(cohorts) {
  if (!are_few(cohorts, overlay.cache())) {
    for (const Cohort& cohort : cohorts) {
      pool_sizes_.resize(std::max(pool_sizes_.size(), cohort.pool + 1));
      ++pool_sizes_[cohort.pool];
    }
  }
}

bool NodeFinder::index_pool_of(const Cohort& cohort) {
  if (pool_ == cohort.pool) {
    return true;
  }
  pool_.reset();
  if (pool_sizes_.empty() || pool_sizes_[cohort.pool] == 1) {
    return false;
  }
  pool_ = cohort.pool;
  room_ = {};
  resources_ = {};
  for (const Cohort& other : cohorts_) {
    resources_.add(other.members.front()->request(), other.pool == pool_ ? 1 : 0);
  }
  const Task least = least_of_pool(cohorts_, cohort);
  for_each_candidate(
      overlay_, least, terms_.view.outlook, terms_.scope, [&](const NodeState& node) {
        if (terms_.scope.kind == Scope::Kind::Offered || fit_to_constraints(least, node).fits()) {
          refresh(node);
        }
        return true;
      });
  return true;
}

void NodeFinder::refresh(const NodeState& node) {
  if (!pool_) {
    return;
  }
  overlay_.cache().note_effort(effort::kNode);
  for (const auto& entry : resources_) {
    room_.set(node.slot, entry.name, free_on(overlay_, node, entry.name, terms_.view));
  }
  // Its exclusive member has the node to itself, whatever room is left.
  const auto& occupants = overlay_.at(node).occupants;
  if (!occupants.empty() && occupants.back().task->traits.exclusivity == Exclusivity::Node &&
      counts_against(overlay_, node, occupants.back(), terms_.view)) {
    room_.set(node.slot, pods_resource(), 0);
  }
}

}  // namespace muster
