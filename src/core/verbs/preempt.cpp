// The preempt verb.
#include <algorithm>

#include "judge/node_choice.hpp"
#include "verbs/subject.hpp"

namespace muster {
namespace {

constexpr std::size_t kNodesRemembered = 100;

PreemptAnswer veto(std::string why) { return {.veto = std::move(why)}; }

/// For a pod of a scheduler that Muster does not serve, kube-scheduler's own choice stands.
PreemptAnswer echo(std::vector<Victims> offered) {
  std::erase_if(offered, [](const Victims& victims) { return victims.uids.empty(); });
  return {.nodes = std::move(offered)};
}

/// For a veto whose cause may pass.
void leave_to_loop(Parts& parts, const Task* task, const std::vector<Victims>& offered) {
  Work* work = task == nullptr ? nullptr : parts.backlog.find(*task);
  if (work == nullptr) {
    return;
  }
  work->vetoed_on.clear();
  for (const Victims& victims : offered) {
    const NodeState* node = parts.context.cache.find_node(victims.node);
    if (node != nullptr && work->vetoed_on.size() < kNodesRemembered) {
      work->vetoed_on.push_back(node->node.name);
    }
  }
}

std::string why_not(const Parts& parts, const Task& task) {
  const Context& context = parts.context;
  std::optional<Refusal> refusal = unplaceable(task);
  refusal = refusal ? refusal : obstacle_of(context.cache, task);
  refusal = refusal || task.group == nullptr ? refusal : obstacle_of(*task.group);
  if (refusal) {
    return describe(*refusal);
  }
  if (task.pod.never_preempts) {
    return "its preemptionPolicy is Never";
  }
  if (!task.traits.group.empty() && (task.group == nullptr || !task.group->run.running)) {
    return "its group is not running, and Muster makes room for a whole group itself";
  }
  const Work* work = parts.backlog.owner_of(task);
  // Its victims have twice been in vain, so it needs something that a shortfall does not show.
  if (work != nullptr && work->retry.failures > 1 &&
      work->is_barred_from_evicting(context.nodes_epoch)) {
    return "room that was made for it went unused, so it evicts nobody until it or the nodes "
           "change";
  }
  // A mere turn counts only if filter refused the pod: then its node was not in the sample.
  const bool has_room =
      task.reservation && (work->has_firm_reservations() ||
                           (work->has(ReservationKind::Ready) && parts.waker.was_refused(task)));
  return has_room ? "room is already reserved for it" : "";
}

/// One call of preempt for a pod that may have victims.
class Preemption {
 public:
  Preemption(Parts& parts, const Subject& subject, const std::vector<Victims>& offered)
      : parts_(parts),
        cache_(parts.context.cache),
        subject_(subject),
        task_(subject.task()),
        offered_(offered),
        ask_(ask_for(*task_.account, task_.group, {&task_})) {
    const Work* work = parts.backlog.owner_of(task_);
    ask_.seniority = work == nullptr ? 0 : work->quota_seniority();
  }

  PreemptAnswer run() {
    const Overlay overlay = without(cache_, {&task_});
    const std::int64_t precedence = precedence_of(ask_);
    std::vector<const NodeState*> nodes;
    for (const Victims& victims : offered_) {
      const NodeState* node = cache_.find_node(victims.node);
      if (node == nullptr) {
        continue;
      }
      const auto fits = [&](Outlook outlook) {
        return !fit_on_offered(
            overlay, {.task = &task_, .outlook = outlook, .precedence = precedence}, *node);
      };
      if (!fits(Outlook::Later)) {
        nodes.push_back(node);
      } else if (!fits(Outlook::Plan)) {
        return wait_on(*node);
      } else if (std::ranges::any_of(victims.uids,
                                     [&](const auto& uid) { return has_left(uid); })) {
        return veto("it fits on node " + victims.node + ", which kube-scheduler has not seen yet");
      }
    }
    if (has_room_elsewhere(overlay, precedence)) {
      return veto("it fits on a node that filter was not offered");
    }
    const ResourcesByQueue least_waiting = parts_.backlog.least_waiting();
    for (const Basis basis : {Basis::Reclaim, Basis::Priority}) {
      const Preemptor preemptor{
          .task = &task_,
          .ask = &ask_,
          .basis = basis,
          .by_verb = true,
          .spared_jobs = parts_.evictor.cycles().jobs_spared_by(task_.traits.job, basis),
          .least_waiting = &least_waiting};
      if (const auto plan = could_have_victims(cache_, preemptor)
                                ? plan_preemption(cache_, preemptor, nodes)
                                : std::nullopt) {
        return carry_out(*plan, basis == Basis::Reclaim ? Cause::Reclaim : Cause::Priority);
      }
    }
    leave_to_loop(parts_, subject_.claimable(), offered_);
    return veto("on no offered node would the pods that it may displace make room for it");
  }

