#pragma once

#include <cstddef>

#include "muster/kube/access.hpp"

namespace muster::kube {

struct UngateSummary {
  std::size_t pods = 0;
  std::size_t opened = 0;
  std::size_t resumed = 0;
  std::size_t failed = 0;  ///< each is logged
};

/// Removes Muster's scheduling gate from every pod, and resumes the jobs that it suspended and
/// that are not held. Throws if those cannot be listed.
UngateSummary ungate(Access access);

}  // namespace muster::kube
