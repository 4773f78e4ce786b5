#pragma once

#include "preemptor.hpp"

namespace muster {

/// Adds candidates to the set, in order, until nothing is short. Then it puts back those that are
/// not needed. If it cannot free enough, it returns false and leaves the set as it was.
bool choose_victims(const Preemptor& preemptor, const MustFree& must_free,
                    const Members& candidates, VictimSet& victim_set);

}  // namespace muster
