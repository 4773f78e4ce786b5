// The objects of Dynamic Resource Allocation.
#include <charconv>

#include "muster/codec/timestamp.hpp"
#include "words.hpp"
#include "write.hpp"

namespace muster::codec {
namespace {

json::array write_expressions(const Expressions& expressions) {
  return write_each(expressions, [](const Symbol& text) {
    return object_of("cel", object_of("expression", text.view()));
  });
}

json::object write_attribute(std::string_view value) {
  if (value.starts_with('\'')) {
    return object_of("string", value.substr(1, value.size() - 2));
  }
  if (value.starts_with('v')) {
    return object_of("version", value.substr(1));
  }
  if (value == "true" || value == "false") {
    return object_of("bool", value == "true");
  }
  std::int64_t number = 0;
  return std::from_chars(value.begin(), value.end(), number).ec == std::errc{}
             ? object_of("int", number)
             : json::object{};
}

json::object write_device_taint(const DeviceTaint& taint) {
  json::object object{{"key", taint.key.view()},
                      {"effect", taint.evicts ? "NoExecute" : "NoSchedule"}};
  put(object, "value", taint.value.view());
  return object;
}

json::object write_named_quantities(const Quantities& quantities) {
  json::object object;
  for (const auto& [name, quantity] : quantities) {
    object[name.view()] = format_quantity(quantity);
  }
  return object;
}

json::array write_counter_sets(const std::vector<CounterSet>& sets, std::string_view name_key) {
  return write_each(sets, [&](const CounterSet& set) {
    json::object counters;
    for (const auto& [name, quantity] : set.counters) {
      counters[name.view()] = object_of("value", format_quantity(quantity));
    }
    return json::object{{name_key, set.name.view()}, {"counters", std::move(counters)}};
  });
}

json::object write_capacity(const Capacity& capacity) {
  const auto if_set = [](const std::optional<Quantity>& quantity) {
    return quantity ? format_quantity(*quantity) : "";
  };
  json::object range;
  put(range, "min", if_set(capacity.least));
  put(range, "max", if_set(capacity.most));
  put(range, "step", if_set(capacity.step));
  json::object policy;
  put(policy, "default", if_set(capacity.by_default));
  put(policy, "validValues", write_each(capacity.valid_values, format_quantity));
  put(policy, "validRange", std::move(range));
  json::object object = object_of("value", format_quantity(capacity.value));
  put(object, "requestPolicy", std::move(policy));
  return object;
}

json::object write_device(const Device& device) {
  json::object object = object_of("name", device.name.view());
  put(object, "nodeName", device.node.view());
  if (device.reach) {
    object["nodeSelector"] = write_node_affinity(*device.reach);
  }
  json::object attributes;
  for (const auto& [name, value] : device.attributes) {
    attributes[name.view()] = write_attribute(value.view());
  }
  put(object, "attributes", std::move(attributes));
  json::object capacities;
  for (const Capacity& capacity : *device.capacity) {
    capacities[capacity.name.view()] = write_capacity(capacity);
  }
  put(object, "capacity", std::move(capacities));
  put(object, "taints", write_each(*device.taints, write_device_taint));
  put(object, "consumesCounters", write_counter_sets(*device.consumes, "counterSet"));
  if (device.shareable) {
    object["allowMultipleAllocations"] = true;
  }
  return object;
}

json::object write_device_toleration(const DeviceToleration& toleration) {
  json::object object = object_of("operator", toleration.value ? "Equal" : "Exists");
  put(object, "key", toleration.key.view());
  put(object, "value", toleration.value.value_or(Symbol{}).str());
  put(object, "effect", toleration.effect.view());
  return object;
}

json::object write_alternative(const DeviceRequest::Alternative& wanted) {
  json::object object{{"deviceClassName", wanted.device_class.view()}, {"count", wanted.count}};
  put(object, "name", wanted.name.view());
  put(object, "selectors", write_expressions(wanted.selectors));
  put(object, "allocationMode", wanted.all ? "All" : "");
  put(object, "tolerations", write_each(*wanted.tolerations, write_device_toleration));
  if (wanted.capacity) {
    object["capacity"] = object_of("requests", write_named_quantities(*wanted.capacity));
  }
  return object;
}

json::object write_device_constraint(const DeviceConstraint& constraint) {
  json::object object = object_of(constraint.distinct ? "distinctAttribute" : "matchAttribute",
                                  constraint.attribute.view());
  put(object, "requests",
      write_each(constraint.requests, [](const Symbol& name) { return name.view(); }));
  return object;
}

json::object write_device_request(const DeviceRequest& request) {
  json::object object = object_of("name", request.name.view());
  if (request.alternatives.size() == 1 && request.alternatives.front().name.empty()) {
    json::object exactly = write_alternative(request.alternatives.front());
    exactly["adminAccess"] = request.admin;
    object["exactly"] = std::move(exactly);
  } else {
    object["firstAvailable"] = write_each(request.alternatives, write_alternative);
  }
  return object;
}

json::object write_claim_spec(const ClaimSpec& spec) {
  json::object devices = object_of("requests", write_each(spec.requests, write_device_request));
  put(devices, "constraints", write_each(*spec.constraints, write_device_constraint));
  return object_of("devices", std::move(devices));
}

json::object write_allocation(const Allocation& allocation) {
  const auto write_result = [](const Allocation::Result& result) {
    json::object object{{"request", result.request.view()},
                        {"driver", result.driver.view()},
                        {"pool", result.pool.view()},
                        {"device", result.device.view()},
                        {"adminAccess", result.admin}};
    put(object, "shareID", result.is_share ? kUnknown : "");
    put(object, "consumedCapacity", write_named_quantities(*result.consumed));
    return object;
  };
  json::object object =
      object_of("devices", object_of("results", write_each(allocation.results, write_result)));
  if (allocation.nodes) {
    object["nodeSelector"] = write_node_affinity(*allocation.nodes);
  }
  return object;
}

}  // namespace

json::object write_kind(const DeviceClass& device_class) {
  json::object spec = object_of("selectors", write_expressions(device_class.selectors));
  put(spec, "extendedResourceName", device_class.extended_resource.view());
  json::object metadata = named(device_class.name.view());
  put(metadata, "creationTimestamp",
      device_class.created == Time{} ? "" : format_time(device_class.created));
  json::object object = header(Kind::DeviceClass, std::move(metadata));
  object["spec"] = std::move(spec);
  return object;
}

json::object write_kind(const ResourceSlice& slice) {
  const json::object pool{{"name", slice.pool.view()},
                          {"generation", slice.generation},
                          {"resourceSliceCount", slice.slices_in_pool}};
  json::object object = header(Kind::ResourceSlice, named(slice.name.view()));
  object["spec"] = json::object{{"driver", slice.driver.view()},
                                {"pool", pool},
                                {"perDeviceNodeSelection", true},
                                {"devices", write_each(slice.devices, write_device)}};
  put(object["spec"].as_object(), "sharedCounters", write_counter_sets(slice.counter_sets, "name"));
  return object;
}

json::object write_kind(const DeviceTaintRule& rule) {
  json::object selector;
  put(selector, "driver", rule.driver.view());
  put(selector, "pool", rule.pool.view());
  put(selector, "device", rule.device.view());
  put(selector, "deviceClassName", rule.device_class.view());
  put(selector, "selectors", write_expressions(rule.selectors));
  json::object object = header(Kind::DeviceTaintRule, named(rule.name.view()));
  object["spec"] = json::object{
      {"deviceSelector", std::move(selector)},
      {"taint", rule.taint ? write_device_taint(*rule.taint) : object_of("effect", "None")}};
  return object;
}

json::object write_kind(const ResourceClaim& claim) {
  json::object metadata = named(claim.name.view(), claim.ns);
  put(metadata, "resourceVersion", claim.resource_version.view());
  if (claim.ends_with_pod) {
    metadata["ownerReferences"] = list_of({{"kind", "Pod"}, {"name", kUnknown}});
  }
  if (claim.for_extended_resource) {
    metadata["annotations"] = object_of(kExtendedClaimAnnotation, "true");
  }
  json::object status;
  if (claim.allocation) {
    status["allocation"] = write_allocation(*claim.allocation);
  }
  put(status, "reservedFor", write_each(claim.reserved_for, [](const Symbol& uid) {
        return object_of("uid", uid.view());
      }));
  json::object object = header(Kind::ResourceClaim, std::move(metadata));
  object["spec"] = write_claim_spec(claim.spec);
  put(object, "status", std::move(status));
  return object;
}

json::object write_kind(const ClaimTemplate& claim_template) {
  json::object object =
      header(Kind::ClaimTemplate, named(claim_template.name.view(), claim_template.ns));
  object["spec"] = object_of("spec", write_claim_spec(claim_template.spec));
  return object;
}

void put_claim_refs(json::object& spec, json::object& status,
                    const std::vector<DeviceClaimRef>& refs) {
  json::array entries;
  json::array statuses;
  for (const DeviceClaimRef& ref : refs) {
    if (ref.backs_requests) {
      status["extendedResourceClaimStatus"] = object_of("resourceClaimName", ref.claim.view());
      continue;
    }
    json::object entry = object_of("name", "claim-" + std::to_string(entries.size()));
    if (!ref.claim_template.empty() && !ref.claim.empty()) {
      statuses.emplace_back(
          json::object{{"name", entry["name"]}, {"resourceClaimName", ref.claim.view()}});
    }
    put(entry, "resourceClaimName", ref.claim_template.empty() ? ref.claim.view() : "");
    put(entry, "resourceClaimTemplateName", ref.claim_template.view());
    entries.emplace_back(std::move(entry));
  }
  put(spec, "resourceClaims", std::move(entries));
  put(status, "resourceClaimStatuses", std::move(statuses));
}

}  // namespace muster::codec
