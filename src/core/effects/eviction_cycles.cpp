#include "effects/eviction_cycles.hpp"

#include <algorithm>

namespace muster {
namespace {

using namespace std::chrono_literals;

/// A job that displaces another this soon after its own eviction continues that cascade.
constexpr Duration kSuccession = 15min;
constexpr Duration kTruce = 24h;
constexpr std::size_t kMostJobs = 32;

}  // namespace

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
  if (chain.jobs.size() == kMostJobs) {
    chain.jobs.erase(chain.jobs.begin());
  }
  chain.jobs.push_back(beneficiary_job);
  by_victim_[victim_job] = std::move(chain);
  const bool circles = !jobs_spared_by(victim_job, Basis::Priority).empty();
  expiries_.set(victim_job, now + (circles ? kTruce : kSuccession));
}

std::vector<Symbol> EvictionCycles::jobs_spared_by(const Symbol& job, Basis basis) const {
  std::vector<Symbol> spared;
  if (const auto found = by_victim_.find(job); found != by_victim_.end()) {
    const std::vector<Symbol>& jobs = found->second.jobs;
    const int laps = basis == Basis::Priority ? 2 : 3;
    std::ranges::copy_if(jobs, std::back_inserter(spared), [&](const Symbol& other) {
      return std::ranges::count(jobs, other) >= laps;
    });
  }
  return spared;
}

bool EvictionCycles::advance(Time now) {
  const std::size_t before = by_victim_.size();
  while (const auto job = expiries_.take_due(now)) {
    by_victim_.erase(*job);
  }
  return by_victim_.size() < before;
}

}  // namespace muster
