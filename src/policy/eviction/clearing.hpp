#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "chooser.hpp"
#include "cost.hpp"

// What the preempt verb and the loop both ask, to make room on one node.
namespace muster {

/// With up to this many victims, the search also tries to spare each by placing the pods afresh.
inline constexpr std::size_t kVictimsReplanned = 64;

/// Which conflicts count. kube-scheduler does not preempt for Muster's exclusivity, nor on other
/// nodes.
enum class Clearing : std::uint8_t { Exclusivity, OnlySchedulersRules };

/// What stands between the task and the node, once terminating pods are gone. Room that is kept for
/// starving work does not count, since nobody is evicted for that work's sake.
MustFree must_free_on(const Overlay& overlay, const Preemptor& preemptor, const Task& task,
                      const NodeState& node, Clearing clearing = Clearing::Exclusivity);
/// The node's pods that the preemptor may take, and whose going would help.
Members candidates_on(const Preemptor& preemptor, const NodeState& node, const MustFree& must_free);
/// The lowest `victim_priority` on the node, without reading its pods.
std::int64_t lowest_priority_on(const Preemptor& preemptor, const NodeState& node);
/// False if the node has no pod of a priority that the preemptor may take.
bool may_have_candidates(const Preemptor& preemptor, const NodeState& node);

/// Whether the task holds something that is short, and its queue may give that.
bool may_give(const Preemptor& preemptor, const VictimSet& victim_set, const Task& task,
              const MustFree& must_free);

std::vector<QuotaShortage> shortages_after(const Preemptor& preemptor, const VictimSet& victim_set);
bool has_quota(const Preemptor& preemptor, const VictimSet& victim_set);
/// Whether the pods have their quota on these nodes, whose models count too. To reclaim, they must
/// also stay within their share there. See `would_win_back` too.
bool may_start_on(const Preemptor& preemptor, const VictimSet& victim_set,
                  const Assignments& assignments);

/// Whether the node's free room goes to starving work before the preemptor. Reclaim passes work
/// with a lesser claim, and with victims also work whose keep is not firm. See
/// `Keep::stops_reclaim`.
bool is_kept_for_starving(const Overlay& overlay, const Preemptor& preemptor, const NodeState& node,
                          bool with_victims = true);

/// Less for a node whose newest pod is newer. A search that cannot read every node begins with
/// those.
std::int64_t least_age_on(const Preemptor& preemptor, const NodeState& node);

}  // namespace muster
