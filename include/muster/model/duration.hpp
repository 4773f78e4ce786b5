#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "muster/model/time.hpp"

namespace muster {

/// Sums of a few durations up to this long stay far from overflowing a `Time`.
inline constexpr Duration kLongestDuration{1'000'000'000'000};

/// As Go writes it, and with days: `500ms`, `1.5s`, `1h30m`, `2d`. Absent if the text is not one.
/// Anything above `kLongestDuration` comes back as just above it.
std::optional<Duration> read_duration(std::string_view text);

/// The shortest exact form that `read_duration` takes, such as `1h30m`.
std::string format_duration(Duration duration);

/// A number with no sign or exponent.
std::optional<double> read_decimal(std::string_view text);

/// Such as `12.5 GPU-hours`.
std::string format_gpu_hours(double hours);

}  // namespace muster
