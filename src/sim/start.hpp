#pragma once

#include <vector>

#include "muster/model/object.hpp"
#include "muster/model/trace.hpp"

namespace muster::sim {

/// Where a simulation begins.
struct Start {
  std::vector<Object> objects;  ///< the snapshot, less whatever is not running
  Time time;                    ///< on the core's clock, which is the snapshot's
  Duration shift{};             ///< added to a time of the trace, it gives the core's time
  /// For each job, the name of its Job. No two are the same.
  std::vector<Symbol> names;
};

Start start_of(std::vector<Object> snapshot, const Trace& trace);

/// A Job, which is a gang if it has several pods.
Job job_of(const TraceJob& job, const Symbol& name, const Symbol& scheduler, Time now);

/// `attempt` counts the job's evictions, since a pod that is made again has a new UID.
std::vector<Pod> pods_of(const Job& job, int attempt, Time now);

}  // namespace muster::sim
