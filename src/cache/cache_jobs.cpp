// How pods and gangs follow their owners.
#include <algorithm>
#include <tuple>

#include "muster/cache/cache.hpp"
#include "tally.hpp"

namespace muster {
namespace {

auto bearing_on_pods(const Job& job) {
  return std::tie(job.uid, job.controller, job.marks, job.roles, job.deadline, job.controls,
                  job.suspended);
}

/// Whether the job is about to make its first pods. `before` is null for a new job.
bool is_beginning(const Job* before, const Job& after, const Family& family,
                  bool has_new_stand_ins) {
  if (after.suspended || after.stopped || family.parent != nullptr) {
    return false;
  }
  return has_new_stand_ins || (before == nullptr ? after.succeeded == 0 && !after.has_failed_pods
                                                 : before->suspended && !family.planned().resuming);
}

}  // namespace

void Cache::follow(const Job* before, const Job* after) {
  Family& family = families_.family_of(after != nullptr ? *after : *before);
  const bool is_new = after != nullptr && (before == nullptr || before->uid != after->uid);
  const bool is_gone = before != nullptr && (after == nullptr || is_new);
  if (family.parent != nullptr) {
    changed_jobs_.insert(family.parent->key);
  }
  workloads_.follow(before, after);
  families_.set_job(family, after);
  const bool had_stand_ins = !family.planned().stand_ins.empty();
  const bool has_new_roles = before != nullptr && !is_gone && before->roles != after->roles;
  if (is_gone || has_new_roles) {
    drop_stand_ins(family);
  }
  if (is_gone) {
    family.plan.reset();
    family.absent = {before->uid, Symbol{}};
  }
  if (after != nullptr && synced_ &&
      is_beginning(is_new ? nullptr : before, *after, family, has_new_roles && had_stand_ins)) {
    family.edit_plan().begins = true;
  }
  if (family.plan && (!after->suspended || after->is_held())) {
    family.plan->resuming = false;
  }
  if (is_new || is_gone || bearing_on_pods(*before) != bearing_on_pods(*after)) {
    reconsider_pods(family);
  }
  changed_jobs_.insert(family.key);
  const auto refresh_groups_of = [&](const Job& job) {
    std::ranges::for_each(workloads_.groups_of(job.uid), [&](Group* group) { refresh(*group); });
  };
  if (is_gone) {
    refresh_groups_of(*before);
  }
  if (after != nullptr) {
    refresh_groups_of(*after);
  }
}

void Cache::count_pod_group(const PodGroup* object, int sign) {
  if (Family* family =
          object == nullptr ? nullptr : families_.family_of(object->ns, object->controller)) {
    family->pod_groups += sign;
    changed_jobs_.insert(family->key);
  }
}

Rare<Inherited> Cache::inheritance_of(const Pod& pod, const Rare<Inherited>& so_far) const {
  Family* family = families_.find(pod);
  const Lineage lineage = lineage_of(pod, family);
  // A pod that has lost its owners keeps its gang, queue and limit, unless another job has that
  // name now.
  if (!so_far->job.empty() && (lineage.job() == nullptr || (lineage.job()->uid != so_far->uid &&
                                                            lineage.top()->parent != nullptr))) {
    const Family* namesake = families_.find(so_far->job);
    if (namesake == nullptr || namesake->job == nullptr || namesake->job->uid == so_far->uid) {
      Inherited kept = *so_far;
      kept.controls.hold = pod.controls->hold;
      return Rare{std::move(kept)};
    }
  }
  if (lineage.job() == nullptr) {
    return pod.controls ? Rare{Inherited{.controls = *pod.controls}} : Rare<Inherited>{};
  }
  if (Inherited inherited = inherited_by(pod, lineage); inherited != *family->shared) {
    family->shared = Rare{std::move(inherited)};
  }
  return family->shared;
}

void Cache::reconsider_pods(const Family& family) {
  for (Task* task : pods_below(family)) {
    if (inheritance_of(task->pod, task->inherited) != task->inherited) {
      adopt(*task, task->pod);
    } else if (task->waiting()) {
      touch(*task);
      if (task->group != nullptr) {
        touch(*task->group);
      }
    }
    note_job_of(*task);
  }
}

void Cache::set_absent(Family& family, const Symbol& uid) {
  family.absent.push_back(uid);
  reconsider_pods(family);
}

void Cache::set_resuming(Family& top, bool resuming) {
  PodPlan& plan = top.edit_plan();
  plan.resuming = plan.begins = resuming;
  changed_jobs_.insert(top.key);
}

void Cache::note_job_of(const Task& task) {
  if (task.inherited->in_gang && task.group != nullptr) {
    changed_gangs_.insert(task.group->slot);
  }
  if (const Lineage lineage = lineage_of(task); !task.stand_in && lineage.job() != nullptr) {
    const Family* body = lineage.body();
    if (lineage.job()->suspended || lineage.job()->is_held() ||
        (body != nullptr && !body->planned().stand_ins.empty())) {
      changed_jobs_.insert(lineage.top()->key);
    }
  }
}

void Cache::settle_gang(Group& group) {
  Lineage lineage;
  std::int32_t group_size = 0;
  Symbol uid;
  for (auto task = group.tasks.rbegin(); task != group.tasks.rend() && lineage.body() == nullptr;
       ++task) {
    lineage = (*task)->inherited->in_gang ? lineage_of(**task) : Lineage{};
    group_size = (*task)->pod.group_size;
    uid = (*task)->inherited->uid;
  }
  if (lineage.body() == nullptr || lineage.job()->uid != uid) {
    group.expectation = {};
    refresh(group);
    return;
  }
  group.minima.clear();
  std::int64_t most = 0;
  for (const RoleNow& now : roles_now(lineage, group_size)) {
    if (now.in_gang) {
      const Symbol& name = now.role->name;
      const std::int32_t left = std::max(now.left, value_in(group.counts.roles, name).members);
      group.minima[name] =
          std::min(now.minimum, left + value_in(group.run.succeeded_by_role, name));
      most += left;
    }
  }
  group.expectation = {
      .most = static_cast<std::int32_t>(std::min<std::int64_t>(most, INT32_MAX / 2)),
      .certain = true};
  refresh(group);
  if (synced_) {
    plan_pods(lineage, &group);
  }
}

void Cache::settle_jobs() {
  while (synced_ && (!changed_jobs_.empty() || !changed_gangs_.empty())) {
    for (const Symbol& key : std::exchange(changed_jobs_, {})) {
      Family* family = families_.find(key);
      // A TrainJob's pods are planned from the JobSet below it.
      const bool has_roles_below =
          family != nullptr && family->kind == Kind::TrainJob && !family->children.empty();
      const Lineage lineage = lineage_from(has_roles_below ? family->children.back() : family);
      changes_.jobs.push_back(lineage.top() == nullptr ? key : lineage.top()->key);
      if (lineage.body() == nullptr || awaits_owner(lineage)) {
        continue;
      }
      if (const Group* gang = workloads_.find_group(
              lineage.job()->ns, Symbol{without_namespace(lineage.top()->key)})) {
        changed_gangs_.insert(gang->slot);
      }
      if (lineage.body()->kind != Kind::LeaderWorkerSet) {
        plan_pods(lineage, nullptr);
      }
    }
    for (const std::size_t slot : std::exchange(changed_gangs_, {})) {
      settle_gang(*workloads_.groups().at(slot));
    }
  }
}

}  // namespace muster
