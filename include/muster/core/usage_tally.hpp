#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "muster/model/usage.hpp"

namespace muster {

/// The question of what was used in a span of time, and its answer. `Core::tally_usage` fills it in
/// a step at a time, and the cluster may change between the steps.
struct UsageTally {
  Time from;
  Time until;
  /// The top queues whose hours are already stored up to a time later than `from`.
  std::map<Symbol, Time> stored_until;

  /// By top queue. The empty name has the work that is below none.
  std::map<Symbol, UsageRows> rows;

  /// For each page of pods that has been read, how many pods had ended by then.
  std::vector<std::uint64_t> ended_at_page;
  /// The next ended pod to read. It is set once every page is.
  std::optional<std::uint64_t> next_ended;
};

}  // namespace muster
