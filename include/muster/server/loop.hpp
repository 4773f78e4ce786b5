#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "muster/model/time.hpp"

namespace muster::server {

/// The one thread that runs the core and every connection, so that a verb changes no thread.
/// Work that could keep a verb waiting goes to a worker.
class Loop {
 public:
  using Clock = std::chrono::steady_clock;
  using Task = std::function<void()>;

  /// Each has its own thread, so that one kind of load does not delay another.
  enum class Worker : std::uint8_t {
    Handshakes,
    LargeVerbs,
    Reports,
    Views,
    Reviews,
    Relay,
    Records,
    Count
  };

  /// Asio's side, for the files that include it.
  struct Context;

  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Any thread may call these two. Ready connections get their turn before the task.
  void post(Task task);
  void post_after(Duration delay, Task task);
  /// There is one alarm: setting it again replaces it.
  void set_alarm(Clock::time_point when, Task task);
  /// `work` must not throw. `then` runs on the loop afterwards, and is destroyed there.
  void offload(Worker worker, Task work, Task then);
  /// For the first SIGTERM or SIGINT.
  void on_termination(Task task);

  /// Returns after `stop`, once the workers have ended.
  void run();
  void stop();

  Context& context() { return *context_; }

 private:
  std::unique_ptr<Context> context_;
};

}  // namespace muster::server
