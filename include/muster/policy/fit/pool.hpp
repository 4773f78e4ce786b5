#pragma once

#include "muster/policy/fit/overlay.hpp"

namespace muster {

/// The nodes that some of these pods could use if nothing else ran there.
class Pool {
 public:
  Pool(const Cache& cache, const Members& members);
  [[nodiscard]] bool may_use(const NodeState& node) const;

 private:
  Overlay empty_;
  Members samples_;
};

}  // namespace muster
