#pragma once

#include <algorithm>
#include <cstdint>
#include <set>

#include "muster/cache/task.hpp"

namespace muster {

/// How far a search may go. Each step is taken only if the one before finds nobody.
enum class Resort : std::uint8_t {
  First,
  Deeper,   ///< it may take a queue below its guarantee, or take a small job after a large one
  Sparing,  ///< the same, without the jobs that a guarantee then turned out to protect
};

/// What a search passed over. It tells the caller why nobody was found, and what to try next.
struct SearchNotes {
  const Task* protected_pod = nullptr;  ///< the first that only a disruption budget kept
  Time next_leave = kNever;             ///< of the pods that would not be gone in time
  const Task* young_pod = nullptr;  ///< of those inside their minRunTime, the one whose ends first
  Time young_until = kNever;
  std::set<WorkloadId> guaranteed;  ///< pods and groups
  std::set<Resort> resorts;         ///< those that would have let it take more
  const Task* reclaimer = nullptr;  ///< a waiting pod that would reclaim the room that a plan makes

  bool guessed_devices = false;  ///< it passed over a node or quota, since devices were a guess

  void note_guaranteed(const Task& task) {
    guaranteed.insert(workload_id_of(task));
    resorts.insert(Resort::Sparing);
  }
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
