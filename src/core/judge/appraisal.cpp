#include "judge/appraisal.hpp"

#include <algorithm>

#include "muster/model/quantity.hpp"

namespace muster {
namespace {

Members members_of(const Assignments& assignments) {
  Members members;
  members.reserve(assignments.size());
  for (const Assignment& assignment : assignments) {
    members.push_back(assignment.task);
  }
  return members;
}

/// The first members if they fit, else any as many.
Assignments plan_work(const Overlay& overlay, const Work& work, const PlacingTerms& terms) {
  Assignments assignments = place_members(overlay, work.first_members(), terms);
  if (assignments.size() < work.needed && work.members.size() > work.needed) {
    Assignments others = place_any(overlay, work.members, work.needed, terms);
    if (others.size() > assignments.size()) {
      return others;
    }
  }
  return assignments;
}

/// Those of the named nodes where some member fits.
std::vector<const NodeState*> useful_nodes(const Overlay& overlay, const Work& work,
                                           const std::vector<Symbol>& names,
                                           std::int64_t precedence) {
  std::vector<const NodeState*> nodes;
  for (const Symbol& name : names) {
    const NodeState* node = overlay.cache().find_node(name.view());
    const auto fits = [&](const Task* sample) {
      return !fit_on_any(
          overlay, {.task = sample, .outlook = Outlook::Plan, .precedence = precedence}, *node);
    };
    if (node != nullptr && std::ranges::count(nodes, node) == 0 &&
        std::ranges::any_of(work.peers->samples, fits)) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

/// Members of a group that has started go each alone, unless room is being made for them all.
bool goes_in_parts(const Work& work) {
  return work.stage == Stage::Finishing && !work.has(ReservationKind::Awaited);
}

/// Leaves whatever part has quota, for work that goes in parts.
void trim_to_quota(const Work& work, Appraisal& appraisal) {
  appraisal.shortage = first_shortage(work.ask(members_of(appraisal.assignments)));
  if (!appraisal.shortage || !goes_in_parts(work)) {
    return;
  }
  for (const Assignment assignment : appraisal.assignments) {
    if (!first_shortage(work.ask({assignment.task}))) {
      appraisal.assignments = {assignment};
      appraisal.shortage.reset();
      return;
    }
  }
}

}  // namespace

Appraisal appraise(const Cache& cache, const Work& work, Detail detail,
                   const std::vector<Symbol>* freed) {
  const QuotaAsk ask = work.ask(work.first_members());
  Appraisal appraisal{.shortage = first_shortage(ask), .precedence = precedence_of(ask)};
  // A gate does not wait for the cluster to grow, so the nodes are asked before guarantees are.
  const bool nodes_first =
      work.stage == Stage::Finishing ||
      (appraisal.shortage && appraisal.shortage->level->is_cluster() && work.gated());
  if (work.needed == 0 || (appraisal.shortage && !nodes_first)) {
    return appraisal;
  }
  const Overlay overlay = without(cache, work.members);
  std::vector<const NodeState*> nodes;
  if (freed != nullptr) {
    nodes = useful_nodes(overlay, work, *freed, appraisal.precedence);
    appraisal.short_of_room = nodes.empty();
  }
  if (!appraisal.short_of_room && detail == Detail::WhetherItFits && work.task != nullptr) {
    appraisal.short_of_room = !fits_somewhere(
        overlay, {.task = work.task, .outlook = Outlook::Plan, .precedence = appraisal.precedence});
  } else if (!appraisal.short_of_room) {
    // A group needs the room that was there before as well.
    nodes.resize(work.task != nullptr ? nodes.size() : 0);
    appraisal.assignments =
        plan_work(overlay, work, {.precedence = appraisal.precedence, .nodes = nodes});
    appraisal.short_of_room =
        appraisal.assignments.size() < (goes_in_parts(work) ? 1 : work.needed);
    if (!appraisal.short_of_room && work.group != nullptr) {
      trim_to_quota(work, appraisal);
    }
  }
  if (appraisal.short_of_room && work.stage != Stage::Finishing) {
    appraisal.shortage.reset();
  }
  return appraisal;
}

std::optional<Assignments> nearest_nodes(const Cache& cache, const Work& work) {
  Assignments assignments =
      plan_work(without(cache, work.members), work, {.outlook = Outlook::Empty});
  return assignments.size() < work.needed ? std::nullopt : std::optional{std::move(assignments)};
}

bool could_ever_fit(const Cache& cache, const Work& work) {
  return work.task != nullptr
             ? fits_somewhere(Overlay{cache}, {.task = work.task, .outlook = Outlook::Empty})
             : nearest_nodes(cache, work).has_value();
}

bool never_fits(const Context& context, EquivalenceClass& peers) {
  const std::uint64_t version = context.cache.capacity_version();
  if (std::exchange(peers.judged_at_capacity, version) != version) {
    peers.never_fits = !could_ever_fit(context.cache, peers.head());
  }
  return peers.never_fits;
}

Refusal lack_of_room(const Members& members, bool too_large) {
  Resources request;
  for (const Task* member : members) {
    request += member->pod.request;
  }
  return {.rule = too_large ? Rule::NeverFitsCluster : Rule::NoRoom,
          .detail = "request " + format_resources(request)};
}

}  // namespace muster
