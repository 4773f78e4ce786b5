#pragma once

#include <unordered_map>
#include <vector>

#include "muster/cache/cache.hpp"
#include "muster/policy/eviction/eviction_plan.hpp"

// How victims go without using up their jobs' retries.
namespace muster {

/// For each victim that goes by the suspension of its whole job, that job. `all_of_them` takes in
/// jobs whose pods could go one by one.
std::unordered_map<const Task*, const Family*> suspensions_of(const std::vector<Victim>& victims,
                                                              bool all_of_them = false);

/// The Job that would see its eviction as a failure. Null if there is none.
const Job* tracking_job_of(const Task& victim);

/// Whether the pod is a gang's, on a node whose pods Kubernetes is about to delete, and its Job
/// would count that as a failure with no rule of its own for it. The pod must be Bound.
bool is_excused(const Cache& cache, const Task& task);

/// Whether the gang cannot work without such a pod, which no longer runs, and the pod's Job lets
/// none run again alone.
bool needs_restart_without(const Cache& cache, const Task& lost, const Group& gang);

/// Whether kube-scheduler must not delete these victims itself.
bool need_musters_care(const std::vector<Victim>& victims);

/// A suspension passes by budgets, and dry runs do not add up.
bool budgets_cover(const Cache& cache, const Members& pods);

}  // namespace muster
