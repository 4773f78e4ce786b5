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

/// As in `Device::attributes`.
Symbol read_attribute(const Field& field) {
  if (field["string"]) {
    return Symbol{"'" + field["string"].str() + "'"};
  }
  if (field["int"]) {
    return Symbol{std::to_string(field["int"].int64())};
  }
  if (field["bool"]) {
    return Symbol{field["bool"].boolean() ? "true" : "false"};
  }
  return Symbol{field["version"] ? "v" + field["version"].str() : "?"};
}

std::optional<DeviceTaint> read_device_taint(const Field& field) {
  const std::string_view effect = field["effect"].text();
  if (effect != "NoSchedule" && effect != "NoExecute") {
    return std::nullopt;
  }
  return DeviceTaint{.key = field["key"].symbol(),
                     .value = field["value"].symbol(),
                     .evicts = effect == "NoExecute"};
}

Quantities read_named_quantities(const Field& list) {
  Quantities quantities;
  for (const auto& [name, value] : list.members()) {
    quantities[Symbol{name}] = value.quantity();
  }
  return quantities;
}

std::vector<CounterSet> read_counter_sets(const Field& list, std::string_view name_key) {
  return read_each(list, [&](const Field& item) {
    CounterSet set{.name = item[name_key].symbol()};
    for (const auto& [name, counter] : item["counters"].members()) {
      set.counters[Symbol{name}] = counter["value"].quantity();
    }
    return set;
  });
}

DeviceCapacities read_capacities(const Field& list) {
  const auto if_set = [](const Field& field) {
    return field ? std::optional{field.quantity()} : std::nullopt;
  };
  DeviceCapacities capacities;
  for (const auto& [name, field] : list.members()) {
    const Field policy = field["requestPolicy"];
    Capacity& capacity = capacities.emplace_back();
    capacity.name = Symbol{name};
    capacity.value = field["value"].quantity();
    capacity.by_default = if_set(policy["default"]);
    capacity.valid_values =
        read_each(policy["validValues"], [](const Field& value) { return value.quantity(); });
    capacity.least = if_set(policy["validRange"]["min"]);
    capacity.most = if_set(policy["validRange"]["max"]);
    capacity.step = if_set(policy["validRange"]["step"]);
  }
  return capacities;
}

Device read_device(const Field& field, const Field& spec) {
  Device device;
  device.name = field["name"].symbol();
  device.node = (field["nodeName"] ? field : spec)["nodeName"].symbol();
  device.reach = Rare{read_node_affinity((field["nodeSelector"] ? field : spec)["nodeSelector"])
                          .value_or(NodeSelector{})};
  for (const auto& [name, value] : field["attributes"].members()) {
    const bool qualified = name.find('/') != std::string_view::npos;
    Label attribute{.key = qualified ? Symbol{name}
                                     : Symbol{spec["driver"].str().append("/").append(name)}};
    attribute.value = read_attribute(value);
    if (std::ranges::count(device.attributes, attribute.key, &Label::key) == 0) {
      device.attributes.push_back(std::move(attribute));
    }
  }
  std::ranges::sort(device.attributes);
  device.attributes.shrink_to_fit();
  device.capacity = Rare{read_capacities(field["capacity"])};
  std::vector<DeviceTaint> taints;
  for (const Field& item : field["taints"].items()) {
    if (auto taint = read_device_taint(item)) {
      taints.push_back(std::move(*taint));
    }
  }
  device.taints = Rare{std::move(taints)};
  device.consumes = Rare{read_counter_sets(field["consumesCounters"], "counterSet")};
  device.shareable = field["allowMultipleAllocations"].boolean();
  return device;
}

DeviceToleration read_device_toleration(const Field& field) {
  DeviceToleration toleration{.key = field["key"].symbol()};
  toleration.effect = field["effect"].symbol();
  if (field["operator"].text() != "Exists") {
    toleration.value = field["value"].symbol();
  }
  return toleration;
}

DeviceRequest::Alternative read_alternative(const Field& field) {
  DeviceRequest::Alternative wanted;
  wanted.name = field["name"].symbol();
  wanted.device_class = field.required("deviceClassName").symbol();
  wanted.selectors = read_expressions(field["selectors"]);
  wanted.count = std::max<std::int64_t>(1, field["count"].int64());
  wanted.all = field["allocationMode"].text() == "All";
  wanted.tolerations = Rare{read_each(field["tolerations"], read_device_toleration)};
  wanted.capacity = Rare{read_named_quantities(field["capacity"]["requests"])};
  return wanted;
}

DeviceConstraint read_device_constraint(const Field& field) {
  DeviceConstraint constraint{.distinct = static_cast<bool>(field["distinctAttribute"])};
  constraint.requests =
      read_each(field["requests"], [](const Field& name) { return name.symbol(); });
  constraint.attribute =
      field[constraint.distinct ? "distinctAttribute" : "matchAttribute"].symbol();
  return constraint;
}

ClaimSpec read_claim_spec(const Field& field) {
  const Field devices = field["devices"];
  for (const Field& list : {devices["requests"], devices["constraints"]}) {
    if (list.items().size() > kMostOfAClaim) {
      list.fail("has more than " + std::to_string(kMostOfAClaim) + " items");
    }
  }
  ClaimSpec spec;
  spec.constraints = Rare{read_each(devices["constraints"], read_device_constraint)};
  spec.requests = read_each(devices["requests"], [&](const Field& item) {
    DeviceRequest request;
    request.name = item["name"].symbol();
    request.admin = item["exactly"]["adminAccess"].boolean();
    for (const Field& wanted : item["firstAvailable"] ? item["firstAvailable"].items()
                                                      : std::vector{item.required("exactly")}) {
      request.alternatives.push_back(read_alternative(wanted));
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
    result.consumed = Rare{read_named_quantities(item["consumedCapacity"])};
    result.is_share = static_cast<bool>(item["shareID"]);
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
  device_class.created = object["metadata"]["creationTimestamp"].time().value_or(Time{});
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
  // Most devices are like the one before, and one copy will do.
  for (std::size_t i = 1; i < slice.devices.size(); ++i) {
    if (slice.devices[i].capacity == slice.devices[i - 1].capacity) {
      slice.devices[i].capacity = slice.devices[i - 1].capacity;
    }
  }
  slice.counter_sets = read_counter_sets(spec["sharedCounters"], "name");
  return slice;
}

DeviceTaintRule read_taint_rule(const Field& object) {
  const Field selector = object["spec"]["deviceSelector"];
  DeviceTaintRule rule;
  rule.name = object["metadata"]["name"].symbol();
  rule.taint = selector ? read_device_taint(object["spec"]["taint"]) : std::nullopt;
  rule.driver = selector["driver"].symbol();
  rule.pool = selector["pool"].symbol();
  rule.device = selector["device"].symbol();
  rule.device_class = selector["deviceClassName"].symbol();
  rule.selectors = read_expressions(selector["selectors"]);
  return rule;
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
  if (const Symbol made =
          pod["status"]["extendedResourceClaimStatus"]["resourceClaimName"].symbol();
      !made.empty()) {
    refs.push_back({.claim = made, .backs_requests = true});
  }
  return refs;
}

}  // namespace muster::codec
