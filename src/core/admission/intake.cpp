#include "admission/intake.hpp"

#include <algorithm>
#include <map>

#include "admission/keeping.hpp"
#include "muster/model/duration.hpp"
#include "muster/policy/topology/growth.hpp"

namespace muster {

void Intake::review_task(Task& task) {
  Work* work = backlog_.find(task);
  const bool unplaced = task.waiting() || (task.state == TaskState::Binding && !task.gone);
  const Stage stage = stage_of(task);
  // The preempt verb reserves for one member of a running group, even one that has shrunk.
  const bool preempted = work != nullptr && work->reserved() != nullptr &&
                         work->reserved()->displaced && stage == Stage::Finishing &&
                         task.group->run.running;
  if (!unplaced || (stage != Stage::Open && !preempted) || (work == nullptr && !task.waiting())) {
    if (work != nullptr) {
      forget(*work);
      if (task.group != nullptr) {
        context_.cache.touch(*task.group);
      }
    }
    return;
  }
  if (work == nullptr) {
    if (task.reservation) {
      return;  // its group's reservation, which the group's review is about to free
    }
    work = &backlog_.work_of(workload_of(task));
  } else {
    work->describe(workload_of(task));
  }
  work->obstacle = obstacle_of(context_.cache, task);
  if (work->obstacle) {
    reservations_.withdraw(*work);
  }
  // A pod that only a verb has told of cannot be woken, so it gets no turn.
  queue_up(*work, task.state == TaskState::Pending &&
                      (task.watched || task.stand_in || work->reserved() != nullptr));
}

void Intake::review_group(Group& group) {
  Work* work = backlog_.find(group);
  if (group.vacant()) {
    if (work != nullptr) {
      forget(*work);
    }
    return;
  }
  work = work == nullptr ? &backlog_.work_of(workload_of(group)) : work;
  follow_growth(*work, group);
  const Stage stage = stage_of(group);
  follow_stage(*work, stage);
  check_reservation(*work);
  gather_members(*work);
  back_off_if_stuck(*work);

  if (stage == Stage::Barred || stage == Stage::Open || work->obstacle) {
    reservations_.withdraw(*work);
  } else if (stage == Stage::Finishing && work->reserved() == nullptr) {
    context_.cache.set_admission(group, Admission::None);
  }
  const bool without_pods = group.admission == Admission::None && may_admit_without_pods(group);
  queue_up(*work, work->quorum > 0 || without_pods);
}

void Intake::follow_growth(Work& work, Group& group) {
  const auto is_sent = [&](const Task* task) {
    return (task->issued || task->state == TaskState::Bound) &&
           group.growth.next.contains(task->id);
  };
  const bool has_begun = !group.growth.next.empty() && std::ranges::any_of(group.tasks, is_sent);
  const bool has_room =
      work.is_ready() && std::ranges::any_of(work.hold()->pods, &Task::is_planned);
  if (has_begun && !has_room) {
    // That segment has started, and the next one waits afresh.
    follow_stage(work, Stage::Open);
    reservations_.withdraw(work);
  }
  const Growth before =
      std::exchange(group.growth, growth_of(context_.cache, group, has_begun && has_room));
  if (before == group.growth) {
    return;
  }
  const bool began_or_ended = before.next.empty() != group.growth.next.empty();
  for (Task* task : group.tasks) {
    if (task->waiting() && (began_or_ended || before.pods.contains(task->id) !=
                                                  group.growth.pods.contains(task->id))) {
      context_.cache.touch(*task);
    }
  }
}

void Intake::follow_stage(Work& work, Stage stage) {
  if (work.stage() == stage) {
    return;
  }
  work.follow(stage);
  work.since = work.is(WorkState::BackingOff) ? work.backs_off_until() : context_.now;
  if (stage == Stage::Open) {
    work.retry = {};
    work.end_back_off();
  }
  for (Task* task : work.group->tasks) {
    if (task->waiting()) {
      context_.cache.touch(*task);
    }
  }
}

void Intake::check_reservation(Work& work) {
  if (work.reserved() == nullptr) {
    return;
  }
  const Group& group = *work.group;
  const auto drop_lost = [&](std::vector<Task*>& pods) {
    for (Task* task : pods) {
      const bool goes_alone = stage_of(*task) == Stage::Finishing || stage_of(*task) == Stage::Open;
      if (task->group != &group || !is_member(*task) || (goes_alone && !task->is_planned())) {
        context_.cache.unreserve(*task);
      }
    }
    return std::erase_if(pods, [](const Task* task) { return !task->reservation; }) > 0;
  };
  auto& tasks = work.hold()->pods;
  const bool lost_one = drop_lost(tasks);
  if (Hold* more = work.hold()->followers.get()) {
    drop_lost(more->pods);
  }
  const bool ready = work.is_ready();
  const bool respecified = group.admission == Admission::None && !work.starves_for_nodes();
  const bool short_of_quorum =
      group.starts_together() &&
      std::ssize(tasks) - std::ranges::count_if(tasks, &Task::issued) != group.missing();
  if (tasks.empty() || work.stage() == Stage::Open) {
    reservations_.drop(work);
  } else if (respecified || short_of_quorum || (lost_one && !ready)) {
    reservations_.revoke(work);
  }
}

void Intake::gather_members(Work& work) {
  const Group& group = *work.group;
  work.describe(workload_of(group));
  work.obstacle.reset();
  if (work.stage() != Stage::Quorum && work.stage() != Stage::Finishing) {
    return;
  }
  std::ptrdiff_t missing = group.missing();
  Members members;
  std::map<Symbol, std::int32_t> covered;
  for (const Task* task : group.tasks) {
    if ((!task->waiting() && !task->awaits_gang()) || !group.growth.has_turn(task->id)) {
      continue;
    }
    const Work* own = backlog_.find(*task);
    if ((own != nullptr && own->reserved() != nullptr) ||
        (work.is(WorkState::Finishing) && task->reservation)) {
      --missing;
      ++covered[task->inherited->role];
    } else if (auto obstacle = obstacle_of(context_.cache, *task)) {
      work.obstacle = std::move(obstacle);
      work.obstacle->group = group.full_name;
    } else {
      members.push_back(task);
    }
  }
  if (!work.is_ready()) {
    if (!group.counts.topologies.empty()) {
      sort_by_rank(members);
    }
    const auto keys = [&](const Task* task) {
      return std::tuple{!footprint_of(*task), work.retry.absent.contains(task->pod.uid),
                        -std::int64_t{task->traits.priority}};
    };
    std::ranges::stable_sort(members, {}, keys);
  }
  if (group.minima.size() > 1 && group.growth.size == 0) {
    // No role's pod can stand in for another's.
    std::erase_if(members, [&](const Task* task) {
      const Symbol& role = task->inherited->role;
      return group.margin_of(role) + covered[role]++ >= 0;
    });
  }
  // A refused pod stops the group only if the quorum cannot do without it.
  std::ptrdiff_t quorum = 0;
  if (work.stage() == Stage::Finishing || std::ssize(members) >= missing) {
    work.obstacle.reset();
    quorum = std::clamp<std::ptrdiff_t>(missing, 0, std::ssize(members));
  }
  work.describe(work.with(context_.cache, std::move(members), static_cast<std::size_t>(quorum)));
  if (work.is(WorkState::BackingOff) && fingerprint_of(work.members) != work.retry.fingerprint) {
    work.end_back_off();
    work.since = context_.now;
  }
}

void Intake::back_off_if_stuck(Work& work) {
  const Task* first =
      work.members.empty() || work.group->has_member_on_node() ? nullptr : work.members.front();
  const auto stuck = first == nullptr || first->pod.controller.kind.empty()
                         ? std::nullopt
                         : cycles_.last_stuck(first->traits.job);
  work.retry.stuck_on = stuck ? *stuck->on : std::vector<Symbol>{};
  if (const Time until = stuck ? cycles_.evicted_at(first->traits.job) + stuck->pause : Time::min();
      until > context_.now) {
    work.obstacle = {.rule = Rule::StuckBackOff,
                     .group = work.group->full_name,
                     .detail = format_duration(stuck->pause)};
    backs_off_.set(&work, until);
  }
}

void Intake::queue_up(Work& work, bool wanted) {
  if (work.reserved() != nullptr && work.reserved()->tentative && !work.is_guessed()) {
    reservations_.revoke(work);
  }
  EvictionHistory history;
  if (!work.members.empty()) {
    cycles_.recall(*work.members.front(), history);
    work.retry.evicted_at = cycles_.evicted_at(work.members.front()->traits.job);
  }
  if (history.overran && !work.whole_group) {
    work.submitted = work.members.front()->pod.created;  // it comes back last in line
  }
  work.retry.overran = history.overran;
  work.retry.restrained = history.overran || !history.spared_by_priority.empty();
  if (wanted && !work.obstacle && std::ranges::none_of(work.members, &Task::awaits_gang)) {
    work.queue();
  } else {
    reservations_.stop_starving(work);
    work.block();
  }
  follow_wait(work, work.belongs_in_backlog());
  work.belongs_in_backlog() ? backlog_.join(work) : backlog_.leave(work);
}

void Intake::follow_wait(Work& work, bool waits) {
  const std::optional<Duration> max_wait = context_.settings().max_wait;
  if (!max_wait) {
    return;
  }
  work.overdue_at = end_after(waits ? work.waiting_since() : kNever, *max_wait);
  work.overdue = work.overdue_at <= context_.now;
  work.overdue || work.overdue_at == kNever ? overdue_.cancel(&work)
                                            : overdue_.set(&work, work.overdue_at);
}

void Intake::forget(Work& work) {
  overdue_.cancel(&work);
  backs_off_.cancel(&work);
  reservations_.forget(work);
}

void Intake::advance() {
  for (Timers<Work*>* timers : {&overdue_, &backs_off_}) {
    while (const auto work = timers->take_due(context_.now)) {
      reservations_.touch(**work);
    }
  }
}

}  // namespace muster
