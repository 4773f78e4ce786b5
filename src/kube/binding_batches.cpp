#include "muster/kube/binding_batches.hpp"

#include <algorithm>

namespace muster::kube {

void BindingBatches::add(Clock::time_point now) {
  burst_.add(now);
  if (!burst_.is_long(now)) {
    return;
  }
  if (now >= due_) {
    begun_ = now;
    size_ = 0;
  }
  due_ = ++size_ == kFull ? now : std::min(begun_ + kLongestDelay, now + kQuiet);
}

BindingBatches::Clock::time_point BindingBatches::due(Clock::time_point queued) const {
  return queued < begun_ ? queued : std::max(queued, due_);
}

}  // namespace muster::kube
