#include "effects/whole_jobs.hpp"

#include <algorithm>
#include <map>

namespace muster {
namespace {

bool has_one_pod(const Lineage& lineage) {
  const Family* body = lineage.body();
  return body != nullptr && body->kind == Kind::Job && body->job->width() <= 1;
}

bool has_failed(const NodeState& node) {
  return !node.present || node.unreachable ||
         (!node.in_service && outage_of(node.node) == "not-ready");
}

/// Null unless Muster may spare the pod's Job its loss. The pod may be gone already.
const Job* job_that_would_count(const Cache& cache, const Task& task) {
  const Job* job = task.traits.served && cache.settings().evictions == Evictions::On
                       ? cache.workloads().find_job(job_uid_of(task.pod))
                       : nullptr;
  return job != nullptr && !job->stopped && !job->counts_disruption && !job->ignores_disruption
             ? job
             : nullptr;
}

}  // namespace

std::unordered_map<const Task*, const Family*> suspensions_of(const std::vector<Victim>& victims,
                                                              bool all_of_them) {
  struct Share {
    Members pods;
    bool goes_whole = false;
  };
  std::unordered_map<const Family*, Share> by_job;
  for (const Victim& victim : victims) {
    if (const Lineage lineage = lineage_of(*victim.task);
        lineage.job() != nullptr && lineage.job()->can_be_suspended && !lineage.job()->stopped) {
      Share& part = by_job[lineage.top()];
      part.pods.push_back(victim.task);
      part.goes_whole |= all_of_them || victim.task->group != nullptr ||
                         victim.breaker != nullptr || has_one_pod(lineage);
    }
  }
  std::unordered_map<const Task*, const Family*> suspensions;
  for (auto& [top, part] : by_job) {
    std::ranges::sort(part.pods);
    const auto would_stay = [&, &pods = part.pods](const Task* task) {
      return is_alive(*task) && (task->state == TaskState::Bound || task->issued) &&
             !task->evicting && !std::ranges::binary_search(pods, task);
    };
    if (part.goes_whole && std::ranges::none_of(pods_below(*top), would_stay)) {
      for (const Task* task : part.pods) {
        suspensions[task] = top;
      }
    }
  }
  return suspensions;
}

const Job* tracking_job_of(const Task& victim) {
  const Lineage lineage = lineage_of(victim);
  const Job* job = lineage.families.empty() ? nullptr : lineage.families.front()->job;
  return job != nullptr && job->kind == Kind::Job && !job->stopped ? job : nullptr;
}

bool is_excused(const Cache& cache, const Task& task) {
  // After a reboot the node is back before its kubelet says what became of the pod.
  const bool is_in_doubt = task.pod.untracked && !task.pod.ready;
  return task.group != nullptr && (has_failed(*task.node) || is_in_doubt) &&
         job_that_would_count(cache, task) != nullptr;
}

bool needs_restart_without(const Cache& cache, const Task& lost, const Group& gang) {
  const Job* job = lost.pod.untracked ? job_that_would_count(cache, lost) : nullptr;
  return job != nullptr && job->has_no_retries && lost.pod.phase != PodPhase::Succeeded &&
         gang.is_broken();
}

bool need_musters_care(const std::vector<Victim>& victims) {
  return !suspensions_of(victims).empty() || std::ranges::any_of(victims, [](const Victim& victim) {
    const Job* job = tracking_job_of(*victim.task);
    return job != nullptr && !job->ignores_disruption;
  });
}

bool budgets_cover(const Cache& cache, const Members& pods) {
  std::unordered_map<const Budget*, std::int64_t> spent;
  const auto spend = [&](const Budget& budget) {
    return budget.disruptions_allowed - spent[&budget]++;
  };
  return std::ranges::none_of(pods, [&](const Task* task) {
    return task->pod.ready && cache.budgets_protect(task->pod, spend);
  });
}

}  // namespace muster
