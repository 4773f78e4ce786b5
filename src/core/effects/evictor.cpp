#include "effects/evictor.hpp"

#include <algorithm>

#include "effects/whole_jobs.hpp"
#include "muster/model/duration.hpp"
#include "muster/policy/eviction/lost_work.hpp"
#include "muster/policy/time/time_rules.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPatience = 30s;  // with a refused Eviction, or a deletion that never comes
/// A controller may be held to 20 calls a second.
constexpr Duration kPatienceWithController = 2min;
constexpr Duration kFirstRetry = 500ms;
constexpr Duration kLongestRetry = 5s;
/// A mark that cannot be written must not stop an eviction.
constexpr Duration kPatienceWithMarks = 5s;
/// A job that has run on for this long has no use for finishing an eviction.
constexpr Duration kEvictionResumedWithin = 1h;

std::optional<Duration> limit_passed_by(const Victim& victim) {
  return victim.overrun ? std::optional{limit_of(*victim.task)} : std::nullopt;
}

/// An Event can be read in the victim's namespace, which must learn no name from another.
std::string beneficiary_as_seen_in(const Symbol& ns, const EvictionReason& reason) {
  if (reason.beneficiary.empty()) {
    return "for another job";
  }
  return "for " + (ns == reason.ns ? reason.beneficiary : "a job in another namespace");
}

Cause cause_for(const Victim& victim, const EvictionReason& reason) {
  return victim.overrun ? Cause::Overrun : victim.by_priority ? Cause::Priority : reason.cause;
}

std::string grounds(Cause cause, bool with_job, std::optional<Duration> passed_limit) {
  return " (" + std::string{name_of(cause)} + "): " + grounds_of(cause, passed_limit) +
         (with_job ? "; this pod goes because its job is broken" : "");
}

}  // namespace

VictimView view_of(const Victim& victim) {
  const Task& task = *victim.task;
  return {.pod = full_name(task.pod),
          .node = task.node->node.name,
          .queue = task.account->queue == nullptr ? Symbol{} : task.account->queue->name(),
          .priority = task.traits.priority,
          .request = task.request(),
          .with_job = !victim.chosen};
}

std::uint64_t Evictor::begin(const std::vector<Victim>& victims, EvictionReason reason) {
  const std::uint64_t number = ++last_round_;
  Round& round = rounds_[number];
  round.reason = std::move(reason);
  round.open = victims.size();
  std::vector<Symbol> nodes;
  for (const Victim& victim : victims) {
    if (round.reason.cause != Cause::BrokenGang || victim.task->stalled) {
      nodes.push_back(victim.task->node->node.name);
    }
  }
  std::ranges::sort(nodes);
  round.nodes = Rare{std::move(nodes)};
  const Cause cause = round.reason.cause;
  const auto suspensions = suspensions_of(
      victims, cause == Cause::Hold || cause == Cause::Drain || cause == Cause::Reservation);
  for (const Victim& victim : victims) {
    Task& task = context_.cache.edit(*victim.task);
    round_of_[&task] = {.round = number, .entry = round.entries.size()};
    Entry& entry = round.entries.emplace_back(
        Entry{.task = &task,
              .pod = ref_of(task.pod),
              .job = suspensions.contains(&task) ? suspensions.at(&task)->key : Symbol{},
              .follows = !victim.chosen,
              .cause = cause_for(victim, round.reason),
              .lost_hours = lost_hours_of(context_.cache, task),
              .passed_limit = limit_passed_by(victim)});
    context_.cache.set_evicting(task, context_.now);
    if (round.reason.tentative) {
      continue;
    }
    if (round.reason.schedulers_node == nullptr) {
      entry.step = Progress::Probing;
      ++round.probing;
      context_.actions.emplace_back(EvictPod{.pod = entry.pod, .dry_run = true, .round = number});
    } else if (task.node == round.reason.schedulers_node) {
      entry.step = Progress::Expected;
      entry.give_up_at = context_.now + kPatience;
    }
  }
  for (std::size_t i = 0; i < victims.size(); ++i) {
    if (victims[i].breaker != nullptr) {
      round.entries[i].breaker = round_of_.at(victims[i].breaker).entry;
    }
    if (round.entries[i].follows && round.entries[i].job.empty() && !round.reason.tentative &&
        writer_.is_started()) {
      mark(round, round.entries[i]);
    }
  }
  retries_.set(number, context_.now);
  return number;
}

