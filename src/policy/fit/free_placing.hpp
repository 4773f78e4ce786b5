#pragma once

#include "muster/policy/fit/placing.hpp"

namespace muster {

/// As `place_members`, in one attempt, which follows preferences only if the terms say so.
Assignments place_by_layout(const Overlay& overlay, const Members& members,
                            const PlacingTerms& terms);

/// The same, without choosing a topology domain for any of them.
Assignments place_freely(const Overlay& overlay, const Members& members, const PlacingTerms& terms);

}  // namespace muster
