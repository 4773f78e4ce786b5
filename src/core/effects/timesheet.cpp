#include "effects/timesheet.hpp"

#include <algorithm>

#include "muster/policy/eviction/lost_work.hpp"

namespace muster {
namespace {

using Hours = std::chrono::duration<double, std::ratio<3'600>>;

constexpr std::size_t kStintsAStep = 1'000;
/// This many wait only while nobody can write the records.
constexpr std::size_t kMostEndedStints = 50'000;
/// As for its quota, a pod that is this far past its grace period no longer counts.
constexpr Duration kStuckAfterGrace = std::chrono::seconds{30};

bool is_metered(const Task& task) {
  return !task.traits.node_bound && !task.pod.node.empty() &&
         (task.traits.served || !task.account->queue_name.empty());
}

/// It had ended when this process first saw it, so only the pod itself can say when.
bool ended_unseen(const Task& task) {
  return task.state == TaskState::Ended && task.timing.started == kNever &&
         task.pod.ended_at != Time{};
}

Time tally_start(const UsageTally& tally, const Symbol& top) {
  const auto found = tally.stored_until.find(top);
  return found == tally.stored_until.end() ? tally.from : std::max(tally.from, found->second);
}

}  // namespace

Timesheet::Stint Timesheet::stint_of(const Task& task, Resources used, Time end) const {
  const Pod& pod = task.pod;
  const QueueState* top = top_of(task.account->queue);
  const NodeState* node = task.node;
  const bool accelerated =
      task.claimed ? context_.cache.accelerators().count_in(used) > 0 : task.traits.accelerated;
  if (node == nullptr && accelerated) {
    node = context_.cache.find_node(pod.node.view());
  }
  return {
      .top = top == nullptr ? Symbol{} : top->name(),
      .key = {.queue = task.account->queue_name,
              .ns = pod.ns,
              .user = user_of(task),
              .model = accelerated && node != nullptr ? node->model : Symbol{}},
      .held = std::move(used),
      .start =
          task.timing.started == kNever ? pod.bound_at.value_or(pod.created) : task.timing.started,
      .end = task.stuck && pod.deletion ? std::min(end, *pod.deletion + kStuckAfterGrace) : end};
}

void Timesheet::review_changes(const Changes& changes) {
  if (!open_) {
    return;
  }
  for (const Changes::Ended& ended : changes.ended) {
    const Task& task = *ended.task;
    if (!is_metered(task) || ended_unseen(task)) {
      continue;
    }
    // After an outage the news is late.
    const bool late = context_.in_outage() && task.pod.ended_at != Time{};
    Stint stint =
        stint_of(task, ended.used, late ? std::min(context_.now, task.pod.ended_at) : context_.now);
    const Hours unsaved = std::max(stint.end - saved_until(context_.cache, task), Duration{});
    const double lost = history_.was_evicted(ended)
                            ? context_.cache.accelerators().count_in(ended.used) * unsaved.count()
                            : 0;
    ended_.push_back(
        {.stint = std::move(stint), .seen = context_.now, .lost = lost, .slot = task.slot});
    if (ended_.size() > kMostEndedStints) {
      ended_.pop_front();
      ++forgotten_;
    }
  }
}

void Timesheet::forget_until(Time time) {
  for (; !ended_.empty() && ended_.front().seen <= time; ended_.pop_front()) {
    ++forgotten_;
  }
}

void Timesheet::credit(const Stint& stint, UsageTally& tally) const {
  const Hours hours =
      std::min(stint.end, tally.until) - std::max(stint.start, tally_start(tally, stint.top));
  if (hours.count() <= 0) {
    return;
  }
  // Users choose the names of resources, so only accelerators and those that some node has are
  // measured. Pods go on using accelerators that are all tainted, or whose plugin is down.
  const Resources& cluster = context_.cache.queues().cluster().queue.spec.capability;
  ResourceHours* row = nullptr;
  for (const auto& [resource, amount] : stint.held) {
    if (resource.view() == "memory" || resource == cpu_resource() ||
        (is_extended(resource) &&
         (cluster[resource] > 0 || context_.cache.accelerators().has(resource)))) {
      row = row == nullptr ? &tally.rows[stint.top][stint.key] : row;
      row->add(resource, in_usage_units(resource, amount) * hours.count());
    }
  }
}

void Timesheet::tally_page(UsageTally& tally) const {
  const Slots<Task>& tasks = context_.cache.tasks();
  const std::size_t first = tally.ended_at_page.size() * kStintsAStep;
  const std::size_t end = std::min(tasks.extent(), first + kStintsAStep);
  for (std::size_t slot = first; slot < end; ++slot) {
    const Task* task = tasks.at(slot);
    if (task == nullptr || !is_metered(*task)) {
      continue;
    }
    if (task->state == TaskState::Bound || task->state == TaskState::Releasing) {
      credit(stint_of(*task, Cache::used_by(*task), kNever), tally);
    } else if (ended_unseen(*task) && task->pod.ended_at > tally.from) {
      credit(stint_of(*task, Cache::used_by(*task), task->pod.ended_at), tally);
    }
  }
  tally.ended_at_page.push_back(forgotten_ + ended_.size());
  if (end == tasks.extent()) {
    tally.next_ended = forgotten_;
  }
}

bool Timesheet::tally_ended(UsageTally& tally) const {
  const std::uint64_t first = std::max(*tally.next_ended, forgotten_);
  const std::uint64_t end = std::min(first + kStintsAStep, forgotten_ + ended_.size());
  for (std::uint64_t serial = first; serial < end; ++serial) {
    const EndedStint& ended = ended_[serial - forgotten_];
    // A pod that ended after its page was read was credited there.
    const std::size_t page = ended.slot / kStintsAStep;
    if (page >= tally.ended_at_page.size() || serial < tally.ended_at_page[page]) {
      credit(ended.stint, tally);
    }
    if (ended.lost > 0 && ended.seen > tally_start(tally, ended.stint.top) &&
        ended.seen <= tally.until) {
      tally.rows[ended.stint.top][ended.stint.key].lost += ended.lost;
    }
  }
  tally.next_ended = end;
  return end == forgotten_ + ended_.size();
}

bool Timesheet::tally(UsageTally& tally) const {
  if (tally.next_ended) {
    return tally_ended(tally);
  }
  tally_page(tally);
  return false;
}

}  // namespace muster
