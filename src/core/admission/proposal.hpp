#pragma once

#include <optional>
#include <string>

#include "effects/evictor.hpp"
#include "backlog/backlog.hpp"
#include "muster/policy/eviction_plan.hpp"

namespace muster {

/// What Muster's own loop would do for blocked work.
struct Proposal {
  std::optional<Displacement> plan;
  Cause cause = Cause::Priority;
  std::string why_nobody;
};

/// With `as_the_verb_too`, it also plans what only the preempt verb would start.
Proposal propose(const Context& context, const Line& line, const Evictor& evictor, const Work& work,
                 bool short_of_quota, bool as_the_verb_too = false);

}  // namespace muster
