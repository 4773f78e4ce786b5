#include "takeover.hpp"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <unordered_set>
#include <vector>

#include "clearing.hpp"
#include "muster/cache/effort.hpp"
#include "muster/policy/fit/fit.hpp"

namespace muster {
namespace {

/// No more pieces of work than this are displaced by one plan.
constexpr std::size_t kMostDisplaced = 32;

/// The waiting pods with a reservation. Work that is about to start counts too, or it would be
/// evicted a moment later. Only the least important of that is looked at, and none for which
/// pods have been evicted, or they would have gone for nothing.
Members holders_of_room(const Cache& cache) {
  Members holders{cache.awaiting().rbegin(), cache.awaiting().rend()};
  std::unordered_set<WorkloadId> works;
  const auto is_promised = [](const Task* task) { return charge_of(*task) == Charge::Promised; };
  for (const Task* task : cache.promised() | std::views::take(2 * kMostDisplaced)) {
    if (task->reservation->hold->cleared) {
      continue;
    }
    if (task->group == nullptr) {
      holders.push_back(task);
    } else if (!task->group->has_member_on_node() && works.insert(task->group->id).second) {
      std::ranges::copy_if(task->group->tasks, std::back_inserter(holders), is_promised);
    }
  }
  return holders;
}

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
  Preemptor trial = preemptor.asking(ask);
  trial.relief = ask.relief(cache);
  return std::ranges::all_of(plan.assignments, takes_its_node) &&
         may_start_on(trial, victim_set, plan.assignments);
}

}  // namespace

Members displaceable_by(std::span<const Preemptor> preemptors) {
  const Members holders = holders_of_room(preemptors.front().cache);
  std::unordered_set<WorkloadId> safe;
  for (const Task* task : holders) {
    if (std::ranges::none_of(preemptors, [&](const Preemptor& preemptor) {
          return may_displace(preemptor, *task);
        })) {
      safe.insert(workload_id_of(*task));
    }
  }
  Members found;
  std::unordered_set<WorkloadId> works;
  for (const Task* task : holders) {
    if (!safe.contains(workload_id_of(*task)) &&
        (works.size() < kMostDisplaced || works.contains(workload_id_of(*task)))) {
      works.insert(workload_id_of(*task));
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
  std::unordered_set<WorkloadId> tried;
  for (const Task* task : order) {
    if (tried.insert(workload_id_of(*task)).second) {
      Members before = ask.displaced;
      std::erase_if(ask.displaced, [&](const Task* other) {
        return workload_id_of(*other) == workload_id_of(*task);
      });
      if (!still_works(plan, preemptor, ask)) {
        ask.displaced = std::move(before);
      }
    }
  }
  return ask.displaced;
}

}  // namespace muster
