#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "muster/model/accelerators.hpp"
#include "muster/model/usage.hpp"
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
  std::deque<JobView> jobs;                  ///< by namespace, then name
  std::vector<QueueView> queues;             ///< each before its children
  std::vector<NodeView> nodes;               ///< by name
  std::vector<ReservationRow> reservations;  ///< by name
  std::vector<PodOfJob> pods;

  /// Null if there is none. A job also answers to its name with its kind, as in `train.job`.
  [[nodiscard]] const JobView* find_job(std::string_view ns, std::string_view name) const;
};

/// What an overview is made from.
struct Rows {
  JobTally tally;
  std::vector<QueueView> queues;
  std::vector<NodeView> nodes;
  std::vector<ReservationRow> reservations;
  StoredUsage usage;
  Accelerators accelerators;
};

/// Names the jobs, and puts everything in order.
Overview make_overview(Rows rows, Time now);

/// The answer of `GET /v1/jobs`.
std::string encode_job_list(const Overview& overview, Format format);

}  // namespace muster::views
