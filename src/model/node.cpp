#include "muster/model/node.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "muster/model/names.hpp"

namespace muster {

std::string_view outage_of(const Node& node) {
  // Kubernetes and the autoscalers set these. Memory pressure keeps out only pods with no requests.
  static constexpr auto kOutages = std::to_array<std::pair<std::string_view, std::string_view>>({
      {names::kUnreachable, "unreachable"},
      {"node.kubernetes.io/out-of-service", "out-of-service"},
      {"node.cloudprovider.kubernetes.io/shutdown", "shut-down"},
      {"node.kubernetes.io/not-ready", "not-ready"},
      {"node.cloudprovider.kubernetes.io/uninitialized", "not-ready"},
      {"node.kubernetes.io/network-unavailable", "no-network"},
      {"node.kubernetes.io/disk-pressure", "disk-pressure"},
      {"node.kubernetes.io/pid-pressure", "pid-pressure"},
      {"ToBeDeletedByClusterAutoscaler", "being-removed"},
      {"karpenter.sh/disrupted", "being-removed"},
      {"node.kubernetes.io/unschedulable", "cordoned"},
  });
  for (const auto& outage : kOutages) {
    if (std::ranges::any_of(node.taints, [&](const Taint& taint) {
          return taint.effect != TaintEffect::PreferNoSchedule && taint.key.view() == outage.first;
        })) {
      return outage.second;
    }
  }
  if (node.not_ready) {
    return "not-ready";
  }
  return node.unschedulable ? "cordoned" : "";
}

bool is_unreachable(const Node& node) {
  return std::ranges::any_of(
      node.taints, [](const Taint& taint) { return taint.key.view() == names::kUnreachable; });
}

}  // namespace muster
