// Events, outcomes and time. The verbs have their own files.
#include "muster/core/core.hpp"

#include <algorithm>
#include <utility>

#include "backlog/reasons.hpp"
#include "muster/policy/decide.hpp"
#include "muster/policy/time/time_rules.hpp"
#include "paging.hpp"
#include "parts.hpp"

namespace muster {
namespace {

/// After an outage, kube-scheduler may have to restart, win its Lease and list the cluster.
constexpr Duration kSchedulerRecovery = std::chrono::minutes{1};

/// Looks at everything that waits or has a status, as a process that has just begun to act.
void take_over(Parts& parts) {
  Cache& cache = parts.context.cache;
  cache.tasks().for_each([&](const Task& known) {
    Task& task = cache.edit(known);
    if (task.waiting()) {
      parts.waker.inherit(task);
    }

    if (task.state != TaskState::Bound && task.state != TaskState::Ended) {
      cache.touch(task);
    }
  });
  cache.groups().for_each([&](const Group& group) { cache.touch(group); });
  parts.rollbacks.postpone(kLongestGangWait);  // nobody could bind while there was no leader
  for (const auto& [name, state] : cache.queues().all()) {
    parts.review_queue(name);
  }
  parts.absorb();
  if (parts.context.leading) {
    parts.memory_keeper.restore();
  }
  for (Work* work : parts.backlog.works()) {
    // An earlier process nominated it for room that it had found or made.
    work->retry.owed_room = std::ranges::any_of(
        work->members, [](const Task* member) { return !member->pod.nominated_node.empty(); });
    parts.reservations.touch(*work);
  }
  parts.absorb();
  parts.start_recorder.take_over();
  parts.suspender.take_over();
  parts.finalizers.take_over();
  parts.window_keeper.take_over();
  parts.stops.look_again();
  if (parts.context.leading) {
    parts.node_orders.take_over();
  }
  parts.admitter.take_over();
  parts.backlog.mark_all_due();
  parts.absorb();
}

std::vector<Task*> tasks_of_job(const Cache& cache, const Symbol& uid) {
  const Job* job = cache.workloads().find_job(uid);
  return job == nullptr ? std::vector<Task*>{}
                        : pods_below(*cache.families().find(
                              job_key(job->ns, info_of(job->kind).name, job->name.view())));
}

void stand_down(Parts& parts) {
  Cache& cache = parts.context.cache;
  parts.memory_writer.stop();
  parts.node_orders.stand_down();
  parts.binder.stand_down();
  for (Work* work : parts.backlog.works()) {
    parts.reservations.withdraw(*work);
  }
  parts.evictor.forget_all();
  parts.suspender.stand_down();
  cache.tasks().for_each([&](const Task& task) {
    if (task.gate_opened) {
      cache.set_gate_opened(cache.edit(task), false);
    }
  });
  parts.absorb();
}

}  // namespace

Core::Core(Settings settings) : parts_(std::make_unique<Parts>(std::move(settings))) {}

Core::~Core() = default;

void Core::apply(std::vector<Event> events, Time now) {
  parts_->context.now = now;
  parts_->context.cache.apply(std::move(events));
  parts_->absorb();
}

void Core::begin_list(Kind kind) { parts_->context.cache.begin_list(kind); }

void Core::end_list(Kind kind, Time now, bool watched) {
  parts_->context.cache.set_watched(kind, watched);
  parts_->context.now = now;
  parts_->context.cache.end_list(kind);
  parts_->absorb();
}

void Core::set_synced(Time now) {
  Context& context = parts_->context;
  context.now = now;
  if (!std::exchange(context.synced, true)) {
    context.cache.set_synced();
    take_over(*parts_);
  }
}

void Core::set_stale(bool stale, Time now) {
  Context& context = parts_->context;
  context.now = now;
  if (std::exchange(context.stale, stale) == stale) {
    return;
  }
  ++context.wakeups;
  if (stale) {
    context.stale_since = now;
    parts_->evictor.abandon_all();
  } else {
    const Duration outage = now - context.stale_since;
    const Duration recovery = std::min(outage, kSchedulerRecovery);
    context.calm_at = std::max(context.calm_at, now + recovery);
    parts_->rollbacks.postpone(outage + recovery);
    parts_->binder.read_doubtful();
  }
  parts_->absorb();
}

void Core::set_clock_lead(Duration lead) { parts_->context.cache.set_clock_lead(lead); }

void Core::set_server_version(int minor) { parts_->context.cache.set_server_version(minor); }

void Core::set_leading(bool leading, std::string leader, Time now) {
  Context& context = parts_->context;
  context.now = now;
  context.leader = std::move(leader);
  if (std::exchange(context.leading, leading) != leading && context.synced) {
    leading ? take_over(*parts_) : stand_down(*parts_);
  }
}

void Core::bind(CallId call, const BindRequest& request, Mode mode, Time now) {
  parts_->context.now = now;
  std::string error = parts_->unavailable(is_dry_run(mode, request.pod.uid));
  if (!error.empty()) {
    parts_->context.actions.emplace_back(AnswerBind{.call = call, .error = std::move(error)});
    return;
  }
  parts_->settle_for_verb();
  parts_->binder.bind(call, request, mode);
  parts_->absorb();
}

void Core::abandon_bind(CallId call, Time now) {
  parts_->context.now = now;
  parts_->binder.abandon(call);
  parts_->absorb();
}

void Core::binding_finished(const std::string& uid, BindingResult result,
                            const std::string& message, Time now) {
  parts_->context.now = now;
  parts_->binder.finished(uid, result, message);
  parts_->absorb();
}

void Core::pod_read(const std::string& uid, ReadResult result, const Symbol& node, Time now) {
  parts_->context.now = now;
  parts_->binder.read(uid, result, node);
  parts_->absorb();
}

void Core::eviction_finished(const EvictPod& eviction, EvictionResult result,
                             const std::string& message, Time now) {
  parts_->context.now = now;
  parts_->evictor.finished(eviction, result, message);
  parts_->absorb();
}

void Core::owner_is_absent(const ReadOwner& read, Time now) {
  Cache& cache = parts_->context.cache;
  parts_->context.now = now;
  if (Family* family =
          cache.families().find(job_key(read.job.ns, info_of(read.kind).name, read.job.name))) {
    cache.set_absent(*family, Symbol{read.job.uid});
    parts_->absorb();
  }
}

void Core::pod_tried(const TryPod& trial, const Pod& pod, Time now) {
  Cache& cache = parts_->context.cache;
  parts_->context.now = now;
  Family* body =
      cache.families().find(job_key(trial.job.ns, info_of(trial.kind).name, trial.job.name));
  if (body != nullptr && body->job != nullptr && body->job->uid.view() == trial.job.uid) {
    cache.set_tried(*body, trial.role, pod);
    parts_->absorb();
  }
}

void Core::advance(Time now) {
  Parts& parts = *parts_;
  parts.context.now = now;

  // 1. End the waits that have run out. A standby does this too, so that it is ready to lead.
  parts.advance(Step::Expire);
  if (!parts.context.active()) {
    return;
  }
  // 2. Free the room that was not used in time, so that the next step can offer it.
  parts.advance(Step::Lapse);
  // 3. Serve the backlog in order, for one slice, so that verbs get their turn.
  parts.settle();
  // 4. Evict, open gates and wake pods. That waits while work that room is being made for is due:
  //    it may fit without the evictions, and its nomination must not be cleared meanwhile.
  if (!parts.backlog.has_due_owed_room()) {
    parts.advance(Step::Act);
  }
  // 5. Write down what has changed. This is last, so that it shows all of the above.
  parts.advance(Step::Report);
}

Time Core::next_due() const {
  const Context& context = parts_->context;
  Time due = kNever;
  for (const Part* part : context.parts) {
    due = context.active() || part->step() == Step::Expire ? std::min(due, part->next_due()) : due;
  }
  return std::max(Time{}, due);
}

std::vector<Action> Core::take_actions() { return std::exchange(parts_->context.actions, {}); }

const Accelerators& Core::accelerators() const { return parts_->context.cache.accelerators(); }

SnapshotPage Core::objects(const SnapshotPlace& place) const {
  constexpr std::size_t kPodsAPage = 1'000;
  const Cache& cache = parts_->context.cache;
  SnapshotPage page;
  // The cursor counts the kinds, and then the slots of the pods.
  if (place.cursor < kKinds.size()) {
    const auto name =
        cache.objects().add_page(page.items, kKinds[place.cursor].kind, place.name, kItemsAPage);
    page.next =
        name ? SnapshotPlace{place.cursor, *name} : SnapshotPlace{.cursor = place.cursor + 1};
    return page;
  }
  const auto next =
      visit_page(cache.tasks(), place.cursor - kKinds.size(), kPodsAPage, [&](const Task& task) {
        if (task.watched) {
          page.items.emplace_back(task.pod);
        }
      });
  if (next) {
    page.next = {.cursor = kKinds.size() + *next};
  }
  return page;
}

const Pod* Core::find_pod(std::string_view uid) const {
  const Task* task = parts_->context.cache.find_task(uid);
  return task == nullptr ? nullptr : &task->pod;
}

const PodGroup* Core::find_pod_group(GroupApi api, const Symbol& ns, const Symbol& name) const {
  return parts_->context.cache.objects().find<PodGroup>({ns, name}, kind_of(api));
}

const ResourceClaim* Core::find_claim(const Symbol& ns, const Symbol& name) const {
  return parts_->context.cache.claims().find({ns, name});
}

const Job* Core::find_job(const Symbol& uid) const {
  return parts_->context.cache.workloads().find_job(uid);
}

std::vector<std::string> Core::pods_of_job(const Symbol& uid) const {
  std::vector<std::string> uids;
  for (const Task* task : tasks_of_job(parts_->context.cache, uid)) {
    if (!task->stand_in) {
      uids.push_back(task->pod.uid);
    }
  }
  return uids;
}

const Queue* Core::find_queue(const Symbol& name) const {
  return parts_->context.cache.objects().find<Queue>({{}, name});
}

const NodeReservation* Core::find_reservation(const Symbol& name) const {
  return parts_->context.cache.objects().find<NodeReservation>({{}, name});
}

std::optional<PodBrief> Core::brief(std::string_view uid) const {
  const Cache& cache = parts_->context.cache;
  const Task* task = cache.find_task(uid);
  if (const std::vector<Task*> pods =
          task == nullptr ? tasks_of_job(cache, Symbol{uid}) : std::vector<Task*>{};
      !pods.empty()) {
    task = pods.front();
  }
  if (task == nullptr) {
    return std::nullopt;
  }
  const QueueState* queue = task->account->queue;
  return PodBrief{.queue = queue == nullptr ? Symbol{} : queue->name(),
                  .request = task->request(),
                  .limit_ends_at = limit_end_of(*task),
                  .reason = task->waiting() ? known_reason(parts_->context, parts_->backlog, *task)
                                            : std::nullopt};
}

Page<EndedRun> Core::ended_runs(std::size_t cursor, Time from) const {
  return parts_->history.page(cursor, from);
}

void Core::measure_usage() { parts_->timesheet.open(); }

bool Core::tally_usage(UsageTally& tally) const { return parts_->timesheet.tally(tally); }

void Core::forget_usage_until(Time time) { parts_->timesheet.forget_until(time); }

void Core::set_stored_usage(StoredUsage stored) {
  parts_->meter.users().recall(stored);
  parts_->timesheet.set_stored(std::move(stored));
}

const StoredUsage& Core::stored_usage() const { return parts_->timesheet.stored(); }

Resources Core::free_room_of(const Symbol& node) const {
  const NodeState& state = *parts_->context.cache.find_node(node.view());
  return state.node.allocatable - state.occupancy.ledger.total(kResidents);
}

Resources Core::allocatable() const {
  Resources total;
  parts_->context.cache.nodes().for_each(
      [&](const NodeState& state) { total.add(state.node.allocatable, state.present ? 1 : 0); });
  return total;
}

}  // namespace muster
