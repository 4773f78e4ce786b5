// The objects of Dynamic Resource Allocation.
#include <algorithm>

#include "read.hpp"
#include "words.hpp"

namespace muster::codec {
namespace {

/// Requests in a claim, or claims in a pod.
constexpr std::size_t kMostOfAClaim = 128;

Expressions read_expressions(const Field& selectors) {
  return read_each(selectors,
                   [](const Field& selector) { return selector["cel"]["expression"].symbol(); });
}

/// As CEL writes the value. No selector that Muster reads can equal a version.
Symbol read_attribute(const Field& field) {
  if (field["string"]) {
    return Symbol{"'" + field["string"].str() + "'"};
  }
  if (field["int"]) {
    return Symbol{std::to_string(field["int"].int64())};
  }
  return field["bool"] ? Symbol{field["bool"].boolean() ? "true" : "false"} : Symbol{};
}

Device::Use read_use(const Field& device) {
  const auto keeps_out = [](const Field& taint) {
    return taint["effect"].text() == "NoSchedule" || taint["effect"].text() == "NoExecute";
  };
  if (std::ranges::any_of(device["taints"].items(), keeps_out)) {
    return Device::Use::Tainted;
  }
  if (device["allowMultipleAllocations"].boolean()) {
    return Device::Use::Shared;
  }
  return device["consumesCounters"].items().empty() ? Device::Use::Whole : Device::Use::Partition;
}

Device read_device(const Field& field, const Field& spec) {
  Device device;
  device.name = field["name"].symbol();
  device.node = (field["nodeName"] ? field : spec)["nodeName"].symbol();
  device.use = read_use(field);
  for (const auto& [name, value] : field["attributes"].members()) {
    if (Symbol text = read_attribute(value); !text.empty()) {
      const bool qualified = name.find('/') != std::string_view::npos;
      device.attributes.push_back(
          {.key = qualified ? Symbol{name} : Symbol{spec["driver"].str().append("/").append(name)},
           .value = std::move(text)});
    }
  }
  std::ranges::sort(device.attributes);
  device.attributes.shrink_to_fit();
  return device;
}

DeviceRequest::Alternative read_alternative(const Field& field, ClaimSpec& spec) {
  DeviceRequest::Alternative wanted;
  wanted.name = field["name"].symbol();
  wanted.device_class = field.required("deviceClassName").symbol();
  wanted.selectors = read_expressions(field["selectors"]);
  wanted.count = std::max<std::int64_t>(1, field["count"].int64());
  wanted.all = field["allocationMode"].text() == "All";
  wanted.tolerates = !field["tolerations"].items().empty();
  spec.has_conditions |= static_cast<bool>(field["capacity"]);
  return wanted;
}

ClaimSpec read_claim_spec(const Field& field) {
  const Field devices = field["devices"];
  ClaimSpec spec{.has_conditions = !devices["constraints"].items().empty()};
  if (devices["requests"].items().size() > kMostOfAClaim) {
    devices["requests"].fail("has more than " + std::to_string(kMostOfAClaim) + " items");
  }
  spec.requests = read_each(devices["requests"], [&](const Field& item) {
    DeviceRequest request;
    request.name = item["name"].symbol();
    request.admin = item["exactly"]["adminAccess"].boolean();
    for (const Field& wanted : item["firstAvailable"] ? item["firstAvailable"].items()
                                                      : std::vector{item.required("exactly")}) {
      request.alternatives.push_back(read_alternative(wanted, spec));
    }
    return request;
  });
  return spec;
}

Allocation read_allocation(const Field& field) {
  Allocation allocation;
  allocation.nodes = read_node_affinity(field["nodeSelector"]);
  allocation.results = read_each(field["devices"]["results"], [](const Field& item) {
    Allocation::Result result;
    result.request = item["request"].symbol();
    result.driver = item["driver"].symbol();
    result.pool = item["pool"].symbol();
    result.device = item["device"].symbol();
    result.admin = item["adminAccess"].boolean();
    return result;
  });
  return allocation;
}

}  // namespace

DeviceClass read_device_class(const Field& object) {
  DeviceClass device_class;
  device_class.name = object["metadata"]["name"].symbol();
  device_class.selectors = read_expressions(object["spec"]["selectors"]);
  device_class.extended_resource = object["spec"]["extendedResourceName"].symbol();
  return device_class;
}

ResourceSlice read_slice(const Field& object) {
  const Field spec = object["spec"];
  ResourceSlice slice;
  slice.name = object["metadata"]["name"].symbol();
  slice.driver = spec["driver"].symbol();
  slice.pool = spec["pool"]["name"].symbol();
  slice.generation = spec["pool"]["generation"].int64();
  slice.slices_in_pool = std::max<std::int64_t>(1, spec["pool"]["resourceSliceCount"].int64());
  slice.devices =
      read_each(spec["devices"], [&](const Field& device) { return read_device(device, spec); });
  return slice;
}

ResourceClaim read_resource_claim(const Field& object) {
  const Field metadata = object["metadata"];
  ResourceClaim claim;
  claim.ns = namespace_of(metadata);
  claim.name = metadata["name"].symbol();
  claim.resource_version = metadata["resourceVersion"].symbol();
  claim.spec = read_claim_spec(object["spec"]);
  if (const Field allocation = object["status"]["allocation"]) {
    claim.allocation = read_allocation(allocation);
  }
  claim.reserved_for = read_each(object["status"]["reservedFor"],
                                 [](const Field& user) { return user["uid"].symbol(); });
  claim.ends_with_pod =
      metadata["deletionTimestamp"] ||
      std::ranges::any_of(metadata["ownerReferences"].items(),
                          [](const Field& owner) { return owner["kind"].text() == "Pod"; });
  claim.for_extended_resource = metadata["annotations"][kExtendedClaimAnnotation].text() == "true";
  return claim;
}

ClaimTemplate read_claim_template(const Field& object) {
  ClaimTemplate claim_template;
  claim_template.ns = namespace_of(object["metadata"]);
  claim_template.name = object["metadata"]["name"].symbol();
  claim_template.spec = read_claim_spec(object["spec"]["spec"]);
  return claim_template;
}

std::vector<DeviceClaimRef> read_claim_refs(const Field& pod) {
  const Field listed = pod["spec"]["resourceClaims"];
  const std::vector<Field> statuses = pod["status"]["resourceClaimStatuses"].items();
  if (std::max(listed.items().size(), statuses.size()) > kMostOfAClaim) {
    listed.fail("has more than " + std::to_string(kMostOfAClaim) + " items");
  }
  std::vector<DeviceClaimRef> refs;
  for (const Field& entry : listed.items()) {
    const auto status = std::ranges::find_if(
        statuses, [&](const Field& any) { return any["name"].text() == entry["name"].text(); });
    DeviceClaimRef ref;
    ref.claim = (status == statuses.end() ? entry : *status)["resourceClaimName"].symbol();
    ref.claim_template = entry["resourceClaimTemplateName"].symbol();
    // A status with no name says that the pod needs no claim.
    if (status == statuses.end() || !ref.claim.empty()) {
      refs.push_back(std::move(ref));
    }
  }
  return refs;
}

}  // namespace muster::codec
