#pragma once

#include <chrono>
#include <cstddef>

namespace muster::kube {

/// Tells whether Bindings are following each other closely, and have done so for a while. Work that
/// comes in such a burst is cheaper in batches, since each time a thread wakes it must refill the
/// processor's caches.
class Burst {
 public:
  using Clock = std::chrono::steady_clock;

  /// A burst is long once it has more Bindings than this.
  static constexpr std::size_t kShort = 32;
  /// With no Binding for this long, the burst is over.
  static constexpr std::chrono::milliseconds kLongestGap{250};

  void add(Clock::time_point now) {
    size_ = is_on(now) ? size_ + 1 : 1;
    last_added_ = now;
  }
  void end() { size_ = 0; }
  [[nodiscard]] bool is_long(Clock::time_point now) const { return is_on(now) && size_ > kShort; }

 private:
  [[nodiscard]] bool is_on(Clock::time_point now) const { return now - last_added_ < kLongestGap; }

  std::size_t size_ = 0;
  Clock::time_point last_added_;
};

}  // namespace muster::kube
