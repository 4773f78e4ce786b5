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

/// Whether kube-scheduler must not delete these victims itself.
bool need_musters_care(const std::vector<Victim>& victims);

/// A suspension passes by budgets, and dry runs do not add up.
bool budgets_cover(const Cache& cache, const Members& pods);

}  // namespace muster