void Evictor::mark(Round& round, Entry& entry) {
  const Cause cause = entry.cause;
  writer_.save(&entry.task->pod, &WorkloadMemory::goes_with,
               {{.breaker = Symbol{round.entries[*entry.breaker].pod.uid},
                 .at = context_.now,
                 .cause = Symbol{name_of(cause)}}});
  entry.being_marked = true;
  ++round.being_marked;
  round.marks_due = context_.now + kPatienceWithMarks;
}

void Evictor::review_mark(Task& task) {
  const auto found = round_of_.find(&task);
  if (found == round_of_.end()) {
    writer_.save(&task.pod, &WorkloadMemory::goes_with, {});
    return;
  }
  Round& round = rounds_.at(found->second.round);
  if (Entry& entry = round.entries[found->second.entry];
      task.pod.untracked && std::exchange(entry.is_being_untracked, false)) {
    entry.retry_at = context_.now;
    retries_.set(found->second.round, context_.now);
  }
  if (task.pod.memory->goes_with &&
      std::exchange(round.entries[found->second.entry].being_marked, false) &&
      --round.being_marked == 0) {
    retries_.set(found->second.round, context_.now);
  }
}

void Evictor::resume() {
  Cache& cache = context_.cache;
  std::map<std::pair<Symbol, Cause>, std::vector<Victim>> rests;
  cache.tasks().for_each([&](const Task& task) {
    if (task.state != TaskState::Bound) {
      return;
    }

    if (const Job* job = lineage_of(task).job(); job != nullptr && job->is_suspended_by_muster()) {
      if (const std::optional<Cause> cause = cause_named(job->suspended_for.view())) {
        rests[{job->uid, *cause}].push_back(
            {.task = &task, .overrun = cause == Cause::Overrun && is_overrun(cache, task)});
      }
      return;
    }
    const auto& mark = task.pod.memory->goes_with;
    if (!mark) {
      return;
    }
    const Task* breaker = cache.find_task(mark->breaker.view());
    const std::optional<Cause> cause = cause_named(mark->cause.view());
    if ((breaker == nullptr || breaker->pod.disrupted) && cause &&
        mark->at + kEvictionResumedWithin > context_.now &&
        cache.settings().evictions == Evictions::On) {
      rests[{mark->breaker, *cause}].push_back(
          {.task = &task, .overrun = cause == Cause::Overrun && is_overrun(cache, task)});
    }
    cache.touch(task);
  });
  for (const auto& [key, rest] : rests) {
    begin(rest, {.cause = key.second});
  }
}

void Evictor::log_last_eviction_of(const Symbol& job) {
  const std::string_view name = job.view();
  const bool is_gang = without_namespace(job).starts_with("PodGroup/");
  log_.note({.ns = Symbol{name.substr(0, name.find('/'))},
             .key = job,
             .job = job,
             .gang = is_gang ? Symbol{bare_name(job)} : Symbol{}},
            memory_.cycles.last_eviction_of(job));
}

void Evictor::rehearse(const std::vector<Victim>& victims, const EvictionReason& reason) {
  const std::string lost =
      "; the plan would lose " + format_gpu_hours(lost_hours_of(context_.cache, victims));
  for (const Victim& victim : victims) {
    const std::string why =
        grounds(cause_for(victim, reason), !victim.chosen, limit_passed_by(victim)) + lost;
    context_.actions.emplace_back(
        RecordEvent{.pod = ref_of(victim.task->pod),
                    .reason = "WouldEvict",
                    .message = "Dry run: Muster would evict this pod " +
                               beneficiary_as_seen_in(victim.task->pod.ns, reason) + why});
    context_.note("would evict pod " + full_name(victim.task->pod) + " for " + reason.beneficiary +
                  why);
  }
}

