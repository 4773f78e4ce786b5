#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>

namespace muster::server {

/// Spaces out the answers to binds that have succeeded, which nothing waits for.
///
/// kube-scheduler keeps two idle connections and closes any other that is answered, so in a burst
/// it would shake hands for every few pods. An answer that waits for the next bind call keeps its
/// connection for the call after that.
class BindPacer {
 public:
  using Clock = std::chrono::steady_clock;
  using Answer = std::function<void()>;

  static constexpr std::size_t kIdleConnections = 2;
  /// With no call for this long, the burst is over.
  static constexpr std::chrono::milliseconds kQuiet{250};
  static constexpr std::chrono::milliseconds kLongestDelay{1000};

  void note_call(Clock::time_point now);
  /// Calls `answer` now or later.
  void add(Answer answer, Clock::time_point now);

  void advance(Clock::time_point now);
  [[nodiscard]] std::optional<Clock::time_point> next_due() const;

 private:
  struct Waiting {
    Answer answer;
    Clock::time_point since;
  };

  std::deque<Waiting> waiting_;
  std::size_t idle_ = 0;  ///< an estimate of the caller's idle connections
  Clock::time_point last_call_;
};

}  // namespace muster::server
