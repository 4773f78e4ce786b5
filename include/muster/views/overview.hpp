#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "muster/views/reports.hpp"

// The jobs, queues and nodes at one moment, which every reader of the views shares.
namespace muster::views {

enum class JobState : std::uint8_t {
  Waiting,
  Starting,
  Running,
  Terminating,
  Evicted,
  Ended,  ///< whether it failed is for its controller to say, which may retry pods
  Held,
  Stuck,
};

JobState state_of(const JobView& job);
std::string_view name_of(JobState state);

struct Overview {
  Time made_at;
  std::deque<JobView> jobs;       ///< by namespace, then name
  std::vector<QueueView> queues;  ///< each before its children
  std::vector<NodeView> nodes;    ///< by name

  /// Null if there is none.
  [[nodiscard]] const JobView* find_job(std::string_view ns, std::string_view name) const;
};

/// Names the jobs, and puts everything in order.
Overview make_overview(std::deque<JobView> jobs, std::vector<QueueView> queues,
                       std::vector<NodeView> nodes, Time now);

/// The answer of `GET /v1/jobs`.
std::string encode_job_list(const Overview& overview, Format format);

}  // namespace muster::views
