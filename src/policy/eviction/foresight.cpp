#include <algorithm>
#include <unordered_set>

#include "muster/policy/decide.hpp"
#include "muster/policy/decide_eviction.hpp"
#include "muster/policy/time/timeline.hpp"

namespace muster {
namespace {

bool still_fits(const Timeline& future, Ask ask, const Assignments& assignments) {
  Nodes nodes(assignments.size());
  std::ranges::transform(assignments, nodes.begin(), &Assignment::node);
  ask.scope = Scope::among(nodes);
  ask.future = &future;
  ask.any_part = false;
  ask.precedence = Viewpoint::kAboveAll;
  return fits(decide(future.cache(), ask, Detail::Verdict));
}

}  // namespace

Members victims_spared_by(const Cache& cache, const Ask& ask, const EvictionPlan& plan,
                          const Ask& next, const EvictionPlan& next_plan) {
  const std::size_t last_effort = cache.effort() + (effort::kSearch / 8);
  const auto leader_of = [](const Victim& victim) {
    return victim.breaker == nullptr ? victim.task : victim.breaker;
  };
  std::unordered_set<const Task*> spared;
  for (const Victim& candidate : plan.victims) {
    if (leader_of(candidate) != candidate.task || cache.effort() > last_effort) {
      continue;
    }
    std::unordered_set<const Task*> staying = spared;
    for (const Victim& victim : plan.victims) {
      if (leader_of(victim) == candidate.task) {
        staying.insert(victim.task);
      }
    }
    Timeline future{cache};
    future.set_kept_quota({});
    for (const Task* task : cache.evicting()) {
      if (!staying.contains(task)) {
        future.end(*task);
      }
    }
    for (const Victim& victim : next_plan.victims) {
      future.end(*victim.task);
    }
    if (!still_fits(future, next, next_plan.assignments)) {
      continue;
    }
    future.start(next, next_plan.assignments);
    if (still_fits(future, ask, plan.assignments)) {
      spared = std::move(staying);
    }
  }
  Members found;
  std::ranges::copy_if(cache.evicting(), std::back_inserter(found),
                       [&](const Task* task) { return spared.contains(task); });
  return found;
}

}  // namespace muster
