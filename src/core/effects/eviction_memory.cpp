#include "effects/eviction_memory.hpp"

#include <algorithm>
#include <ranges>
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
constexpr std::size_t kMostNodesSaved = 64;

/// A Job that is made again is a new submission, unless a JobSet restarts it.
const Symbol& submission_of(const Pod& pod) {
  static const Symbol job_set{"jobset.sigs.k8s.io/jobset-name"};
  const Symbol& name = label_value(*pod.labels, job_set);
  return name.empty() ? job_uid_of(pod) : name;
}

std::vector<Symbol> repeated_in(const std::vector<Beneficiary>& chain, int times) {
  std::vector<Symbol> repeated;
  for (const Beneficiary& link : chain) {
    if (std::ranges::count(chain, link.job, &Beneficiary::job) >= times) {
      repeated.push_back(link.job);
    }
  }
  return repeated;
}

}  // namespace

Beneficiary beneficiary_of(const Task& task) {
  const Pod& pod = task.pod;
  return {.job = task.traits.job,
          .uid = pod.controller.uid.empty() ? Symbol{pod.uid} : pod.controller.uid,
          .created = pod.created};
}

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

EvictionCycles::Record& EvictionCycles::record_of(const Symbol& job) {
  next_check_ = std::min(next_check_, cache_.now() + kSuccession);
  Record& record = by_job_[job];
  record.seen = true;
  return record;
}

bool EvictionCycles::goes_on(const Record& record, Time created, Duration span) const {
  return cache_.now() < record.last_eviction + span ||
         std::chrono::abs(created - record.last_eviction) < kSuccession;
}

void EvictionCycles::extend_chain(const Task& victim, const Beneficiary& beneficiary,
                                  SharedNames nodes) {
  if (beneficiary.job.empty() || beneficiary.job == victim.traits.job) {
    return;
  }
  std::vector<Beneficiary> chain;
  if (const auto earlier = by_job_.find(beneficiary.job);
      earlier != by_job_.end() && goes_on(earlier->second, beneficiary.created, kSuccession)) {
    chain = earlier->second.chain;
  }
  if (chain.size() == kLongestChain) {
    chain.erase(chain.begin());
  }
  chain.push_back(beneficiary);
  Record& record = record_of(victim.traits.job);
  record.chain = std::move(chain);
  record.last_eviction = cache_.now();
  record.lost_nodes = std::move(nodes);
}

bool EvictionCycles::note_overrun(const Task& victim, Duration limit) {
  Record& record = record_of(victim.traits.job);
  record.submission = submission_of(victim.pod);
  return !std::exchange(record.passed_limit, limit);
}

bool EvictionCycles::note_eviction(const Task& victim, LastEviction eviction, SharedNames nodes) {
  std::optional<LastEviction>& last = record_of(victim.traits.job).last;
  // A gang's pods go one after another. The first says why, and the rest only follow it.
  if (!last || last->at + kOneEviction <= eviction.at || last->cause != eviction.cause) {
    last = eviction;
    if (eviction.cause == Cause::BrokenGang) {
      Record& record = record_of(victim.traits.job);
      ++record.times_stuck;
      record.lost_nodes = nodes;
    }
  }
  if (eviction.passed_limit) {
    return note_overrun(victim, *eviction.passed_limit);
  }
  extend_chain(victim, eviction.beneficiary, std::move(nodes));
  return false;
}

void EvictionCycles::note_takeover(const Task& loser, const Task& taker) {
  extend_chain(loser, beneficiary_of(taker), {});
}

std::optional<WorkloadMemory::Eviction> EvictionCycles::saved(const Symbol& job) const {
  const auto found = by_job_.find(job);
  if (found == by_job_.end() || !found->second.last) {
    return std::nullopt;
  }
  const Record& record = found->second;
  WorkloadMemory::Eviction saved{.job = Symbol{without_namespace(job)},
                                 .at = record.last->at,
                                 .cause = Symbol{name_of(record.last->cause)},
                                 .queue = record.last->queue,
                                 .beneficiary = record.last->beneficiary.uid,
                                 .passed_limit = record.passed_limit,
                                 .submission = record.submission,
                                 .times_stuck = record.times_stuck};
  std::ranges::transform(record.chain, std::back_inserter(saved.chain), &Beneficiary::uid);
  std::ranges::copy(*record.lost_nodes | std::views::take(kMostNodesSaved),
                    std::back_inserter(saved.lost_nodes));
  return saved;
}

std::vector<Symbol> EvictionCycles::restore(std::vector<SavedEviction> saved) {
  std::unordered_map<Symbol, Beneficiary> by_uid;
  for (const SavedEviction& each : saved) {
    by_uid[each.eviction.beneficiary].uid = each.eviction.beneficiary;
    for (const Symbol& uid : each.eviction.chain) {
      by_uid[uid].uid = uid;
    }
  }
  cache_.tasks().for_each([&](const Task& task) {
    if (const auto named = by_uid.empty() ? by_uid.end() : by_uid.find(beneficiary_of(task).uid);
        named != by_uid.end()) {
      named->second.job = task.traits.job;
    }
  });
  std::ranges::stable_sort(saved, {}, [](const SavedEviction& each) { return each.eviction.at; });
  std::vector<Symbol> news;
  for (auto& [ns, eviction, carrying_pod] : saved) {
    const Symbol job{ns.str() + "/" + eviction.job.str()};
    const std::optional<Cause> cause = cause_named(eviction.cause.view());
    Record& record = record_of(job);
    if (!cause || (record.last && record.last->at >= eviction.at)) {
      continue;
    }
    record.last = {.at = eviction.at,
                   .cause = *cause,
                   .queue = eviction.queue,
                   .beneficiary = by_uid.at(eviction.beneficiary),
                   .passed_limit = cause == Cause::Overrun ? eviction.passed_limit : std::nullopt};
    record.times_stuck = eviction.times_stuck;
    record.chain.clear();
    for (const Symbol& uid : eviction.chain | std::views::take(kLongestChain)) {
      record.chain.push_back(by_uid.at(uid));
    }
    record.last_eviction = eviction.at;
    std::ranges::sort(eviction.lost_nodes);
    record.lost_nodes = Rare{std::move(eviction.lost_nodes)};
    if (eviction.passed_limit) {
      record.passed_limit = eviction.passed_limit;
      record.submission = eviction.submission;
    }
    record.carrying_pod = std::move(carrying_pod);
    news.push_back(job);
  }
  return news;
}

Time EvictionCycles::evicted_at(const Symbol& job) const {
  const auto found = by_job_.find(job);
  return found == by_job_.end() || !found->second.last ? Time::min() : found->second.last->at;
}

std::optional<EvictionCycles::Stuck> EvictionCycles::last_stuck(const Symbol& job) const {
  const auto found = by_job_.find(job);
  if (found == by_job_.end() || !found->second.last ||
      found->second.last->cause != Cause::BrokenGang) {
    return std::nullopt;
  }
  return Stuck{.pause = back_off(1min, found->second.times_stuck - 1, 1h),
               .on = found->second.lost_nodes};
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
