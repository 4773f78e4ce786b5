#include "muster/policy/fit/fit.hpp"

#include <algorithm>

#include "muster/cache/effort.hpp"
#include "muster/model/names.hpp"
#include "muster/policy/fit/device_fit.hpp"
#include "muster/policy/time/window_rules.hpp"

namespace muster {
namespace {

constexpr Amount kMillion = 1'000'000;

bool fills(const Task& task, const Node& node, std::int64_t least_ppm) {
  return std::ranges::any_of(node.allocatable, [&](const Resources::Entry& size) {
    return size.amount > 0 && task.request()[size.name] * kMillion >= size.amount * least_ppm;
  });
}

/// A share does not pass it, or each team's small pods would undo its own orders. Which order a
/// node came for is a guess, so any job whose own order is as picky may take it.
bool is_earmarked_for_other(const Cache& cache, const Task& task, const NodeState& node,
                            const Viewpoint& view) {
  const bool has_room_there =
      task.node == &node || (task.reservation && task.reservation->node == &node);
  const auto order = cache.ordering_jobs().find(task.traits.job);
  return view.outlook != Outlook::Empty && task.traits.priority <= node.earmark.priority &&
         !has_room_there && !task.traits.node_bound &&
         (order == cache.ordering_jobs().end() || order->second < node.earmark.pickiness);
}

bool repels(const Cache& cache, const Pod& owner, const Pod& other) {
  return std::ranges::any_of(owner.constraints->anti_affinity,
                             [&](const PodTerm& term) { return cache.is_among(term, other); });
}

std::optional<Rule> exclusivity_conflict(const Traits& newcomer, const Traits& resident) {
  if (newcomer.node_bound || resident.node_bound) {
    return std::nullopt;
  }
  const auto excludes = [](const Traits& owner, const Traits& other) {
    return owner.exclusivity == Exclusivity::Node ||
           (owner.exclusivity == Exclusivity::App && owner.app != other.app);
  };
  if (excludes(resident, newcomer)) {
    return Rule::ExclusiveResident;
  }
  return excludes(newcomer, resident) ? std::optional{Rule::ExclusiveOccupied} : std::nullopt;
}

Fit fit_beside_neighbours(const Overlay& overlay, const Task& task, const NodeState& node,
                          const Viewpoint& view) {
  for (const auto& occupant : overlay.at(node).occupants) {
    std::optional<Rule> rule;
    if (counts_against(overlay, node, occupant, view)) {
      rule = conflict(overlay.cache(), task, *occupant.task, node);
    } else if (occupant.use == RoomUse::Provisional && view.outlook == Outlook::Offered) {
      rule = exclusivity_conflict(task.traits, occupant.task->traits);
    }
    if (rule) {
      return {.broken_rule = rule};
    }
  }
  return {};
}

Fit fit_in_room(const Overlay& overlay, const Task& task, const NodeState& node,
                const Viewpoint& view) {
  const FreeRoom room{overlay, node, view};
  for (const Resources::Entry& request : task.request()) {
    if (const Amount free = room.of(request.name); free < request.amount) {
      const auto& row = overlay.at(node).ledger[request.name];
      const bool full = row.sum(kResidents.with(RoomUse::Provisional)) + request.amount >
                        row[RoomUse::Allocatable];
      return {
          .broken_rule = full ? Rule::NodeRoom : Rule::Reserved, .request = &request, .free = free};
    }
  }
  return {};
}

/// With `offered`, kube-scheduler has judged affinity and spread by the pods that are really there.
Fit fit_among_others(const Overlay& overlay, const Task& task, const NodeState& node,
                     const Viewpoint& view, bool offered) {
  const Cache& cache = overlay.cache();
  cache.note_effort(effort::kNode);
  if (const Fit fit = fit_to_purpose(task, node, cache.settings()); !fit.fits()) {
    return fit;
  }
  if (const Fit fit = fit_to_plan(overlay, task, node, view); !fit.fits()) {
    return fit;
  }
  if (may_conflict(task, overlay.at(node))) {
    if (const Fit fit = fit_beside_neighbours(overlay, task, node, view); !fit.fits()) {
      return fit;
    }
  }
  if (const Fit fit = fit_in_room(overlay, task, node, view); !fit.fits()) {
    return fit;
  }
  if (needs_allocation(task, node) &&
      DeviceFit{overlay, task, node, view}.outcome() == DeviceFit::Outcome::Fails) {
    return {.broken_rule = Rule::Devices};
  }
  if (!overlay.neighbours().may_matter(cache, task)) {
    return {};
  }
  const auto rule = overlay.neighbours().broken_rule(overlay, task, node, view, offered);
  return {.broken_rule = rule, .by_neighbours = rule.has_value()};
}

}  // namespace

Fit fit_to_plan(const Overlay& overlay, const Task& task, const NodeState& node,
                const Viewpoint& view) {
  if (const Window* window = node.windows.empty() || view.timeless
                                 ? nullptr
                                 : window_against(task, node, overlay.now(), view.delay)) {
    return {.broken_rule = Rule::NodeReserved, .window = window};
  }
  if (!node.earmark.job.empty() && is_earmarked_for_other(overlay.cache(), task, node, view)) {
    return {.broken_rule = Rule::NodeBought};
  }
  if (const Unit* unit = overlay.unit_of(task); unit != nullptr && !unit->may_use(node)) {
    return {.broken_rule = Rule::OtherDomain};
  }
  return overlay.model_quota().allows(task, node) ? Fit{} : Fit{.broken_rule = Rule::ModelQuota};
}

Fit fit_to_constraints(const Task& task, const NodeState& node) {
  const Constraints& constraints = *task.pod.constraints;
  if (!node.present) {
    return {.broken_rule = Rule::UnknownNode};
  }
  if (node.node.unschedulable && !tolerates_cordon(constraints)) {
    return {.broken_rule = Rule::Cordoned};
  }
  if (!selects(constraints, node.node)) {
    return {.broken_rule = Rule::NodeAffinity};
  }
  if (!tolerates_taints(constraints, node.node)) {
    return {.broken_rule = Rule::Taint};
  }
  if (!has_features_for(constraints, node.node)) {
    return {.broken_rule = Rule::NodeFeature};
  }
  if (task.claimed && !std::ranges::all_of(task.claimed->pins, [&](const NodeSelector& pin) {
        return admits(pin, node.node);
      })) {
    return {.broken_rule = Rule::ClaimElsewhere};
  }
  return {};
}

bool is_dedicated_to(const Task& task, const Label& label) {
  if (label.key.view() == names::kDedicatedNamespace) {
    return label.value == task.pod.ns;
  }
  if (label.key.view() == names::kDedicatedType) {
    return label.value == task.traits.type;
  }
  return label.value.view() == bare_name(task.traits.app);
}

Fit fit_to_purpose(const Task& task, const NodeState& node, const Settings& settings) {
  if (task.traits.node_bound) {
    return {};
  }
  if (const auto& topology = task.topology();
      topology && topology->required &&
      find_label(node.node.labels, *topology->required) == nullptr) {
    return {.broken_rule = Rule::NoDomain};
  }
  for (const Label& label : node.dedicated) {
    if (!is_dedicated_to(task, label)) {
      return {.broken_rule = Rule::Dedicated};
    }
  }
  if (task.traits.exclusivity == Exclusivity::Node &&
      !fills(task, node.node, settings.exclusive_min_fill_ppm)) {
    return {.broken_rule = Rule::ExclusiveFill};
  }
  return {};
}

Fit fit_on_offered(const Overlay& overlay, const Task& task, const NodeState& node,
                   const Viewpoint& view) {
  return fit_among_others(overlay, task, node, view, view.outlook == Outlook::Offered);
}

Fit fit_on_any(const Overlay& overlay, const Task& task, const NodeState& node,
               const Viewpoint& view) {
  overlay.cache().note_effort(effort::kComparison);
  const Fit fit = fit_to_constraints(task, node);
  return fit.fits() ? fit_among_others(overlay, task, node, view, false) : fit;
}

Fit fit_in(const Scope& scope, const Overlay& overlay, const Task& task, const NodeState& node,
           const Viewpoint& view) {
  if (const Fit fit = scope.as_cached ? fit_to_constraints(task, node) : Fit{}; !fit.fits()) {
    return fit;
  }
  return scope.kind == Scope::Kind::Offered ? fit_on_offered(overlay, task, node, view)
                                            : fit_on_any(overlay, task, node, view);
}

Amount copies_on(const Overlay& overlay, const Task& task, const NodeState& node,
                 const Viewpoint& view, Amount most) {
  if (conflict(overlay.cache(), task, task, node)) {
    return 1;
  }
  for (const auto& [resource, amount] : task.request()) {
    most = std::min(most, free_on(overlay, node, resource, view) / amount);
  }
  return most > 0 && needs_allocation(task, node)
             ? DeviceFit{overlay, task, node, view}.copies(most)
             : most;
}

Refusal refusal_of(const Fit& fit, const NodeState* node) {
  if (fit.window != nullptr) {
    return refusal_by(*fit.window);
  }
  if (fit.request == nullptr) {
    return {.rule = *fit.broken_rule};
  }
  const Symbol& resource = fit.request->name;
  const Amount size = node->node.allocatable[resource];
  return {.rule = *fit.broken_rule,
          .resource = resource,
          .request = fit.request->amount,
          .limit = size,
          .used = size - fit.free};
}

std::optional<Rule> conflict(const Cache& cache, const Task& newcomer, const Task& resident,
                             const NodeState& node) {
  static const Symbol hostname{"kubernetes.io/hostname"};
  if (const auto rule = exclusivity_conflict(newcomer.traits, resident.traits)) {
    return rule;
  }
  if (ports_collide(*newcomer.pod.constraints, *resident.pod.constraints)) {
    return Rule::HostPort;
  }
  if ((repels(cache, newcomer.pod, resident.pod) || repels(cache, resident.pod, newcomer.pod)) &&
      find_label(node.node.labels, hostname) != nullptr) {
    return Rule::AntiAffinity;
  }
  return std::nullopt;
}

bool may_conflict(const Task& task, const Occupancy& occupancy) {
  return occupancy.exclusive > 0 || occupancy.repelling > 0 ||
         task.traits.exclusivity != Exclusivity::None ||
         !task.pod.constraints->anti_affinity.empty() || !task.pod.constraints->host_ports.empty();
}

}  // namespace muster
