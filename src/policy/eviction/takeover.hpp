#pragma once

#include <span>

#include "muster/policy/eviction/eviction_plan.hpp"
#include "preemptor.hpp"

// Taking the room of work that still awaits its victims. Without this, the preemptor would wait
// until that work ran, and then evict it.

namespace muster {

/// The waiting pods that some of these preemptors may displace. A group is there whole or not at
/// all.
Members displaceable_by(std::span<const Preemptor> preemptors);

/// Of the pods in `Ask::displaced`, those whose room or quota the plan really needs.
Members displaced_by(const EvictionPlan& plan, const Preemptor& preemptor);

}  // namespace muster
