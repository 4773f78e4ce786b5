#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "muster/policy/quota/quota.hpp"
#include "muster/policy/fit/room.hpp"

namespace muster {

class Timeline;

/// The question that `decide` and `decide_eviction` answer: may these pods start? A lone pod is a
/// gang of one. `ask_for` fills in the first fields, and the caller may change the rest.
struct Ask {
  /// The pods that wait. The first `quorum` must start together, and the others may stand in.
  Members members;
  std::size_t quorum = 0;
  const Account* account = nullptr;
  const Group* group = nullptr;
  QuotaAsk quota;               ///< of the first `quorum` members
  std::int64_t precedence = 0;  ///< over starving work; see `Viewpoint`

  /// The pods go as their group's quorum, and not each by itself.
  bool whole_group = false;
  /// Their group is partly on nodes, so any one of them is worth starting.
  bool any_part = false;
  Scope scope;
  Outlook outlook = Outlook::Plan;
  Time when = kNever;           ///< see `Viewpoint`
  Time in_line_since = kNever;  ///< see `Viewpoint`
  /// If set, the question is about the cluster as this shows it, and not as it is now.
  const Timeline* future = nullptr;
  /// Other pods that await victims, whose reservations count as given up.
  Members displaced;
  /// If set, the pods lacked room a moment ago, and only these nodes have gained any since.
  const Nodes* freed = nullptr;
  /// If set, filter has passed the pod for this node.
  const NodeState* passed_for = nullptr;
  /// Starting now would call off their evictions. So they may not use room or quota that only those
  /// victims' going would leave for other work.
  bool calls_off_evictions = false;
  /// If set, the question is whether their gates may open, which needs quota and no nodes. These
  /// are the requests of waiting pods that can never run, and so do not count against a gate.
  const ResourcesByQueue* for_gate = nullptr;
  /// If set, it stands for `layout_of`. A search for victims settles the domains this way.
  std::shared_ptr<const Layout> layout;
  /// If set, the pods may use only this accelerator model, and `quota` counts them under it.
  Symbol model;
  /// What the core already holds against them, such as a group that has not started.
  std::optional<Refusal> held_back;

  [[nodiscard]] Members first_members() const {
    return {members.begin(), members.begin() + static_cast<std::ptrdiff_t>(quorum)};
  }
  [[nodiscard]] Viewpoint view(Outlook as) const {
    return {.outlook = as,
            .precedence = precedence,
            .when = when,
            .limit = quota.limit,
            .in_line_since = in_line_since};
  }
  /// The nodes as these pods see them.
  [[nodiscard]] Overlay overlay(const Cache& cache) const;
  /// What `displaced` and `when` change in the queues' totals, once terminating pods are gone.
  [[nodiscard]] ResourcesByQueue relief(const Cache& cache) const;
  /// The first limit that these amounts would pass, at the time and on the terms of this question.
  [[nodiscard]] std::optional<QuotaShortage> shortage(const Cache& cache,
                                                      const QuotaAsk& amounts) const;
  /// Whether one of the first members still has Muster's scheduling gate.
  [[nodiscard]] bool gated() const;
  /// What another choice of its members would add to the queue.
  [[nodiscard]] QuotaAsk quota_of(const Members& some) const;
};

/// `seniority` is as in `QuotaAsk`.
Ask ask_for(Members members, std::size_t quorum, const Account& account, const Group* group,
            std::uint64_t seniority = 0);
inline Ask ask_for(const Task& task, std::uint64_t seniority = 0) {
  return ask_for({&task}, 1, *task.account, task.group, seniority);
}

}  // namespace muster
