#include "effects/whole_jobs.hpp"

#include <algorithm>
#include <map>

namespace muster {
namespace {

bool has_one_pod(const Lineage& lineage) {
  const Family* body = lineage.body();
  return body != nullptr && body->kind == Kind::Job && body->job->width() <= 1;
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
