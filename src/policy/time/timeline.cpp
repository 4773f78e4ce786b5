#include "muster/policy/time/timeline.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>

#include "muster/cache/effort.hpp"
#include "muster/policy/eviction/stopping.hpp"
#include "muster/policy/time/time_rules.hpp"
#include "muster/policy/time/window_rules.hpp"

namespace muster {
namespace {

/// Filter may have to read this many pods' ends. Any further ones are not counted on.
constexpr std::size_t kMostEndsRead = 5'000;

const QueueState* queue_of(const QueueState& level) {
  return level.user.empty() ? &level : level.parent;
}

/// Absent if the queue has so many pods that the cluster's own list is quicker to read.
std::optional<std::set<JobEnd>> job_ends_in(const Cache& cache, const QueueState& queue) {
  if (queue.is_cluster() || cache.endings().running.empty()) {
    return std::nullopt;
  }
  cache.note_effort(cache.accounts().size() * effort::kComparison);
  std::vector<const Account*> accounts;
  std::size_t pods = 0;
  for (const auto& [key, account] : cache.accounts()) {
    if (queue.counts(account)) {
      accounts.push_back(&account);
      pods += account.tasks.size();
    }
  }
  if (pods > kMostEndsRead) {
    return std::nullopt;
  }
  cache.note_effort(pods * effort::kPod);
  std::set<JobEnd> ends;
  for (const Account* account : accounts) {
    for (const Task* task : account->tasks) {
      if (const std::optional<JobEnd> end = Endings::of_job(*task)) {
        ends.insert(*end);
      }
    }
  }
  return ends;
}

}  // namespace

/// The ends of the pods that hold room at present, in order. It reads the cache only as far as it
/// is asked to.
class Timeline::PodEnds {
 public:
  struct End {
    Time time;
    const Task* task = nullptr;
    bool ends_group = false;  ///< the quota that its group holds for missing members ends too
  };

  /// It may leave out the pods that are not in `queue`.
  PodEnds(const Cache& cache, const QueueState& queue)
      : cache_(cache),
        queue_(queue),
        queues_jobs_(job_ends_in(cache, queue)),
        jobs_(queues_jobs_ ? *queues_jobs_ : cache.endings().running),
        next_job_(jobs_.upper_bound({.time = cache.certainly_past()})) {
    const auto add = [&](const Task& task) {
      cache.note_effort(effort::kPod);
      if (const Time time = expected_end(cache, task); time != kNever) {
        irregular_.push_back({.time = time, .task = &task});
      }
    };
    for (auto overrun = jobs_.begin(); overrun != next_job_ && irregular_.size() < kMostEndsRead;
         ++overrun) {
      overrun->for_each_pod(add);
    }
    for (const auto& [time, slot] : cache.terminating()) {
      add(*cache.tasks().at(slot));
    }
    for (const Task* task : cache.endings().starting) {
      add(*task);
    }
    std::ranges::stable_sort(irregular_, std::greater{}, &End::time);
    for (const auto& [name, window] : cache.windows()) {
      if (window.spec.evict && cache.settings().evictions == Evictions::On) {
        evicting_.emplace(std::max(window.start(), cache.now()), &window);
      }
    }
  }

  [[nodiscard]] bool follows(const QueueState* queue) const {
    return !queues_jobs_ || queue_.contains(queue);
  }

  /// Null beyond the last.
  const End* at(std::size_t position) {
    while (position >= read_.size()) {
      const bool more_jobs = next_job_ != jobs_.end();
      const Time regular = more_jobs ? next_job_->time : kNever;
      const Time irregular = irregular_.empty() ? kNever : irregular_.back().time;
      if (!evicting_.empty() && evicting_.begin()->first < std::min(regular, irregular)) {
        read_window();
      } else if (!irregular_.empty() && irregular <= regular) {
        read(irregular_.back());
        irregular_.pop_back();
      } else if (more_jobs) {
        read_job(*next_job_++);
      } else {
        return nullptr;
      }
    }
    return &read_[position];
  }

 private:
  void read(const End& end) {
    if (stopped_.empty() || !stopped_.contains(end.task)) {
      read_.push_back(end);
    }
  }

  /// The jobs that the next window stops at its start.
  void read_window() {
    const Time time = evicting_.begin()->first;
    const Window* window = evicting_.begin()->second;
    evicting_.erase(evicting_.begin());
    const auto stop = [&](const Task* task) {
      if (expected_end(cache_, *task) > time && stopped_.insert(task).second &&
          follows(task->account->queue)) {
        read_.push_back({.time = time, .task = task});
      }
    };
    for_each_in_the_way(cache_, *window, [&](const Task& task) {
      if (!stopped_.contains(&task) && can_be_stopped(task) && !cache_.budgets_protect(task.pod)) {
        std::ranges::for_each(stopped_with(cache_, task), stop);
      }
      return stopped_.size() < kMostEndsRead;
    });
    if (stopped_.size() >= kMostEndsRead) {
      evicting_.clear();
    }
  }

  void read_job(const JobEnd& job) {
    bool first = job.group != nullptr;
    job.for_each_pod([&](const Task& task) {
      read({.time = job.time, .task = &task, .ends_group = std::exchange(first, false)});
    });
  }

