#include "muster/policy/eviction/stopping.hpp"

#include <algorithm>
#include <unordered_set>

#include "muster/policy/time/time_rules.hpp"
#include "muster/policy/time/window_rules.hpp"
#include "victim_set.hpp"

namespace muster {
namespace {

Stop stop_by_windows(const Cache& cache, const Task& task) {
  // By the API server's clock, so that a wrong one here evicts nobody early.
  const Duration doubt = cache.now() - cache.certainly_past();
  const Time limit_end = limit_end_of(task);
  Stop first;
  for (const Window* window : task.node->windows) {
    if (!window->is_open(cache.now()) || is_guest(*window, *task.account) ||
        !keeps(*window, *task.node)) {
      continue;
    }
    const bool overruns = !window->spec.evict || limit_end <= window->start();
    const Time at = overruns ? std::max(limit_end, window->start()) : window->start();
    if (at < window->end() && at + doubt < first.at) {
      first = {.at = at + doubt,
               .cause = overruns ? Cause::Overrun : Cause::Reservation,
               .by = window->name};
    }
  }
  return first;
}

}  // namespace

bool can_be_stopped(const Task& task) {
  return task.state == TaskState::Bound && !task.gone && task.traits.served &&
         !task.traits.node_bound;
}

Stop stop_of(const Cache& cache, const Task& task) {
  const bool is_held = task.inherited && !task.inherited->controls.hold.empty();
  if (!can_be_stopped(task) ||
      (!is_held && task.account->stopped_by == nullptr && task.node->windows.empty())) {
    return {};
  }
  const Job* job = lineage_of(task).job();
  if (job != nullptr && job->suspended) {
    return {};  // its controller deletes the pod
  }
  // A hold can be lifted, but nothing would make a bare pod again.
  if (is_held && job != nullptr) {
    return {.at = cache.now(), .cause = Cause::Hold};
  }
  if (const QueueState* queue = task.account->stopped_by;
      queue != nullptr && queue->queue.spec.state == QueueMode::Draining) {
    return {.at = cache.now(), .cause = Cause::Drain, .by = queue->name()};
  }
  return is_exempt(task) ? Stop{} : stop_by_windows(cache, task);
}

Members stopped_with(const Cache& cache, const Task& task) {
  return task.group != nullptr || is_driver(cache, task) ? job_of(cache, task) : Members{&task};
}

std::vector<Victim> victims_of_stop(const Cache& cache, const Task& task) {
  const Cause cause = stop_of(cache, task).cause;
  const auto must_stop = [&](const Task* other) {
    const Stop stop = stop_of(cache, *other);
    return stop.at <= cache.now() && stop.cause == cause && !other->evicting;
  };
  Members firsts{&task};
  if (const Lineage lineage = lineage_of(task);
      lineage.job() != nullptr && lineage.job()->can_be_suspended) {
    std::ranges::copy_if(pods_below(*lineage.top()), std::back_inserter(firsts), must_stop);
  }
  std::vector<Victim> victims;
  std::unordered_set<const Task*> taken;
  for (const Task* first : firsts) {
    const Members whole = taken.contains(first) ? Members{} : stopped_with(cache, *first);
    for (const Task* member : whole) {
      if (taken.insert(member).second) {
        victims.push_back({.task = member,
                           .breaker = whole.size() > 1 ? first : nullptr,
                           .chosen = must_stop(member),
                           .overrun = cause == Cause::Overrun && is_overrun(cache, *member)});
      }
    }
  }
  return victims;
}

std::string beneficiary_of(const Stop& stop) {
  if (stop.cause == Cause::Hold) {
    return "its job's hold";
  }
  return (stop.cause == Cause::Drain ? "Queue " : "Reservation ") + stop.by.str();
}

}  // namespace muster
