#pragma once

#include <algorithm>

#include "muster/cache/task.hpp"

namespace muster {

/// What a search passed over. It tells the caller why nobody was found, and what to try next.
struct SearchNotes {
  const Task* protected_pod = nullptr;  ///< the first that only a disruption budget kept
  Time next_leave = kNever;             ///< of the pods that would not be gone in time
  const Task* young_pod = nullptr;  ///< of those inside their minRunTime, the one whose ends first
  Time young_until = kNever;
  bool guarantee_in_the_way = false;

  void note_protected(const Task& task) {
    protected_pod = protected_pod == nullptr ? &task : protected_pod;
  }
  void note_young(const Task& task, Time until) {
    young_pod = until < young_until ? &task : young_pod;
    young_until = std::min(young_until, until);
  }
  void note_slow(Time leaves_at) { next_leave = std::min(next_leave, leaves_at); }
};

}  // namespace muster
