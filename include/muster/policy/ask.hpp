#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "muster/cache/workloads/workload.hpp"
#include "muster/policy/fit/room.hpp"
#include "muster/policy/quota/quota.hpp"

namespace muster {

class Timeline;

/// What is asked for.
struct AskWhat : Workload {
  QuotaAsk quota;               ///< of the quorum
  std::int64_t precedence = 0;  ///< over starving work; see `Viewpoint`
  /// Their group is partly on nodes, so any one of the pods is worth starting.
  bool any_part = false;
  /// If set, the question is whether their gates may open, which needs quota and no nodes. These
  /// are the requests of waiting pods that can never run, and so do not count against a gate.
  const ResourcesByQueue* for_gate = nullptr;
  /// What the core already holds against them, such as a group that has not started.
  std::optional<Refusal> held_back;
};

/// Which nodes are meant.
struct AskWhere {
  Scope scope;
  /// If set, the pods lacked room a moment ago, and only these nodes have gained any since.
  const Nodes* freed = nullptr;
  /// If set, filter has passed the pod for this node.
  const NodeState* passed_for = nullptr;
  /// If set, it stands for `layout_of`. A search for victims settles the domains this way.
  std::shared_ptr<const Layout> layout;
  /// If set, the pods may use only this accelerator model, and `quota` counts them under it.
  Symbol model;
};

/// Which state of the cluster is meant.
struct AskWhen {
  Outlook outlook = Outlook::Plan;
  Time when = kNever;           ///< see `Viewpoint`
  Time in_line_since = kNever;  ///< see `Viewpoint`
  Duration delay{};             ///< see `Viewpoint`
  bool timeless = false;        ///< see `Viewpoint`
  /// If set, the question is about the cluster as this shows it, and not as it is now.
  const Timeline* future = nullptr;
  /// Other waiting pods, whose reservations count as given up.
  Members displaced;
  /// Starting now would call off their evictions. So they may not use room or quota that only those
  /// victims' going would leave for other work.
  bool calls_off_evictions = false;
};

/// The question that `decide` and `decide_eviction` answer: may this workload start? It begins as
/// "anywhere, and now", and the caller may change that.
struct Ask : AskWhat, AskWhere, AskWhen {
  /// `seniority` is as in `QuotaAsk`.
  explicit Ask(Workload workload, std::uint64_t seniority = 0);

  [[nodiscard]] Viewpoint view(Outlook as) const {
    return {.outlook = as,
            .precedence = precedence,
            .when = when,
            .limit = quota.limit,
            .in_line_since = in_line_since,
            .delay = delay,
            .timeless = timeless};
  }
  /// The nodes as these pods see them.
  [[nodiscard]] Overlay overlay(const Cache& cache) const;
  /// What `displaced` and `when` change in the queues' totals, once terminating pods are gone.
  [[nodiscard]] ResourcesByQueue relief(const Cache& cache) const;
  /// The first limit that these amounts would pass, at the time and on the terms of this question.
  [[nodiscard]] std::optional<QuotaShortage> shortage(const Cache& cache,
                                                      const QuotaAsk& amounts) const;

  /// What another choice of its members would add to the queue.
  [[nodiscard]] QuotaAsk quota_of(const Members& some) const;
};

inline Ask ask_for(const Task& task, std::uint64_t seniority = 0) {
  return Ask{workload_of(task), seniority};
}

}  // namespace muster
