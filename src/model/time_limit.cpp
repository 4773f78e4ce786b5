#include "muster/model/time_limit.hpp"

#include "muster/model/duration.hpp"

namespace muster {

std::optional<Duration> read_time_limit(std::string_view text) {
  const std::optional<Duration> limit = read_duration(text);
  return limit > Duration{} && limit <= kLongestLimit ? limit : std::nullopt;
}

}  // namespace muster
