#include "effects/eviction_log.hpp"

#include "muster/model/duration.hpp"

namespace muster {

std::string grounds_of(Cause cause, std::optional<Duration> passed_limit) {
  return std::string{grounds_of(cause)} +
         (passed_limit ? " of " + format_duration(*passed_limit) : "");
}

void EvictionLog::note(Entry job, const LastEviction& eviction) {
  if (job.key.empty() || (!entries_.empty() && entries_.back().key == job.key &&
                          eviction.at < entries_.back().eviction->at + kOneEviction)) {
    return;
  }
  job.eviction = std::make_shared<const EvictionView>(
      EvictionView{.at = eviction.at,
                   .cause = name_of(eviction.cause),
                   .grounds = grounds_of(eviction.cause, eviction.passed_limit),
                   .for_job = eviction.beneficiary.job,
                   .queue = eviction.queue});
  entries_.push_back(std::move(job));
  if (entries_.size() > kMostEntries) {
    entries_.pop_front();
  }
}

}  // namespace muster
