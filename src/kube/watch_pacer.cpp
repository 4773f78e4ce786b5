#include "muster/kube/watch_pacer.hpp"

#include "muster/kube/write_queue.hpp"

namespace muster::kube {

void WatchPacer::note(const Action& action, Clock::time_point now) {
  const std::scoped_lock lock{mutex_};
  if (std::holds_alternative<BindPod>(action)) {
    burst_.add(now);
  } else if (!is_report(urgency_of(action))) {
    burst_.end();
    burst_ended_.notify_all();
  }
}

bool WatchPacer::pause(Clock::time_point now, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  return !burst_ended_.wait_until(lock, stop, now + kPause, [&] { return !burst_.is_long(now); });
}

}  // namespace muster::kube
