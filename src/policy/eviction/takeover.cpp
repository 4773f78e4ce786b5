#include "takeover.hpp"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <unordered_set>
#include <vector>

#include "clearing.hpp"
#include "muster/policy/effort.hpp"
#include "muster/policy/fit.hpp"

namespace muster {
namespace {

/// No more pieces of work than this are displaced by one plan.
constexpr std::size_t kMostDisplaced = 32;

bool still_works(const EvictionPlan& plan, const Preemptor& preemptor, const Ask& ask) {
  const Cache& cache = preemptor.cache;
  Overlay overlay = ask.overlay(cache);
  VictimSet victim_set{cache};
  for (const Victim& victim : plan.victims) {
    overlay.evict(*victim.task);
    if (victim.chosen && !victim_set.has(*victim.task)) {
      victim_set.take(*victim.task);
    }
  }
  const Viewpoint view{
      .outlook = Outlook::Later, .precedence = Viewpoint::kAboveAll, .when = ask.when};
  const auto takes_its_node = [&](const Assignment& assignment) {
    const bool fits = fit_on_offered(overlay, *assignment.task, *assignment.node, view).fits();
    overlay.place(*assignment.task, *assignment.node, RoomUse::Reserved);
    return fits;
  };
  Preemptor trial = preemptor;
  trial.relief = ask.relief(cache);
  return std::ranges::all_of(plan.assignments, takes_its_node) && has_quota(trial, victim_set);
}

}  // namespace

Members displaceable_by(std::span<const Preemptor> preemptors) {
  const auto& awaiting = preemptors.front().cache.awaiting();
  std::unordered_set<const void*> safe;
  for (const Task* task : awaiting) {
    if (std::ranges::none_of(preemptors, [&](const Preemptor& preemptor) {
          return may_displace(preemptor, *task);
        })) {
      safe.insert(work_of(*task));
    }
  }
  Members found;
  std::unordered_set<const void*> works;
  for (const Task* task : std::views::reverse(awaiting)) {
    if (!safe.contains(work_of(*task)) &&
        (works.size() < kMostDisplaced || works.contains(work_of(*task)))) {
      works.insert(work_of(*task));
      found.push_back(task);
    }
  }
  return found;
}

Members displaced_by(const EvictionPlan& plan, const Preemptor& preemptor) {
  Ask ask = preemptor.ask;
  // The highest priority, and then the oldest, gets the first chance to keep its room.
  Members order{ask.displaced.rbegin(), ask.displaced.rend()};
  std::ranges::stable_sort(order, std::greater{},
                           [](const Task* task) { return task->traits.priority; });
  std::unordered_set<const void*> tried;
  for (const Task* task : order) {
    if (tried.insert(work_of(*task)).second) {
      Members before = ask.displaced;
      std::erase_if(ask.displaced,
                    [&](const Task* other) { return work_of(*other) == work_of(*task); });
      if (!still_works(plan, preemptor, ask)) {
        ask.displaced = std::move(before);
      }
    }
  }
  return ask.displaced;
}

}  // namespace muster
