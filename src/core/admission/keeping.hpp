#pragma once

#include <optional>

#include "backlog/equivalence_class.hpp"
#include "backlog/order.hpp"
#include "muster/policy/time/earliest_start.hpp"

// What is kept for work that has waited long, and from when. Starvation protection acts on these
// answers, and the forecast replays them.

namespace muster {

class KeptPools;

/// Work for which something is kept, or that asks for that.
struct Starver {
  const Work* work = nullptr;
  bool overdue = false;
  Keep keep;
  Assignments nodes;  ///< empty if only quota is kept

  [[nodiscard]] std::int32_t priority() const {
    return work->peers == nullptr ? INT32_MAX : work->peers->key->terms.priority;
  }
};

Starver starver_of(const Work& work);

/// When the work has waited long enough.
inline Time protected_from(const Work& work, const Settings& settings) {
  return std::min(work.since + settings.starvation_after, work.overdue_at);
}

/// Whether room is kept for work at this place in line before later work is offered it. Only work
/// that starves too may fill a gap between two turns, and none passes overdue work.
inline bool keeps_room_before(const SortKey& place, bool later_work_starves) {
  return place.band < 0 || !later_work_starves;
}

/// See `Keep`.
bool stops_reclaim(const Starver& starver, const Ask& ask);
/// Whether `starver` takes the turn that `holder` has.
bool takes_turn_from(const Starver& starver, const Starver& holder);

struct Election {
  Starver winner;
  std::vector<const Work*> rivals;  ///< holders that must give way to it
};

/// Whether nodes are kept for the starver, and which. They are where it can start first, or else
/// those that are nearest to fitting it. It moves from the nodes that it has only to better ones.
/// Absent if nothing changes.
std::optional<Election> elect_for_nodes(KeptPools& pools, const Timeline& present, Ask ask,
                                        const Starver& starver, std::span<const Starver> holders);

/// Whether quota may be kept for the starver where it is short. `holders` have quota kept there.
std::optional<Election> elect_for_quota(const Starver& starver, const QuotaShortage& shortage,
                                        std::span<const Starver> holders);
/// The terms on which to keep quota for work that lacks it.
Keep plan_quota(const Timeline& present, const Ask& ask, const Starver& starver);

/// The shares of these nodes that must still come free for the pods.
double distance_from(const Overlay& nodes, const Assignments& assignments);

}  // namespace muster
