// Why one pod or group waits, or why it went where it did.
#include <algorithm>

#include "admission/proposal.hpp"
#include "judge/node_choice.hpp"
#include "judge/reasons.hpp"
#include "parts.hpp"
#include "report/wait_view.hpp"

namespace muster {
namespace {

WaitView wait_view(const Refusal& refusal, const Work* work, Time now) {
  WaitView view{.refusal = refusal, .reason = describe(refusal), .remedy = remedy(refusal)};
  if (work != nullptr) {
    view.place =
        work->peers != nullptr && work->place > 0 ? std::optional{work->place} : std::nullopt;
    view.waited = std::max(now - work->since, Duration{});
  }
  return view;
}

/// A lane's verdict keeps the figures of when it was made, and a standby has made none.
std::optional<Refusal> with_live_quota(std::optional<Refusal> reason, const Work& work) {
  if (work.peers == nullptr || work.has(ReservationKind::Awaited) ||
      work.stage == Stage::Finishing) {
    return reason;
  }
  if (auto shortage = first_shortage(work.ask(work.first_members()))) {
    reason = std::move(shortage->refusal);
    reason->group = work.any_group() == nullptr ? Symbol{} : work.any_group()->full_name;
  }
  return reason;
}

std::vector<VerdictView> verdicts_for(const Cache& cache, const Task& task) {
  const Overlay overlay = without(cache, {&task});
  const Asker asker{.task = &task,
                    .precedence = precedence_of(ask_for(*task.account, task.group, {&task}))};
  std::vector<Rank> fits;
  std::vector<VerdictView> refused;
  cache.nodes().for_each([&](const NodeState& node) {
    if (!node.present) {
      return;
    }
    const Rank rank = rank_of(overlay, asker, node);
    if (const auto misfit = fit_on_any(overlay, asker, node)) {
      refused.push_back({.node = node.node.name,
                         .refusal = refusal_of(*misfit, overlay, asker, node),
                         .keys = view_of(rank)});
    } else {
      fits.push_back(rank);
    }
  });
  std::ranges::sort(fits, RankOrder{placement_of(task, cache.settings())});
  std::ranges::sort(refused, {}, &VerdictView::node);
  std::vector<VerdictView> verdicts;
  verdicts.reserve(fits.size() + refused.size());
  for (const Rank& rank : fits) {
    verdicts.push_back(
        {.node = rank.node->node.name, .rank = verdicts.size() + 1, .keys = view_of(rank)});
  }
  std::ranges::move(refused, std::back_inserter(verdicts));
  return verdicts;
}

DisplacementView under_way(const Parts& parts, const ReservationSet& reserved) {
  DisplacementView view{.under_way = true};
  parts.evictor.describe(reserved.round, view);
  if (view.victims.empty()) {
    view.why_nobody = "it waits for pods that are already terminating";
  }
  return view;
}

DisplacementView foreseen(const Parts& parts, const Work& work, bool short_of_quota) {
  const Proposal proposal =
      propose(parts.context, parts.backlog, parts.evictor, work, short_of_quota, true);
  if (!proposal.plan || proposal.plan->victims.empty()) {
    return {.why_nobody = proposal.why_nobody};
  }
  DisplacementView view{.cause = name_of(proposal.cause),
                        .budget_violations = proposal.plan->budget_violations};
  for (const Victim& victim : proposal.plan->victims) {
    view.victims.push_back(view_of(victim));
    view.jobs_broken += victim.breaker == victim.task ? 1 : 0;
  }
  return view;
}

void explain_wait(const Parts& parts, const Task& task, Time now, PodView& view) {
  const Cache& cache = parts.context.cache;
  const Work* work = parts.backlog.owner_of(task);
  std::optional<Refusal> reason = known_reason(parts.context, parts.backlog, task);
  if (work != nullptr && work->has(ReservationKind::Awaited)) {
    view.displacement = under_way(parts, *work->reserved);
  } else if (work != nullptr && work->needed > 0 && !work->obstacle &&
             !work->has(ReservationKind::Ready) && !obstacle_of(cache, task)) {
    const Appraisal appraisal = appraise(cache, *work, Detail::WhetherItFits);
    const bool keeps_reason =
        reason && (reason->rule == Rule::GroupBackOff || reason->rule == Rule::QuotaUngated);
    if (!appraisal.fits() && !keeps_reason) {
      reason = appraisal.shortage
                   ? appraisal.shortage->refusal
                   : lack_of_room(work->first_members(), !could_ever_fit(cache, *work));
      reason->group = task.group == nullptr ? Symbol{} : task.group->full_name;
    }
    if (!appraisal.fits()) {
      view.displacement = foreseen(parts, *work, appraisal.shortage.has_value());
    }
  } else if (reason) {
    view.displacement = DisplacementView{.why_nobody = "evicting pods would not lift its refusal"};
  }
  if (reason) {
    parts.backlog.number();
    view.wait = wait_view(*reason, work, now);
  }
}

}  // namespace

std::optional<WaitView> wait_view(const Context& context, const Work& work, Time now) {
  const auto reason = with_live_quota(known_reason(context, work), work);
  return reason ? std::optional{wait_view(*reason, &work, now)} : std::nullopt;
}

SeatView seat_view(const Task& task) {
  std::string_view state = task.state == TaskState::Binding ? "held" : "reserved";
  if (!task.has_reservation(ReservationKind::Ready)) {
    state = task.has_reservation(ReservationKind::Awaited) ? "awaiting-victims" : "starving";
  }
  return {.pod = task.pod.name, .node = task.reservation->node->node.name, .state = state};
}

std::optional<PodView> Core::explain(std::string_view ns, std::string_view name, Time now) const {
  const Cache& cache = parts_->context.cache;
  const Task* task = cache.find_task(ns, name);
  if (task == nullptr) {
    return std::nullopt;
  }
  const QueueState* queue = task->account->queue;
  PodView view{.pod = ref_of(task->pod),
               .state = name_of(task->state),
               .served = task->traits.served,
               .gated = task->gated(),
               .node = task->node == nullptr ? task->pod.node : task->node->node.name,
               .queue = queue == nullptr ? Symbol{} : queue->name(),
               .group = task->traits.group,
               .job = std::string{without_namespace(task->traits.job)},
               .priority = task->pod.priority,
               .request = task->pod.request};
  if (task->reservation) {
    view.seat = seat_view(*task);
  }
  if (task->state != TaskState::Ended) {
    view.nodes = verdicts_for(cache, *task);
  }
  if (task->state == TaskState::Pending && task->traits.served && !task->pod.deletion) {
    explain_wait(*parts_, *task, now, view);
  } else if (const DecisionView* decision = parts_->binder.decision(*task)) {
    view.decision = *decision;
  }
  return view;
}

}  // namespace muster
