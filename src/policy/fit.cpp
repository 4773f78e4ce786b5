#include "muster/policy/fit.hpp"

#include <algorithm>

#include "muster/model/names.hpp"

namespace muster {
namespace {

constexpr Amount kMillion = 1'000'000;

bool is_dedicated_to(const Task& task, const Label& label) {
  if (label.key.view() == names::kDedicatedNamespace) {
    return label.value == task.pod.ns;
  }
  if (label.key.view() == names::kDedicatedType) {
    return label.value == task.traits.type;
  }
  return label.value.view() == bare_name(task.traits.app);
}

bool fills(const Task& task, const Node& node, std::int64_t least_ppm) {
  return std::ranges::any_of(node.allocatable, [&](const Resources::Entry& size) {
    return size.amount > 0 && task.pod.request[size.name] * kMillion >= size.amount * least_ppm;
  });
}

bool repels(const Cache& cache, const Pod& owner, const Pod& other) {
  return std::ranges::any_of(owner.constraints.anti_affinity, [&](const AntiAffinityTerm& term) {
    const bool own_only = term.namespaces.empty() && !term.namespace_selector;
    const bool in_scope =
        own_only ? owner.ns == other.ns
                 : std::ranges::count(term.namespaces, other.ns) > 0 ||
                       (term.namespace_selector &&
                        matches(*term.namespace_selector, cache.namespace_labels(other.ns)));
    return in_scope && matches(term.pods, other.labels);
  });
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

/// One asker's view of one node.
class Sight {
 public:
  Sight(const Overlay& overlay, const Asker& asker, const NodeState& node)
      : asker_(asker),
        occupancy_(overlay.at(node)),
        uses_(uses_against(asker.outlook)),
        holds_room_(overlay.is_claimed(node)) {}

  [[nodiscard]] const Occupancy& occupancy() const { return occupancy_; }

  [[nodiscard]] bool counts(const Occupancy::Occupant& occupant) const {
    if (occupant.use == RoomUse::Starving) {
      return yields_to_starving() && occupant.priority >= asker_.precedence;
    }
    return uses_.has(occupant.use);
  }

  [[nodiscard]] Amount taken(const Ledger<RoomUse>::Row& row) const {
    if (holds_room_) {
      // An awaited seat and the pods that leave for it are never there together.
      return std::max(row.sum(uses_.without(RoomUse::Awaited)),
                      row.sum(uses_.without(RoomUse::Terminating)));
    }
    Amount total = row.sum(uses_);
    if (row[RoomUse::Starving] > 0) {
      for (const auto& occupant : occupancy_.occupants) {
        const bool binds = occupant.use == RoomUse::Starving && counts(occupant);
        total += binds ? occupant.task->pod.request[row.resource] : 0;
      }
    }
    return total;
  }

 private:
  [[nodiscard]] bool yields_to_starving() const {
    return !holds_room_ && asker_.outlook != Outlook::Empty;
  }

  const Asker& asker_;
  const Occupancy& occupancy_;
  RoomUses uses_;
  bool holds_room_;
};

std::optional<Misfit> check_neighbours(const Cache& cache, const Sight& sight, const Asker& asker,
                                       const NodeState& node) {
  const Task& task = *asker.task;
  for (const auto& occupant : sight.occupancy().occupants) {
    std::optional<Rule> rule;
    if (sight.counts(occupant)) {
      rule = conflict(cache, task, *occupant.task, node);
    } else if (occupant.use == RoomUse::Provisional && asker.outlook == Outlook::Offered) {
      rule = exclusivity_conflict(task.traits, occupant.task->traits);
    }
    if (rule) {
      return Misfit{.rule = *rule};
    }
  }
  return std::nullopt;
}

std::optional<Misfit> check_room(const Sight& sight, const Task& task) {
  for (const Resources::Entry& request : task.pod.request) {
    const auto& row = sight.occupancy().ledger[request.name];
    const Amount spare = row[RoomUse::Allocatable] - request.amount;
    if (sight.taken(row) > spare) {
      const bool full = row.sum(kResidents.with(RoomUse::Provisional)) > spare;
      return Misfit{.rule = full ? Rule::NodeRoom : Rule::Reserved, .request = &request};
    }
  }
  return std::nullopt;
}

}  // namespace

RoomUses uses_against(Outlook outlook) {
  constexpr RoomUses kOffered = kResidents.with(RoomUse::Reserved).with(RoomUse::Awaited);
  switch (outlook) {
    case Outlook::Offered:
      return kOffered;
    case Outlook::Plan:
      return kOffered.with(RoomUse::Provisional);
    case Outlook::Later:
      return kOffered.with(RoomUse::Provisional).without(RoomUse::Terminating);
    case Outlook::Empty:
      break;
  }
  return {RoomUse::NodeBound};
}

std::optional<Misfit> check_constraints(const Task& task, const NodeState& node) {
  const Constraints& constraints = task.pod.constraints;
  if (!node.present) {
    return Misfit{.rule = Rule::UnknownNode};
  }
  if (node.node.unschedulable && !tolerates_cordon(constraints)) {
    return Misfit{.rule = Rule::Cordoned};
  }
  if (!selects(constraints, node.node)) {
    return Misfit{.rule = Rule::NodeAffinity};
  }
  if (!tolerates_taints(constraints, node.node)) {
    return Misfit{.rule = Rule::Taint};
  }
  return std::nullopt;
}

std::optional<Misfit> check_suitability(const Task& task, const NodeState& node,
                                        const Settings& settings) {
  if (task.traits.node_bound) {
    return std::nullopt;
  }
  for (const Label& label : node.dedicated) {
    if (!is_dedicated_to(task, label)) {
      return Misfit{.rule = Rule::Dedicated};
    }
  }
  if (task.traits.exclusivity == Exclusivity::Node &&
      !fills(task, node.node, settings.exclusive_min_fill_ppm)) {
    return Misfit{.rule = Rule::ExclusiveFill};
  }
  return std::nullopt;
}

std::optional<Misfit> fit_on_offered(const Overlay& overlay, const Asker& asker,
                                     const NodeState& node) {
  const Task& task = *asker.task;
  overlay.cache().note_effort();
  if (const auto misfit = check_suitability(task, node, overlay.cache().settings())) {
    return misfit;
  }
  const Sight sight{overlay, asker, node};
  if (may_conflict(task, sight.occupancy())) {
    if (const auto misfit = check_neighbours(overlay.cache(), sight, asker, node)) {
      return misfit;
    }
  }
  return check_room(sight, task);
}

std::optional<Misfit> fit_on_any(const Overlay& overlay, const Asker& asker,
                                 const NodeState& node) {
  const auto misfit = check_constraints(*asker.task, node);
  overlay.cache().note_effort(misfit ? 1 : 0);
  return misfit ? misfit : fit_on_offered(overlay, asker, node);
}

Refusal refusal_of(const Misfit& misfit, const Overlay& overlay, const Asker& asker,
                   const NodeState& node) {
  if (misfit.request == nullptr) {
    return {.rule = misfit.rule};
  }
  const auto& row = overlay.at(node).ledger[misfit.request->name];
  return {.rule = misfit.rule,
          .resource = misfit.request->name,
          .request = misfit.request->amount,
          .limit = row[RoomUse::Allocatable],
          .used = Sight{overlay, asker, node}.taken(row)};
}

std::optional<Rule> conflict(const Cache& cache, const Task& newcomer, const Task& resident,
                             const NodeState& node) {
  static const Symbol hostname{"kubernetes.io/hostname"};
  if (const auto rule = exclusivity_conflict(newcomer.traits, resident.traits)) {
    return rule;
  }
  if (ports_collide(newcomer.pod.constraints, resident.pod.constraints)) {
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
         !task.pod.constraints.anti_affinity.empty() || !task.pod.constraints.host_ports.empty();
}

bool fits_somewhere(const Overlay& overlay, const Asker& asker) {
  bool fits = false;
  for_each_node(overlay.cache(), *asker.task, [&](const NodeState& node) {
    fits = !fit_on_any(overlay, asker, node);
    return !fits;
  });
  return fits;
}

}  // namespace muster
