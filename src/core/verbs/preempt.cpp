// The preempt verb.
#include <algorithm>

#include "backlog/asks.hpp"
#include "effects/whole_jobs.hpp"
#include "verbs/subject.hpp"

namespace muster {
namespace {

constexpr std::size_t kNodesRemembered = 100;

using enum WhyNobody::Kind;
/// kube-scheduler drops the text, so only an operator who calls the verb reads it.
PreemptAnswer veto(const WhyNobody& why) { return {.veto = describe_in_full(why)}; }

/// For a pod of a scheduler that Muster does not serve, kube-scheduler's own choice stands.
PreemptAnswer echo(std::vector<Victims> offered) {
  std::erase_if(offered, [](const Victims& victims) { return victims.uids.empty(); });
  return {.nodes = std::move(offered)};
}

/// kube-scheduler will not ask again soon after a veto. So if the cause may pass, Muster's own loop
/// takes over on the nodes that were offered.
void leave_to_loop(Parts& parts, const Task* task, const std::vector<Victims>& offered) {
  Work* work = task == nullptr ? nullptr : parts.backlog.find(*task);
  if (work == nullptr) {
    return;
  }
  work->retry.vetoed_on.clear();
  for (const Victims& victims : offered) {
    const NodeState* node = parts.context.cache.find_node(victims.node);
    if (node != nullptr && work->retry.vetoed_on.size() < kNodesRemembered) {
      work->retry.vetoed_on.push_back(node->node.name);
    }
  }
  parts.reservations.touch(*work);
  parts.absorb();
}

/// One call of preempt for a pod that Muster serves.
class Preemption {
 public:
  Preemption(Parts& parts, const Subject& subject, const std::vector<Victims>& offered)
      : parts_(parts),
        cache_(parts.context.cache),
        subject_(subject),
        task_(subject.task()),
        offered_(offered) {
    for (const Victims& victims : offered) {
      nodes_.push_back(cache_.find_node(victims.node));
    }
  }

  PreemptAnswer run() {
    const EvictionDecision decision = parts_.eviction_judge.for_verb(
        task_, Scope::offered(nodes_), parts_.waker.was_refused(task_));
    return std::visit([this](const auto& outcome) { return answer(outcome); }, decision);
  }

 private:
  PreemptAnswer answer(const Nobody& nobody) {
    if (nobody.may_pass) {
      leave_to_loop(parts_, subject_.editable(), offered_);
    }
    return veto(nobody.why);
  }

  PreemptAnswer answer(const WaitForTermination& wait) {
    if (wait.may_reserve) {
      reserve({.assignments = wait.assignments, .displaced = wait.displaced}, {});
    }
    return veto({.kind = FitsAfterTerminating, .node = wait.assignments.front().node->node.name});
  }

  PreemptAnswer answer(const Evict& evict) {
    if (const Victims* freed = freed_unseen()) {
      return veto({.kind = FitsUnseen, .node = Symbol{freed->node}});
    }
    const EvictionPlan& plan = evict.plan;
    // Only the cluster's own pods pass a budget by, whatever that costs the victim.
    if (need_musters_care(plan.victims) && (plan.budget_violations == 0 || !is_exempt(task_)) &&
        subject_.editable() != nullptr) {
      leave_to_loop(parts_, subject_.editable(), offered_);
      return veto({StopsJobItself});
    }
    const NodeState& node = *plan.assignments.front().node;
    reserve(plan, {.cause = evict.cause,
                   .beneficiary = "pod " + full_name(task_.pod),
                   .schedulers_node = &node,
                   .budget_violations = plan.budget_violations});
    if (cache_.settings().evictions == Evictions::DryRun) {
      return veto({DryRun});
    }
    Members here;
    for (const Victim& victim : plan.victims) {
      if (victim.task->node == &node && (victim.task->evicting || subject_.editable() == nullptr)) {
        here.push_back(victim.task);
      }
    }
    if (here.empty()) {
      return veto({.kind = FitsAfterTerminating, .node = node.node.name});
    }
    // kube-scheduler takes the first for the one of highest priority.
    std::ranges::stable_sort(here, std::greater{},
                             [](const Task* task) { return task->pod.priority; });
    Victims victims{.node = node.node.name.str(), .budget_violations = plan.budget_violations};
    for (const Task* task : here) {
      victims.uids.push_back(task->pod.uid);
    }
    if (subject_.editable() != nullptr) {
      parts_.waker.note_preemption(*subject_.editable());
    }
    return {.nodes = {std::move(victims)}};
  }

  /// An offered node where the pod fits already, because a victim that kube-scheduler proposes
  /// there has left. Muster's watch is then ahead of kube-scheduler's.
  [[nodiscard]] const Victims* freed_unseen() const {
    const auto has_left = [&](const std::string& uid) {
      const Task* task = cache_.find_task(uid);
      return task == nullptr ? parts_.lifetimes.was_deleted(uid) : task->state == TaskState::Ended;
    };
    Ask ask = ask_for(task_);
    ask.scope = Scope::offered(nodes_);
    const Survey survey = survey_nodes(cache_, ask);
    for (const Survey::Match& match : survey.matches) {
      if (std::ranges::any_of(offered_[match.position].uids, has_left)) {
        return &offered_[match.position];
      }
    }
    return nullptr;
  }

  void reserve(const EvictionPlan& plan, EvictionReason reason) {
    Task* task = subject_.editable();
    if (task == nullptr) {
      return;
    }
    if (Work* owner = parts_.backlog.owner_of(*task);
        owner != nullptr && owner->whole_group && task->reservation) {
      parts_.reservations.drop(*owner);
    }
    parts_.admitter.carry_out(parts_.backlog.work_of(workload_of(*task)), plan, std::move(reason));
  }

  Parts& parts_;
  const Cache& cache_;
  const Subject& subject_;
  const Task& task_;
  const std::vector<Victims>& offered_;
  Nodes nodes_;  ///< null where a name is not cached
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
    return {.veto = std::move(error)};
  }
  if (context.settings().evictions == Evictions::Off) {
    return veto({EvictionsOff});
  }
  parts.settle_for_verb();
  const Subject subject{parts, std::move(pod), dry_run};
  parts.absorb();
  if (context.stale) {
    leave_to_loop(parts, subject.editable(), offered);
    return veto({StaleCache});
  }
  if (!subject.task().traits.served) {
    return context.settings().evictions == Evictions::On ? echo(offered) : veto({DryRun});
  }
  PreemptAnswer answer = Preemption{parts, subject, offered}.run();
  parts.absorb();
  return answer;
}

}  // namespace muster
