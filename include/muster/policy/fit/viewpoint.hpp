#pragma once

#include <cstdint>

#include "muster/model/time_limit.hpp"

namespace muster {

/// Which of a node's pods count against a new one.
enum class Outlook : std::uint8_t {
  /// For filter and bind. A pod that passed filter may end up on another node, so it takes no room.
  /// It still counts for exclusivity.
  Offered,
  Plan,   ///< A pod that passed filter takes room on the node that ranked first.
  Later,  ///< As `Plan`, with terminating pods gone.
  Empty,  ///< Only DaemonSet and mirror pods count.
};

/// How one question sees the nodes.
struct Viewpoint {
  static constexpr std::int64_t kAboveAll = INT64_MAX;

  Outlook outlook = Outlook::Offered;
  /// The pod may use room that is kept for starving work of a lower priority than this.
  std::int64_t precedence = 0;
  /// For `Later`: a terminating pod that may stay beyond this time still counts.
  Time when = kNever;
  /// The pod may use kept room if this time limit ends before the start that it is kept for.
  Duration limit = kNoLimit;
  /// The pod does not overtake work that was created after this. So it may use room that is kept
  /// for such work, unless that keep is firm.
  Time in_line_since = kNever;

  /// The pod may start this much later, and must still be clear of every window.
  Duration delay{};
  bool timeless = false;  ///< windows do not count, since they end
  friend bool operator==(const Viewpoint&, const Viewpoint&) = default;
};

}  // namespace muster
