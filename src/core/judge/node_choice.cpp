#include "judge/node_choice.hpp"

#include <algorithm>

#include "judge/reasons.hpp"

namespace muster {

std::optional<Refusal> unplaceable(const Task& task) {
  std::string_view why;
  if (task.pod.deletion) {
    why = "is being deleted";
  } else if (task.state == TaskState::Ended) {
    why = "has ended";
  } else if (task.state == TaskState::Bound) {
    why = "is already bound";
  } else if (task.issued) {
    why = "is already being bound";
  }
  return why.empty() ? std::nullopt
                     : std::optional{Refusal{.rule = Rule::NotPending, .detail = std::string{why}}};
}

Permit permit_for(const Context& context, const Backlog& backlog, const Task& task) {
  const Stage stage = task.group == nullptr ? Stage::Open : stage_of(*task.group);
  const bool may_go =
      stage == Stage::Open || task.has_reservation(ReservationKind::Ready) ||
      (stage == Stage::Finishing &&
       (!task.has_reservation(ReservationKind::Awaited) || backlog.find(task) != nullptr));
  Permit permit{.refusal = obstacle_of(context.cache, task)};
  if (!permit.refusal && !may_go) {
    permit.refusal = known_reason(context, backlog, task);
    permit.refusal = permit.refusal ? permit.refusal : obstacle_of(*task.group);
  }
  if (!permit.refusal) {
    const Work* work = backlog.owner_of(task);
    const QuotaAsk ask =
        work == nullptr ? ask_for(*task.account, task.group, {&task}) : work->ask({&task});
    permit.precedence = precedence_of(ask);
    if (auto shortage = first_shortage(ask)) {
      permit.refusal = task.has_reservation(ReservationKind::Awaited)
                           ? Refusal{.rule = Rule::AwaitingVictims}
                           : std::move(shortage->refusal);
    }
  }
  if (permit.refusal && task.group != nullptr) {
    permit.refusal->group = task.group->full_name;
  }
  return permit;
}

Survey survey(const Overlay& overlay, const Asker& asker, NodeNames nodes) {
  const Cache& cache = overlay.cache();
  Survey result;
  result.fits.reserve(nodes.size());
  const std::vector<const NodeState*> found = cache.find_nodes(nodes);
  std::vector<bool> seen(cache.nodes().extent());
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    const NodeState* node = found[position];
    if (node == nullptr) {
      result.misses.push_back({.position = position, .misfit = {.rule = Rule::UnknownNode}});
      continue;
    }
    if (seen[node->slot]) {
      continue;
    }
    seen[node->slot] = true;
    if (const auto misfit = fit_on_offered(overlay, asker, *node)) {
      result.misses.push_back({.position = position, .node = node, .misfit = *misfit});
    } else {
      result.fits.push_back({.position = position, .rank = rank_of(overlay, asker, *node)});
    }
  }
  return result;
}

void Survey::keep_best(std::size_t most, Placement placement) {
  const auto end = fits.begin() + static_cast<std::ptrdiff_t>(std::min(most, fits.size()));
  std::ranges::partial_sort(fits, end, RankOrder{placement}, &Fit::rank);
  fits.erase(end, fits.end());
}

RankView view_of(const Rank& rank) {
  RankView view{.jobs = rank.jobs, .pods = rank.pods};
  if (rank.tightest != nullptr) {
    view.room = rank.room.approximate() - 1;
    view.tightest = *rank.tightest;
  }
  return view;
}

}  // namespace muster
