#include "judge/eviction_memory.hpp"

#include <algorithm>
#include <utility>

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstPassOver = 2s;
constexpr Duration kLongestPassOver = 2min;
/// A controller replaces an evicted pod within this time.
constexpr Duration kSuccession = 15min;
constexpr Duration kTruce = 24h;
constexpr std::size_t kLongestChain = 32;

/// A Job that is made again is a new submission, unless a JobSet restarts it.
const Symbol& submission_of(const Pod& pod) {
  static const Symbol job_set{"jobset.sigs.k8s.io/jobset-name"};
  const Symbol& name = label_value(pod.labels, job_set);
  return name.empty() ? job_uid_of(pod) : name;
}

std::vector<Symbol> repeated_in(const std::vector<Symbol>& chain, int times) {
  std::vector<Symbol> repeated;
  std::ranges::copy_if(chain, std::back_inserter(repeated),
                       [&](const Symbol& job) { return std::ranges::count(chain, job) >= times; });
  return repeated;
}

}  // namespace

void RefusedEvictions::note(const Task& task, Time now) {
  passed_over_.insert(&task);
  ends_.set(&task, now + back_off(kFirstPassOver, refusals_[&task]++, kLongestPassOver));
}

void RefusedEvictions::forget(const Task& task) {
  passed_over_.erase(&task);
  refusals_.erase(&task);
  ends_.cancel(&task);
}

bool RefusedEvictions::advance(Time now) {
  const std::size_t before = passed_over_.size();
  while (const auto task = ends_.take_due(now)) {
    passed_over_.erase(*task);
  }
  return passed_over_.size() < before;
}

EvictionCycles::Record& EvictionCycles::record_of(const Task& victim) {
  next_check_ = std::min(next_check_, cache_.now() + kSuccession);
  Record& record = by_job_[victim.traits.job];
  record.seen = true;
  return record;
}

bool EvictionCycles::goes_on(const Record& record, Time created, Duration span) const {
  return cache_.now() < record.last_eviction + span ||
         std::chrono::abs(created - record.last_eviction) < kSuccession;
}

void EvictionCycles::note_eviction(const Task& victim, const Beneficiary& beneficiary,
                                   SharedNames nodes) {
  if (beneficiary.job.empty() || beneficiary.job == victim.traits.job) {
    return;
  }
  std::vector<Symbol> chain;
  if (const auto earlier = by_job_.find(beneficiary.job);
      earlier != by_job_.end() && goes_on(earlier->second, beneficiary.created, kSuccession)) {
    chain = earlier->second.chain;
  }
  if (chain.size() == kLongestChain) {
    chain.erase(chain.begin());
  }
  chain.push_back(beneficiary.job);
  Record& record = record_of(victim);
  record.chain = std::move(chain);
  record.last_eviction = cache_.now();
  record.lost_nodes = std::move(nodes);
}

bool EvictionCycles::note_overrun(const Task& victim, Duration limit) {
  Record& record = record_of(victim);
  record.submission = submission_of(victim.pod);
  return !std::exchange(record.passed_limit, limit);
}

void EvictionCycles::inherit(const Task& task) {
  if (task.state == TaskState::Releasing && task.pod.disrupted &&
      end_after(task.timing.started, limit_of(task)) <= cache_.certainly_past()) {
    note_overrun(task, limit_of(task));
  }
}

void EvictionCycles::recall(const Task& task, EvictionHistory& history) const {
  const auto found = by_job_.find(task.traits.job);
  if (found == by_job_.end()) {
    return;
  }
  const Record& record = found->second;
  history.overran = record.passed_limit && limit_of(task) <= *record.passed_limit &&
                    record.submission == submission_of(task.pod);
  if (goes_on(record, task.pod.created, kSuccession)) {
    history.lost_nodes = *record.lost_nodes;
    history.evicted_at = record.last_eviction;
  }
  if (goes_on(record, task.pod.created, kTruce)) {
    history.spared_by_priority = repeated_in(record.chain, 1);
    history.spared_by_reclaim = repeated_in(record.chain, 2);
  }
}

bool EvictionCycles::advance() {
  if (next_check_ > cache_.now()) {
    return false;
  }
  std::unordered_set<Symbol> alive;
  cache_.tasks().for_each([&](const Task& task) {
    if (task.state != TaskState::Ended && by_job_.contains(task.traits.job)) {
      alive.insert(task.traits.job);
    }
  });
  bool truce_ended = false;
  for (auto entry = by_job_.begin(); entry != by_job_.end();) {
    Record& record = entry->second;
    const bool has_pods = alive.contains(entry->first);
    truce_ended |= std::chrono::abs(record.last_eviction + kTruce - cache_.now()) <= kSuccession;
    entry =
        std::exchange(record.seen, has_pods) || has_pods ? std::next(entry) : by_job_.erase(entry);
  }
  next_check_ = by_job_.empty() ? kNever : cache_.now() + kSuccession;
  return truce_ended;
}

}  // namespace muster
