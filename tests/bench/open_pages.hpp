#pragma once

#include <cstdint>

#include "figures.hpp"
#include "https.hpp"
#include "manifests.hpp"

namespace muster::bench {

/// For half a minute, makes the requests of ten pages that each have the job of `open` open.
/// Returns how long each refresh took.
Samples keep_pages_open(Tls& tls, std::uint16_t port, const PodShape& open);

}  // namespace muster::bench
