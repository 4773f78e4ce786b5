#pragma once

#include <string>
#include <vector>

#include "muster/cache/cache.hpp"
#include "muster/policy/eviction/eviction_plan.hpp"

// What must stop although nobody waits for its room: a job that is held, one in a queue that
// drains, and one on reserved nodes.

namespace muster {

struct Stop {
  Time at = kNever;  ///< by the cache's clock; no later than now if it is due
  Cause cause = Cause::Hold;
  Symbol by;  ///< the queue or the Reservation
};

bool can_be_stopped(const Task& task);

/// The first that the pod has coming. Windows count only once they are open.
Stop stop_of(const Cache& cache, const Task& task);

/// The pod, and those that are of no use without it.
Members stopped_with(const Cache& cache, const Task& task);

/// The same, and the rest of its job that must stop too, so that the job can be suspended. The
/// pod's stop must be due.
std::vector<Victim> victims_of_stop(const Cache& cache, const Task& task);

/// For whom, in words.
std::string beneficiary_of(const Stop& stop);

}  // namespace muster
