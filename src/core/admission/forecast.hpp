#pragma once

#include <unordered_map>

#include "admission/kept_pools.hpp"
#include "backlog/backlog.hpp"
#include "effects/reservations.hpp"

namespace muster {

/// Says when the first work in line will start, if every job runs to its limit and nothing new
/// arrives. It replays admission on a timeline, and changes nothing.
class Forecast {
 public:
  Forecast(const Context& context, const Backlog& backlog, const UsageMeter& meter,
           const Reservations& reservations)
      : context_(context),
        backlog_(backlog),
        meter_(meter),
        reservations_(reservations),
        pools_(context) {}

  /// Absent if the work is too far back, or its start depends on a job with no limit. Call
  /// `Backlog::number` first.
  [[nodiscard]] std::optional<Time> start_of(const Work& work, Time now) const;

  /// Whether a job with no time limit runs in this queue, with accelerators if those are asked for.
  /// Null is any queue.
  [[nodiscard]] bool has_endless_job(const QueueState* level, bool accelerated) const;

 private:
  const Context& context_;
  const Backlog& backlog_;
  const UsageMeter& meter_;
  const Reservations& reservations_;
  mutable KeptPools pools_;
  mutable std::unordered_map<std::uint64_t, Time> starts_;  ///< by the work's serial
  mutable std::map<std::pair<const QueueState*, bool>, bool> endless_;
  mutable std::unordered_map<const QueueState*, std::vector<const Account*>> accounts_below_;
  mutable std::uint64_t endless_version_ = 0;
  mutable std::uint64_t version_ = 0;
  mutable Time made_at_;
  mutable Time rested_at_;  ///< a long replay is not repeated before this
};

}  // namespace muster
