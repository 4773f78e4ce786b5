// The pods of the cache, summed by job.
#include <algorithm>

#include "core/backlog/reasons.hpp"
#include "core/paging.hpp"
#include "core/parts.hpp"
#include "muster/cache/cursor.hpp"
#include "muster/policy/time/time_rules.hpp"
#include "muster/views/read.hpp"
#include "read/row_parts.hpp"

namespace muster::views {
namespace {

enum class TallyPart : std::uint8_t { Numbering, Pods, EmptyGroups, Evictions, Count };

constexpr std::size_t kTalliedAPage = 500;

/// The pods of other schedulers matter to a reader only if they take quota or accelerators.
bool is_listed(const Task& task) {
  return !task.gone && !task.traits.node_bound &&
         (task.traits.served || task.traits.accelerated || task.account->queue != nullptr);
}

/// The job with this key, and whether it is new.
std::pair<JobView&, bool> find_or_add(JobTally& tally, const Symbol& key) {
  JobView*& job = tally.by_key[key];
  const bool added = job == nullptr;
  if (added) {
    job = &tally.jobs.emplace_back();
  }
  return {*job, added};
}

/// Whether it started on a node that is kept for work that was waiting then, and ends in time.
bool is_backfilled(const Task& task) {
  const Occupancy& occupancy = task.node->occupancy;
  return occupancy.reservations > 0 &&
         std::ranges::any_of(occupancy.occupants, [&](const Occupancy::Occupant& kept) {
           return kept.use == RoomUse::Starving && kept.time != kNever &&
                  job_key_of(*kept.task) != job_key_of(task) && limit_end_of(task) <= kept.time &&
                  kept.task->pod.created < task.timing.started;
         });
}

std::optional<WaitView> wait_of(const Parts& parts, const Task& task, const Work* work, Time now) {
  if (!task.traits.served) {
    return std::nullopt;
  }
  if (auto wait = work == nullptr ? std::nullopt : wait_view(parts, *work, now)) {
    return wait;
  }
  const auto reason = known_reason(parts.context, parts.backlog, task);
  return reason ? std::optional{WaitView{*reason}} : std::nullopt;
}

void add_waiting(const Parts& parts, const Task& task, Time now, JobView& job) {
  ++job.pods.waiting;
  const Work* work = parts.backlog.owner_of(task);
  const bool in_line = work != nullptr && work->peers != nullptr && work->place > 0;
  if (job.wait &&
      (!in_line || job.pods.stuck > 0 || work->place >= job.wait->place.value_or(SIZE_MAX))) {
    return;
  }
  if (std::optional<WaitView> wait = wait_of(parts, task, work, now)) {
    job.wait = std::make_shared<const WaitView>(std::move(*wait));
  } else if (!job.waiting_pod.empty()) {
    return;
  }
  job.waiting_pod = task.pod.name;
}

void add_unbound(const Parts& parts, const Task& task, Time now, JobView& job) {
  const bool is_named = job.wait && job.wait->refusal.rule == Rule::MissingVolume;
  const bool is_starting =
      task.state != TaskState::Pending || task.has_reservation(HoldKind::Ready);
  if (is_starting || is_named) {
    ++(is_starting ? job.pods.starting : job.pods.waiting);
  } else {
    add_waiting(parts, task, now, job);
  }
  const bool says_little = !job.wait || job.wait->refusal.rule == Rule::GroupRetry ||
                           job.wait->refusal.rule == Rule::GroupBackOff;
  if (auto reason = says_little ? scheduler_reason(parts, task) : std::nullopt;
      reason && (!job.wait || reason->rule == Rule::MissingVolume)) {
    job.wait = std::make_shared<const WaitView>(WaitView{std::move(*reason)});
    job.waiting_pod = task.pod.name;
  }
}

void add_running(const Task& task, JobView& job) {
  ++(job.stuck && task.stalled ? job.pods.stuck : job.pods.running);
  job.started = std::min(job.started, task.timing.started);
  job.limit_ends_at = std::max(job.limit_ends_at, limit_end_of(task));
  job.backfilled = job.backfilled || is_backfilled(task);
  job.nodes.push_back(task.node->node.name);
}

void add_pod(const Parts& parts, const Task& task, Time now, JobTally& tally) {
  const auto [job, added] = find_or_add(tally, job_key_of(task));
  if (!task.stand_in && task.pod.name != bare_name(task.traits.job)) {
    tally.pods.push_back(
        {.name_hash = std::hash<std::string_view>{}(task.pod.name), .job_key = job_key_of(task)});
  }
  if (added) {
    job = {.ns = task.pod.ns,
           .job = task.traits.job,
           .key = job_key_of(task),
           .queue = queue_name_of(*task.account),
           .user = user_of(task),
           .labels = *task.pod.labels,
           .priority = task.traits.priority};
    if (task.group != nullptr) {
      job.gang = task.group->label();
      job.min_member = task.group->min_member();
      if (const auto reason = stuck_reason(*task.group, parts.backlog.find(*task.group))) {
        job.stuck = true;
        job.wait = std::make_shared<const WaitView>(WaitView{*reason});
      }
    }
  } else if (job.labels != *task.pod.labels) {
    std::erase_if(job.labels, [&](const Label& label) {
      const Symbol* value = find_label(*task.pod.labels, label.key);
      return value == nullptr || *value != label.value;
    });
  }
  job.created = std::min({job.created, task.pod.created, job_submitted(task)});
  job.last_start = std::max(job.last_start, task.pod.bound_at.value_or(Time::min()));
  job.suspended |= task.suspended;
  if (task.state == TaskState::Ended) {
    // What Muster did to a victim is told as its eviction.
    job.failure = task.pod.disrupted ? job.failure : std::max(job.failure, task.pod.failure);
    ++(task.pod.phase == PodPhase::Succeeded ? job.pods.succeeded : job.pods.failed);
    return;
  }
  if (task.pod.deletion) {
    ++job.pods.terminating;
    return;
  }
  job.request += task.request();
  job.accelerators = parts.context.cache.accelerators().count_in(job.request);
  job.priority = std::max(job.priority, task.traits.priority);
  if (const Duration limit = limit_of(task); limit != kNoLimit) {
    job.time_limit = std::max(job.time_limit.value_or(limit), limit);
  }
  if (task.state == TaskState::Bound) {
    add_running(task, job);
    if (task.traits.accelerated && !job.queue.empty()) {
      tally.by_queue_and_model[{job.queue, task.node->model}] +=
          parts.context.cache.accelerators().count_in(task.request());
    }
  } else {
    add_unbound(parts, task, now, job);
  }
}

/// A PodGroup may wait for quota before its pods exist.
void add_empty_group(const Parts& parts, const Group& group, Time now, JobTally& tally) {
  const PodGroup* object = group.object();
  if (!group.tasks.empty() || group.had_pods || group.base != nullptr || object == nullptr) {
    return;
  }
  const Symbol key{group.ns.str() + "/PodGroup/" + group.name.str()};
  const auto [job, added] = find_or_add(tally, key);
  if (!added) {
    return;
  }
  job = {.ns = group.ns,
         .job = key,
         .key = key,

         .gang = group.name,
         .queue = queue_name_of(*group.account()),
         .created = object->created,
         .min_member = group.min_member(),
         .request = object->spec.min_resources};
  job.accelerators = parts.context.cache.accelerators().count_in(job.request);
  const Work* work = parts.backlog.find(group);
  if (auto wait = work == nullptr ? std::nullopt : wait_view(parts, *work, now)) {
    job.wait = std::make_shared<const WaitView>(std::move(*wait));
  }
}

void add_evictions(const EvictionLog& log, Time now, JobTally& tally) {
  for (const EvictionLog::Entry& entry : log.entries()) {
    if (entry.eviction->at + EvictionLog::kKept < now) {
      continue;
    }
    const bool has_run_since = log.has_run_since(entry.key);
    if (has_run_since && !tally.by_key.contains(entry.key)) {
      continue;
    }
    const auto [job, added] = find_or_add(tally, entry.key);
    if (added) {
      job = {.ns = entry.ns,
             .job = entry.job,
             .key = entry.key,
             .gang = entry.gang,
             .queue = entry.eviction->queue,
             .user = entry.user,
             .created = entry.created,
             .priority = entry.priority};
    }
    job.eviction = entry.eviction;
    // The log of a new process has not seen the pods start.
    job.evicted = !has_run_since && job.last_start <= entry.eviction->at;
  }
}

}  // namespace

std::optional<std::size_t> tally_jobs(const Core& core, std::size_t cursor, JobTally& tally,
                                      Time now) {
  const Parts& parts = core.parts();
  const Cache& cache = parts.context.cache;
  const Cursor<TallyPart> at{cursor};
  std::optional<std::size_t> resume;
  if (at.part() == TallyPart::Numbering) {
    parts.backlog.number(now);
    tally.by_key.reserve(cache.tasks().size());  // or one page would pay for a rehash
  } else if (at.part() == TallyPart::Pods) {
    resume = visit_page(cache.tasks(), at.position(), kTalliedAPage, [&](const Task& task) {
      if (is_listed(task)) {
        add_pod(parts, task, now, tally);
      }
    });
  } else if (at.part() == TallyPart::EmptyGroups) {
    resume = visit_page(cache.groups(), at.position(), kTalliedAPage,
                        [&](const Group& group) { add_empty_group(parts, group, now, tally); });
  } else {
    add_evictions(parts.evictor.log(), now, tally);
  }
  return at.next(resume);
}

}  // namespace muster::views
