#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "muster/views/rows.hpp"

// Jobs as people see them: a gang, a controller's pods, or a lone pod.
namespace muster {

struct PodCounts {
  std::int32_t waiting = 0;
  std::int32_t starting = 0;  ///< a node is chosen or reserved, and they are not bound yet
  std::int32_t running = 0;
  std::int32_t terminating = 0;
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;

  [[nodiscard]] std::int32_t active() const { return waiting + starting + running; }
};

struct JobView {
  Symbol ns;
  Symbol job;        ///< `namespace/Kind/name`, as in `Traits::job`
  Symbol gang;       ///< its group's name, if it is one
  std::string name;  ///< unique in its namespace; `views::make_overview` gives it
  Symbol queue;
  Labels labels;  ///< those that all its pods share
  Time created = kNever;
  Time started = kNever;
  Time limit_ends_at = kNever;
  std::optional<Duration> time_limit;
  std::optional<std::int32_t> min_member;
  std::int32_t priority = 0;
  bool backfilled = false;  ///< it runs in room that is kept for older work, and ends in time
  PodCounts pods;
  Resources request;              ///< of its active pods
  std::int64_t accelerators = 0;  ///< in `request`
  std::vector<Symbol> nodes;      ///< a node may repeat
  /// Of its foremost waiting pod. Most jobs have neither of these two, so they are kept apart.
  std::shared_ptr<const WaitView> wait;
  std::shared_ptr<const EvictionView> eviction;
  std::string waiting_pod;  ///< the one to explain
};

/// The jobs found so far. A job's pods lie anywhere in the cache, so a walk adds to this page by
/// page.
struct JobTally {
  std::deque<JobView> jobs;
  std::unordered_map<Symbol, JobView*> by_key;
};

}  // namespace muster
