#pragma once

#include <optional>

#include "muster/policy/preemptor.hpp"

// Making room in a queue, or under the cluster's idle guarantees.
namespace muster {

/// What the toll must free in all. Absent if no eviction would lift the refusal.
std::optional<Shortfall> quota_shortfall(const Entitlement& right, const Toll& toll);

/// Reclaim takes quota only from other queues. Priority takes it within the pod's own, unless it is
/// the cluster that is full.
bool may_give_quota(const Entitlement& right, const Account& account, const Need& need);

/// Adds victims to the toll until the claimant has its quota. False if that cannot be done.
bool free_quota(const Cache& cache, const Entitlement& right, Toll& toll);

}  // namespace muster
