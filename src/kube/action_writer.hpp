#pragma once

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "muster/kube/api_client.hpp"
#include "muster/kube/rate_limit.hpp"
#include "muster/kube/source.hpp"
#include "muster/kube/write_queue.hpp"

namespace muster::kube {

/// The values of the label `result` in metrics.
inline constexpr auto kCallResults =
    std::to_array<std::string_view>({"ok", "refused", "error", "unanswered", "unsent"});
std::string_view result_of(const ApiReply& reply);

/// Sends the core's actions to the API server, and posts their outcomes to the strand.
/// An action that it withdraws unsent is reported as failed.
class ActionWriter {
 public:
  using Clock = std::chrono::steady_clock;

  ActionWriter(Strand& strand, ApiServer& server, std::string hostname, int per_second);
  ActionWriter(const ActionWriter&) = delete;
  ActionWriter& operator=(const ActionWriter&) = delete;
  ~ActionWriter();

  void push(Action action);
  /// Nothing is written from then on, even if this process is too slow to hear that it is over.
  void lead_until(Clock::time_point end);
  void set_stale(bool stale);
  void wind_down();

  [[nodiscard]] bool binding() const;
  [[nodiscard]] SourceStatistics::CallCounts counts() const;

 private:
  void work();
  void wait_for_work(Clock::time_point start, std::unique_lock<std::mutex>& lock);
  void send(const WriteQueue::Write& write, ApiConnection& connection,
            std::unique_lock<std::mutex>& lock);
  ApiReply call(const WriteQueue::Write& write, ApiConnection& connection);

  // These need the mutex.
  /// When the next write may be sent. The clock's `max` if that depends on another event.
  [[nodiscard]] Clock::time_point next_start() const;
  void call_worker();
  /// Why the action must not be sent now; empty if it may.
  [[nodiscard]] std::string_view obstacle(const Action& action) const;
  [[nodiscard]] std::string_view obstacle(const WriteQueue::Write& write) const;
  void withdraw_obstructed();
  void report(const Action& action, const ApiReply& reply);

  Strand& strand_;
  ApiServer& server_;
  const std::string hostname_;

  mutable std::mutex mutex_;
  std::condition_variable work_arrived_;
  WriteQueue queue_;
  RateLimit rate_;
  Clock::time_point lead_until_ = Clock::time_point::max();
  bool stale_ = false;
  bool winding_down_ = false;
  Clock::time_point alarm_ = Clock::time_point::max();  ///< an idle worker will wake by then
  std::size_t busy_workers_ = 0;
  std::size_t busy_with_reports_ = 0;
  std::size_t open_bindings_ = 0;  ///< sent or not
  SourceStatistics::CallCounts counts_;
  Clock::time_point next_warning_;
  /// The last one used is taken first, so that a light load keeps few connections warm.
  std::vector<std::unique_ptr<ApiConnection>> idle_connections_;

  std::stop_source stop_;
  std::vector<std::thread> workers_;
};

}  // namespace muster::kube
