#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "muster/model/symbol.hpp"
#include "muster/model/time.hpp"

namespace muster {

/// What Muster knows about a job that the cluster does not show. It is saved in the annotation
/// muster.scheduler/memory, for the next leader. The job's own namespace can read that, so other
/// jobs appear only by a UID.
struct WorkloadMemory {
  /// Only for work whose wait does not simply date from its pods' creation.
  struct Wait {
    /// It left room unused. The hashes tell whether its pods or their nodes have changed since.
    struct Ban {
      std::uint64_t pods = 0;
      std::uint64_t nodes = 0;
      std::int32_t node_count = 0;

      friend bool operator==(const Ban&, const Ban&) = default;
    };

    Time since;
    std::optional<Time> backs_off_until;
    std::optional<Time> starved_at;
    std::int32_t failures = 0;
    std::int32_t lost_rooms = 0;
    std::uint64_t failed_pods = 0;  ///< a hash of its pods, at its last failure
    std::string first_absent;
    std::optional<Ban> ban;

    friend bool operator==(const Wait&, const Wait&) = default;
  };

  /// The job's last.
  struct Eviction {
    Symbol job;  ///< `Kind/name`
    Time at;
    Symbol cause;
    Symbol queue;
    Symbol beneficiary;
    std::vector<Symbol> chain;  ///< each evicted the next, and the last evicted this job
    std::vector<Symbol> lost_nodes;
    std::optional<Duration> passed_limit;  ///< set once it has been evicted for an overrun
    Symbol submission;                     ///< tells that job from a later one of its name

    std::int32_t times_stuck = 0;
    friend bool operator==(const Eviction&, const Eviction&) = default;
  };

  /// On a pod that is evicted as soon as another is, because that breaks their job.
  struct GoesWith {
    Symbol breaker;
    Time at;
    Symbol cause;

    friend bool operator==(const GoesWith&, const GoesWith&) = default;
  };

  std::optional<Wait> wait;
  std::optional<Eviction> eviction;
  std::optional<GoesWith> goes_with;

  friend bool operator==(const WorkloadMemory&, const WorkloadMemory&) = default;
};

}  // namespace muster
