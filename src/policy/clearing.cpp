#include "clearing.hpp"

#include <algorithm>

namespace muster {

MustFree must_free_on(const Overlay& overlay, const Task& task, const NodeState& node,
                      Clearing clearing) {
  const RoomUses uses = uses_against(Outlook::Later);
  const Occupancy& occupancy = overlay.at(node);
  MustFree must_free;
  for (const auto& [resource, amount] : task.pod.request) {
    const auto& row = occupancy.ledger[resource];
    if (const Amount lack = row.sum(uses) + amount - row[RoomUse::Allocatable]; lack > 0) {
      must_free.needs.push_back({.node = &node,
                                 .resource = resource,
                                 .amount = lack,
                                 .scale = row[RoomUse::Allocatable]});
    }
  }
  if (!may_conflict(task, occupancy)) {
    return must_free;
  }
  for (const auto& occupant : occupancy.occupants) {
    const auto rule = uses.has(occupant.use) ? conflict(overlay.cache(), task, *occupant.task, node)
                                             : std::nullopt;
    if (rule && (clearing == Clearing::Exclusivity || rule == Rule::HostPort ||
                 rule == Rule::AntiAffinity)) {
      must_free.conflicts.push_back(occupant.task);
    }
  }
  return must_free;
}

Members candidates_on(const Cache& cache, const Preemptor& preemptor, const NodeState& node,
                      const MustFree& must_free) {
  const auto would_help = [&](const Task& task) {
    return !must_free.conflicts.empty() ||
           std::ranges::any_of(must_free.needs, [&](const Need& need) {
             return task.pod.request[need.resource] > 0;
           });
  };
  const bool any_priority = preemptor.basis == Basis::Reclaim;
  cache.note_effort(node.occupancy.occupants.size());
  Members candidates;
  for (const auto& occupant : node.occupancy.occupants) {
    if (occupant.use == RoomUse::Firm &&
        (any_priority || occupant.priority < preemptor.ask->priority) &&
        would_help(*occupant.task) && may_ever_take(cache, preemptor, *occupant.task)) {
      candidates.push_back(occupant.task);
    }
  }
  return candidates;
}

bool may_give(const Preemptor& preemptor, const VictimSet& victim_set, const Task& task,
              const MustFree& must_free) {
  return std::ranges::any_of(must_free.needs, [&](const Need& need) {
    const Symbol* resource = &need.resource;
    return task.pod.request[need.resource] > 0 &&
           queue_may_give(preemptor, victim_set, task, {&resource, 1});
  });
}

std::int64_t lowest_priority_on(const NodeState& node) {
  std::int64_t lowest = INT64_MAX;
  for (const auto& occupant : node.occupancy.occupants) {
    lowest =
        occupant.use == RoomUse::Firm ? std::min<std::int64_t>(lowest, occupant.priority) : lowest;
  }
  return lowest;
}

std::vector<QuotaShortage> shortages_after(const Preemptor& preemptor,
                                           const VictimSet& victim_set) {
  return shortages(*preemptor.ask, {.horizon = Horizon::Later,
                                    .relief = &victim_set.relief(),
                                    .for_reclaim = preemptor.basis == Basis::Reclaim});
}

bool has_quota(const Preemptor& preemptor, const VictimSet& victim_set) {
  return shortages_after(preemptor, victim_set).empty();
}

bool is_kept_for_starving(const Overlay& overlay, const Preemptor& preemptor,
                          const NodeState& node) {
  const Occupancy& occupancy = overlay.at(node);
  return preemptor.basis == Basis::Priority && occupancy.reservations > 0 &&
         std::ranges::any_of(occupancy.occupants, [&](const auto& occupant) {
           return occupant.use == RoomUse::Starving &&
                  occupant.priority >= precedence_of(*preemptor.ask);
         });
}

}  // namespace muster
