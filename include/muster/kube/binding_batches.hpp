#pragma once

#include <chrono>
#include <cstddef>

#include "muster/kube/burst.hpp"

namespace muster::kube {

/// Gathers the Bindings of a long burst into batches. It does no I/O.
///
/// The API server and etcd spend less on writes that come together than on a trickle, for each of
/// which their threads wake and refill the processor's caches.
class BindingBatches {
 public:
  using Clock = std::chrono::steady_clock;

  /// A batch leaves when it is this full, this old, or has not grown for `kQuiet`.
  static constexpr std::size_t kFull = 32;
  static constexpr std::chrono::milliseconds kLongestDelay{200};
  static constexpr std::chrono::milliseconds kQuiet{30};

  void add(Clock::time_point now);
  /// When a Binding that was queued at that time may leave.
  [[nodiscard]] Clock::time_point due(Clock::time_point queued) const;

 private:
  Burst burst_;
  // Of the newest batch.
  std::size_t size_ = 0;
  Clock::time_point begun_;
  Clock::time_point due_;
};

}  // namespace muster::kube