/// Whether it is too late to spare the entry: it, or the pod that breaks its job, is on its way
/// out.
bool Evictor::is_committed(const Round& round, const Entry& entry) {
  const auto going = [](const Entry& e) {
    return e.step == Progress::Sent || e.step == Progress::Expected || e.announced;
  };
  return going(entry) || (entry.breaker && going(round.entries[*entry.breaker]));
}

void Evictor::cancel(std::uint64_t number) {
  const auto found = rounds_.find(number);
  if (found == rounds_.end()) {
    return;
  }
  Round& round = found->second;
  round.cancelled = true;
  for (Entry& entry : round.entries) {
    if (entry.task != nullptr && !is_committed(round, entry)) {
      close(round, entry, Progress::Spared);
    }
  }
  retries_.set(number, context_.now);
}

void Evictor::take_back(const Members& victims) {
  for (const Task* task : victims) {
    const auto [number, index] = round_of_.at(task);
    close(rounds_.at(number), rounds_.at(number).entries[index], Progress::Spared);
  }
}

void Evictor::abandon(std::uint64_t number) {
  abandoned_.push_back(number);
  cancel(number);
}

bool Evictor::may_spare(std::uint64_t number) const {
  const auto found = rounds_.find(number);
  return found != rounds_.end() &&
         std::ranges::any_of(found->second.entries, [&](const Entry& entry) {
           return entry.task != nullptr && !is_committed(found->second, entry);
         });
}

void Evictor::abandon_all() {
  for (const auto& [number, round] : rounds_) {
    if (may_spare(number)) {
      abandon(number);
    }
  }
}

void Evictor::forget_all() {
  for (auto& [number, round] : rounds_) {
    for (Entry& entry : round.entries) {
      if (entry.task != nullptr) {
        close(round, entry, Progress::Spared);
      }
    }
    retries_.cancel(number);
  }
  rounds_.clear();
}

void Evictor::close(Round& round, Entry& entry, Progress step) {
  Task& task = *std::exchange(entry.task, nullptr);
  round.probing -= entry.step == Progress::Probing ? 1 : 0;
  round.being_marked -= std::exchange(entry.being_marked, false) ? 1U : 0U;
  --round.open;
  entry.step = step;
  round_of_.erase(&task);
  context_.cache.spare(task);
}

void Evictor::review_task(Task& task) {
  if (task.state == TaskState::Bound && !task.gone) {
    log_.note_running(task);
    review_mark(task);
    return;
  }
  memory_.refused.forget(task);
  const auto found = round_of_.find(&task);
  if (found == round_of_.end()) {
    return;
  }
  const auto [number, index] = found->second;
  Round& round = rounds_.at(number);
  Entry& entry = round.entries[index];
  // An Eviction that went unanswered may have worked all the same.
  const bool ours = entry.step == Progress::Expected || entry.attempts > 0;
  if (ours && (task.gone || task.pod.deletion)) {
    announce(round, entry);
  }
  close(round, entry, Progress::Gone);
  if (entry.breaker == index && !entry.announced) {
    abandon(number);  // it ended by itself, so the plan may no longer need its job
  }
  retries_.set(number, context_.now);
}

