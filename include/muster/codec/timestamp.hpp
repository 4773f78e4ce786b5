#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "muster/model/time.hpp"

// RFC 3339, to the millisecond.
namespace muster::codec {

std::optional<Time> parse_time(std::string_view text);
/// The same, or as people type it: with a space for the T, no seconds, no time or no zone, which is
/// UTC.
std::optional<Time> parse_typed_time(std::string_view text);
/// In UTC. As in Kubernetes, a whole second has no fraction.
std::string format_time(Time time);
/// Always with the fraction, so that log lines align.
std::string format_precise_time(Time time);

}  // namespace muster::codec
