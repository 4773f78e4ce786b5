#pragma once

#include "muster/policy/eviction/eviction_plan.hpp"
#include "preemptor.hpp"

namespace muster {

/// Whether waiting work would reclaim the room that the plan makes, as soon as the preemptor had
/// it. The victims would then have gone for a job that had no right to evict them.
bool would_be_reclaimed(const Preemptor& preemptor, const EvictionPlan& plan);

}  // namespace muster