void Evictor::announce(const Round& round, Entry& entry) {
  if (std::exchange(entry.announced, true)) {
    return;
  }
  const std::string why = grounds(entry.cause, entry.follows, entry.passed_limit);
  context_.actions.emplace_back(RecordEvent{
      .pod = entry.pod,
      .warning = true,
      .reason = "Evicted",
      .message =
          "Muster evicted this pod " + beneficiary_as_seen_in(entry.pod.ns, round.reason) + why});
  context_.note("evicted pod " + entry.pod.ns.str() + "/" + entry.pod.name + " " +
                beneficiary_as_seen_in(round.reason.ns, round.reason) + why);
  const Cause cause = entry.cause;
  ++context_.evictions[name_of(cause)];
  const Task& victim = *entry.task;
  const LastEviction eviction{
      .at = context_.now,
      .cause = cause,
      .queue = victim.account->queue == nullptr ? Symbol{} : victim.account->queue->name(),
      .beneficiary = round.reason.for_pod,
      .passed_limit = entry.passed_limit};
  context_.lost_hours[{eviction.queue, name_of(cause)}] += entry.lost_hours;
  log_.note({.ns = victim.pod.ns,
             .key = job_key_of(victim),
             .job = victim.traits.job,
             .gang = victim.group == nullptr ? Symbol{} : victim.group->label(),
             .user = user_of(victim),
             .created = std::min(victim.pod.created, job_submitted(victim)),
             .priority = victim.traits.priority},
            eviction);
  context_.cache.touch(*entry.task);
  if (memory_.cycles.note_eviction(victim, eviction, round.nodes)) {
    // Its other pods must no longer stand for those of other jobs in the backlog.
    for (Task* task : entry.task->account->tasks) {
      if (task->waiting() && task->traits.job == entry.task->traits.job) {
        context_.cache.touch(*task);
      }
    }
  }
}

void Evictor::finished(const EvictPod& eviction, EvictionResult result,
                       const std::string& message) {
  const auto found = round_of_.find(context_.cache.find_task(eviction.pod.uid));
  if (found == round_of_.end() || found->second.round != eviction.round) {
    return;
  }
  Round& round = rounds_.at(eviction.round);
  Entry& entry = round.entries[found->second.entry];
  if (entry.step != (eviction.dry_run ? Progress::Probing : Progress::Sent)) {
    return;
  }
  retries_.set(eviction.round, context_.now);
  if (eviction.dry_run) {
    probed(eviction.round, entry, result, message);
  } else if (result == EvictionResult::Failed) {
    context_.warn("could not evict pod " + full_name(entry.task->pod) + ": " + message);
    entry.step = Progress::Waiting;
    entry.retry_at = context_.now + back_off(kFirstRetry, entry.attempts - 1, kLongestRetry);
    if (round.cancelled) {
      cancel(eviction.round);
    }
  } else {
    entry.step = Progress::Expected;
    entry.give_up_at = kNever;
    if (result == EvictionResult::Accepted) {
      announce(round, entry);
    }
  }
}

void Evictor::probed(std::uint64_t number, Entry& entry, EvictionResult result,
                     const std::string& message) {
  --rounds_.at(number).probing;
  entry.step = Progress::Waiting;
  if (result != EvictionResult::Accepted) {
    // If it is gone, the cache is behind, and the plan may be for nothing.
    context_.note("will not evict pod " + full_name(entry.task->pod) + " now: " + message);
    memory_.refused.note(*entry.task, context_.now);
    abandon(number);
  }
}

bool Evictor::suspend(Round& round, const Symbol& job) {
  const Family* top = context_.cache.families().find(job);
  Members pods;
  Cause cause = round.reason.cause;
  for (const Entry& entry : round.entries) {
    if (entry.job == job && entry.task != nullptr) {
      pods.push_back(entry.task);
      cause = cause == Cause::Overrun && pods.size() > 1 ? cause : entry.cause;
    }
  }
  if (top == nullptr || top->job == nullptr ||
      (!top->job->suspended && !budgets_cover(context_.cache, pods))) {
    return false;
  }
  using enum ChangeJob::To;
  // A CronJob's next run would not come beside a held one.
  const bool runs_again = !top->job->controller.kind.empty();
  suspender_.stop(*top, cause != Cause::Overrun ? Suspend : runs_again ? Fail : Hold, cause);
  for (Entry& entry : round.entries) {
    if (entry.job == job && entry.task != nullptr) {
      entry.step = Progress::Expected;
      entry.give_up_at = context_.now + kPatienceWithController;
    }
  }
  return true;
}

