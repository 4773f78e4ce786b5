#include "judge/eviction_memory.hpp"

#include <algorithm>

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstPassOver = 2s;
constexpr Duration kLongestPassOver = 2min;
/// A job that evicts another this soon after its own eviction continues that chain.
constexpr Duration kSuccession = 15min;
constexpr Duration kTruce = 24h;
constexpr std::size_t kLongestChain = 32;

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

void EvictionCycles::note_eviction(const Symbol& victim_job, const Symbol& beneficiary_job,
                                   Time now) {
  if (beneficiary_job.empty() || beneficiary_job == victim_job) {
    return;
  }
  Chain chain{.last_eviction = now};
  if (const auto earlier = by_victim_.find(beneficiary_job);
      earlier != by_victim_.end() && now < earlier->second.last_eviction + kSuccession) {
    chain.jobs = earlier->second.jobs;
  }
  if (chain.jobs.size() == kLongestChain) {
    chain.jobs.erase(chain.jobs.begin());
  }
  chain.jobs.push_back(beneficiary_job);
  by_victim_[victim_job] = std::move(chain);
  expiries_.set(victim_job, now + (restrains(victim_job) ? kTruce : kSuccession));
}

std::vector<Symbol> EvictionCycles::repeated_in(const Symbol& job, int times) const {
  std::vector<Symbol> repeated;
  if (const auto found = by_victim_.find(job); found != by_victim_.end()) {
    const std::vector<Symbol>& jobs = found->second.jobs;
    std::ranges::copy_if(jobs, std::back_inserter(repeated), [&](const Symbol& other) {
      return std::ranges::count(jobs, other) >= times;
    });
  }
  return repeated;
}

void EvictionCycles::recall(const Symbol& job, EvictionHistory& history) const {
  history.spared_by_priority = repeated_in(job, 2);
  history.spared_by_reclaim = repeated_in(job, 3);
}

bool EvictionCycles::advance(Time now) {
  const std::size_t before = by_victim_.size();
  while (const auto job = expiries_.take_due(now)) {
    by_victim_.erase(*job);
  }
  return by_victim_.size() < before;
}

}  // namespace muster
