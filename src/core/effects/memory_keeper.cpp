#include "effects/memory_keeper.hpp"

#include <algorithm>

namespace muster {
namespace {

/// A lone pod waits by itself, even if it is one of a Job's many.
std::optional<Carrier> carrier_of_wait(const Work& work) {
  if (!work.whole_group) {
    return &work.members.front()->pod;
  }
  const Group& group = *work.group;
  if (group.writable_object() != nullptr) {
    return group.object();
  }
  const auto first =
      std::ranges::find_if(group.tasks, [](const Task* task) { return is_member(*task); });
  return first == group.tasks.end() ? std::nullopt : std::optional{carrier_of(**first)};
}

std::optional<Time> unless(Time time, Time unset) {
  return time == unset ? std::nullopt : std::optional{time};
}

bool will_last(const Task* task) {
  return task != nullptr && is_member(*task) && !task->evicting && !task->stand_in;
}

}  // namespace

void MemoryKeeper::save_wait(const Work& work) {
  const RetryState& retry = work.retry;
  std::optional<WorkloadMemory::Wait> wait;
  if (work.has_had_a_turn()) {
    wait = {.since = work.since,
            .backs_off_until = unless(work.backs_off_until(), kNever),
            .starved_at = unless(retry.starved_at, Time::min()),
            .failures = retry.failures,
            .lost_rooms = retry.lost_rooms,
            .failed_pods = retry.fingerprint,
            .first_absent = retry.first_absent,
            .ban = retry.ban ? retry.ban->saved() : std::nullopt};
  }
  if (const auto carrier = carrier_of_wait(work)) {
    writer_.save(*carrier, &WorkloadMemory::wait, wait);
  }
}

void MemoryKeeper::restore_wait(Work& work) {
  const auto carrier = carrier_of_wait(work);
  if (!carrier || !memory_on(*carrier).wait || (work.whole_group && work.stage() == Stage::Open)) {
    return;
  }
  const WorkloadMemory::Wait& wait = *memory_on(*carrier).wait;
  work.since = wait.since;
  work.retry = {.failures = wait.failures,
                .lost_rooms = wait.lost_rooms,
                .starved_at = wait.starved_at.value_or(Time::min()),
                .first_absent = wait.first_absent,
                .fingerprint = wait.failed_pods};
  if (wait.ban) {
    work.retry.ban.emplace(context_, work.members, *wait.ban);
  }
  if (wait.backs_off_until > context_.now) {
    reservations_.back_off_until(work, *wait.backs_off_until);
  }
}

void MemoryKeeper::follow_up(Task& task) {
  if (!writer_.is_started()) {
    return;
  }
  if (const Work* work = task.watched ? backlog_.find(task) : nullptr) {
    save_wait(*work);
  }
  const std::optional<WorkloadMemory::Eviction> eviction = cycles_.saved(task.traits.job);
  if (!eviction) {
    return;
  }
  Carrier carrier = carrier_of(task);
  if (std::holds_alternative<const Pod*>(carrier)) {
    // One pod carries it for the whole job, until that pod goes.
    std::string& uid = cycles_.carrying_pod(task.traits.job);
    const Task* chosen = context_.cache.find_task(uid);
    chosen = will_last(chosen) ? chosen : &task;
    if (!will_last(chosen)) {
      return;
    }
    uid = chosen->pod.uid;
    carrier = &chosen->pod;
  }
  writer_.save(carrier, &WorkloadMemory::eviction, eviction);
}

void MemoryKeeper::conclude(Group& group) {
  if (const Work* work = writer_.is_started() ? backlog_.find(group) : nullptr) {
    save_wait(*work);
  }
}

void MemoryKeeper::restore_evictions() {
  const Cache& cache = context_.cache;
  std::vector<SavedEviction> found;
  const auto read = [&](const auto& object, const std::string& pod_uid) {
    if (object.memory->eviction) {
      found.push_back(
          {.ns = object.ns, .eviction = *object.memory->eviction, .carrying_pod = pod_uid});
    }
  };
  cache.tasks().for_each([&](const Task& task) {
    cycles_.inherit(task);
    if (task.pod.memory) {
      read(task.pod, task.pod.uid);
    }
  });
  cache.groups().for_each([&](const Group& group) {
    if (group.writable_object() != nullptr) {
      read(*group.object(), "");
    }
  });
  for (const JobKind& kind : kJobKinds) {
    for (const auto& [name, job] : cache.objects().all<Job>(kind.kind)) {
      read(job.value, "");
    }
  }
  for (const Symbol& job : cycles_.restore(std::move(found))) {
    evictor_.log_last_eviction_of(job);
  }
}

void MemoryKeeper::restore() {
  restore_evictions();
  for (Work* work : backlog_.works()) {
    restore_wait(*work);
  }
  writer_.start();
  evictor_.resume();
}

}  // namespace muster
