// Why one pod or group waits, or why it went where it did.
#include <algorithm>
#include <ranges>

#include "core/backlog/asks.hpp"
#include "core/backlog/reasons.hpp"
#include "core/effects/rank_view.hpp"
#include "core/parts.hpp"
#include "muster/policy/eviction/lost_work.hpp"
#include "muster/policy/naming_causes.hpp"
#include "muster/policy/time/shut_out.hpp"
#include "muster/policy/time/time_rules.hpp"
#include "muster/views/read.hpp"
#include "read/row_parts.hpp"

namespace muster::views {
namespace {

bool is_accelerated(const Work& work) {
  return std::ranges::any_of(work.pod_sets,
                             [](const PodSet& set) { return set.model().traits.accelerated; });
}

NoStart cause_of_no_start(const Parts& parts, const Refusal& refusal, const Work& work) {
  if (refusal.rule == Rule::NeverFitsCluster || refusal.rule == Rule::NeverFitsQuota) {
    return NoStart::Never;
  }
  if (is_about_order(refusal.rule) &&
      (work.peers == nullptr || work.peers->never_fits || parts.node_orders.is_open(work))) {
    return NoStart::Nodes;
  }
  if (refusal.rule == Rule::AwaitingVictims) {
    return NoStart::Soon;
  }
  if (work.peers == nullptr || work.place == 0) {
    return NoStart::NotInLine;
  }
  if (work.place > Backlog::kFront) {
    return NoStart::FarBack;
  }
  const QueueState* level =
      refusal.rule == Rule::Quota ? parts.context.cache.queues().find(refusal.queue) : nullptr;
  if (parts.forecast.has_endless_job(level, is_accelerated(work))) {
    return NoStart::EndlessJob;
  }
  const auto ahead = parts.backlog.front() | std::views::take(work.place - 1);
  const bool is_behind_endless = std::ranges::any_of(ahead, [&](WorkloadId id) {
    const Work* other = parts.backlog.find_work(id);
    return other != nullptr && other->terms.limit == kNoLimit && other->peers != nullptr &&
           other->peers->could_run() &&
           (level == nullptr || level->contains(other->account->queue));
  });
  return is_behind_endless ? NoStart::EndlessJobAhead : NoStart::NotWorkedOut;
}

WaitView view_of(const Parts& parts, const Refusal& refusal, const Work* work, Time now) {
  WaitView view{.refusal = refusal};
  if (work == nullptr) {
    return view;
  }
  view.place =
      work->peers != nullptr && work->place > 0 ? std::optional{work->place} : std::nullopt;
  view.waited = std::max(now - work->since, Duration{});
  view.expected_start = parts.forecast.start_of(*work, now);
  view.no_start = view.expected_start ? view.no_start : cause_of_no_start(parts, refusal, *work);
  if (const auto& counted = view.place ? work->peers->verdict : std::nullopt;
      counted && std::tie(counted->rule, counted->queue, counted->resource) ==
                     std::tie(refusal.rule, refusal.queue, refusal.resource)) {
    view.refusal.ahead = work->ahead.asked;
    view.refusal.jobs_ahead = work->ahead.jobs;
  }
  return view;
}

/// What filter would answer on each node, with kube-scheduler's own rules added.
std::vector<VerdictView> verdicts_for(const Parts& parts, const Task& task) {
  const Cache& cache = parts.context.cache;
  Nodes nodes;
  cache.nodes().for_each([&](const NodeState& node) {
    if (node.present) {
      nodes.push_back(&node);
    }
  });
  Ask ask = ask_of_pod(parts.context, parts.backlog, task, nodes);
  ask.scope = Scope::among(nodes);
  Survey survey = survey_nodes(cache, ask);
  survey.keep_best(nodes.size(), placement_of(task, cache));
  std::ranges::sort(survey.misses, {},
                    [](const Survey::Miss& miss) { return miss.node->node.name.view(); });

  std::vector<VerdictView> verdicts;
  verdicts.reserve(nodes.size());
  for (const Survey::Match& match : survey.matches) {
    verdicts.push_back({.node = match.rank.node->node.name,
                        .rank = verdicts.size() + 1,
                        .keys = view_of(match.rank)});
  }
  const Overlay overlay = without(cache, {&task});
  for (const Survey::Miss& miss : survey.misses) {
    verdicts.push_back({.node = miss.node->node.name,
                        .refusal = refusal_of(miss.fit, miss.node),
                        .keys = view_of(rank_of(overlay, task, *miss.node, ask.outlook))});
  }
  return verdicts;
}

EvictionPlanView under_way(const Parts& parts, const Hold& reserved) {
  EvictionPlanView view{.under_way = true};
  parts.evictor.describe(reserved.round, view);
  if (view.victims.empty()) {
    view.why_nobody = WhyNobody{WhyNobody::Kind::AwaitsTerminating};
  }
  return view;
}

/// Muster's own loop acts first. Where that finds nobody, kube-scheduler asks the preempt verb.
EvictionDecision foresee(const Parts& parts, const Work& work, const Task& task) {
  EvictionDecision by_loop = parts.eviction_judge.for_loop(work);
  if (!std::holds_alternative<Nobody>(by_loop)) {
    return by_loop;
  }
  EvictionDecision by_verb = parts.eviction_judge.for_verb(task, {}, false);
  const bool verb_says_less =
      std::holds_alternative<Nobody>(by_verb) &&
      (work.whole_group || task.gated() || std::get<Nobody>(by_loop).why.is_protection());
  return verb_says_less ? std::move(by_loop) : std::move(by_verb);
}

EvictionPlanView view_of(const Cache& cache, const EvictionDecision& decision) {
  using enum WhyNobody::Kind;
  if (const auto* nobody = std::get_if<Nobody>(&decision)) {
    return {.why_nobody = nobody->why};
  }
  if (const auto* wait = std::get_if<WaitForTermination>(&decision)) {
    return {.why_nobody = wait->displaced.empty()
                              ? WhyNobody{FitsAfterTerminating}
                              : WhyNobody{.kind = TakesReservation,
                                          .pod = ref_of(wait->displaced.front()->pod)}};
  }
  const auto& evict = std::get<Evict>(decision);
  EvictionPlanView view{.cause = name_of(evict.cause),
                        .budget_violations = evict.plan.budget_violations};
  for (const Victim& victim : evict.plan.victims) {
    view.victims.push_back(view_of(victim));
    view.lost_hours += lost_hours_of(cache, *victim.task);
    view.jobs_broken += victim.breaker == victim.task ? 1 : 0;
  }
  return view;
}

void explain_wait(const Parts& parts, const Task& task, Time now, Places places, PodView& view) {
  const Cache& cache = parts.context.cache;
  const Work* work = parts.backlog.owner_of(task);
  std::optional<Refusal> reason = known_reason(parts.context, parts.backlog, task);
  if (work != nullptr && work->is(WorkState::AwaitingVictims)) {
    view.eviction_plan = under_way(parts, *work->reserved());
  } else if (work != nullptr && work->quorum > 0 && !work->obstacle && !work->is_ready() &&
             !obstacle_of(cache, task)) {
    const Ask ask = ask_of(*work);
    if (const Decision decision = decide(cache, ask, Detail::Verdict); !fits(decision)) {
      const bool known_says_more =
          reason && (reason->rule == Rule::GroupBackOff || reason->rule == Rule::QuotaUngated ||
                     (is_about_order(reason->rule) && lacks_room(decision)));
      if (!known_says_more) {
        const bool too_large =
            lacks_room(decision) && (work->peers != nullptr ? never_fits(cache, *work->peers)
                                                            : !could_ever_fit(cache, ask));
        reason =
            naming_cause(cache, ask, refusal_in(decision, ask, too_large), is_shut_out(cache, ask));
      }
      view.eviction_plan =
          parts.node_orders.are_coming(*work)
              ? EvictionPlanView{.why_nobody = WhyNobody{WhyNobody::Kind::RefusalStands}}
              : view_of(cache, foresee(parts, *work, task));
    }
  } else if (reason) {
    view.eviction_plan = EvictionPlanView{.why_nobody = WhyNobody{WhyNobody::Kind::RefusalStands}};
  }
  reason = reason ? reason : scheduler_reason(parts, task);
  if (reason) {
    if (places == Places::Recounted) {
      parts.backlog.number(now);
    }
    view.wait = view_of(parts, *reason, work, now);
  }
}

}  // namespace

std::optional<WaitView> wait_view(const Parts& parts, const Work& work, Time now) {
  const auto reason = with_live_quota(parts.context.cache, known_reason(work), work);
  return reason ? std::optional{view_of(parts, *reason, &work, now)} : std::nullopt;
}

std::optional<Refusal> scheduler_reason(const Parts& parts, const Task& task) {
  const Cache& cache = parts.context.cache;
  // A snapshot may leave the claims out.
  const bool knows_claims =
      cache.is_watched(Kind::VolumeClaim) || !cache.objects().all<VolumeClaim>().empty();
  for (const Symbol& claim : task.pod.claims->volumes) {
    if (knows_claims && !task.stand_in &&
        cache.objects().find<VolumeClaim>({task.pod.ns, claim}) == nullptr) {
      return Refusal{.rule = Rule::MissingVolume,
                     .detail = claim.str() + " of pod " + task.pod.name};
    }
  }
  const Work* work = parts.backlog.owner_of(task);
  if (work != nullptr && work->whole_group && work->is_ready() &&
      !work->retry.first_absent.empty()) {
    return Refusal{.rule = Rule::GroupRetry,
                   .group = work->group->full_name,
                   .detail = work->retry.first_absent};
  }
  return std::nullopt;
}

ReservationView reservation_view(const Task& task) {
  std::string_view state = task.state == TaskState::Binding ? "held" : "reserved";
  if (!task.has_reservation(HoldKind::Ready)) {
    state = task.has_reservation(HoldKind::Awaited) ? "awaiting-victims" : "starving";
  }
  return {.pod = task.pod.name, .node = task.reservation->node->node.name, .state = state};
}

std::optional<PodView> explain(const Core& core, std::string_view ns, std::string_view name,
                               Time now, Places places) {
  const Parts& parts = core.parts();
  const Cache& cache = parts.context.cache;
  const Task* task = cache.find_task(ns, name);
  if (task == nullptr) {
    return std::nullopt;
  }
  PodView view{.pod = ref_of(task->pod),
               .state = name_of(task->state),
               .served = task->traits.served,
               .gated = task->gated(),
               .node = task->node == nullptr ? task->pod.node : task->node->node.name,
               .queue = queue_name_of(*task->account),
               .user = user_of(*task),
               .group = task->traits.group,
               .job = std::string{without_namespace(task->traits.job)},
               .priority = task->traits.priority,
               .request = task->request()};
  if (limit_of(*task) != kNoLimit) {
    view.time_limit = limit_of(*task);
  }
  if (limit_end_of(*task) != kNever) {
    view.limit_ends_at = limit_end_of(*task);
  }
  if (task->reservation) {
    view.reservation = reservation_view(*task);
  }
  if (task->state != TaskState::Ended) {
    view.nodes = verdicts_for(parts, *task);
  }
  if (task->state == TaskState::Pending && task->traits.served && !task->pod.deletion) {
    explain_wait(parts, *task, now, places, view);
  } else if (const DecisionView* decision = parts.binder.decision(*task)) {
    view.decision = *decision;
  }
  return view;
}

}  // namespace muster::views
