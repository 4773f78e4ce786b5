#pragma once

#include <map>
#include <span>

#include "admission/keeping.hpp"
#include "context.hpp"

namespace muster {

/// Says where nodes may be kept for starving work. A work's *pool* is the nodes that it could use.
/// Each pool has nodes kept for one piece of work at a time, so that most of its nodes stay busy.
class KeptPools {
 public:
  explicit KeptPools(const Context& context) : context_(context) {}

  /// The nodes that may be kept for the starver. Absent if any may.
  std::optional<Nodes> open_to(const Starver& starver, std::span<const Starver> holders);
  /// The holders that must give way if `starver.nodes` are kept for it.
  std::vector<const Work*> rivals_of(const Starver& starver, std::span<const Starver> holders);

  /// Whether its pool leaves no node to be kept for other work.
  bool takes_every_node(const Work& starver);

 private:
  const std::vector<bool>& pool_of(const Work& starver);

  const Context& context_;
  std::map<std::uint64_t, std::vector<bool>> pools_;  ///< by the work's serial, and then by slot
  /// The nodes that are in none of the pools of `outside_of_`.
  Nodes outside_;
  std::vector<std::uint64_t> outside_of_;
  std::uint64_t nodes_epoch_ = 0;
};

}  // namespace muster
