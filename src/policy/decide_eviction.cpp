#include "muster/policy/decide_eviction.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "eviction/searches.hpp"
#include "muster/policy/decide.hpp"
#include "muster/policy/eligibility.hpp"

namespace muster {
namespace {

/// Why kube-scheduler must not preempt for this pod.
std::optional<Nobody> verb_barred(const Cache& cache, const Task& task) {
  std::optional<Refusal> refusal = needs_no_node(task);
  refusal = refusal ? refusal : obstacle_of(cache, task);
  refusal = refusal || task.group == nullptr ? refusal : obstacle_of(*task.group);
  if (refusal) {
    return Nobody{.why = describe(*refusal)};
  }
  if (!task.traits.group.empty() && (task.group == nullptr || !task.group->run.running)) {
    return Nobody{.why =
                      "its group is not running, and Muster makes room for a whole group itself"};
  }
  if (task.gated()) {
    return Nobody{.why = "it has a scheduling gate, so Muster makes room for it itself"};
  }
  return std::nullopt;
}

/// Why no search is made.
std::optional<Nobody> search_barred(const Cache& cache, const Ask& ask,
                                    const EvictionTerms& terms) {
  if (cache.settings().evictions == Evictions::Off) {
    return Nobody{.why = "evictions are off"};
  }
  if (terms.stale) {
    return Nobody{.why = "the cache is known to be stale", .may_pass = true};
  }
  if (ask.quorum == 0) {
    return Nobody{.why = "a group evicts nobody before its pods exist"};
  }
  if (std::ranges::any_of(ask.first_members(),
                          [](const Task* member) { return member->pod.never_preempts; })) {
    return Nobody{.why = "its preemptionPolicy is Never"};
  }
  if (auto nobody =
          terms.actor == Actor::Verb ? verb_barred(cache, *ask.members.front()) : std::nullopt) {
    return nobody;
  }
  if (ask.whole_group && std::cmp_less(ask.quorum, missing_members(*ask.group))) {
    return Nobody{.why = "too few members exist to complete its group"};
  }
  if (terms.history.futile) {
    return Nobody{.why =
                      "room made or kept for it went unused, so it evicts nobody until its pods or "
                      "the nodes change"};
  }
  if (terms.history.has_room) {
    return Nobody{.why = "room is already reserved for it"};
  }
  return std::nullopt;
}

/// Whether the pods that it would wait for were probably made to leave for work like this.
bool has_claim_on_terminating(const Assignments& assignments, std::int32_t priority) {
  return std::ranges::any_of(assignments, [&](const Assignment& assignment) {
    return std::ranges::any_of(assignment.node->occupancy.occupants, [&](const auto& occupant) {
      const Task& task = *occupant.task;
      return occupant.use == RoomUse::Terminating &&
             (occupant.priority < priority || task.evicting || task.pod.disrupted);
    });
  });
}

std::optional<WaitForTermination> wait_as_loop(const Cache& cache, Ask ask, bool owed_room) {
  ask.outlook = Outlook::Later;
  ask.any_part = false;
  Decision later = decide(cache, ask, Detail::BestNodes);
  auto* found = std::get_if<Fits>(&later);
  if (found == nullptr) {
    return std::nullopt;
  }
  const bool may_reserve =
      owed_room || has_claim_on_terminating(found->assignments, ask.quota.priority);
  return WaitForTermination{.assignments = std::move(found->assignments),
                            .may_reserve = may_reserve};
}

/// A node where the pod could start already does not count. kube-scheduler has found something
/// against that node which Muster does not see.
std::optional<WaitForTermination> wait_as_verb(const Cache& cache, Ask ask) {
  const Task& task = *ask.members.front();
  const Overlay overlay = without(cache, ask.members);
  const bool has_quota_now = fits(decide(cache, ask, Detail::Quota));
  ask.outlook = Outlook::Later;
  const bool has_quota_later = fits(decide(cache, ask, Detail::Quota));
  std::optional<WaitForTermination> wait;
  for_each_candidate(overlay, task, Outlook::Later, ask.scope, [&](const NodeState& node) {
    if (fit_in(ask.scope, overlay, task, node, ask.view(Outlook::Later)).fits() &&
        ((has_quota_later && !has_quota_now) ||
         !fit_on_offered(overlay, task, node, ask.view(Outlook::Plan)).fits())) {
      wait = {.assignments = {{.task = &task, .node = &node}}, .may_reserve = has_quota_later};
    }
    return !wait;
  });
  return wait;
}

bool fits_anywhere(const Cache& cache, Ask ask) {
  ask.scope = {};
  return fits(decide(cache, ask, Detail::Verdict));
}

/// kube-scheduler starts preemption for a plain pod that lacks only room, and knows more about that
/// pod than a plan does. For anything else it cannot.
bool is_beyond_scheduler(const Cache& cache, const Ask& ask) {
  return ask.whole_group || ask.gated() ||
         ask.members.front()->traits.exclusivity != Exclusivity::None ||
         !fits(decide(cache, ask, Detail::Quota));
}

Cause cause_of(const Preemptor& preemptor, const EvictionPlan& plan) {
  if (preemptor.basis == Basis::Reclaim) {
    return Cause::Reclaim;
  }
  if (plan.for_quota) {
    return Cause::Quota;
  }
  if (preemptor.ask.whole_group) {
    return Cause::Group;
  }
  return preemptor.by_verb() || preemptor.task().traits.exclusivity == Exclusivity::None
             ? Cause::Priority
             : Cause::Exclusive;
}

std::optional<EvictionPlan> search(const Preemptor& preemptor, bool beyond_scheduler) {
  if (preemptor.by_verb()) {
    return search_one_node(preemptor, preemptor.ask.scope);
  }
  if (preemptor.basis == Basis::Reclaim || beyond_scheduler) {
    return search_cluster(preemptor);
  }
  return search_one_node(preemptor, Scope::among(preemptor.terms.history.vetoed_on));
}

std::string why_none_found(const Ask& ask, const std::vector<Preemptor>& tried, bool cut_off) {
  if (cut_off) {
    return "the search for victims reached its limit of work, and goes on with other nodes later";
  }
  if (ask.scope.kind == Scope::Kind::Offered) {
    return "on no offered node would the pods that it may displace make room for it";
  }
  if (tried.empty()) {
    return "no running pod has a lower priority, and its queue has nothing to reclaim";
  }
  const std::vector<Symbol>& spared = tried.back().spared_jobs();
  return spared.empty() ? "the pods that it may displace, within guarantees and disruption "
                          "budgets, do not free enough"
                        : "it and job " + spared.front().str() +
                              " have been displacing each other in a circle";
}

}  // namespace

EvictionDecision decide_eviction(const Cache& cache, const Ask& ask, const EvictionTerms& terms) {
  const bool by_verb = terms.actor == Actor::Verb;
  const bool owed_room = terms.history.owed_room && !by_verb && ask.quorum > 0;
  std::optional<Nobody> barred = search_barred(cache, ask, terms);
  if (barred && !owed_room) {
    return std::move(*barred);
  }
  const bool beyond_scheduler = !by_verb && is_beyond_scheduler(cache, ask);
  Allowance allowance{cache};
  std::vector<Preemptor> preemptors;
  for (const Basis basis : {Basis::Reclaim, Basis::Priority}) {
    const Preemptor preemptor{
        .cache = cache, .ask = ask, .terms = terms, .basis = basis, .allowance = allowance};
    const bool applies =
        basis == Basis::Reclaim || by_verb || beyond_scheduler || !terms.history.vetoed_on.empty();
    if (!barred && applies && could_have_victims(preemptor)) {
      preemptors.push_back(preemptor);
    }
  }

  // Nobody is evicted for pods that will fit anyway.
  if (by_verb || (cache.has_terminating() && (owed_room || !preemptors.empty()))) {
    if (auto wait = by_verb ? wait_as_verb(cache, ask) : wait_as_loop(cache, ask, owed_room)) {
      return std::move(*wait);
    }
  }
  if (terms.history.saw_only_a_sample && fits_anywhere(cache, ask)) {
    return Nobody{.why = "it fits on a node that filter was not offered"};
  }
  bool cut_off = false;
  for (const Preemptor& preemptor : preemptors) {
    allowance.renew(terms.max_effort / preemptors.size());
    if (auto plan = search(preemptor, beyond_scheduler)) {
      const Cause cause = cause_of(preemptor, *plan);
      return Evict{.plan = std::move(*plan), .cause = cause};
    }
    cut_off |= allowance.was_cut_off();
  }
  return barred.value_or(Nobody{
      .why = why_none_found(ask, preemptors, cut_off), .may_pass = true, .cut_off = cut_off});
}

}  // namespace muster
