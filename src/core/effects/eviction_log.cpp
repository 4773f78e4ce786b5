#include "effects/eviction_log.hpp"

#include "muster/model/duration.hpp"

namespace muster {

std::string grounds_of(Cause cause, std::optional<Duration> passed_limit) {
  return std::string{grounds_of(cause)} +
         (passed_limit ? " of " + format_duration(*passed_limit) : "");
}

void EvictionLog::note(Entry job, const LastEviction& eviction) {
  if (job.key.empty()) {
    return;
  }
  not_run_since_[job.key] = eviction.at;
  if (!entries_.empty() && entries_.back().key == job.key &&
      eviction.at < entries_.back().eviction->at + kOneEviction) {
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
    const Entry& oldest = entries_.front();
    if (const auto last = not_run_since_.find(oldest.key);
        last != not_run_since_.end() && last->second < oldest.eviction->at + kOneEviction) {
      not_run_since_.erase(last);
    }
    entries_.pop_front();
  }
}

void EvictionLog::note_running(const Task& task) {
  const auto last =
      not_run_since_.empty() ? not_run_since_.end() : not_run_since_.find(job_key_of(task));
  if (last != not_run_since_.end() && !task.evicting && task.timing.started >= last->second) {
    not_run_since_.erase(last);
  }
}

}  // namespace muster
