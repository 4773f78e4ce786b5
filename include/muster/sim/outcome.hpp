#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "muster/model/trace.hpp"

namespace muster::sim {

/// One job's time on its nodes. Times are on the clock of the trace.
struct Run {
  enum class End : std::uint8_t { Finished, Evicted, TimedOut, NeverStarted };

  std::size_t job = 0;  ///< a position in the trace
  End how = End::Finished;
  Time start;
  Time end;
  std::vector<Symbol> nodes;
};

/// Figures over the jobs of one queue, or over all of them.
struct Summary {
  Symbol queue;
  std::int64_t jobs = 0;
  std::int64_t never_started = 0;
  // Of the jobs that started. A job's wait is all the time that it spent waiting.
  Duration mean_wait{};
  Duration p95_wait{};
  Duration longest_wait{};
  double accelerator_hours = 0;
  double accelerator_use = 0;  ///< of the cluster's, from the first submit to the last end
  std::int64_t evictions = 0;
  double lost_hours = 0;  ///< the accelerator-hours of evicted runs
};

/// A job that was still waiting at the end.
struct LeftOver {
  std::size_t job = 0;
  std::string reason;
};

struct Outcome {
  std::vector<Run> runs;
  std::vector<Summary> queues;  ///< by name
  Summary total;
  std::vector<LeftOver> left_over;
  std::int64_t snapshot_pods_evicted = 0;
};

}  // namespace muster::sim
