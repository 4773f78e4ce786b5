#include "muster/policy/time/window_plan.hpp"

#include <algorithm>
#include <set>

#include "muster/cache/effort.hpp"
#include "muster/policy/time/window_rules.hpp"
#include "time/node_picking.hpp"

namespace muster {
namespace {

constexpr std::size_t kMostJobsListed = 100;

std::string joined(const auto& parts, std::string_view between) {
  std::string text;
  for (const auto& part : parts) {
    text.append(text.empty() ? "" : between).append(part);
  }
  return text;
}

std::vector<std::string_view> missing_queues(const Cache& cache, const NodeReservationSpec& spec) {
  std::vector<std::string_view> missing;
  for (const Symbol& name : spec.queues) {
    if (cache.queues().find(name) == nullptr) {
      missing.push_back(name.view());
    }
  }
  return missing;
}

/// Why it keeps no node at all; else empty.
std::string fault_of(const Cache& cache, const NodeReservationSpec& spec) {
  if (!spec.problem.empty()) {
    return spec.problem;
  }
  if (spec.end.at <= spec.start.at) {
    return "it ends before it starts";
  }
  // It would be a maintenance window otherwise.
  const std::vector<std::string_view> missing = missing_queues(cache, spec);
  return !missing.empty() && missing.size() == spec.queues.size()
             ? "it names no queue that exists: " + joined(missing, ", ")
             : "";
}

/// Fills in its nodes and its clashes, and returns what is wrong with them.
std::vector<std::string> survey_nodes(const Cache& cache, const Window& window,
                                      NodeReservationStatus& status) {
  std::set<const Window*> others;
  std::size_t matching = 0;
  for (const NodeState* node : nodes_of(cache, window)) {
    status.nodes.push_back(node->node.name);
  }
  std::ranges::sort(status.nodes);
  const bool is_short = window.spec.nodes && std::cmp_less(status.nodes.size(), *window.spec.nodes);
  cache.nodes().for_each([&](const NodeState& node) {
    if (!node.present || !window.selects(node.node)) {
      return;
    }
    ++matching;
    cache.note_effort(effort::kNode + node.windows.size());
    const bool wanted = window.wants(node.node);
    for (const Window* other : node.windows) {
      if (wanted ? window.overlaps(*other) : is_short && window.gives_way_to(*other)) {
        others.insert(other);
      }
    }
  });
  for (const Window* other : others) {
    status.clashes.push_back(other->name);
  }
  std::ranges::sort(status.clashes);

  std::vector<std::string> remarks;
  if (matching == 0) {
    remarks.emplace_back("its nodeSelector matches no node");
  } else if (std::cmp_less(matching, window.spec.nodes.value_or(0))) {
    remarks.push_back("it wants " + std::to_string(*window.spec.nodes) + " nodes, and only " +
                      std::to_string(matching) + " match");
  }
  for (const Symbol& name : status.clashes) {
    remarks.push_back("it clashes with Reservation " + name.str() +
                      (window.gives_way_to(cache.windows().at(name))
                           ? ", which is older and keeps its nodes until it ends"
                           : ""));
  }
  return remarks;
}

}  // namespace

std::optional<Window> window_of(const Cache& cache, const NodeReservation& reservation,
                                const std::vector<Symbol>& had) {
  // Its end may let a younger one evict, so that too goes by the API server's clock.
  if (!fault_of(cache, reservation.spec).empty() ||
      reservation.spec.end.at <= cache.certainly_past()) {
    return std::nullopt;
  }
  Window window{.name = reservation.name, .created = reservation.created, .spec = reservation.spec};
  if (window.spec.nodes) {
    window.picked = pick_nodes(cache, window, had);
  }
  return window;
}

NodeReservationStatus status_of(const Cache& cache, const NodeReservation& reservation) {
  using enum ReservationPhase;
  const auto found = cache.windows().find(reservation.name);
  if (found == cache.windows().end() || found->second.end() <= cache.now()) {
    std::string fault = fault_of(cache, reservation.spec);
    return {.phase = fault.empty() ? Ended : Invalid, .message = std::move(fault)};
  }
  const Window& window = found->second;
  NodeReservationStatus status;
  std::vector<std::string> remarks = survey_nodes(cache, window, status);
  status.phase = status.nodes.empty() ? Invalid : window.is_open(cache.now()) ? Active : Pending;
  if (const auto missing = missing_queues(cache, window.spec); !missing.empty()) {
    remarks.push_back("these queues do not exist: " + joined(missing, ", "));
  }
  std::set<Symbol> jobs;
  for_each_in_the_way(cache, window, [&](const Task& task) {
    if (jobs.size() == kMostJobsListed && !jobs.contains(task.traits.job)) {
      remarks.emplace_back("more jobs are in the way than are listed");
      return false;
    }
    jobs.insert(task.traits.job);
    return true;
  });
  status.in_the_way.assign(jobs.begin(), jobs.end());
  status.message = joined(remarks, "; ");
  return status;
}

}  // namespace muster
