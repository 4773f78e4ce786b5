#pragma once

#include "muster/policy/preemptor.hpp"

namespace muster {

/// The one victim chooser. Adds candidates to the toll, in order, until nothing is short, then puts
/// back those that are not needed. If the shortfall cannot be met, the toll is left as it was.
bool choose_victims(const Cache& cache, const Preemptor& preemptor, const MustFree& must_free,
                    const Members& candidates, VictimSet& victim_set);

}  // namespace muster
