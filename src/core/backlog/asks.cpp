#include "backlog/asks.hpp"

#include <algorithm>
#include <utility>

#include "backlog/reasons.hpp"
#include "muster/policy/time/shut_out.hpp"
#include "muster/policy/time/window_rules.hpp"

namespace muster {

Ask ask_of(const Work& work) {
  Ask ask{work, work.quota_seniority()};
  ask.in_line_since = work.in_line_since();

  // Members of a group that has started go each alone, unless room is being made for them all.
  ask.any_part = work.stage() == Stage::Finishing && !work.is(WorkState::AwaitingVictims);
  return ask;
}

Ask ask_of(const Cache& cache, const Work& work, const Members& some) {
  Ask ask{work.with(cache, some, some.size()), work.quota_seniority()};
  ask.whole_group = false;
  return ask;
}

Ask ask_of_pod(const Context& context, const Backlog& backlog, const Task& task,
               std::span<const NodeState* const> nodes) {
  const Work* work = backlog.owner_of(task);
  Ask ask = ask_for(task, work == nullptr ? 0 : work->quota_seniority());
  ask.in_line_since = work == nullptr ? kNever : work->in_line_since();
  ask.scope = Scope::offered(nodes);
  ask.outlook = Outlook::Offered;
  const Stage stage = stage_of(task);
  const bool awaits_with_group =
      task.has_reservation(HoldKind::Awaited) && backlog.find(task) == nullptr;
  const bool goes_alone = stage == Stage::Open || task.has_reservation(HoldKind::Ready) ||
                          (stage == Stage::Finishing && !awaits_with_group);
  if (!goes_alone) {
    ask.held_back = known_reason(context, backlog, task);
    ask.held_back = ask.held_back ? ask.held_back : obstacle_of(*task.group);
    if (work != nullptr && !obstacle_of(context.cache, task)) {
      ask.held_back = with_live_quota(context.cache, std::move(ask.held_back), *work);
    }
  } else if (task.has_reservation(HoldKind::Awaited) &&
             shortage_in(decide(context.cache, ask, Detail::Quota)) != nullptr) {
    ask.held_back = Refusal{.rule = Rule::AwaitingVictims};
  } else if (work != nullptr && task.state == TaskState::Pending && !task.reservation) {
    // As in admission, a pod that does not fit is told that, and not that it may not borrow.
    if (auto refusal = backlog.refusal_to_lend(*work);
        refusal && fits(decide(context.cache, ask, Detail::Verdict))) {
      ask.held_back = std::move(refusal);
    }
  }
  return ask;
}

std::optional<Refusal> refusal_with_new_member(const Cache& cache, const Task& task,
                                               std::optional<Refusal> refusal) {
  const Group* group = task.group;
  if (obstacle_of(cache, task) || (group != nullptr && stage_of(*group) != Stage::Gathering)) {
    return refusal;
  }
  std::int32_t size = group == nullptr ? 0 : group->missing();
  Members members{&task};
  if (group != nullptr) {
    std::ranges::copy_if(group->tasks, std::back_inserter(members), &Task::waiting);
  } else if (task.min_member()) {
    size = parse_min_member(*task.min_member());
  }
  if (size == 0) {
    refusal = task.min_member() ? bad_min_member(*task.min_member())
                                : Refusal{.rule = Rule::GroupSizeUnknown};
  } else if (std::ssize(members) < size) {
    refusal = Refusal{.rule = Rule::GroupIncomplete, .limit = size, .used = std::ssize(members)};
  } else {
    const Ask ask{workload_of(task).with(cache, members, members.size())};
    refusal = refusal_in(decide(cache, ask, Detail::Verdict), ask);
  }
  if (refusal) {
    refusal->group = Symbol{task.pod.ns.str() + "/" + task.traits.group.str()};
  }
  return refusal;
}

bool never_fits(const Cache& cache, EquivalenceClass& peers) {
  const std::uint64_t version = cache.capacity_version();
  // What a pod's affinity asks for comes and goes with other pods.
  const bool needs_others = std::ranges::any_of(peers.key->sets, [](const auto& set) {
    return !set.shape.constraints.domain_rules->together.empty();
  });
  if (std::exchange(peers.judged_at_capacity, version) != version || needs_others) {
    peers.never_fits = !could_ever_fit(cache, ask_of(peers.head()));
  }
  return peers.never_fits;
}

bool is_shut_out(const Cache& cache, EquivalenceClass& peers) {
  auto& [until, version] = peers.shut_out_judged;
  if (version != cache.capacity_version() || until <= cache.now()) {
    version = cache.capacity_version();
    until = next_turn_of_windows(cache, peers.samples);
    peers.shut_out = !cache.windows().empty() && is_shut_out(cache, ask_of(peers.head()));
  }
  return peers.shut_out;
}

}  // namespace muster
