// Which members of a gang belong together, and where.
#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <string>
#include <vector>

#include "muster/cache/cache.hpp"

namespace muster {

struct Ask;

/// Members that must share a domain, or that should be close: a gang, or one segment of it.
struct Unit {
  std::vector<const Task*> members;  ///< in rank order
  const Domains* required = nullptr;
  /// It should use few domains of each of these, widest first.
  std::vector<const Domains*> close;
  std::size_t preferred = 0;  ///< the position in `close` that its annotation names
  /// The node of a member that is already placed, whose domain the others join.
  const NodeState* anchor = nullptr;
  /// No annotation asks for `required`. Its members need each other, and are best tried together.
  bool implied = false;
  std::int32_t coming = 0;  ///< more members that its Jobs have yet to make

  [[nodiscard]] bool needs_domain() const { return required != nullptr && anchor == nullptr; }
  /// Null unless its required domain is settled.
  [[nodiscard]] const Domain* domain() const {
    return required == nullptr || anchor == nullptr ? nullptr : required->of(*anchor);
  }
  [[nodiscard]] bool may_use(const NodeState& node) const {
    return domain() == nullptr || domain() == required->of(node);
  }
  /// How many of `close` the node shares with the anchor.
  [[nodiscard]] std::int32_t closeness_of(const NodeState& node) const;
};

struct Layout {
  std::vector<Unit> units;
  boost::unordered_flat_map<const Task*, std::size_t> positions;
  /// Segments should use few domains of each of these. The last is the one that holds a segment.
  std::vector<const Domains*> around_segments;

  /// Null for a member that may go anywhere.
  [[nodiscard]] const Unit* unit_of(const Task& task) const {
    const auto found = positions.find(&task);
    return found == positions.end() ? nullptr : &units[found->second];
  }
  [[nodiscard]] bool needs_domains() const {
    return std::ranges::any_of(units, &Unit::needs_domain);
  }
};

/// Null in the usual case, in which each member may go anywhere.
std::shared_ptr<const Layout> layout_of(const Cache& cache, const Ask& ask);

/// By the pods' index labels, and then by their names with numbers compared as numbers.
void sort_by_rank(std::vector<const Task*>& members);
/// What is wrong with the pod's topology annotations, for `Rule::BadTopology`. Empty if nothing.
std::string topology_problem(const Topology& topology);

}  // namespace muster
