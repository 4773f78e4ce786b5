#include "muster/model/node.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "muster/model/names.hpp"

namespace muster {

bool is_in_service(const Node& node) {
  // Kubernetes and the autoscalers set these. Memory pressure keeps out only pods with no requests.
  static constexpr auto kOutOfService = std::to_array<std::string_view>({
      "node.kubernetes.io/not-ready",
      names::kUnreachable,
      "node.kubernetes.io/unschedulable",
      "node.kubernetes.io/out-of-service",
      "node.kubernetes.io/disk-pressure",
      "node.kubernetes.io/pid-pressure",
      "node.kubernetes.io/network-unavailable",
      "node.cloudprovider.kubernetes.io/shutdown",
      "node.cloudprovider.kubernetes.io/uninitialized",
      "ToBeDeletedByClusterAutoscaler",
      "karpenter.sh/disrupted",
  });
  return !node.unschedulable && std::ranges::none_of(node.taints, [](const Taint& taint) {
    return taint.effect != TaintEffect::PreferNoSchedule &&
           std::ranges::count(kOutOfService, taint.key.view()) > 0;
  });
}

bool is_unreachable(const Node& node) {
  return std::ranges::any_of(
      node.taints, [](const Taint& taint) { return taint.key.view() == names::kUnreachable; });
}

}  // namespace muster
