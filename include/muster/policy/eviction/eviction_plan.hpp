#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "muster/policy/fit/placing.hpp"

namespace muster {

/// The rule by which pods are evicted.
enum class Cause : std::uint8_t {
  Reclaim,
  Priority,
  Group,
  Exclusive,
  Quota,
  Overrun,
  Rollback,
  BrokenGang,
  Hold,
  Drain,
  Reservation,
  Count
};

/// As in the API and in metrics, such as `reclaim`.
std::string_view name_of(Cause cause);
std::optional<Cause> cause_named(std::string_view name);
/// The rule in words, for a victim's Event.
std::string_view grounds_of(Cause cause);

struct Victim {
  const Task* task = nullptr;
  /// The victim whose loss breaks this one's job, which may be itself. Null if the job goes on.
  const Task* breaker = nullptr;
  bool chosen = true;        ///< false if it goes only because its job is broken
  bool overrun = false;      ///< it is past its time limit
  bool by_priority = false;  ///< although the plan is a reclaim
};

/// Once these victims and the terminating pods are gone, every member fits its node, and the queue
/// has room.
struct EvictionPlan {
  Assignments assignments;
  std::vector<Victim> victims;
  Members displaced;  ///< pods that await their own victims, and lose their reservations
  std::int64_t budget_violations = 0;
  bool for_quota = false;  ///< a queue is full, and not only the cluster
};

}  // namespace muster
