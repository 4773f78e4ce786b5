#pragma once

#include "muster/policy/placing.hpp"

namespace muster {

/// As `place_members`, without choosing a topology domain for any of them.
Assignments place_freely(const Overlay& overlay, const Members& members, const PlacingTerms& terms);

}  // namespace muster
