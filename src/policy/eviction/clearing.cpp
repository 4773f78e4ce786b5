#include "clearing.hpp"

#include <algorithm>

#include "cost.hpp"
#include "muster/policy/quota/model_quota.hpp"
#include "shares.hpp"

namespace muster {

namespace {

bool has_overrun_on(const Preemptor& preemptor, const NodeState& node) {
  return !preemptor.overrun_nodes.empty() && preemptor.overrun_nodes[node.slot];
}

/// Adds the pods of the node's domains that keep the task out. Where only some must go, it takes
/// those on the node itself first, and then those of the lowest priority.
void add_neighbours(const Overlay& overlay, const Preemptor& preemptor, const Task& task,
                    const NodeState& node, const Viewpoint& view, Clearing clearing,
                    MustFree& must_free) {
  auto crowds = overlay.neighbours().in_the_way(overlay, task, node, view);
  must_free.hopeless |= !crowds;
  for (InTheWay& crowd : crowds ? std::span{*crowds} : std::span<InTheWay>{}) {
    std::erase_if(crowd.pods, [&](const Task* other) {
      return (clearing == Clearing::OnlySchedulersRules && other->node != &node) ||
             !may_ever_take(preemptor, *other);
    });
    std::ranges::sort(crowd.pods, {}, [&](const Task* other) {
      return std::tuple{other->node != &node, victim_priority(overlay.cache(), *other),
                        seniority_of(other->pod), std::string_view{other->pod.uid}};
    });
    must_free.hopeless |= crowd.pods.size() < crowd.count;
    crowd.pods.resize(std::min(crowd.pods.size(), crowd.count));
    must_free.conflicts.insert(must_free.conflicts.end(), crowd.pods.begin(), crowd.pods.end());
  }
}

/// Enough devices by count may still not be the ones that the pod can have.
void add_devices(std::shared_ptr<const DeviceFit> devices, const Preemptor& preemptor,
                 const Task& task, const NodeState& node, MustFree& must_free) {
  if (devices->is_guess()) {
    preemptor.notes.guessed_devices = must_free.hopeless = true;
    return;
  }
  const DeviceSorts& sorts = preemptor.cache.claims().devices().sorts();
  const auto is_device = [&](const Symbol& name) {
    return sorts.class_behind(sorts.whole_of(name)) != nullptr;
  };
  if (const auto need = std::ranges::find_if(must_free.needs, is_device, &Need::resource);
      need != must_free.needs.end()) {
    need->devices = std::move(devices);
  } else if (devices->outcome() != DeviceFit::Outcome::Fits) {
    const Resources& asked = task.charged();
    const auto entry = std::ranges::find_if(asked, is_device, &Resources::Entry::name);
    const Symbol& resource = entry == asked.end() ? pods_resource() : entry->name;
    must_free.needs.push_back({.node = &node,
                               .resource = resource,
                               .scale = std::max(node.node.allocatable[resource], kDevice),
                               .devices = std::move(devices)});
  }
}

}  // namespace

MustFree must_free_on(const Overlay& overlay, const Preemptor& preemptor, const Task& task,
                      const NodeState& node, Clearing clearing) {
  const Viewpoint view{.outlook = Outlook::Later,
                       .precedence = Viewpoint::kAboveAll,
                       .when = preemptor.ask.when,
                       .delay = preemptor.ask.delay};
  const Occupancy& occupancy = overlay.at(node);
  overlay.cache().note_effort(effort::kNode);
  MustFree must_free;
  for (const auto& [resource, amount] : task.request()) {
    if (const Amount lack = amount - free_on(overlay, node, resource, view); lack > 0) {
      must_free.needs.push_back({.node = &node,
                                 .resource = resource,
                                 .amount = lack,
                                 .scale = occupancy.ledger[resource][RoomUse::Allocatable]});
    }
  }
  must_free.hopeless = !fit_to_plan(overlay, task, node, view).fits();
  if (needs_allocation(task, node)) {
    add_devices(std::make_shared<const DeviceFit>(overlay, task, node, view), preemptor, task, node,
                must_free);
  }
  if (overlay.neighbours().may_matter(overlay.cache(), task)) {
    add_neighbours(overlay, preemptor, task, node, view, clearing, must_free);
  }
  if (!may_conflict(task, occupancy)) {
    return must_free;
  }
  for (const auto& occupant : occupancy.occupants) {
    const auto rule = counts_against(overlay, node, occupant, view)
                          ? conflict(overlay.cache(), task, *occupant.task, node)
                          : std::nullopt;
    if (rule && (clearing == Clearing::Exclusivity || rule == Rule::HostPort ||
                 rule == Rule::AntiAffinity)) {
      must_free.conflicts.push_back(occupant.task);
    }
  }
  return must_free;
}

Members candidates_on(const Preemptor& preemptor, const NodeState& node,
                      const MustFree& must_free) {
  const auto would_help = [&](const Task& task) {
    return !must_free.conflicts.empty() ||
           std::ranges::any_of(must_free.needs, [&](const Need& need) {
             return need.devices ? need.is_held_by(task) : task.request()[need.resource] > 0;
           });
  };
  const bool any_priority = !preemptor.needs_lower_priority() || has_overrun_on(preemptor, node);
  preemptor.cache.note_effort(node.occupancy.occupants.size() * effort::kComparison);
  Members candidates;
  for (const auto& occupant : node.occupancy.occupants) {
    if (occupant.use == RoomUse::Firm &&
        (any_priority || occupant.priority < preemptor.quota().priority) &&
        would_help(*occupant.task) && may_ever_take(preemptor, *occupant.task)) {
      candidates.push_back(occupant.task);
    }
  }
  return candidates;
}

bool may_give(const Preemptor& preemptor, const VictimSet& victim_set, const Task& task,
              const MustFree& must_free) {
  const auto holds = [&](const Need& need) { return need.is_held_by(task); };
  return std::ranges::any_of(must_free.needs, holds) &&
         queue_may_give(preemptor, victim_set, task, must_free.resources());
}

std::int64_t lowest_priority_on(const Preemptor& preemptor, const NodeState& node) {
  if (has_overrun_on(preemptor, node)) {
    return INT64_MIN;
  }
  return preemptor.basis == Basis::Overrun ? INT64_MAX : node.occupancy.lowest_priority;
}

std::int64_t least_age_on(const Preemptor& preemptor, const NodeState& node) {
  const Time newest = std::max(node.occupancy.newest_start, Time{});
  return preemptor.measure() == Measure::Nothing ? 0 : -(newest.time_since_epoch() / kSameAge);
}

bool may_have_candidates(const Preemptor& preemptor, const NodeState& node) {
  return lowest_priority_on(preemptor, node) <
         (preemptor.needs_lower_priority() ? preemptor.quota().priority : INT64_MAX);
}

std::vector<QuotaShortage> shortages_after(const Preemptor& preemptor,
                                           const VictimSet& victim_set) {
  preemptor.cache.note_effort(preemptor.quota().first_level() == nullptr ? 0 : effort::kChange);
  ResourcesByQueue both = preemptor.relief;
  for (const auto& [level, given] : both.empty() ? both : victim_set.relief()) {
    both[level] += given;
  }
  return shortages(preemptor.quota(), {.horizon = Horizon::Later,
                                       .relief = both.empty() ? &victim_set.relief() : &both,
                                       .for_reclaim = preemptor.basis == Basis::Reclaim});
}

bool has_quota(const Preemptor& preemptor, const VictimSet& victim_set) {
  return shortages_after(preemptor, victim_set).empty();
}

bool may_start_on(const Preemptor& preemptor, const VictimSet& victim_set,
                  const Assignments& assignments) {
  const auto wins_back = [&](const Assignment& assignment) {
    return std::ranges::any_of(victim_set.victims(), [&](const Victim& victim) {
      return victim_set.has(*victim.task) &&
             would_win_back(preemptor, *victim.task, *assignment.node);
    });
  };
  if (!preemptor.terms.history.lost_nodes.empty() && std::ranges::any_of(assignments, wins_back)) {
    return false;
  }
  const auto may_start = [&](const Preemptor& placed) {
    return has_quota(placed, victim_set) &&
           (placed.basis != Basis::Reclaim ||
            stays_within_share(placed.quota(),
                               placed.with_priority ? victim_set.relief() : ResourcesByQueue{}));
  };
  return preemptor.cache.model_names().all().empty()
             ? may_start(preemptor)
             : may_start(preemptor.asking(on_nodes(preemptor.cache, preemptor.ask, assignments)));
}

bool is_kept_for_starving(const Overlay& overlay, const Preemptor& preemptor, const NodeState& node,
                          bool with_victims) {
  const auto yields = [&](const Occupancy::Occupant& holder) {
    return preemptor.basis == Basis::Reclaim && !holder.stops_reclaim &&
           ((with_victims && !holder.firm) || has_lesser_right(*holder.task, preemptor.quota()));
  };
  const Occupancy& occupancy = overlay.at(node);
  return occupancy.reservations > 0 &&
         std::ranges::any_of(occupancy.occupants, [&](const auto& occupant) {
           return occupant.use == RoomUse::Starving &&
                  is_kept_from(occupant.keep(), occupant.priority, preemptor.ask.precedence,
                               kNever) &&
                  !yields(occupant);
         });
}

}  // namespace muster
