#pragma once

#include <optional>
#include <vector>

#include "backlog/backlog.hpp"
#include "muster/policy/placing.hpp"

// Whether one piece of work fits. Nothing here changes the cache.
namespace muster {

/// Work fits if it is short of nothing.
struct Appraisal {
  Assignments assignments;
  std::optional<QuotaShortage> shortage;
  bool short_of_room = false;
  std::int64_t precedence = 0;

  [[nodiscard]] bool fits() const { return !shortage && !short_of_room; }
};

enum class Detail : std::uint8_t { Seats, WhetherItFits };

/// `freed`, if given, are the only nodes that have gained room since the work last did not fit.
Appraisal appraise(const Cache& cache, const Work& work, Detail detail,
                   const std::vector<Symbol>* freed = nullptr);

/// The seats nearest to fitting; absent if the work would not fit even an empty cluster.
std::optional<Assignments> nearest_nodes(const Cache& cache, const Work& work);
bool could_ever_fit(const Cache& cache, const Work& work);
/// The same for a lane's work, remembered in the lane until the nodes change.
bool never_fits(const Context& context, EquivalenceClass& peers);
/// For work that is short of room.
Refusal lack_of_room(const Members& members, bool too_large);

}  // namespace muster
