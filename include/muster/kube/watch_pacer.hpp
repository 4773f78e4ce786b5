#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "muster/core/actions.hpp"
#include "muster/kube/burst.hpp"

namespace muster::kube {

/// Lets the events of the pod watch gather while Muster does nothing but bind pod after pod.
///
/// Each event then tells of a pod that kube-scheduler has yet to reach, or of Muster's own Binding.
/// Any other write but a status or an Event ends the pause and the burst: a pod that must be woken
/// may have been refused for want of news, and an eviction must rest on the latest.
class WatchPacer {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::milliseconds kPause{50};

  void note(const Action& action, Clock::time_point now);
  /// Sleeps until `kPause` after `now`, if a long burst is on and for as long as no write ends it.
  /// Returns whether it slept to the end.
  bool pause(Clock::time_point now, const std::stop_token& stop);

 private:
  std::mutex mutex_;
  std::condition_variable_any burst_ended_;
  Burst burst_;
};

}  // namespace muster::kube
