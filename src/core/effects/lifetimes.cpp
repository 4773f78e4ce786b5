#include "effects/lifetimes.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kAssumed = 30s;
constexpr Duration kUnwatched = 60s;
constexpr Duration kPastGracePeriod = 30s;
constexpr Duration kRememberDeletion = 30s;
constexpr Duration kBetweenFailures = 5s;

/// A Job with a podFailurePolicy replaces a pod only once that has a final phase. Giving it
/// one is safe only where the Job will not count it.
bool blocks_its_replacement(const Task& task) {
  const Lineage lineage = lineage_of(task);
  return task.traits.served && !lineage.families.empty() &&
         (lineage.families.front()->job->ignores_disruption || task.pod.untracked);
}

}  // namespace

void Lifetimes::note_pass(Task& task, bool bind_follows) {
  // With no bind verb, nothing checks again after a long PreBind.
  const bool may_be_slow = task.pod.claims || task.claimed;
  assumed_.set(&task, context_.now + (may_be_slow && !bind_follows ? kLongestPreBind : kAssumed));
  if (!task.pod.claims->devices.empty()) {
    before_bind_.set(&task, context_.now + kLongestPreBind);
  }
}

void Lifetimes::note_call(const Task& task) {
  if (before_bind_.has(&task)) {
    before_bind_.cancel(&task);
    context_.cache.touch(task);
  }
}

std::optional<Time> Lifetimes::bind_expected_until(const Task& task) const {
  return before_bind_.has(&task) ? std::optional{before_bind_.when(&task)} : std::nullopt;
}

void Lifetimes::review_task(Task& task) {
  const Time now = context_.now;
  if (task.state != TaskState::Assumed || task.gone) {
    assumed_.cancel(&task);
  }
  if (task.pod.claims && (task.gone || !task.pod.node.empty())) {
    before_bind_.cancel(&task);
  }
  if (task.watched || task.stand_in || task.gone) {
    unwatched_.cancel(&task);
  } else {
    unwatched_.set(&task, now + kUnwatched);
  }
  if (task.state == TaskState::Releasing && !task.gone &&
      (!task.stuck || blocks_its_replacement(task))) {
    // Never before now, so that a clock that is ahead of the API server's does no harm.
    const Time due =
        task.stuck ? now + kBetweenFailures : std::max(*task.pod.deletion, now) + kPastGracePeriod;
    if (terminating_.when(&task) > due) {
      terminating_.set(&task, due);
    }
  } else {
    terminating_.cancel(&task);
  }
  if (task.gone && task.watched) {
    deleted_.set(task.pod.uid, now + kRememberDeletion);
  }
}

void Lifetimes::review_group(Group& group) {
  if (!group.awaits_unknown_pods()) {
    incomplete_.cancel(&group);
  } else if (!incomplete_.has(&group)) {
    incomplete_.set(&group, context_.now + context_.settings().member_timeout);
  }
}

void Lifetimes::advance() {
  Cache& cache = context_.cache;
  const Time now = context_.now;
  while (const auto task = assumed_.take_due(now)) {
    cache.release(**task);
  }
  while (const auto task = unwatched_.take_due(now)) {
    if ((*task)->state == TaskState::Pending && !(*task)->reservation) {
      cache.forget(**task);
    } else {
      unwatched_.set(*task, now + kUnwatched);
    }
  }
  while (const auto task = terminating_.take_due(now)) {
    if (context_.stale) {
      terminating_.set(*task, now + kPastGracePeriod);  // it may be long gone
    } else if ((*task)->state == TaskState::Releasing && !(*task)->gone) {
      if (blocks_its_replacement(**task) && (*task)->node->unreachable && context_.active()) {
        context_.actions.emplace_back(FailPod{.pod = ref_of((*task)->pod)});
      }
      (*task)->stuck ? cache.touch(**task) : cache.set_stuck(**task);
    }
  }
  while (const auto group = incomplete_.take_due(now)) {
    // Its controller cannot make pods while the API server is away.
    context_.in_outage() ? cache.touch(**group) : cache.give_up_on_missing(**group);
  }
  while (deleted_.take_due(now) || before_bind_.take_due(now)) {
  }
  context_.wakeups += next_overrun() <= now ? 1U : 0U;
  overruns_seen_to_ = cache.certainly_past();
}

Time Lifetimes::next_overrun() const {
  const Cache& cache = context_.cache;
  const auto next = cache.endings().after(overruns_seen_to_);
  return next == cache.endings().running.end()
             ? kNever
             : next->time + (cache.now() - cache.certainly_past());
}

Time Lifetimes::next_due() const {
  return std::min({assumed_.next(), unwatched_.next(), terminating_.next(), deleted_.next(),
                   incomplete_.next(), before_bind_.next(), next_overrun()});
}

}  // namespace muster
