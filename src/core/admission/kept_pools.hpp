#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "backlog/work.hpp"
#include "context.hpp"
#include "muster/policy/placing.hpp"

namespace muster {

/// Says where nodes may be kept for starving work. A work's *pool* is the nodes that it could use.
/// Each pool has nodes kept for one piece of work at a time, so that most of its nodes stay busy.
class KeptPools {
 public:
  KeptPools(const Context& context, const std::vector<Work*>& starvers)
      : context_(context), starvers_(starvers) {}

  /// The nodes that may be kept for the work. Absent if any may.
  std::optional<Nodes> open_to(const Work& work);
  /// The starving work that must give way if these nodes are kept for `work`.
  std::vector<Work*> rivals_of(const Work& work, const Assignments& assignments);

 private:
  const std::vector<bool>& pool_of(const Work& starver);

  const Context& context_;
  const std::vector<Work*>& starvers_;
  std::map<std::uint64_t, std::vector<bool>> pools_;  ///< by the work's serial, and then by slot
  /// The nodes that are in none of the pools of `outside_of_`.
  Nodes outside_;
  std::vector<std::uint64_t> outside_of_;
  std::uint64_t nodes_epoch_ = 0;
};

}  // namespace muster
