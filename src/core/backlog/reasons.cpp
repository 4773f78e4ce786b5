#include "backlog/reasons.hpp"

#include <algorithm>

#include "backlog/asks.hpp"

namespace muster {

std::optional<Refusal> known_reason(const Work& work) {
  std::optional<Refusal> reason = work.obstacle;
  if (reason || work.is_ready()) {
    return reason;
  }
  if (work.is(WorkState::AwaitingVictims)) {
    reason = Refusal{.rule = Rule::AwaitingVictims};
  } else if (work.peers != nullptr && (work.peers->verdict || work.whole_group)) {
    reason = work.peers->verdict.value_or(Refusal{.rule = Rule::InLine});
  } else if (work.whole_group && work.quorum > 0 && work.is(WorkState::BackingOff)) {
    reason = Refusal{.rule = Rule::GroupBackOff, .detail = work.retry.first_absent};
  } else if (work.whole_group) {
    reason = obstacle_of(*work.group);
  }
  if (const Group* group = work.group; reason && group != nullptr) {
    reason->group = group->full_name;
  }
  return reason;
}

std::optional<Refusal> known_reason(const Context& context, const Backlog& backlog,
                                    const Task& task) {
  if (task.has_reservation(HoldKind::Ready)) {
    return std::nullopt;
  }
  const Group* group = task.group;
  std::optional<Refusal> reason = obstacle_of(context.cache, task);
  const Work* work = backlog.owner_of(task);
  if (!reason && stage_of(task) == Stage::Starting) {
    reason = Refusal{.rule = Rule::GroupNotStarted, .limit = group->quorum()};
  }
  if (!reason && work != nullptr) {
    reason = known_reason(*work);
  }
  if (!reason && stage_of(task) == Stage::Quorum) {
    const bool extra = work != nullptr && work->is_ready() && !group->run.running;
    reason =
        Refusal{.rule = extra ? Rule::GroupNotStarted : Rule::InLine, .limit = group->quorum()};
  }
  if (reason && group != nullptr) {
    reason->group = group->full_name;
  }
  return reason;
}

std::optional<Refusal> with_live_quota(const Cache& cache, std::optional<Refusal> reason,
                                       const Work& work) {
  if (work.peers == nullptr || work.is(WorkState::AwaitingVictims) ||
      work.stage() == Stage::Finishing) {
    return reason;
  }
  const Ask ask = ask_of(work);
  const Decision decision = decide(cache, ask, Detail::Quota);
  return fits(decision) ? reason : refusal_in(decision, ask);
}

std::optional<Refusal> stuck_reason(const Group& group, const Work* work) {
  const bool mending =
      work != nullptr && (work->is_ready() || work->is(WorkState::AwaitingVictims));
  if (!group.is_stuck() || (mending && !group.has_stalled())) {
    return std::nullopt;
  }
  Refusal reason{.rule = Rule::Stuck,
                 .group = group.full_name,
                 .detail = "a replacement pod cannot be placed"};
  if (const Task* stalled = group.stalled_member()) {
    reason.detail =
        "pod " + stalled->pod.name +
        (!stalled->node->present      ? " is on a node that is gone"
         : stalled->node->unreachable ? " is on a node that is unreachable"
                                      : " cannot pull its image or create its container");
  }
  return reason;
}

}  // namespace muster
