#pragma once

#include <optional>

#include "preemptor.hpp"

// Making room in a queue, or under the cluster's idle guarantees.
namespace muster {

/// The quota that must come free in all, counting what the set has freed already. Absent if no
/// eviction would lift the refusal.
std::optional<MustFree> quota_to_free(const Preemptor& preemptor, const VictimSet& victim_set);

/// Reclaim takes quota only from other queues. Priority takes it within the pod's own, unless it is
/// the cluster that is full.
bool may_give_quota(const Preemptor& preemptor, const Account& account, const Need& need);

/// Adds victims to the set until the preemptor has its quota. False if that cannot be done.
bool free_quota(const Preemptor& preemptor, VictimSet& victim_set);

}  // namespace muster
