#include "queue_sums.hpp"

#include <algorithm>
#include <unordered_map>

namespace muster::views {
namespace {

/// It also ends the walk up a cycle.
constexpr std::size_t kMostAncestors = 64;
constexpr std::chrono::days kDaysShown{30};

/// For each queue: itself, its parent, and so on.
using Lines = std::unordered_map<Symbol, std::vector<QueueView*>>;

Lines lines_of(std::vector<QueueView>& queues) {
  std::unordered_map<Symbol, QueueView*> by_name;
  for (QueueView& queue : queues) {
    by_name[queue.name] = &queue;
  }
  Lines lines;
  for (QueueView& queue : queues) {
    std::vector<QueueView*>& line = lines[queue.name];
    for (QueueView* level = &queue;
         level != nullptr && line.size() <= kMostAncestors && std::ranges::count(line, level) == 0;
         level = by_name[level->spec.parent]) {
      line.push_back(level);
      queue.path.insert(0, level->name.str() + " ");
    }
    queue.depth = line.size() - 1;
  }
  return lines;
}

void add_past_hours(const Rows& rows, Lines& lines, Time now) {
  const Day first = day_of(now) - kDaysShown + std::chrono::days{1};
  for_each_row(rows.usage, first, [&](Day day, const UsageKey& key, const ResourceHours& hours) {
    double accelerated = 0;
    for (const auto& [resource, used] : hours.used) {
      accelerated += rows.accelerators.has(resource) ? used : 0;
    }
    if (accelerated == 0 || day > day_of(now)) {
      return;
    }
    for (QueueView* level : lines[key.queue]) {
      level->daily_hours.resize(kDaysShown.count());
      level->daily_hours[static_cast<std::size_t>((day - first).count())] += accelerated;
    }
  });
}

}  // namespace

void sum_up_queues(Rows& rows, Time now) {
  Lines lines = lines_of(rows.queues);
  for (const JobView& job : rows.tally.jobs) {
    const JobState state = state_of(job);
    for (QueueView* level : lines[job.queue]) {
      level->jobs_running += state == JobState::Running || state == JobState::Stuck ? 1 : 0;
      level->jobs_waiting += state == JobState::Waiting || state == JobState::Starting ? 1 : 0;
    }
  }
  for (const auto& [key, count] : rows.tally.by_queue_and_model) {
    for (QueueView* level : lines[key.first]) {
      level->by_model[key.second] += count;
    }
  }
  add_past_hours(rows, lines, now);
  std::ranges::sort(rows.queues, {}, &QueueView::path);
}

}  // namespace muster::views