bool Evictor::send(std::uint64_t number, Entry& entry) {
  if (!entry.job.empty()) {
    return suspend(rounds_.at(number), entry.job);
  }
  entry.give_up_at = std::min(entry.give_up_at, context_.now + kPatience);
  // Even a failure that a Job ignores delays its next pods, for up to ten minutes.
  if (tracking_job_of(*entry.task) != nullptr && !entry.task->pod.untracked) {
    entry.retry_at = context_.now + kLongestRetry;
    entry.is_being_untracked = true;
    context_.actions.emplace_back(UntrackPod{.pod = entry.pod});
    return true;
  }
  entry.step = Progress::Sent;
  ++entry.attempts;
  context_.actions.emplace_back(EvictPod{.pod = entry.pod, .round = number});
  return true;
}

void Evictor::give_up(std::uint64_t number, Entry& entry) {
  if (entry.step == Progress::Waiting || !entry.job.empty()) {
    memory_.refused.note(*entry.task, context_.now);
  }
  suspender_.call_off(entry.job);
  close(rounds_.at(number), entry, Progress::Spared);
  abandon(number);
}

void Evictor::proceed(std::uint64_t number) {
  Round& round = rounds_.at(number);
  if (round.open == 0) {
    rounds_.erase(number);
    return;
  }
  if (round.reason.tentative) {
    return;
  }
  Time next = kNever;
  for (Entry& entry : round.entries) {
    if (entry.step != Progress::Waiting && entry.step != Progress::Expected) {
      continue;
    }
    if (entry.give_up_at != kNever && context_.in_outage()) {
      entry.give_up_at = context_.now + kPatience;  // other victims would make these needless
    }
    if (entry.give_up_at <= context_.now) {
      give_up(number, entry);
      return;
    }
    next = std::min(next, entry.give_up_at);
    const bool cued = !entry.follows || !entry.job.empty() ||
                      round.entries[*entry.breaker].step == Progress::Gone;
    if (entry.step == Progress::Expected || round.probing > 0 || !cued) {
      continue;
    }
    if (round.being_marked > 0 && round.marks_due > context_.now &&
        round.reason.schedulers_node == nullptr) {
      next = std::min(next, round.marks_due);
    } else if (context_.stale || entry.retry_at > context_.now) {
      next = std::min(next, std::max(entry.retry_at, context_.now + kFirstRetry));
    } else if (!send(number, entry)) {
      give_up(number, entry);
      return;
    } else if (entry.step == Progress::Waiting) {
      next = std::min(next, entry.retry_at);
    } else if (entry.step != Progress::Sent) {
      next = std::min(next, entry.give_up_at);
    }
  }
  if (next != kNever) {
    retries_.set(number, next);
  }
}

void Evictor::advance() {
  context_.wakeups += memory_.cycles.advance() ? 1U : 0U;
  context_.wakeups += memory_.refused.advance(context_.now) ? 1U : 0U;
  while (const auto number = retries_.take_due(context_.now)) {
    proceed(*number);
  }
}

void Evictor::describe(std::uint64_t number, EvictionPlanView& view) const {
  const auto found = rounds_.find(number);
  if (found == rounds_.end()) {
    return;
  }
  const Round& round = found->second;
  view.cause = name_of(round.reason.cause);
  view.budget_violations = round.reason.budget_violations;
  for (std::size_t i = 0; i < round.entries.size(); ++i) {
    const Entry& entry = round.entries[i];
    view.jobs_broken += entry.breaker == i ? 1 : 0;
    view.lost_hours += entry.step == Progress::Spared ? 0 : entry.lost_hours;
    if (entry.task != nullptr) {
      view.victims.push_back(view_of({.task = entry.task, .chosen = !entry.follows}));
    }
  }
}

}  // namespace muster
