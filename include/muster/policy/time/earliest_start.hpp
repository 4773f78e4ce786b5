#pragma once

#include "muster/policy/decide.hpp"
#include "muster/policy/time/timeline.hpp"

namespace muster {

struct EarliestStart {
  Time time = kNever;  ///< `kNever` if it depends on a job with no time limit
  Assignments assignments;
  bool cut_off = false;  ///< the search reached its limit of work first
};

/// When and where the pods could start, if the jobs of the timeline run to their limits and no
/// other starts. `detail` is `BestNodes`, or `Quota` to ask about their queue alone. It looks
/// only at times `before` that one. If the timeline is of one queue, and a higher queue is in the
/// way, the search begins again with a timeline of that.
EarliestStart earliest_start(const Timeline& from, Ask ask, Detail detail, Time before = kNever);

}  // namespace muster
