#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "muster/policy/overlay.hpp"

namespace muster {

/// Which stakes on a node count against a pod.
enum class Outlook : std::uint8_t {
  Offered,  ///< for filter and bind: provisional pods count for exclusivity, but take no room
  Plan,     ///< provisional pods take room
  Later,    ///< as Plan, with leaving pods gone
  Empty,    ///< only node-bound pods
};

struct Asker {
  const Task* task = nullptr;
  Outlook outlook = Outlook::Offered;
  /// It passes the seats of starving work whose priority is below this.
  std::int64_t precedence = 0;
};

/// A refusal by one node, cheap enough to make for thousands.
struct Misfit {
  Rule rule = Rule::NodeRoom;
  const Resources::Entry* request = nullptr;  ///< the one that does not fit, in the pod
  friend bool operator==(const Misfit&, const Misfit&) = default;
};

RoomUses uses_against(Outlook outlook);

/// kube-scheduler's own rules, which it has applied to the nodes that it offers.
std::optional<Misfit> check_constraints(const Task& task, const NodeState& node);
/// Muster's rules that hold whoever is on the node: dedication, and an exclusive pod's fill.
std::optional<Misfit> check_suitability(const Task& task, const NodeState& node,
                                        const Settings& settings);
/// Suitability, then the node's other pods and seats, then room.
std::optional<Misfit> fit_on_offered(const Overlay& overlay, const Asker& asker,
                                     const NodeState& node);
/// `check_constraints` and `check_fit`, for a node that nobody has offered.
std::optional<Misfit> fit_on_any(const Overlay& overlay, const Asker& asker, const NodeState& node);

/// With the node's live figures.
Refusal refusal_of(const Misfit& misfit, const Overlay& overlay, const Asker& asker,
                   const NodeState& node);

/// Why two pods cannot share a node, whatever its size.
std::optional<Rule> conflict(const Cache& cache, const Task& newcomer, const Task& resident,
                             const NodeState& node);
/// False if no occupant can conflict with the task, which is the usual case.
bool may_conflict(const Task& task, const Occupancy& occupancy);

/// Calls `visit` with each node that the task might use, until it returns false.
template <typename Visit>
void for_each_node(const Cache& cache, const Task& task, Visit visit) {
  if (const Symbol* name = sole_node(task.pod.constraints)) {
    if (const NodeState* node = cache.find_node(name->view())) {
      visit(*node);
    }
    return;
  }
  for (std::size_t slot = 0; slot < cache.nodes().extent(); ++slot) {
    const NodeState* node = cache.nodes().at(slot);
    if (node != nullptr && node->present && !visit(*node)) {
      return;
    }
  }
}

bool fits_somewhere(const Overlay& overlay, const Asker& asker);

}  // namespace muster
