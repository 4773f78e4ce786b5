#include "admission/proposal.hpp"

#include <algorithm>

namespace muster {
namespace {

std::string why_not_search(const Context& context, const Work& work, const Members& members) {
  if (context.settings().evictions == Evictions::Off) {
    return "evictions are off";
  }
  if (context.stale) {
    return "the cache is known to be stale";
  }
  if (members.empty()) {
    return "a group evicts nobody before its pods exist";
  }
  if (std::ranges::any_of(members, [](const Task* member) { return member->pod.never_preempts; })) {
    return "its preemptionPolicy is Never";
  }
  if (work.group != nullptr && std::ssize(members) < missing_members(*work.group)) {
    return "too few members exist to complete its group";
  }
  return work.is_barred_from_evicting(context.nodes_epoch)
             ? "room made or kept for it went unused, so it evicts nobody "
               "until its pods or the nodes change"
             : "";
}

/// Whether the pods that it waits for were probably made to leave for work like this.
bool has_claim_on_terminating(const EvictionPlan& wait, std::int32_t priority) {
  return std::ranges::any_of(wait.assignments, [&](const Assignment& assignment) {
    return std::ranges::any_of(assignment.node->occupancy.occupants, [&](const auto& occupant) {
      const Task& task = *occupant.task;
      return occupant.use == RoomUse::Terminating &&
             (occupant.priority < priority || task.evicting || task.pod.disrupted);
    });
  });
}

/// The rights that might find victims, in the order to try them.
std::vector<Preemptor> preemptors_of(const Cache& cache, Preemptor preemptor, bool by_priority) {
  std::vector<Preemptor> preemptors;
  for (const Basis basis : {Basis::Reclaim, Basis::Priority}) {
    preemptor.basis = basis;
    if ((basis == Basis::Reclaim || by_priority) && could_have_victims(cache, preemptor)) {
      preemptors.push_back(preemptor);
    }
  }
  return preemptors;
}

/// What the verb would do if it were asked, or else what the loop can do where it has vetoed.
std::optional<EvictionPlan> plan_for_verb(const Cache& cache, Preemptor preemptor, const Work& work,
                                          bool if_asked) {
  if (if_asked) {
    preemptor.by_verb = true;
    return foresee_preemption(cache, preemptor);
  }
  std::vector<const NodeState*> nodes;
  for (const Symbol& name : work.vetoed_on) {
    const NodeState* node = cache.find_node(name.view());
    if (node != nullptr && !check_constraints(*work.task, *node)) {
      nodes.push_back(node);
    }
  }
  return plan_preemption(cache, preemptor, nodes);
}

std::string why_none_found(const std::vector<Preemptor>& preemptors) {
  if (preemptors.empty()) {
    return "no running pod has a lower priority, and its queue has nothing to reclaim";
  }
  return preemptors.back().spared_jobs.empty()
             ? "the pods that it may displace, within guarantees and disruption budgets, do not "
               "free enough"
             : "it and job " + preemptors.back().spared_jobs.front().str() +
                   " have been displacing each other in a circle";
}

Cause cause_of(Basis basis, const Work& work, const EvictionPlan& plan) {
  if (basis == Basis::Reclaim) {
    return Cause::Reclaim;
  }
  if (plan.for_quota) {
    return Cause::Quota;
  }
  if (work.group != nullptr) {
    return Cause::Group;
  }
  return work.task->traits.exclusivity == Exclusivity::None ? Cause::Priority : Cause::Exclusive;
}

}  // namespace

Proposal propose(const Context& context, const Backlog& backlog, const Evictor& evictor,
                 const Work& work, bool short_of_quota, bool as_the_verb_too) {
  const Cache& cache = context.cache;
  const Members members = work.first_members();
  Proposal proposal{.why_nobody = why_not_search(context, work, members)};
  const bool may_evict = proposal.why_nobody.empty();
  if (members.empty() || (!may_evict && !work.owed_room)) {
    return proposal;
  }
  const QuotaAsk ask = work.ask(members);
  // For any other pod, kube-scheduler starts preemption, knowing more than a plan does.
  const bool by_loop = short_of_quota || work.group != nullptr || work.gated() ||
                       work.task->traits.exclusivity != Exclusivity::None;
  const Preemptor claimant{
      .task = members.front(), .ask = &ask, .eviction_refused = &evictor.eviction_refused()};
  std::vector<Preemptor> preemptors =
      may_evict
          ? preemptors_of(cache, claimant, by_loop || as_the_verb_too || !work.vetoed_on.empty())
          : std::vector<Preemptor>{};

  const bool may_wait = cache.has_terminating() && (work.owed_room || !preemptors.empty());
  if (auto wait = may_wait ? plan_wait(cache, ask, members) : std::nullopt) {
    proposal.why_nobody = "it fits once terminating pods are gone";
    if (work.owed_room || has_claim_on_terminating(*wait, ask.priority)) {
      proposal.plan = std::move(wait);
    }
    return proposal;
  }
  for (Preemptor& preemptor : preemptors) {
    const ResourcesByQueue least_waiting =
        preemptor.basis == Basis::Priority ? backlog.least_waiting() : ResourcesByQueue{};
    preemptor.least_waiting = &least_waiting;
    preemptor.spared_jobs =
        evictor.cycles().jobs_spared_by(members.front()->traits.job, preemptor.basis);
    proposal.plan = preemptor.basis == Basis::Reclaim || by_loop
                        ? plan_evictions(cache, preemptor, members)
                        : plan_for_verb(cache, preemptor, work, as_the_verb_too);
    if (proposal.plan) {
      proposal.cause = cause_of(preemptor.basis, work, *proposal.plan);
      return proposal;
    }
  }
  if (may_evict) {
    proposal.why_nobody = why_none_found(preemptors);
  }
  return proposal;
}

}  // namespace muster
