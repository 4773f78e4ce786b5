#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "muster/policy/ask.hpp"
#include "muster/policy/fit/placing.hpp"
#include "muster/policy/fit/rank.hpp"

// The one answer to "does it fit?". Filter, bind, gates, admission and explain all ask here.
namespace muster {

/// How much the caller wants to know.
enum class Detail : std::uint8_t {
  Quota,      ///< whether the queue has room; no node is read
  Verdict,    ///< whether the pods fit
  BestNodes,  ///< and the best node for each of them
  EachNode,   ///< for one pod, the answer of every node in a scope that lists its nodes
};

/// One pod's answers from the nodes of a scope, which it knows by their position there. A node that
/// is listed twice counts once.
struct Survey {
  struct Match {
    std::size_t position = 0;
    Rank rank;
  };
  struct Miss {
    std::size_t position = 0;
    const NodeState* node = nullptr;  ///< null if it is not cached
    Fit fit;
  };

  std::vector<Match> matches;
  std::vector<Miss> misses;

  /// Leaves the best `most` of `matches`, best first.
  void keep_best(std::size_t most, Placement placement);
};

struct Fits {
  Assignments assignments;  ///< for `Detail::BestNodes`
  Survey survey;            ///< for `Detail::EachNode`
};
struct LacksQuota {
  QuotaShortage shortage;
  bool lacks_room_too =
      false;  ///< known only for a group that is partly on nodes, or for quota by model
};
struct LacksRoom {
  Survey survey;                     ///< for `Detail::EachNode`
  std::optional<Refusal> in_domain;  ///< set if it is a topology domain that they lack
  std::string caveat;  ///< what else they need than their requests, as a clause to append
};
/// A `Refusal` holds whatever room and quota there is.
using Decision = std::variant<Fits, LacksQuota, LacksRoom, Refusal>;

Decision decide(const Cache& cache, const Ask& ask, Detail detail);

inline bool fits(const Decision& decision) { return std::holds_alternative<Fits>(decision); }
bool lacks_room(const Decision& decision);
/// Null unless the decision is `LacksQuota`.
const QuotaShortage* shortage_in(const Decision& decision);
/// Why the pods may not start, in words that are about no one node. Absent if they fit. `too_large`
/// says that they would not fit even an empty cluster.
std::optional<Refusal> refusal_in(const Decision& decision, const Ask& ask, bool too_large = false);

/// The part of `decide` that reads the nodes for `Detail::EachNode`. Prioritize and explain rank
/// nodes even for a pod that is refused.
Survey survey_nodes(const Cache& cache, const Ask& ask);
/// Whether the pods would have room and quota if the cluster ran nothing else.
bool fits_when_empty(const Cache& cache, Ask ask);
/// The same, once every window has ended.
bool could_ever_fit(const Cache& cache, Ask ask);

}  // namespace muster
