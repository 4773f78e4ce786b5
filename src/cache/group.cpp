#include "muster/cache/group.hpp"

#include <algorithm>
#include <charconv>

namespace muster {

bool is_member(const Task& task) {
  return task.waiting() || (!task.gone && !task.pod.deletion &&
                            (task.state == TaskState::Binding || task.state == TaskState::Bound));
}

std::int32_t parse_min_member(const Symbol& text) {
  const std::string_view digits = text.view();
  std::int32_t size = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size);
  return error == std::errc{} && end == digits.end() ? std::max(size, 0) : 0;
}

void MemberCounts::count(const Task& task, int sign) {
  if (const auto charge = charge_of(task)) {
    usage.add(*charge, task.pod.request, sign);
  }
  if (task.state == TaskState::Ended && !task.gone && !task.pod.deletion) {
    (task.pod.phase == PodPhase::Succeeded ? succeeded : failed) += sign;
  }
  if (!is_member(task)) {
    return;
  }
  if (task.state == TaskState::Bound) {
    bound += sign;
    evicting += task.evicting ? sign : 0;
  } else if (task.state == TaskState::Binding) {
    (task.issued ? issued : held) += sign;
  } else {
    waiting += sign;
  }
  if (task.pod.min_member) {
    const std::int32_t size = parse_min_member(*task.pod.min_member);
    sizes[size] += sign;
    if (sizes[size] == 0) {
      sizes.erase(size);
    }
  }
}

const PodGroup* Group::object() const {
  for (const auto& candidate : objects) {
    if (candidate) {
      return &*candidate;
    }
  }
  return nullptr;
}

std::optional<std::int32_t> Group::min_member() const {
  if (const PodGroup* stated = object()) {
    return stated->spec.problem.empty() ? std::optional{stated->spec.min_member} : std::nullopt;
  }
  if (counts.sizes.size() == 1 && counts.sizes.begin()->first > 0) {
    return counts.sizes.begin()->first;
  }
  return std::nullopt;
}

GroupPhase Group::phase() const {
  if (run.running) {
    return GroupPhase::Running;
  }
  if (has_member_on_node() || admission == Admission::Admitted) {
    return GroupPhase::Inqueue;
  }
  return counts.waiting > 0 ? GroupPhase::Pending : outcome.value_or(GroupPhase::Pending);
}

Resources Group::floor() const {
  const PodGroup* stated = object();
  const bool explicit_minimum = stated != nullptr && !stated->spec.min_resources.empty();
  return excess(explicit_minimum ? stated->spec.min_resources : run.quorum_request,
                run.succeeded_request);
}

Usage Group::due_hold() const {
  Usage due;
  const bool admitted = admission != Admission::None;
  if (!admitted && !has_member_on_node()) {
    return due;
  }
  const bool stays = admitted || counts.staying() > 0;
  for (const auto& [resource, amount] : floor()) {
    const Usage::Row& members = counts.usage[resource];
    const Amount later = std::max<Amount>(0, amount - members.sum(used_at(Horizon::Later)));
    const Amount now = std::max<Amount>(0, later - members[Charge::Terminating]);
    const Amount awaited = admission == Admission::Awaited ? now : 0;
    due.add(Charge::Awaited, resource, awaited);
    due.add(Charge::Floor, resource, now - awaited);
    due.add(Charge::FloorLater, resource, stays ? later - awaited : 0);
    // A waiting member that the hold covers must not count against gates a second time.
    due.add(Charge::Exposed, resource, -std::min(now, members[Charge::Exposed]));
  }
  return due;
}

void Group::credit(Task& task) {
  if (task.state != TaskState::Ended || task.credited) {
    return;
  }
  task.credited = true;
  if (task.pod.deletion) {
    return;  // it was stopped, whatever its exit code
  }
  if (task.pod.phase == PodPhase::Succeeded) {
    ++run.succeeded;
    run.succeeded_request += task.pod.request;
  }
  const bool failed =
      counts.failed > 0 && counts.succeeded < min_member().value_or(counts.succeeded + 1);
  outcome = failed ? GroupPhase::Failed : GroupPhase::Finished;
}

void Group::follow_run() {
  const auto quorum = min_member();
  if (!run.running && counts.bound > 0 && quorum && counts.bound + run.succeeded >= *quorum) {
    run.running = true;
    outcome = GroupPhase::Finished;
    measure_quorum();
  }
  // An admitted group may be starting, with its first members done before the last are bound.
  const bool starting = admission != Admission::None && !run.running;
  if (!has_member_on_node() && !starting) {
    run = {};
  } else if (!run.running && admission == Admission::None) {
    measure_quorum();  // it is half-bound, and no reservation holds the rest's quota
  }
}

void Group::recall_phase() {
  const auto stored = object() == nullptr ? std::nullopt : object()->status.phase;
  if (!stored || stored == GroupPhase::Pending || stored == GroupPhase::Inqueue) {
    return;
  }
  had_pods = true;
  if (stored != GroupPhase::Running) {
    outcome = stored;
  } else if (!run.running) {
    outcome = outcome.value_or(GroupPhase::Finished);
    run.running = counts.bound > 0;
    measure_quorum();
  }
}

void Group::measure_quorum() {
  run.quorum_request = {};
  const auto quorum = min_member();
  if (!has_member_on_node() || !quorum) {
    return;
  }
  run.quorum_request = run.succeeded_request;
  std::int32_t counted = run.succeeded;
  for (const bool on_node : {true, false}) {
    for (const Task* task : tasks) {
      const bool placed = task->state == TaskState::Bound || task->issued;
      if (counted < *quorum && is_member(*task) && placed == on_node) {
        run.quorum_request += task->pod.request;
        ++counted;
      }
    }
  }
}

}  // namespace muster