  const Cache& cache_;
  const QueueState& queue_;
  std::optional<std::set<JobEnd>> queues_jobs_;
  const std::set<JobEnd>& jobs_;
  std::set<JobEnd>::const_iterator next_job_;
  std::vector<End> irregular_;  ///< those that do not end at a limit in the index; last first
  std::multimap<Time, const Window*> evicting_;
  boost::unordered_flat_set<const Task*> stopped_;  ///< by those, and so before their own ends
  std::deque<End> read_;
};

Timeline::Timeline(const Cache& cache) : Timeline(cache, cache.queues().cluster()) {}

Timeline::Timeline(const Cache& cache, const QueueState& level)
    : nodes_(cache), ends_(std::make_shared<PodEnds>(cache, *queue_of(level))) {}

bool Timeline::follows(const QueueState& level) const { return ends_->follows(queue_of(level)); }

Timeline Timeline::branch() const {
  Timeline later{nodes_.layer(), ends_};
  later.ended_ = ended_;
  later.started_ = started_;
  later.relief_ = relief_;
  later.kept_quota_ = kept_quota_;
  return later;
}

Time Timeline::next_end() const {
  const PodEnds::End* end = ends_->at(ended_);
  Time next = std::min(end == nullptr ? kNever : end->time,
                       started_.empty() ? kNever : started_.begin()->first);
  for (const auto& [name, window] : cache().windows()) {
    next = window.end() > now() ? std::min(next, window.end()) : next;
  }
  return std::max(next, now());
}

Amount Timeline::released_by(const QueueState& level, const Symbol& resource, Time time) const {
  const Time until = std::max(time, now());
  Amount released = 0;
  for (std::size_t position = ended_; position < ended_ + kMostEndsRead; ++position) {
    const PodEnds::End* end = ends_->at(position);
    if (end == nullptr || end->time > until) {
      break;
    }
    cache().note_effort(effort::kComparison);
    released += level.counts(*end->task->account) ? end->task->charged()[resource] : 0;
  }
  for (auto job = started_.begin(); job != started_.upper_bound(until); ++job) {
    released += level.counts(*job->second->account) ? job->second->quota[resource] : 0;
  }
  return released;
}

void Timeline::relieve(const Account& account, const NodeState* node, const Resources& amounts,
                       int sign) {
  if (!cache().queues().all().empty()) {
    add_relief(relief_, account, node, amounts, sign);
  }
}

Nodes Timeline::advance_to(Time time) {
  Nodes freed;
  const auto vacate = [&](const Task& task, const NodeState& node) {
    cache().note_effort(effort::kChange);
    nodes_.vacate(task, node);
    freed.push_back(&node);
  };
  for (const auto* end = ends_->at(ended_); end != nullptr && end->time <= time;
       end = ends_->at(++ended_)) {
    const Task& task = *end->task;
    vacate(task, *footprint_of(task)->node);
    relieve(*task.account, task.node, task.charged(), 1);
    if (end->ends_group) {
      relieve(*task.group->account(), nullptr, task.group->extra_quota.total(used_at(Horizon::Now)),
              1);
    }
  }
  while (!started_.empty() && started_.begin()->first <= time) {
    const auto job = std::move(started_.extract(started_.begin()).mapped());
    for (const Assignment& assignment : job->assignments) {
      vacate(*assignment.task, *assignment.node);
    }
    relieve(*job->account, nullptr, job->quota, 1);
  }
  for (const auto& [name, window] : cache().windows()) {
    if (now() < window.end() && window.end() <= time) {
      std::ranges::copy(nodes_of(cache(), window), std::back_inserter(freed));
    }
  }
  nodes_.set_now(time);
  std::ranges::sort(freed, {}, &NodeState::slot);
  freed.erase(std::ranges::unique(freed).begin(), freed.end());
  return freed;
}

void Timeline::end(const Task& task) {
  cache().note_effort(effort::kChange);
  nodes_.vacate(task, *task.node);
  relieve(*task.account, task.node, task.charged(), 1);
}

void Timeline::start(const Ask& ask, const Assignments& assignments) {
  const QuotaAsk quota = ask.quota_of(members_of(assignments));
  const Time ends_at = end_after(now(), quota.limit);
  keep_nodes(ask.members, {}, {});
  Started job{.assignments = assignments,
              .account = ask.account,
              .quota = quota.held[Horizon::Now] + quota.extra[Horizon::Now]};
  for (const Assignment& assignment : assignments) {
    cache().note_effort(effort::kChange);
    nodes_.place(*assignment.task, *assignment.node, RoomUse::Firm, {.start = ends_at});
    const Resources asked = asked_of_queue(*assignment.task);
    job.quota.add(asked, quota.first_level() == nullptr ? 1 : 0);
    job.quota += excess(cache().model_names().on(assignment.node->model, asked), asked);
  }
  relieve(*job.account, nullptr, job.quota - quota.mine.total(used_at(Horizon::Now)), -1);
  if (ends_at != kNever) {
    started_.emplace(ends_at, std::make_shared<const Started>(std::move(job)));
  }
}

void Timeline::keep_nodes(const Members& members, const Assignments& assignments, Keep keep) {
  for (const Task* member : members) {
    nodes_.move(*member, nullptr);
  }
  for (const Assignment& assignment : assignments) {
    nodes_.move(*assignment.task, assignment.node, keep);
  }
}

}  // namespace muster