 private:
  [[nodiscard]] bool has_left(const std::string& uid) const {
    const Task* task = cache_.find_task(uid);
    return task == nullptr ? parts_.lifetimes.was_deleted(uid) : task->state == TaskState::Ended;
  }

  /// If filter refused the pod, kube-scheduler had looked at only a sample of the nodes. A pod that
  /// has left a seat unused needs something that a plan does not show.
  [[nodiscard]] bool has_room_elsewhere(const Overlay& overlay, std::int64_t precedence) const {
    const Work* work = parts_.backlog.owner_of(task_);
    return parts_.waker.was_refused(task_) && (work == nullptr || work->retry.failures == 0) &&
           !first_shortage(ask_) &&
           fits_somewhere(overlay,
                          {.task = &task_, .outlook = Outlook::Plan, .precedence = precedence});
  }

  PreemptAnswer wait_on(const NodeState& node) {
    if (subject_.claimable() != nullptr && !first_shortage(ask_, {.horizon = Horizon::Later})) {
      reserve({.assignments = {{.task = &task_, .node = &node}}}, {});
    }
    return veto("it fits on node " + node.node.name.str() + " once terminating pods are gone");
  }

  PreemptAnswer carry_out(const EvictionPlan& plan, Cause cause) {
    const NodeState& node = *plan.assignments.front().node;
    if (subject_.claimable() != nullptr) {
      reserve(plan, {.cause = cause,
                     .beneficiary = "pod " + full_name(task_.pod),
                     .schedulers_node = &node,
                     .budget_violations = plan.budget_violations});
    }
    if (cache_.settings().evictions == Evictions::DryRun) {
      return veto("evictions are a dry run");
    }
    Members here;
    for (const Victim& victim : plan.victims) {
      if (victim.task->node == &node) {
        here.push_back(victim.task);
      }
    }
    // kube-scheduler takes the first for the one of highest priority.
    std::ranges::stable_sort(here, std::greater{},
                             [](const Task* task) { return task->pod.priority; });
    Victims victims{.node = node.node.name.str(), .budget_violations = plan.budget_violations};
    for (const Task* task : here) {
      victims.uids.push_back(task->pod.uid);
    }
    if (subject_.claimable() != nullptr) {
      parts_.waker.note_preemption(*subject_.claimable());
    }
    return {.nodes = {std::move(victims)}};
  }

  void reserve(const EvictionPlan& plan, EvictionReason reason) {
    Task& task = *subject_.claimable();
    if (Work* owner = parts_.backlog.owner_of(task);
        owner != nullptr && owner->group != nullptr && task.reservation) {
      parts_.reservations.drop(*owner);
    }
    parts_.admitter.displace(parts_.backlog.work_of(task), plan, std::move(reason));
  }

  Parts& parts_;
  const Cache& cache_;
  const Subject& subject_;
  const Task& task_;
  const std::vector<Victims>& offered_;
  QuotaAsk ask_;
};

}  // namespace

PreemptAnswer Core::preempt(Pod pod, const std::vector<Victims>& offered, Mode mode, Time now) {
  Parts& parts = *parts_;
  Context& context = parts.context;
  context.now = now;
  const bool dry_run = is_dry_run(mode, pod.uid);
  if (std::string error = parts.unavailable(dry_run); !error.empty()) {
    // The kube-scheduler beside a standby may learn first that it leads.
    leave_to_loop(parts, dry_run ? nullptr : context.cache.find_task(pod.uid), offered);
    return veto(std::move(error));
  }
  if (context.settings().evictions == Evictions::Off) {
    return veto("evictions are off");
  }
  parts.settle_for_verb();
  const Subject subject{parts, std::move(pod), dry_run};
  parts.absorb();
  if (context.stale) {
    leave_to_loop(parts, subject.claimable(), offered);
    return veto("the cache is known to be stale");
  }
  if (!subject.task().traits.served) {
    return context.settings().evictions == Evictions::On ? echo(offered)
                                                         : veto("evictions are a dry run");
  }
  if (std::string why = why_not(parts, subject.task()); !why.empty()) {
    return veto(std::move(why));
  }
  PreemptAnswer answer = Preemption{parts, subject, offered}.run();
  parts.absorb();
  return answer;
}

}  // namespace muster
