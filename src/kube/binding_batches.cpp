#include "muster/kube/binding_batches.hpp"

#include <algorithm>

namespace muster::kube {

void BindingBatches::add(Clock::time_point now) {
  burst_size_ = now - last_added_ < kBurstEnds ? burst_size_ + 1 : 1;
  last_added_ = now;
  if (burst_size_ <= kPrompt) {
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
