#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "muster/core/records.hpp"
#include "muster/model/trace.hpp"
#include "part.hpp"

namespace muster {

/// Remembers the jobs that this process saw end, so that `muster simulate` can replay them.
///
/// A gang is one job, and any other pod is a job by itself. A run that was evicted is left out,
/// since its job will run again.
class History final : public Part {
 public:
  explicit History(Context& context) : Part(context) {}

  void review_changes(const Changes& changes) override;
  void review_group(Group& group) override;

  /// The cursor counts every job that was ever recorded, so that it stays valid as old ones go.
  [[nodiscard]] Page<TraceJob> page(std::size_t cursor) const;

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
  void record(TraceJob job, Time start);

  std::unordered_map<const Group*, Ending> endings_;
  std::deque<TraceJob> jobs_;
  std::size_t forgotten_ = 0;
};

}  // namespace muster
