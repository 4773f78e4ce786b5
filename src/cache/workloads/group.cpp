#include "muster/cache/workloads/group.hpp"

#include <algorithm>
#include <charconv>

#include "muster/cache/cache.hpp"
#include "tally.hpp"

namespace muster {
namespace {

void count_times(MemberCounts& counts, const Task& member, int sign) {
  if (member.timing.limit != kNoLimit) {
    counts.limited += sign;
    tally(counts.limits, member.timing.limit, sign);
  }
  if (member.state == TaskState::Bound && member.timing.has_rules()) {
    tally(counts.starts, member.timing.started, sign);
  }
}

void count_terminating(MemberCounts& counts, const Task& task, int sign) {
  if (task.state == TaskState::Releasing) {
    counts.terminating += sign;
    counts.stuck += task.stuck ? sign : 0;
    counts.stranded += task.stalled ? sign : 0;
  }
}

void count_bound(MemberCounts& counts, const Task& member, int sign) {
  counts.bound += sign;
  counts.evicting += member.evicting ? sign : 0;
  counts.stalled += member.stalled && !member.evicting ? sign : 0;
  counts.marked += member.pod.failed_launch ? sign : 0;
  if (member.pod.started_with > 0) {
    tally(counts.started_with, member.pod.started_with, sign);
  }
}

void count_by_job(std::map<Symbol, MemberCounts::OfJob>& jobs, const Task& task, int sign) {
  const Symbol& uid = job_uid_of(task.pod);
  if (uid.empty()) {
    return;
  }
  MemberCounts::OfJob& job = jobs[uid];
  job.all += sign;
  job.members += is_member(task) ? sign : 0;
  job.waiting += task.waiting() ? sign : 0;
  if (job.all == 0) {
    jobs.erase(uid);
  }
}

void count_by_role(MemberCounts& counts, const Task& member, int sign) {
  counts.stand_ins += member.stand_in ? sign : 0;
  counts.later += member.comes_later ? sign : 0;
  if (!member.inherited->in_gang) {
    return;
  }
  MemberCounts::OfRole& role = counts.roles[member.inherited->role];
  role.members += sign;
  role.staying +=
      member.issued || (member.state == TaskState::Bound && !member.evicting) ? sign : 0;
  role.at_hand += member.waiting() || member.awaits_gang() ? sign : 0;
  if (role.members == 0) {
    counts.roles.erase(member.inherited->role);
  }
}

}  // namespace

const Symbol& job_uid_of(const Pod& pod) {
  static const Symbol none;
  return pod.controller.kind.view() == "Job" ? pod.controller.uid : none;
}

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
    usage.add(*charge, task.charged(), sign);
  }
  if (task.claimed) {
    held_devices = sign > 0 ? held_devices + task.claimed->held : held_devices - task.claimed->held;
  }
  if (task.state == TaskState::Ended && !task.gone && !task.pod.deletion) {
    (task.pod.phase == PodPhase::Succeeded ? succeeded : failed) += sign;
  }
  served += task.traits.served ? sign : 0;
  count_terminating(*this, task, sign);
  count_by_job(jobs, task, sign);
  if (!is_member(task)) {
    return;
  }
  count_times(*this, task, sign);
  count_by_role(*this, task, sign);
  if (task.topology()) {
    tally(topologies, *task.topology(), sign);
  }
  if (task.state == TaskState::Bound) {
    count_bound(*this, task, sign);

  } else if (task.state == TaskState::Binding) {
    (task.issued ? issued : held) += sign;
  } else {
    waiting += sign;
  }
  if (task.min_member()) {
    tally(sizes, parse_min_member(*task.min_member()), sign);
  }
}

const PodGroup* Group::object() const {
  for (const PodGroup* candidate : (base != nullptr ? base : this)->objects) {
    if (candidate != nullptr) {
      return candidate;
    }
  }
  return nullptr;
}

std::optional<std::int32_t> Group::min_member() const {
  if (const PodGroup* stated = object()) {
    return stated->spec.problem.empty() ? std::optional{stated->spec.min_member} : std::nullopt;
  }
  if (is_job()) {
    std::int64_t sum = 0;
    for (const auto& [role, minimum] : minima) {
      sum += minimum;
    }
    return counts.sizes.contains(0) ? std::nullopt
                                    : std::optional{static_cast<std::int32_t>(
                                          std::clamp<std::int64_t>(sum, 1, INT32_MAX / 2))};
  }
  if (counts.sizes.size() == 1 && counts.sizes.begin()->first > 0) {
    return counts.sizes.begin()->first;
  }
  return std::nullopt;
}

std::int32_t Group::quorum_by_jobs() const {
  std::int32_t size = min_member().value_or(0);
  if (run.running && standing() < run.size) {
    size = std::min(size, run.size);
  }
  return expectation.most ? std::min(size, std::max(1, *expectation.most + run.succeeded)) : size;
}

std::int32_t Group::quorum() const {
  return gave_up ? std::min(quorum_by_jobs(), std::max(1, counts.members() + run.succeeded))
                 : quorum_by_jobs();
}

