#pragma once

#include <optional>
#include <string>
#include <vector>

#include "muster/cache/cache.hpp"

// What a Reservation comes to, as the cluster stands.

namespace muster {

/// Absent if it has ended, or cannot hold. `had` are the nodes that it has kept so far, in order.
std::optional<Window> window_of(const Cache& cache, const NodeReservation& reservation,
                                const std::vector<Symbol>& had);

/// Its window, if it has one, must be in the cache.
NodeReservationStatus status_of(const Cache& cache, const NodeReservation& reservation);

}  // namespace muster
