#pragma once

#include <cstdint>
#include <vector>

#include "muster/cache/workloads/families.hpp"

// What a job's owners say about its pods.
namespace muster {

/// Null if none of the job's templates made the pod.
const Role* role_of(const Job& job, const Pod& pod);
Inherited inherited_by(const Pod& pod, const Lineage& lineage);

/// A role, as things stand.
struct RoleNow {
  const Role* role = nullptr;
  /// How many pods it runs at once from now on. 0 if it has ended, or its stage has not come.
  std::int32_t left = 0;
  std::int32_t minimum = 0;  ///< of all its pods
  bool in_gang = false;      ///< its job is their gang
};

/// The lineage must have a body. `group_size` is that of one group of a LeaderWorkerSet, or else 0.
std::vector<RoleNow> roles_now(const Lineage& lineage, std::int32_t group_size = 0);

}  // namespace muster
