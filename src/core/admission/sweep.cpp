#include "admission/sweep.hpp"

#include <algorithm>
#include <functional>

#include "muster/policy/time/time_rules.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kEffortEachMillisecond = effort::kMillisecond / 10;
/// How far searches for newly blocked work may run ahead of their share.
constexpr Duration kSearchCredit = 1s;
/// Changes that come within this time share one sweep.
constexpr Duration kBeforeSweep = 500ms;
/// While verbs come this close together, the sweep slows down by this much more.
constexpr Duration kVerbsFlowWithin = 20ms;
constexpr int kSlowerWhileVerbsFlow = 20;
constexpr std::size_t kClassesListed = 2'000;

/// Every sweep takes in a backlog of few classes. Beyond those, one sweep does for every so many.
constexpr std::size_t kFewClasses = 8;
constexpr std::size_t kClassesForASweep = 4;

/// False if the class lacks only what its backlog is told of when that comes free.
bool may_gain_unseen(const Cache& cache, const EquivalenceClass& peers) {
  const auto is_plain = [](const EquivalenceClass::Key::Set& set) {
    return !set.shape.constraints.domain_rules;
  };
  const EquivalenceClass::Key& key = *peers.key;
  return key.solo != 0 || !key.within.empty() || peers.has_share ||
         (!peers.short_of_room && !peers.short_queue) ||
         (key.gated && key.presence == Presence::Real) ||
         cache.has_bound_below(key.terms.priority) || !std::ranges::all_of(key.sets, is_plain);
}

}  // namespace

void Sweep::spend(std::size_t effort) {
  unspent_ += effort;
  busy_until_ = std::max(busy_until_, context_.now) + Duration{unspent_ / kEffortEachMillisecond};
  unspent_ %= kEffortEachMillisecond;
}

bool Sweep::may_search() const { return busy_until_ <= context_.now + kSearchCredit; }

void Sweep::defer_search(const EquivalenceClass& peers) {
  SortKey key = backlog_.sort_key(peers);
  key.share = {};
  key.past_use = {};
  key.use_by_user = 0;
  key.negated_urgency = {};
  deferred_[key] = peers.head().id;
  last_step_ = std::max(last_step_, context_.now);
}

Time Sweep::next_due() const {
  if (is_running()) {
    const Time rested = last_step_ + ((busy_until_ - last_step_) * kSlowerWhileVerbsFlow);
    return std::max(busy_until_, std::min(rested, context_.last_verb + kVerbsFlowWithin));
  }
  const bool unplanned =
      start_at_ == kNever && !backlog_.classes().empty() && swept_version_ != context_.version();
  return unplanned ? Time::min() : std::max(busy_until_, start_at_);
}

void Sweep::start() {
  start_at_ = kNever;
  swept_version_ = context_.version();
  takes_all_ = has_overruns(context_.cache) ||
               (++partial_sweeps_ * kClassesForASweep) + kFewClasses >= backlog_.classes().size();
  partial_sweeps_ = takes_all_ ? 0 : partial_sweeps_;
  if (!takes_all_) {
    backlog_.offer_what_was_kept();
  }
  if (!backlog_.classes().empty()) {
    unlisted_ = backlog_.classes().begin()->first;
  }
}

void Sweep::list_some() {
  const auto& classes = backlog_.classes();
  auto next = classes.lower_bound(*unlisted_);
  for (std::size_t listed = 0; next != classes.end() && listed < kClassesListed; ++next, ++listed) {
    if (!takes_all_ && !may_gain_unseen(context_.cache, next->second)) {
      continue;
    }
    heap_.emplace_back(backlog_.sort_key(next->second), next->second.head().id);
    std::ranges::push_heap(heap_, std::greater{}, &Entry::first);
    spend(2 * effort::kNode);
  }
  unlisted_ = next == classes.end() ? std::nullopt : std::optional{next->first};
}

WorkloadId Sweep::take_next() {
  if (!deferred_.empty()) {
    return deferred_.extract(deferred_.begin()).mapped();
  }
  std::ranges::pop_heap(heap_, std::greater{}, &Entry::first);
  const WorkloadId id = heap_.back().second;
  heap_.pop_back();
  return id;
}

const EquivalenceClass* Sweep::step() {
  if (next_due() > context_.now) {
    return nullptr;
  }
  if (!is_running() && start_at_ == kNever) {
    start_at_ = context_.now + kBeforeSweep;
    return nullptr;
  }
  if (!is_running()) {
    start();
  }
  last_step_ = context_.now;
  if (unlisted_ && deferred_.empty()) {
    list_some();
  }
  // Work that has left the backlog was a change, so its class gets another sweep.
  const bool listed = !deferred_.empty() || (!unlisted_ && !heap_.empty());
  const Work* work = listed ? backlog_.find_work(take_next()) : nullptr;
  if (work == nullptr || work->peers == nullptr) {
    return nullptr;
  }
  work->peers->search_due = true;
  backlog_.recheck(*work->peers);
  return work->peers;
}

}  // namespace muster
