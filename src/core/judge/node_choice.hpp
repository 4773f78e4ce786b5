#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "backlog/backlog.hpp"
#include "muster/core/verbs.hpp"
#include "muster/core/views.hpp"
#include "muster/policy/rank.hpp"

// What filter and bind ask about a pod. Nothing here changes anything.
namespace muster {

/// Why the pod needs no node: it has one, or is on its way out.
std::optional<Refusal> unplaceable(const Task& task);

/// Whether the pod's queue and group let it have any node now.
struct Permit {
  std::optional<Refusal> refusal;
  std::int64_t precedence = 0;
};

Permit permit_for(const Context& context, const Backlog& backlog, const Task& task);

/// The offered nodes, by their position in the offer. A name that is repeated counts once.
struct Survey {
  struct Fit {
    std::size_t position = 0;
    Rank rank;
  };
  struct Miss {
    std::size_t position = 0;
    const NodeState* node = nullptr;  ///< null if it is not cached
    Misfit misfit;
  };

  std::vector<Fit> fits;
  std::vector<Miss> misses;

  /// Leaves the best `most` of `fits`, best first.
  void keep_best(std::size_t most, Placement placement);
};

Survey survey(const Overlay& overlay, const Asker& asker, NodeNames nodes);

RankView view_of(const Rank& rank);

}  // namespace muster
