#include "muster/cache/node_state.hpp"

#include <algorithm>

namespace muster {
namespace {

RoomUse use_of(HoldKind kind) {
  switch (kind) {
    case HoldKind::Ready:
      return RoomUse::Reserved;
    case HoldKind::Awaited:
      return RoomUse::Awaited;
    case HoldKind::Starving:
      break;
  }
  return RoomUse::Starving;
}

/// Call it while the occupant is not in the list.
void count(Occupancy& occupancy, const Occupancy::Occupant& occupant, int sign) {
  const Task& task = *occupant.task;
  occupancy.ledger.add(occupant.use, task.request(), sign);
  const auto& others = occupancy.occupants;
  if (occupant.job != nullptr &&
      std::ranges::find(others, occupant.job, &Occupancy::Occupant::job) == others.end()) {
    occupancy.jobs += sign;
  }
  occupancy.exclusive += task.traits.exclusivity == Exclusivity::None ? 0 : sign;
  occupancy.repelling += task.pod.constraints->anti_affinity.empty() ? 0 : sign;
  occupancy.reservations += kReservations.has(occupant.use) ? sign : 0;
}

}  // namespace

std::optional<Footprint> footprint_of(const Task& task) {
  if (task.gone || task.state == TaskState::Ended) {
    return std::nullopt;
  }
  if (task.state != TaskState::Pending && task.state != TaskState::Assumed) {
    const RoomUse staying = task.traits.node_bound ? RoomUse::NodeBound : RoomUse::Firm;
    return Footprint{.node = task.node, .use = task.terminating() ? RoomUse::Terminating : staying};
  }
  if (task.reservation) {
    return Footprint{.node = task.reservation->node, .use = use_of(task.reservation->hold->kind)};
  }
  if (task.state == TaskState::Assumed) {
    return Footprint{.node = task.node, .use = RoomUse::Provisional};
  }
  return std::nullopt;
}

Resources size_of(const NodeState& state) {
  Resources size = state.node.allocatable;
  for (const auto& [resource, amount] : state.node.allocatable) {
    if (!state.model.empty() && is_extended(resource)) {
      size.add(name_by_model(resource, state.model), amount);
    }
  }
  return size;
}

void Occupancy::add(const Task& task, RoomUse use) {
  add_planned(task, use, use == RoomUse::Starving ? task.reservation->hold->keep : Keep{});
  Occupant& added = occupants.back();
  added.planned = false;
  if (use == RoomUse::Firm && task.traits.accelerated && task.timing.started != kNever) {
    added.accelerated = true;
    added.time = task.timing.started;
    newest_start = std::max(newest_start, added.time);
  }
}

void Occupancy::add_planned(const Task& task, RoomUse use, Keep keep) {
  const Occupant occupant{.task = &task,
                          .job = task.traits.job.identity(),
                          .priority = task.traits.priority,
                          .use = use,
                          .firm = keep.firm,
                          .stops_reclaim = keep.stops_reclaim,
                          .planned = true,
                          .time = keep.start};
  count(*this, occupant, 1);
  occupants.push_back(occupant);
  if (use == RoomUse::Firm) {
    lowest_priority = std::min<std::int64_t>(lowest_priority, occupant.priority);
  }
}

void Occupancy::remove(const Task& task) {
  const auto found = std::ranges::find(occupants, &task, &Occupant::task);
  if (found == occupants.end()) {
    return;
  }
  const Occupant occupant = *found;
  occupants.erase(found);
  count(*this, occupant, -1);
  if (occupant.accelerated && occupant.time == newest_start) {
    newest_start = Time::min();
    for (const Occupant& other : occupants) {
      newest_start = other.accelerated ? std::max(newest_start, other.time) : newest_start;
    }
  }
  if (occupant.use == RoomUse::Firm && occupant.priority == lowest_priority) {
    lowest_priority = INT64_MAX;
    for (const Occupant& other : occupants) {
      if (other.use == RoomUse::Firm) {
        lowest_priority = std::min<std::int64_t>(lowest_priority, other.priority);
      }
    }
  }
}

}  // namespace muster
