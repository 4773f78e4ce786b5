#include "effects/history.hpp"

#include <algorithm>

namespace muster {
namespace {

constexpr std::size_t kJobsRemembered = 100'000;
constexpr std::size_t kJobsAPage = 2'000;
/// A long-lived group may see any number of different pods.
constexpr std::size_t kRequestsOfAGang = 16;

TraceJob trace_of(const Task& task) {
  const Pod& pod = task.pod;
  TraceJob job{.name = pod.name,
               .ns = pod.ns,
               .queue = task.account->queue == nullptr ? Symbol{} : task.account->queue->name(),
               .user = task.account->key.user,
               .submit = pod.created,
               .time_limit = task.timing.limit,
               .priority = task.traits.priority,
               .request = Cache::plain_charge(task),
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

void History::review_changes(const Changes& changes) {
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
    if (!ended.evicted) {
      record(trace_of(task), start);
    }
    return;
  }
  Ending& ending = endings_[ended.group];
  ending.submit = std::min(ending.submit, task.pod.created);
  ending.start = std::min(ending.start, start);
  ending.most_at_once = std::max(ending.most_at_once, ended.members_on_nodes);
  ending.evicted = ended.evicted;
  if (const auto alike = ending.by_request.find(task.request()); alike != ending.by_request.end()) {
    ++alike->second.pods;
  } else if (ending.by_request.size() < kRequestsOfAGang) {
    ending.by_request.emplace(task.request(), trace_of(task));
  }
}

void History::review_group(Group& group) {
  const auto found = endings_.find(&group);
  if (found == endings_.end() || group.counts.bound + group.counts.terminating > 0) {
    return;
  }
  const Ending ending = std::move(endings_.extract(found).mapped());
  if (ending.evicted) {
    return;
  }
  const Accelerators& accelerators = context_.cache.accelerators();
  // A row has like pods, so the members that took the most stand for the gang.
  TraceJob job =
      std::ranges::max_element(ending.by_request, {}, [&](const auto& entry) {
        return std::pair{accelerators.count_in(entry.first) * entry.second.pods, entry.second.pods};
      })->second;
  job.name = group.is_job() ? bare_name(group.full_name) : group.name.view();
  job.submit = ending.submit;
  job.pods = std::min(job.pods, ending.most_at_once);
  record(std::move(job), ending.start);
}

void History::record(TraceJob job, Time start) {
  if (job.submit == Time{}) {
    return;  // a pod of a hand-written snapshot, whose times are not known
  }
  job.duration = std::max(context_.now - start, Duration{});
  jobs_.push_back(std::move(job));
  if (jobs_.size() > kJobsRemembered) {
    jobs_.pop_front();
    ++forgotten_;
  }
}

Page<TraceJob> History::page(std::size_t cursor) const {
  const std::size_t first = std::max(cursor, forgotten_) - forgotten_;
  const std::size_t end = std::min(first + kJobsAPage, jobs_.size());
  return {.items = {jobs_.begin() + static_cast<std::ptrdiff_t>(first),
                    jobs_.begin() + static_cast<std::ptrdiff_t>(end)},
          .next = end < jobs_.size() ? std::optional{end + forgotten_} : std::nullopt};
}

}  // namespace muster
