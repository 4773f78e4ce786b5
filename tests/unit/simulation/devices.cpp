// GPUs as DRA devices: the driver, the claim controller, and kube-scheduler's allocator. The truth
// goes on counting them as GPUs, so every rule that holds for those is checked for devices too.
#include <numeric>

#include "unit/core/device_builders.hpp"
#include "world.hpp"

namespace muster::testing {

Pod World::shown(Pod pod) const {
  if (truth_.as_devices) {
    pod.request = Rare{*pod.request - gpus(gpus_in(*pod.request))};
    pod.claims = claiming(pod.name).claims;
  }
  return pod;
}

Node World::shown(Node node) const {
  node.allocatable -= gpus(truth_.as_devices ? gpus_in(node.allocatable) : 0);
  return node;
}

void World::list_devices(Core& core) const {
  if (!truth_.as_devices) {
    return;
  }
  DeviceClass backing = class_of(kGpuClass, "gpu");
  backing.extended_resource = gpu();
  core.apply({backing}, now_);
  for (const auto* nodes : {&truth_.nodes, &deleted_nodes_}) {
    for (const auto& [name, node] : *nodes) {
      core.apply({SliceOf(name, gpus_in(node.allocatable))}, now_);
    }
  }
  for (const auto& [name, claim] : truth_.claims) {
    core.apply({claim}, now_);
  }
}

void World::publish(ResourceClaim claim) {
  claim.resource_version = Symbol{std::to_string(++claim_versions_)};
  claim_watch_.emplace_back(Object{truth_.claims[claim.name.str()] = claim});
}

void World::follow_claim_of(const Pod& pod, bool gone) {
  if (gone || pod.phase == PodPhase::Succeeded) {
    truth_.claims.erase(pod.name);
    claim_watch_.emplace_back(Removal{.kind = Kind::ResourceClaim, .ns = pod.ns, .name = pod.name});
  } else if (truth_.as_devices && !truth_.claims.contains(pod.name)) {
    ClaimOf claim{pod.name, static_cast<std::int64_t>(gpus_in(*pod.request))};
    claim.ends_with_pod = true;
    publish(claim);
  }
}

std::vector<int> World::free_devices(const Node& node) const {
  std::vector<int> free(static_cast<std::size_t>(gpus_in(node.allocatable)));
  std::iota(free.begin(), free.end(), 0);
  for (const auto& [name, claim] : truth_.claims) {
    for (const Allocation::Result& result : claim.allocation.value_or(Allocation{}).results) {
      std::erase(free, result.pool == node.name ? std::stoi(result.device.str().substr(1)) : -1);
    }
  }
  return free;
}

bool World::has_devices(const Pod& pod, const Node& node) const {
  if (!truth_.as_devices) {
    return true;
  }
  const std::optional<Allocation>& allocation = truth_.claims.at(pod.name).allocation;
  return allocation ? allocation->results.front().pool == node.name
                    : std::ssize(free_devices(node)) >= gpus_in(*pod.request);
}

void World::allocate(const Pod& pod, const Node& node) {
  if (!truth_.as_devices) {
    return;
  }
  ResourceClaim claim = truth_.claims.at(pod.name);
  if (!claim.allocation) {
    const std::vector<int> free = free_devices(node);
    claim.allocation = ClaimOf(pod.name, static_cast<std::int64_t>(gpus_in(*pod.request)))
                           .on(node.name.view(), 0)
                           .allocation;
    for (std::size_t i = 0; i < claim.allocation->results.size(); ++i) {
      claim.allocation->results[i].device = Symbol{"d" + std::to_string(free.at(i))};
    }
  }
  claim.reserved_for = {Symbol{pod.uid}};
  publish(claim);
}

void World::unreserve_claim(const std::string& pod) {
  if (truth_.claims.contains(pod)) {
    ResourceClaim claim = truth_.claims.at(pod);
    claim.reserved_for.clear();
    publish(claim);
  }
}

void World::clear_claim(const ClearClaim& action) {
  const auto found = truth_.claims.find(action.name.str());
  if (found != truth_.claims.end() && found->second.resource_version == action.resource_version) {
    ResourceClaim claim = found->second;
    require(claim.reserved_for.empty() || is_waiting(truth_.pods.at(found->first)),
            "the devices of running pod " + found->first + " were freed");
    claim.allocation.reset();
    claim.reserved_for.clear();
    publish(claim);
    retry_parked(true);
  }
}

}  // namespace muster::testing
