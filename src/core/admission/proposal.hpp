#pragma once

#include <optional>
#include <string>

#include "backlog/backlog.hpp"
#include "effects/evictor.hpp"
#include "muster/policy/eviction_plan.hpp"

namespace muster {

/// What Muster's own loop would do for blocked work.
struct Proposal {
  std::optional<EvictionPlan> plan;
  Cause cause = Cause::Priority;
  std::string why_nobody;
};

/// With `as_the_verb_too`, it also plans what only the preempt verb would start.
Proposal propose(const Context& context, const Backlog& backlog, const Evictor& evictor,
                 const Work& work, bool short_of_quota, bool as_the_verb_too = false);

}  // namespace muster
