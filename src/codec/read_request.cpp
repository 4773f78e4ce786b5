#include <map>

#include "pod_reading.hpp"
#include "read.hpp"

namespace muster::codec {
namespace {

using StatusByName = std::map<std::string_view, Field>;

std::string too_many_resources() {
  return "names more than " + std::to_string(kMaxResourceNames) + " resources";
}

Quantities readable_quantities(const Field& list, PodFaults& faults) {
  Quantities quantities;
  for (const auto& member : list.members()) {
    if (member.second) {
      faults.read([&] {
        quantities.emplace_hint(quantities.end(), member.first, member.second.quantity());
      });
    }
  }
  if (quantities.size() > kMaxResourceNames) {
    faults.note(list, too_many_resources());
  }
  return quantities;
}

/// Of a container or a pod.
Demand read_demand(const Field& spec, PodFaults& faults) {
  const Field resources = spec["resources"];
  return {.requests = readable_quantities(resources["requests"], faults),
          .limits = readable_quantities(resources["limits"], faults)};
}

std::optional<Granted> read_granted(const Field& status, PodFaults& faults) {
  if (!status["resources"]) {
    return std::nullopt;
  }
  return Granted{.allocated = readable_quantities(status["allocatedResources"], faults),
                 .actuated = readable_quantities(status["resources"]["requests"], faults)};
}

StatusByName container_statuses(const Field& status) {
  StatusByName statuses;
  for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
    for (const Field& container : status[list].items()) {
      statuses.emplace(container["name"].text(), container);
    }
  }
  return statuses;
}

bool resize_is_infeasible(const Field& status) {
  return status["resize"].text() == "Infeasible" ||
         std::ranges::any_of(status["conditions"].items(), [](const Field& condition) {
           return condition["type"].text() == "PodResizePending" &&
                  condition["reason"].text() == "Infeasible";
         });
}

}  // namespace

Quantities read_quantities(const Field& list) {
  PodFaults faults{false};
  Quantities quantities = readable_quantities(list, faults);
  if (!faults.first().empty()) {
    throw DecodeError{faults.first()};
  }
  return quantities;
}

void read_request(const Field& spec, const Field& status, Pod& pod, PodFaults& faults) {
  const bool on_node = !pod.node.empty();
  StatusByName statuses;
  faults.read([&] { statuses = on_node ? container_statuses(status) : StatusByName{}; });
  const auto read_container = [&](const Field& container) {
    Demand demand;
    faults.read([&] {
      demand = read_demand(container, faults);
      // Each status is used once, so that containers of one name cannot multiply its size.
      if (const auto found = statuses.extract(container["name"].text())) {
        demand.granted = read_granted(found.mapped(), faults);
      }
    });
    return demand;
  };
  PodDemand demand;
  faults.read([&] { demand.containers = read_each(spec["containers"], read_container); });
  faults.read([&] {
    demand.init_containers = read_each(spec["initContainers"], [&](const Field& container) {
      return InitDemand{.demand = read_container(container),
                        .sidecar = container["restartPolicy"].text() == "Always"};
    });
  });
  faults.read([&] {
    demand.pod_level = read_demand(spec, faults);
    demand.overhead = readable_quantities(spec["overhead"], faults);
    if (on_node) {
      demand.pod_level.granted = read_granted(status, faults);
      demand.resize_infeasible = resize_is_infeasible(status);
    }
  });
  const Resources request = effective_request(demand);
  if (request.size() - 1 > kMaxResourceNames) {
    faults.note(spec, too_many_resources());
  }
  pod.request = Rare{request};  // A copy has no spare capacity.
  if (is_being_resized(demand)) {
    pod.resize_excess = Rare{excess(effective_request(demand, Resize::ByContainer), request)};
  }
}

}  // namespace muster::codec