std::int32_t Group::margin_of(const Symbol& role) const {
  return value_in(counts.roles, role).staying + value_in(run.succeeded_by_role, role) -
         value_in(minima, role);
}

std::int32_t Group::surplus() const {
  std::int32_t extra = 0;
  bool is_short = false;
  for (const auto& [role, minimum] : minima) {
    extra += std::max(margin_of(role), 0);
    is_short |= margin_of(role) < 0;
  }
  return is_short ? extra : 0;
}

std::int32_t Group::at_hand() const {
  if (growth.size > 0) {
    return static_cast<std::int32_t>(growth.next.size());
  }
  std::int32_t useful = 0;
  for (const auto& [role, minimum] : minima) {
    useful += std::clamp(-margin_of(role), 0, value_in(counts.roles, role).at_hand);
  }
  return minima.size() > 1 ? useful : counts.waiting + counts.held;
}

std::int32_t Group::least_to_work() const {
  return (run.running ? std::min(quorum_by_jobs(), run.size) : quorum_by_jobs()) - counts.later;
}

bool Group::is_broken() const {
  return !foreign && counts.staying() > 0 && standing() < least_to_work();
}

bool Group::is_stuck() const {
  if (counts.stalled > 0) {
    return !foreign && standing() - counts.stalled < least_to_work();
  }
  return is_broken() && (counts.waiting > counts.stand_ins || counts.stranded > 0);
}

const Task* Group::stalled_member() const {
  const auto is_cause = [&](const Task* task) {
    return task->stalled && (task->state == TaskState::Bound) == (counts.stalled > 0);
  };
  return has_stalled() ? *std::ranges::find_if(tasks, is_cause) : nullptr;
}

bool Group::awaits_unknown_pods() const {
  if (gave_up || expectation.certain || counts.terminating > counts.stuck ||
      (!has_member_on_node() && !outcome)) {
    return false;
  }
  const bool holds_for_absent = counts.waiting == 0 && !extra_quota.total({Charge::Floor}).empty();
  return counts.members() > 0 && (counts.members() + run.succeeded < quorum() || holds_for_absent);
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
  Resources least = excess(explicit_minimum ? stated->spec.min_resources : run.quorum_request,
                           run.succeeded_request + counts.held_devices);
  // It holds nothing for pods that will never be made.
  const std::int32_t coming =
      std::min(expectation.most.value_or(INT32_MAX), gave_up ? counts.members() : INT32_MAX);
  const std::int32_t stands_for =
      (explicit_minimum ? min_member().value_or(0) : run.measured) - run.succeeded;
  if (!gave_up && coming >= stands_for) {
    return least;
  }
  Resources part;
  for (const auto& [resource, amount] : least) {
    part.add(resource, coming > counts.members() ? amount * coming / stands_for : 0);
  }
  return part;
}

Usage Group::due_extra_quota() const {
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
    ++run.succeeded_by_role[task.inherited->role];
    run.succeeded_request += Cache::plain_charge(task);
  }
  const bool failed =
      counts.failed > 0 && counts.succeeded < min_member().value_or(counts.succeeded + 1);
  outcome = failed ? GroupPhase::Failed : GroupPhase::Finished;
}

void Group::start_run() {
  run.running = true;
  run.size = counts.started_with.empty() ? quorum_by_jobs() : counts.started_with.rbegin()->first;
  if (counts.jobs.size() == 1 && counts.jobs.begin()->second.members == counts.members()) {
    sole_job = counts.jobs.begin()->first;
  }
  measure_quorum();
}

void Group::follow_run() {
  const auto size = min_member();
  const std::int32_t reached = counts.bound + run.succeeded - surplus();
  const bool as_it_started =
      !counts.started_with.empty() && reached >= counts.started_with.rbegin()->first;
  if (!run.running && counts.bound > 0 && (as_it_started || (size && reached >= quorum()))) {
    outcome = GroupPhase::Finished;
    start_run();
  }
  if (run.running && size && run.size != *size && (reached >= *size || run.size > *size)) {
    run.size = *size;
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
  const auto stored = own_object() == nullptr ? std::nullopt : object()->status.phase;
  if (!stored || stored == GroupPhase::Pending || stored == GroupPhase::Inqueue) {
    return;
  }
  had_pods = true;
  if (stored != GroupPhase::Running) {
    outcome = stored;
  } else if (!run.running) {
    outcome = outcome.value_or(GroupPhase::Finished);
    if (counts.bound > 0) {
      start_run();
    }
  }
}

void Group::measure_quorum() {
  run.quorum_request = {};
  run.measured = 0;
  if (!has_member_on_node() || !min_member()) {
    return;
  }
  const std::int32_t size = run.running ? std::min(run.size, *min_member()) : *min_member();
  run.quorum_request = run.succeeded_request;
  run.measured = run.succeeded;
  for (const bool on_node : {true, false}) {
    for (const Task* task : tasks) {
      const bool placed = task->state == TaskState::Bound || task->issued;
      if (run.measured < size && is_member(*task) && placed == on_node) {
        run.quorum_request += Cache::used_by(*task);
        ++run.measured;
      }
    }
  }
}

}  // namespace muster
