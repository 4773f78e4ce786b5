#include "effects/history.hpp"

#include <algorithm>
#include <iterator>

namespace muster {
namespace {

constexpr std::ptrdiff_t kRunsAPage = 2'000;
/// A long-lived group may see any number of different pods.
constexpr std::size_t kRequestsOfAGang = 16;

bool holds_node(const Task& task) {
  return !task.gone && (task.state == TaskState::Bound || task.state == TaskState::Releasing);
}

TraceJob trace_of(const Changes::Ended& ended) {
  const Task& task = *ended.task;
  const Pod& pod = task.pod;
  TraceJob job{.name = pod.name,
               .ns = pod.ns,
               .queue = task.account->queue == nullptr ? Symbol{} : task.account->queue->name(),
               .user = task.account->key.user,
               .submit = pod.created,
               .time_limit = task.timing.limit,
               .priority = task.traits.priority,
               .request = ended.used,
               .topology = *task.topology()};
  job.request.add(pods_resource(), -job.request[pods_resource()]);
  const auto add_exact = [&](const Selector& selector) {
    for (const Requirement& requirement : selector) {
      if (requirement.op == Operator::In && requirement.values.size() == 1) {
        job.node_selector.push_back({.key = requirement.key, .value = requirement.values.front()});
      }
    }
  };
  add_exact(pod.constraints->node_selector);
  if (const auto& terms = pod.constraints->node_affinity; terms && terms->size() == 1) {
    add_exact(terms->front().labels);
  }
  std::ranges::sort(job.node_selector);
  return job;
}

}  // namespace

bool History::was_evicted(const Changes::Ended& ended) const {
  const Task& task = *ended.task;
  return ended.evicted || (suspended_.contains(&task) && (task.gone || task.pod.deletion));
}

void History::follow_up(Task& task) {
  if (!suspended_.empty() && !holds_node(task)) {
    suspended_.erase(&task);
  }
}

void History::review_changes(const Changes& changes) {
  for (const Symbol& key : changes.jobs) {
    const Family* family = context_.cache.families().find(key);
    if (family != nullptr && family->job != nullptr && family->job->is_suspended_by_muster()) {
      std::ranges::copy_if(pods_below(*family), std::inserter(suspended_, suspended_.end()),
                           [](const Task* task) { return holds_node(*task); });
    }
  }
  for (const Changes::Ended& ended : changes.ended) {
    note_end(ended);
  }
}

void History::note_end(const Changes::Ended& ended) {
  const Task& task = *ended.task;
  if (!task.traits.served || task.traits.node_bound) {
    return;
  }
  const Time start = task.pod.bound_at.value_or(task.pod.created);
  if (ended.group == nullptr) {
    record(trace_of(ended), start, was_evicted(ended));
    return;
  }
  Ending& ending = endings_[ended.group];
  ending.submit = std::min(ending.submit, task.pod.created);
  ending.start = std::min(ending.start, start);
  ending.most_at_once = std::max(ending.most_at_once, ended.members_on_nodes);
  ending.evicted = was_evicted(ended);
  if (const auto alike = ending.by_request.find(ended.used); alike != ending.by_request.end()) {
    ++alike->second.pods;
  } else if (ending.by_request.size() < kRequestsOfAGang) {
    ending.by_request.emplace(ended.used, trace_of(ended));
  }
}

void History::review_group(Group& group) {
  const auto found = endings_.find(&group);
  if (found == endings_.end() || group.counts.bound + group.counts.terminating > 0) {
    return;
  }
  const Ending ending = std::move(endings_.extract(found).mapped());
  const Accelerators& accelerators = context_.cache.accelerators();
  // A row has like pods, so the members that took the most stand for the gang.
  TraceJob job =
      std::ranges::max_element(ending.by_request, {}, [&](const auto& entry) {
        return std::pair{accelerators.count_in(entry.first) * entry.second.pods, entry.second.pods};
      })->second;
  job.name = group.is_job() ? bare_name(group.full_name) : group.name.view();
  job.submit = ending.submit;
  job.pods = std::min(job.pods, ending.most_at_once);
  record(std::move(job), ending.start, ending.evicted);
}

void History::record(TraceJob job, Time start, bool evicted) {
  if (job.submit == Time{}) {
    return;  // a pod of a hand-written snapshot, whose times are not known
  }
  job.duration = std::max(context_.now - start, Duration{});
  runs_.push_back({.job = std::move(job), .start = start, .end = context_.now, .evicted = evicted});
  if (runs_.size() > kRunsInHistory) {
    runs_.pop_front();
    ++forgotten_;
  }
}

Page<EndedRun> History::page(std::size_t cursor, Time from) const {
  const auto skipped = static_cast<std::ptrdiff_t>(std::max(cursor, forgotten_) - forgotten_);
  const auto first =
      std::ranges::lower_bound(runs_.begin() + skipped, runs_.end(), from, {}, &EndedRun::end);
  const auto end = first + std::min(runs_.end() - first, kRunsAPage);
  const std::size_t next = forgotten_ + static_cast<std::size_t>(end - runs_.begin());
  return {.items = {first, end}, .next = end == runs_.end() ? std::nullopt : std::optional{next}};
}

}  // namespace muster
