#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "effects/eviction_memory.hpp"
#include "muster/cache/workloads/group.hpp"
#include "muster/core/records.hpp"

namespace muster {

/// What tells one job from another. It is `Traits::job`, except that a Job which reuses the label
/// of a running group is a gang of its own.
inline const Symbol& job_key_of(const Task& task) {
  return task.group != nullptr && task.group->base != nullptr ? task.group->full_name
                                                              : task.traits.job;
}

/// The rule in words, with the limit that was passed. It names nobody.
std::string grounds_of(Cause cause, std::optional<Duration> passed_limit);

/// Remembers each job's last eviction, so that its owner can ask why after its pods are gone.
class EvictionLog {
 public:
  struct Entry {
    Symbol ns;
    Symbol key;
    Symbol job;
    Symbol gang;
    Symbol user;
    Time created = kNever;
    std::int32_t priority = 0;
    std::shared_ptr<const EvictionView> eviction;
  };

  static constexpr Duration kKept = std::chrono::hours{1};
  static constexpr std::size_t kMostEntries = 2'000;

  /// `job` need not have its `eviction` set.
  void note(Entry job, const LastEviction& eviction);
  /// Call it for each pod that is bound.
  void note_running(const Task& task);
  [[nodiscard]] bool has_run_since(const Symbol& key) const {
    return !not_run_since_.contains(key);
  }
  /// Oldest first. A job may repeat, and an entry may be older than `kKept`.
  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }

 private:
  std::deque<Entry> entries_;
  std::unordered_map<Symbol, Time> not_run_since_;  ///< by key, its last eviction
};

}  // namespace muster
