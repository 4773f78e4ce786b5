#pragma once

#include <optional>

#include "muster/policy/decide_eviction.hpp"

// What keeps waiting work from evicting anybody, whatever runs.
namespace muster {

/// Why no search is made.
std::optional<Nobody> search_barred(const Cache& cache, const Ask& ask, const EvictionTerms& terms);

}  // namespace muster
