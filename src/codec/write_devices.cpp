// The objects of Dynamic Resource Allocation.
#include <charconv>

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
  std::int64_t number = 0;
  return std::from_chars(value.begin(), value.end(), number).ec == std::errc{}
             ? object_of("int", number)
             : object_of("bool", value == "true");
}

json::object write_device(const Device& device) {
  json::object object = object_of("name", device.name.view());
  put(object, "nodeName", device.node.view());
  json::object attributes;
  for (const auto& [name, value] : device.attributes) {
    attributes[name.view()] = write_attribute(value.view());
  }
  put(object, "attributes", std::move(attributes));
  if (device.use == Device::Use::Tainted) {
    object["taints"] = list_of({{"key", kUnknown}, {"effect", "NoSchedule"}});
  } else if (device.use == Device::Use::Shared) {
    object["allowMultipleAllocations"] = true;
  } else if (device.use == Device::Use::Partition) {
    object["consumesCounters"] = list_of(object_of("counterSet", kUnknown));
  }
  return object;
}

json::object write_alternative(const DeviceRequest::Alternative& wanted) {
  json::object object{{"deviceClassName", wanted.device_class.view()}, {"count", wanted.count}};
  put(object, "name", wanted.name.view());
  put(object, "selectors", write_expressions(wanted.selectors));
  put(object, "allocationMode", wanted.all ? "All" : "");
  if (wanted.tolerates) {
    object["tolerations"] = list_of(object_of("key", kUnknown));
  }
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
  if (spec.has_conditions) {
    devices["constraints"] = list_of(object_of("matchAttribute", kUnknown));
  }
  return object_of("devices", std::move(devices));
}

json::object write_allocation(const Allocation& allocation) {
  const auto write_result = [](const Allocation::Result& result) {
    return json::object{{"request", result.request.view()},
                        {"driver", result.driver.view()},
                        {"pool", result.pool.view()},
                        {"device", result.device.view()},
                        {"adminAccess", result.admin}};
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
  json::object object = header(Kind::DeviceClass, named(device_class.name.view()));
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
