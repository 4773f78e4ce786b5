#pragma once

#include "muster/cache/domains.hpp"
#include "muster/policy/fit/placing.hpp"

namespace muster {

/// Moves members of several shapes into fewer domains of the level, if it finds a way. Domains are
/// first chosen for the commonest shape alone, which can leave no room there for the others.
Assignments gather(const Overlay& overlay, Assignments placed, const Domains& level,
                   const PlacingTerms& terms);

}  // namespace muster
