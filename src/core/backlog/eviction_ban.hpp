#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "context.hpp"
#include "muster/policy/fit/overlay.hpp"

namespace muster {

/// Stops work from evicting after it has left unused the room that was made for it. Something that
/// Muster cannot see keeps it out, so more victims would die for nothing.
///
/// The ban ends when its pods change, or when a node that they can use is new or has changed size.
class EvictionBan {
 public:
  EvictionBan(const Context& context, const Members& members);
  /// Goes on with an earlier process's ban.
  EvictionBan(const Context& context, const Members& members,
              const WorkloadMemory::Wait::Ban& saved);

  /// Absent once it is known to have ended.
  [[nodiscard]] std::optional<WorkloadMemory::Wait::Ban> saved() const;
  [[nodiscard]] bool holds(const Context& context, const Members& members) const;

 private:
  std::size_t pods_;
  std::vector<std::size_t> nodes_;    ///< a hash of each usable node's name and size, in order
  mutable std::uint64_t checked_at_;  ///< a `Context::nodes_epoch`
  mutable bool outgrown_ = false;
};

/// The same for the same pods in any order.
std::size_t fingerprint_of(const Members& members);

}  // namespace muster
