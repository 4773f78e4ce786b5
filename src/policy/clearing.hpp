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
inline constexpr std::size_t kVictimsReplanned = 64;

enum class Clearing : std::uint8_t { Exclusivity, OnlySchedulersRules };

/// What stands between the task and the node, once leaving pods are gone. Starving work's seats
/// do not count: nobody is evicted for their sake.
MustFree must_free_on(const Overlay& overlay, const Task& task, const NodeState& node,
                      Clearing clearing);
Members candidates_on(const Cache& cache, const Preemptor& preemptor, const NodeState& node,
                      const MustFree& must_free);

/// Whether the task holds something short that its queue may give.
bool may_give(const Preemptor& preemptor, const VictimSet& victim_set, const Task& task,
              const MustFree& must_free);
std::int64_t lowest_priority_on(const NodeState& node);

std::vector<QuotaShortage> shortages_after(const Preemptor& preemptor, const VictimSet& victim_set);
bool has_quota(const Preemptor& preemptor, const VictimSet& victim_set);
/// Room that is freed here goes to starving work first, unless it is taken back as a queue's share.
bool is_kept_for_starving(const Overlay& overlay, const Preemptor& preemptor,
                          const NodeState& node);

}  // namespace muster
