#include "effects/stops.hpp"

#include <algorithm>

#include "effects/whole_jobs.hpp"
#include "muster/cache/effort.hpp"
#include "muster/policy/eviction/stopping.hpp"

namespace muster {

namespace {

bool budgets_allow(const Cache& cache, const std::vector<Victim>& victims) {
  Members together;
  for (const Victim& victim : victims) {
    if (victim.task->pod.phase == PodPhase::Running && cache.budgets_protect(victim.task->pod)) {
      return false;
    }
    if (victim.breaker != nullptr) {
      together.push_back(victim.task);
    }
  }
  return budgets_cover(cache, together);
}

}  // namespace

void Stops::look_again() {
  const Cache& cache = context_.cache;
  bool is_needed = std::ranges::any_of(cache.queues().all(), [](const auto& entry) {
    return entry.second.queue.spec.state == QueueMode::Draining;
  });
  next_opening_ = kNever;
  for (const auto& [name, window] : cache.windows()) {
    is_needed |= window.start() <= context_.now;
    next_opening_ =
        std::min(next_opening_, window.start() > context_.now ? window.start() : kNever);
  }
  slot_ = is_needed ? std::optional<std::size_t>{0} : std::nullopt;
}

void Stops::review_changes(const Changes& changes) {
  if (changes.queues || changes.windows) {
    look_again();
  }
  // A node may have been labelled into a window.
  for (const NodeState* node : changes.nodes ? changes.room_shrank : std::vector<NodeState*>{}) {
    for (const Occupancy::Occupant& occupant : node->occupancy.occupants) {
      consider(*occupant.task);
    }
  }
  for (const Symbol& key : changes.jobs) {
    if (const Family* top = context_.cache.families().find(key);
        top != nullptr && top->job != nullptr && top->job->is_held()) {
      std::ranges::for_each(pods_below(*top), [&](const Task* task) { consider(*task); });
    }
  }
}

void Stops::review_task(Task& task) {
  if (can_be_stopped(task)) {
    consider(task);
  } else {
    due_.cancel(&task);
    rests_until_.erase(&task);
  }
}

void Stops::consider(const Task& task) {
  Time at = stop_of(context_.cache, task).at;
  if (at == kNever || !context_.active() || context_.settings().evictions == Evictions::Off) {
    return;
  }
  if (const auto rest = rests_until_.find(&task); rest != rests_until_.end()) {
    at = std::max(at, rest->second);
  }
  if (at < due_.when(&task)) {
    due_.set(&task, at);
  }
}

void Stops::stop(const Task& task) {
  constexpr Duration kBetweenTries = std::chrono::seconds{10};
  const Cache& cache = context_.cache;
  const Stop stop = stop_of(cache, task);
  if (stop.at > context_.now) {
    consider(task);
    return;
  }
  const bool is_dry_run = cache.settings().evictions == Evictions::DryRun;
  const bool may_try = !task.evicting && !context_.stale;
  const std::vector<Victim> victims =
      may_try ? victims_of_stop(cache, task) : std::vector<Victim>{{.task = &task}};
  for (const Victim& victim : victims) {
    const Time again = is_dry_run && may_try ? kNever : context_.now + kBetweenTries;
    rests_until_[victim.task] = again;
    again == kNever ? due_.cancel(victim.task) : due_.set(victim.task, again);
  }
  const EvictionReason reason{
      .cause = stop.cause, .beneficiary = beneficiary_of(stop), .ns = task.pod.ns};
  if (may_try && is_dry_run) {
    evictor_.rehearse(victims, reason);
  } else if (may_try && budgets_allow(cache, victims)) {
    evictor_.begin(victims, reason);
  }
}

void Stops::advance() {
  if (next_opening_ <= context_.now) {
    look_again();
  }
  const Cache& cache = context_.cache;
  const Slice slice{cache};
  while (slot_ && !slice.is_spent()) {
    cache.note_effort(effort::kPod);
    if (*slot_ >= cache.tasks().extent()) {
      slot_.reset();
    } else if (const Task* task = cache.tasks().at((*slot_)++)) {
      consider(*task);
    }
  }
  while (due_.next() <= context_.now && !slice.is_spent()) {
    cache.note_effort(10 * effort::kChange);
    stop(**due_.take_due(context_.now));
  }
}

Time Stops::next_due() const { return slot_ ? Time::min() : std::min(due_.next(), next_opening_); }

}  // namespace muster
