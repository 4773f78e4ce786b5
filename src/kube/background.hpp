#pragma once

#include <pthread.h>
#include <sched.h>

namespace muster::kube {

/// Keeps the calling thread from interrupting another each time it wakes, which costs that one its
/// cached memory. Its share of the processor stays the same. A refusal only loses that gain.
inline void work_in_background() {
  const sched_param unchanged{};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &unchanged);
}

}  // namespace muster::kube
