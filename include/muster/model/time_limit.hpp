#pragma once

#include <optional>
#include <string_view>

#include "muster/model/symbol.hpp"
#include "muster/model/time.hpp"

namespace muster {

inline constexpr Duration kNoLimit = Duration::max();
/// Where some length is needed: in the order of the line, and before a Reservation.
inline constexpr Duration kUnlimitedCountsAs = std::chrono::days{7};
inline constexpr Duration kLongestLimit = std::chrono::days{3'650};

/// A duration from a Queue. Messages quote it as its author wrote it.
struct WrittenDuration {
  Duration length{};
  Symbol text;

  friend bool operator==(const WrittenDuration&, const WrittenDuration&) = default;
};

/// Absent unless the text is a duration with a unit, above zero, and up to `kLongestLimit`.
std::optional<Duration> read_time_limit(std::string_view text);

/// When a job with this limit ends at the latest.
inline Time end_after(Time start, Duration limit) {
  return limit == kNoLimit || start == kNever ? kNever : start + limit;
}

}  // namespace muster
