#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "muster/core/records.hpp"
#include "muster/model/usage.hpp"
#include "part.hpp"

namespace muster {

/// Remembers the runs that this process saw end, for the usage records and for `muster simulate`.
///
/// A gang is one job, and any other pod is a job by itself.
class History final : public Part {
 public:
  explicit History(Context& context) : Part(context) {}

  void review_changes(const Changes& changes) override;
  void review_group(Group& group) override;
  void follow_up(Task& task) override;

  /// Whether it went by an Eviction, a preemption, or Muster's suspension of its job. Ask while its
  /// end is being reviewed.
  [[nodiscard]] bool was_evicted(const Changes::Ended& ended) const;

  /// The cursor counts every run that was ever recorded, so that it stays valid as old ones go.
  [[nodiscard]] Page<EndedRun> page(std::size_t cursor, Time from) const;

 private:
  /// A gang of which some members have ended.
  struct Ending {
    std::map<Resources, TraceJob> by_request;
    Time submit = kNever;
    Time start = kNever;
    std::int32_t most_at_once = 0;
    bool evicted = false;  ///< its last member to end was
  };

  void note_end(const Changes::Ended& ended);
  void record(TraceJob job, Time start, bool evicted);

  std::unordered_map<const Group*, Ending> endings_;
  /// A controller deletes the pods of a suspended job and marks none of them. By the time that they
  /// are gone, the job may have been resumed.
  std::unordered_set<const Task*> suspended_;
  std::deque<EndedRun> runs_;
  std::size_t forgotten_ = 0;
};

}  // namespace muster
