#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "muster/model/quantity.hpp"
#include "muster/model/resources.hpp"

namespace muster {

/// Exact and never negative. A zero is kept, since it stops a limit from standing in.
using Quantities = std::map<Symbol, Quantity>;

/// What the status of a container or a pod says that it has.
struct Granted {
  Quantities allocated;  ///< allocatedResources
  Quantities actuated;   ///< resources.requests
};

/// The `resources` of a container or of a whole pod.
struct Demand {
  Quantities requests;
  Quantities limits;
  /// Absent unless the pod is on a node and the status has `resources`.
  std::optional<Granted> granted;
};

struct InitDemand {
  Demand demand;
  bool sidecar = false;  ///< restartPolicy Always
};

struct PodDemand {
  std::vector<Demand> containers;
  std::vector<InitDemand> init_containers;
  Demand pod_level;
  Quantities overhead;
  bool resize_infeasible = false;  ///< the kubelet will never grant what the spec asks for
};

/// During a resize the node must have room for the old size and the new. Kubernetes takes the
/// larger for the pod as a whole from 1.37, and before that for each container.
enum class Resize : std::uint8_t { ByPod, ByContainer };

/// If not, `Resize` makes no difference.
bool is_being_resized(const PodDemand& pod);

/// What kube-scheduler charges a node for the pod: `pods` is 1, and nothing is zero.
/// A limit stands in for a missing request, as it does when the API server stores a pod.
Resources effective_request(const PodDemand& pod, Resize resize = Resize::ByPod);

}  // namespace muster
