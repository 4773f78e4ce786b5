#include "muster/policy/eligibility.hpp"

#include <algorithm>

#include "muster/model/duration.hpp"
#include "muster/model/names.hpp"
#include "muster/policy/topology/layout.hpp"

namespace muster {
namespace {

std::string queue_name(const Account& account) {
  const Symbol& name = account.problem            ? account.problem->queue
                       : account.queue == nullptr ? Symbol{}
                                                  : account.queue->name();
  return name.empty() ? "none" : name.str();
}

Refusal invalid(std::string detail) {
  return Refusal{.rule = Rule::GroupInvalid, .detail = std::move(detail)};
}

std::optional<Refusal> size_problem(const Group& group) {
  const auto& sizes = group.counts.sizes;
  if (const PodGroup* object = group.object()) {
    return invalid("its PodGroup is not valid: " + object->spec.problem);
  }
  if (sizes.empty()) {
    return Refusal{.rule = Rule::GroupSizeUnknown};
  }
  const std::string annotation{names::kMinMemberAnnotation};
  if (sizes.begin()->first > 0) {
    return invalid("members disagree on " + annotation + ": " +
                   std::to_string(sizes.begin()->first) + " and " +
                   std::to_string(sizes.rbegin()->first));
  }
  const auto bad = std::ranges::find_if(group.tasks, [](const Task* task) {
    return is_member(*task) && task->min_member() && parse_min_member(*task->min_member()) == 0;
  });
  return bad_min_member(*(*bad)->min_member());
}

/// A member whose queue differs from the first member's.
const Account* dissenter(const Group& group) {
  const Account& first = *group.account();
  for (const auto& [account, members] : group.accounts) {
    if (account->queue != first.queue || account->problem != first.problem) {
      return account;
    }
  }
  return nullptr;
}

/// What the pod's queue, or one above it, does not allow.
std::optional<Refusal> refusal_by_queue(const Task& task) {
  const QueueState* queue = task.account->queue;
  if (task.traits.exclusivity == Exclusivity::App && queue != nullptr &&
      !queue->queue.spec.allow_exclusive) {
    return Refusal{.rule = Rule::ExclusiveNotAllowed, .queue = queue->name()};
  }
  if (auto refusal =
          task.traits.node_bound ? std::nullopt : refusal_of_state(*task.account, task.group)) {
    return refusal;
  }
  if (auto refusal = refusal_of_priority(queue, task.traits.priority)) {
    return refusal;
  }
  for (const QueueState* level = queue;
       level != nullptr && task.timing.limit > task.account->times.max_limit;
       level = level->parent) {
    const QueueSpec& spec = level->queue.spec;
    if (const Duration limit = task.timing.limit;
        spec.max_time_limit && limit != kNoLimit && limit > spec.max_time_limit->length) {
      return Refusal{.rule = Rule::TimeLimitTooLong,
                     .queue = level->name(),
                     .detail = format_duration(limit) + " is above the maxTimeLimit " +
                               spec.max_time_limit->text.str()};
    }
  }
  return std::nullopt;
}

Refusal topology_dispute(const Topology& one, const Topology& two) {
  const auto [name, field] =
      one.required != two.required     ? std::pair{names::kRequiredTopology, &Topology::required}
      : one.preferred != two.preferred ? std::pair{names::kPreferredTopology, &Topology::preferred}
                                       : std::pair{names::kSegmentSize, &Topology::segment_size};
  const auto shown = [](const std::optional<Symbol>& text) { return text ? text->str() : "none"; };
  return invalid("members disagree on " + std::string{name} + ": " + shown(one.*field) + " and " +
                 shown(two.*field));
}

/// A job's roles may each have their own.
bool disputes_topology(const Group& group) {
  return group.counts.topologies.size() > 1 && !group.is_job();
}

std::optional<Refusal> refusal_by_job(const Cache& cache, const Task& task) {
  const Lineage lineage = lineage_of(task);
  const Inherited& inherited = *task.inherited;
  if (cache.awaits_owner(lineage)) {
    return Refusal{.rule = Rule::UnknownOwner,
                   .detail = std::string{without_namespace(lineage.unread->key)}};
  }
  const Controls& controls = inherited.controls;
  if (!controls.hold.empty()) {
    return Refusal{.rule = Rule::Held, .detail = controls.hold.str()};
  }
  if (controls.priority && !read_priority(*controls.priority)) {
    return Refusal{.rule = Rule::BadPriority, .detail = controls.priority->str()};
  }
  if (inherited.bad_gang) {
    return Refusal{.rule = Rule::BadGang, .detail = inherited.bad_gang->str()};
  }
  if (task.waiting() && !task.stand_in && lineage.top() != nullptr &&
      lineage.top()->is_suspended()) {
    return Refusal{.rule = Rule::Suspended};
  }
  return std::nullopt;
}

bool is_being_evicted(const Group& group) {
  return group.counts.evicting > 0 && group.counts.staying() == 0;
}

std::optional<Refusal> bar_of(const Group& group) {
  if (!group.min_member()) {
    return size_problem(group);
  }
  if (disputes_topology(group)) {
    return topology_dispute(group.counts.topologies.begin()->first,
                            group.counts.topologies.rbegin()->first);
  }
  if (const Account* other = dissenter(group)) {
    const std::string one = queue_name(*group.account());
    const std::string two = queue_name(*other);
    return invalid("members disagree on the queue: " + std::min(one, two) + " and " +
                   std::max(one, two));
  }
  return group.account()->problem ? group.account()->problem : Refusal{.rule = Rule::GroupEvicted};
}

}  // namespace

Stage stage_of(const Group& group) {
  if (!group.min_member() || group.account()->problem || dissenter(group) != nullptr ||
      disputes_topology(group) || is_being_evicted(group)) {
    return Stage::Barred;
  }
  const std::int32_t missing = group.missing();
  if (missing == 0) {
    return group.run.running && !group.growth.launching ? Stage::Open : Stage::Starting;
  }
  if (!group.starts_together()) {
    return Stage::Finishing;
  }
  return group.at_hand() < missing ? Stage::Gathering : Stage::Quorum;
}

Stage stage_of(const Task& task) {
  const Group* group = task.group;
  const Stage stage = group == nullptr ? Stage::Open : stage_of(*group);
  if (stage == Stage::Open || stage == Stage::Barred || group->growth.has_turn(task.id)) {
    return stage;
  }
  if (!group->growth.pods.contains(task.id)) {
    return Stage::Open;
  }
  return stage == Stage::Finishing ? Stage::Starting : stage;
}

std::optional<Refusal> needs_no_node(const Task& task) {
  std::string_view why;
  if (task.pod.deletion) {
    why = "is being deleted";
  } else if (task.state == TaskState::Ended) {
    why = "has ended";
  } else if (task.state == TaskState::Bound) {
    why = "is already bound";
  } else if (task.issued) {
    why = "is already being bound";
  }
  return why.empty() ? std::nullopt
                     : std::optional{Refusal{.rule = Rule::NotPending, .detail = std::string{why}}};
}

std::optional<Refusal> obstacle_of(const Cache& cache, const Task& task) {
  static const Symbol exclusive{names::kExclusive};
  const Pod& pod = task.pod;
  if (pod.gated_by_other) {
    return Refusal{.rule = Rule::OtherGate};
  }
  if (auto refusal =
          task.family == nullptr && !task.inherited ? std::nullopt : refusal_by_job(cache, task)) {
    return refusal;
  }
  if (!pod.problem.empty()) {
    return Refusal{.rule = Rule::Unreadable, .detail = pod.problem.str()};
  }
  if (task.traits.bad_exclusive_label) {
    return Refusal{.rule = Rule::BadLabel,
                   .detail = mark_of(pod, *task.inherited, exclusive).str()};
  }
  if (has_bad_time_limit(task)) {
    return Refusal{.rule = Rule::BadTimeLimit, .detail = task.time_limit()->str()};
  }
  if (std::string problem = task.topology() ? topology_problem(*task.topology()) : "";
      !problem.empty()) {
    return Refusal{.rule = Rule::BadTopology, .detail = std::move(problem)};
  }
  if (task.claimed && !task.claimed->missing.empty()) {
    return Refusal{.rule = Rule::UnknownClaim, .detail = task.claimed->missing.str()};
  }
  if (cache.awaits_namespace(pod)) {
    return Refusal{.rule = Rule::UnknownNamespace, .detail = pod.ns.str()};
  }
  return task.account->problem ? task.account->problem : refusal_by_queue(task);
}

std::optional<Refusal> obstacle_of(const Group& group) {
  const Stage stage = stage_of(group);
  std::optional<Refusal> obstacle;
  if (stage == Stage::Barred) {
    obstacle = bar_of(group);
  } else if (stage == Stage::Gathering || stage == Stage::Starting) {
    obstacle = Refusal{
        .rule = stage == Stage::Gathering ? Rule::GroupIncomplete : Rule::GroupNotStarted,
        .limit = stage == Stage::Gathering ? group.standing() + group.missing() : group.quorum(),
        .used = group.at_hand() +

                (stage == Stage::Gathering ? group.standing() : 0)};
  }
  if (obstacle) {
    obstacle->group = group.full_name;
  }
  return obstacle;
}

std::optional<Refusal> refusal_of_state(const Account& account, const Group* group) {
  if (const QueueState* stopped = account.stopped_by) {
    const bool drains = stopped->queue.spec.state == QueueMode::Draining;
    // A gang that has begun would hold its nodes for nothing.
    const bool has_begun = group != nullptr && group->has_member_on_node() &&
                           (group->standing() < group->quorum() || group->growth.launching);
    if (drains || !has_begun) {
      return Refusal{.rule = drains ? Rule::QueueDraining : Rule::QueuePaused,
                     .queue = stopped->name()};
    }
  }
  return std::nullopt;
}

std::optional<Refusal> refusal_of_priority(const QueueState* queue, std::int32_t priority) {
  for (const QueueState* level = queue; level != nullptr; level = level->parent) {
    if (const auto& most = level->queue.spec.max_priority; most && priority > *most) {
      return Refusal{.rule = Rule::PriorityTooHigh,
                     .queue = level->name(),
                     .request = priority,
                     .limit = *most};
    }
  }
  return std::nullopt;
}

Refusal bad_min_member(const Symbol& text) {
  return invalid(std::string{names::kMinMemberAnnotation} + " is \"" + text.str() +
                 "\", and must be a whole number from 1 up");
}

bool may_admit_without_pods(const Group& group) {
  const PodGroup* object = group.object();
  if (object == nullptr || group.foreign || group.base != nullptr || group.has_member_on_node() ||
      stage_of(group) != Stage::Gathering) {
    return false;
  }
  // In Volcano's API, operators create no pod while the phase is Pending, not even a replacement.
  if (object->api == GroupApi::Volcano) {
    return group.phase() == GroupPhase::Pending || group.phase() == GroupPhase::Inqueue;
  }
  return !group.had_pods && !object->spec.min_resources.empty();
}

Duration gang_timeout(const Group& group, const Settings& settings) {
  const PodGroup* object = group.object();
  const Duration asked = object == nullptr ? Duration{} : object->spec.timeout.value_or(Duration{});
  return std::min(asked > Duration{} ? asked : settings.group_timeout, kLongestGangWait);
}

}  // namespace muster
