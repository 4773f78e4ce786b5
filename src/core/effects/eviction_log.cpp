#include "effects/eviction_log.hpp"

namespace muster {

void EvictionLog::note(const Task& victim, EvictionView eviction) {
  const Symbol& key = job_key_of(victim);
  // A gang's pods go one after another. The first says why, and the rest only follow it.
  constexpr Duration kOneEviction = std::chrono::seconds{10};
  if (key.empty() || (!entries_.empty() && entries_.back().key == key &&
                      eviction.at < entries_.back().eviction->at + kOneEviction)) {
    return;
  }
  const QueueState* queue = victim.account->queue;
  eviction.queue = queue == nullptr ? Symbol{} : queue->name();
  entries_.push_back({.ns = victim.pod.ns,
                      .key = key,
                      .job = victim.traits.job,
                      .gang = victim.group == nullptr ? Symbol{} : victim.group->name,
                      .eviction = std::make_shared<const EvictionView>(std::move(eviction))});
  if (entries_.size() > kMostEntries) {
    entries_.pop_front();
  }
}

}  // namespace muster
