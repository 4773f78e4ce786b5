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
bool has_claim_on_leavers(const Displacement& wait, std::int32_t priority) {
  return std::ranges::any_of(wait.seats, [&](const PlannedSeat& seat) {
    return std::ranges::any_of(seat.node->occupancy.occupants, [&](const auto& occupant) {
      const Task& task = *occupant.task;
      return occupant.stake == Stake::Leaving &&
             (occupant.priority < priority || task.doomed || task.pod.disrupted);
    });
  });
}

/// The rights that might find victims, in the order to try them.
std::vector<Entitlement> rights_of(const Cache& cache, Entitlement right, bool by_priority) {
  std::vector<Entitlement> rights;
  for (const Basis basis : {Basis::Reclaim, Basis::Priority}) {
    right.basis = basis;
    if ((basis == Basis::Reclaim || by_priority) && could_have_victims(cache, right)) {
      rights.push_back(right);
    }
  }
  return rights;
}

/// What the verb would do if it were asked, or else what the loop can do where it has vetoed.
std::optional<Displacement> plan_for_verb(const Cache& cache, Entitlement right, const Work& work,
                                          bool if_asked) {
  if (if_asked) {
    right.by_verb = true;
    return foresee_preemption(cache, right);
  }
  std::vector<const NodeState*> nodes;
  for (const Symbol& name : work.vetoed_on) {
    const NodeState* node = cache.find_node(name.view());
    if (node != nullptr && !check_constraints(*work.task, *node)) {
      nodes.push_back(node);
    }
  }
  return plan_preemption(cache, right, nodes);
}

std::string why_none_found(const std::vector<Entitlement>& rights) {
  if (rights.empty()) {
    return "no running pod has a lower priority, and its queue has nothing to reclaim";
  }
  return rights.back().spared_jobs.empty()
             ? "the pods that it may displace, within guarantees and disruption budgets, do not "
               "free enough"
             : "it and job " + rights.back().spared_jobs.front().str() +
                   " have been displacing each other in a circle";
}

Cause cause_of(Basis basis, const Work& work, const Displacement& plan) {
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

Proposal propose(const Context& context, const Line& line, const Evictor& evictor, const Work& work,
                 bool short_of_quota, bool as_the_verb_too) {
  const Cache& cache = context.cache;
  const Members members = work.first_members();
  Proposal proposal{.why_nobody = why_not_search(context, work, members)};
  const bool may_evict = proposal.why_nobody.empty();
  if (members.empty() || (!may_evict && !work.heir)) {
    return proposal;
  }
  const QuotaAsk ask = work.ask(members);
  // For any other pod, kube-scheduler starts preemption, knowing more than a plan does.
  const bool by_loop = short_of_quota || work.group != nullptr || work.gated() ||
                       work.task->traits.exclusivity != Exclusivity::None;
  const Entitlement claimant{.task = members.front(), .ask = &ask, .shielded = &evictor.shielded()};
  std::vector<Entitlement> rights =
      may_evict ? rights_of(cache, claimant, by_loop || as_the_verb_too || !work.vetoed_on.empty())
                : std::vector<Entitlement>{};

  const bool may_wait = cache.has_leaving() && (work.heir || !rights.empty());
  if (auto wait = may_wait ? plan_wait(cache, ask, members) : std::nullopt) {
    proposal.why_nobody = "it fits once terminating pods are gone";
    if (work.heir || has_claim_on_leavers(*wait, ask.priority)) {
      proposal.plan = std::move(wait);
    }
    return proposal;
  }
  for (Entitlement& right : rights) {
    const Relief least_waiting = right.basis == Basis::Priority ? line.least_waiting() : Relief{};
    right.least_waiting = &least_waiting;
    right.spared_jobs = evictor.cascades().jobs_spared_by(members.front()->traits.job, right.basis);
    proposal.plan = right.basis == Basis::Reclaim || by_loop
                        ? plan_displacement(cache, right, members)
                        : plan_for_verb(cache, right, work, as_the_verb_too);
    if (proposal.plan) {
      proposal.cause = cause_of(right.basis, work, *proposal.plan);
      return proposal;
    }
  }
  if (may_evict) {
    proposal.why_nobody = why_none_found(rights);
  }
  return proposal;
}

}  // namespace muster
