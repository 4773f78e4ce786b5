#include "effects/warnings.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "backlog/reasons.hpp"
#include "muster/model/names.hpp"
#include "muster/policy/eligibility.hpp"

namespace muster {
namespace {

std::optional<RecordEvent> warning_for(const Task& task) {
  const Pod& pod = task.pod;
  if (!pod.problem.empty() && task.state == TaskState::Bound) {
    return RecordEvent{
        .reason = "Unreadable",
        .message = describe({.rule = Rule::Unreadable, .detail = pod.problem.str()}) +
                   "; the rest of it is counted"};
  }
  if (task.min_member() && !task.stand_in && task.traits.group.empty() && task.waiting()) {
    return RecordEvent{.reason = "NoGroup",
                       .message = "muster: the annotation " +
                                  std::string{names::kMinMemberAnnotation} +
                                  " has no effect without the label " +
                                  std::string{names::kGroupLabel} + ", so this pod starts alone"};
  }
  return std::nullopt;
}

/// Some operators make no pod until the PodGroup is admitted, so there may be no pod to tell.
std::optional<RecordEvent> warning_for(const Group& group) {
  const PodGroup* object = group.object();
  if (object == nullptr || group.foreign || group.base != nullptr) {
    return std::nullopt;
  }
  std::optional<Refusal> refusal =
      stage_of(group) == Stage::Barred && group.phase() == GroupPhase::Pending ? obstacle_of(group)
                                                                               : std::nullopt;
  if (!refusal && object->spec.has_network_topology) {
    return RecordEvent{
        .reason = "TopologyIgnored",
        .message = "muster: networkTopology is not honoured; give the pods the annotation " +
                   std::string{names::kRequiredTopology}};
  }
  if (!refusal) {
    return std::nullopt;
  }
  const bool may_be_volcanos =
      refusal->rule == Rule::QueueMissing && object->api == GroupApi::Volcano;
  return RecordEvent{
      .reason = "Waiting",
      .message =
          describe(*refusal) +
          (may_be_volcanos ? "; Muster reads queues.muster.scheduler, and not Volcano's queues"
                           : "")};
}

}  // namespace

void Warnings::warn_of_stall(const Group& group) {
  if (!group.has_stalled() || !group.is_stuck() || !context_.active()) {
    stalled_.erase(&group);
  } else if (stalled_.insert(&group).second) {
    const Task& task = *group.stalled_member();
    const Job* job = lineage_of(task).job();
    context_.actions.emplace_back(
        RecordEvent{.pod = job != nullptr ? ref_of(*job) : ref_of(task.pod),
                    .kind = job != nullptr ? job->kind : Kind::Pod,
                    .warning = true,
                    .reason = "Stuck",
                    .message = describe(*stuck_reason(group, nullptr))});
  }
}

void Warnings::review_group(Group& group) {
  warn_of_stall(group);
  std::optional<RecordEvent> warning = context_.active() ? warning_for(group) : std::nullopt;
  if (!warning) {
    last_said_.erase(&group);
  } else if (std::exchange(last_said_[&group], warning->message) != warning->message) {
    warning->pod = {.ns = group.ns, .name = group.name.str(), .uid = group.object()->uid};
    warning->kind = kind_of(group.object()->api);
    warning->warning = true;
    context_.actions.emplace_back(std::move(*warning));
  }
}

void Warnings::review_task(Task& task) {
  if (task.gone) {
    warned_.erase(&task);
  } else if (auto warning = warning_for(task);
             warning && context_.active() && warned_.insert(&task).second) {
    warning->pod = ref_of(task.pod);
    warning->warning = true;
    context_.actions.emplace_back(std::move(*warning));
  }
}

}  // namespace muster
