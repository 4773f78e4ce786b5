#pragma once

#include "muster/core/core.hpp"

namespace muster::sim {

/// Does to the core's objects what the API server would, and shows the core the result. An evicted
/// pod is gone at once. Events and notes are left to the caller.
void perform_in_memory(Core& core, const Action& action, Time now);

/// Does what the claim controller would for a pod that is about to go.
void release_claims(Core& core, const std::string& uid, Time now);

/// Gives the core a cluster's objects, and lets it begin to act.
void load(Core& core, std::vector<Object> objects, Time now);

Job changed(Job job, const ChangeJob& change);

}  // namespace muster::sim
