#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "muster/policy/cost.hpp"
#include "muster/policy/placing.hpp"
#include "muster/policy/victims.hpp"

// What the preempt verb and the loop both ask, to make room on one node.
namespace muster {

/// Up to this many victims, each is also tried against seating the work afresh.
inline constexpr std::size_t kVictimsReseated = 64;

enum class Clearing : std::uint8_t { Exclusivity, OnlySchedulersRules };

/// What stands between the task and the node, once leaving pods are gone. Starving work's seats
/// do not count: nobody is evicted for their sake.
Shortfall shortfall_on(const Overlay& overlay, const Task& task, const NodeState& node,
                       Clearing clearing);
Members candidates_on(const Cache& cache, const Entitlement& right, const NodeState& node,
                      const Shortfall& shortfall);

/// Whether the task holds something short that its queue may give.
bool may_give(const Entitlement& right, const Toll& toll, const Task& task,
              const Shortfall& shortfall);
std::int64_t lowest_priority_on(const NodeState& node);

std::vector<Shortage> shortages_after(const Entitlement& right, const Toll& toll);
bool has_quota(const Entitlement& right, const Toll& toll);
/// Room that is freed here goes to starving work first, unless it is taken back as a queue's share.
bool is_kept_for_starving(const Overlay& overlay, const Entitlement& right, const NodeState& node);

}  // namespace muster
