#include "muster/model/request.hpp"

#include <algorithm>

namespace muster {
namespace {

void add_to(Quantities& into, const Quantities& other) {
  for (const auto& [name, quantity] : other) {
    into[name].nanos += quantity.nanos;
  }
}

Quantities asked(const Demand& demand) {
  Quantities requests = demand.requests;
  requests.insert(demand.limits.begin(), demand.limits.end());
  return requests;
}

void raise_to(Quantities& into, const Quantities& other) {
  for (const auto& [name, quantity] : other) {
    into[name] = std::max(into[name], quantity);
  }
}

Quantities resized(Quantities spec, const std::optional<Granted>& granted, bool infeasible) {
  if (granted) {
    spec = infeasible ? Quantities{} : std::move(spec);
    raise_to(spec, granted->allocated);
    raise_to(spec, granted->actuated);
  }
  return spec;
}

/// `lasting` gives the size of a container or a sidecar.
Quantities of_containers(const PodDemand& pod, const auto& lasting) {
  Quantities running;
  Quantities peak;
  for (const auto& [demand, sidecar] : pod.init_containers) {
    if (sidecar) {
      add_to(running, lasting(demand));
      continue;
    }
    for (const auto& [name, quantity] : asked(demand)) {
      peak[name].nanos = std::max(peak[name].nanos, quantity.nanos + running[name].nanos);
    }
  }
  for (const Demand& container : pod.containers) {
    add_to(running, lasting(container));
  }
  raise_to(running, peak);
  return running;
}

Quantities largest_total(const PodDemand& pod) {
  Quantities total = pod.resize_infeasible ? Quantities{} : of_containers(pod, asked);
  for (const auto view : {&Granted::allocated, &Granted::actuated}) {
    raise_to(total, of_containers(pod, [&](const Demand& demand) {
               return demand.granted ? *demand.granted.*view : asked(demand);
             }));
  }
  return total;
}

bool is_hugepages(const Symbol& name) { return name.view().starts_with("hugepages-"); }

void apply_pod_level(const PodDemand& pod, Quantities& total) {
  Quantities spec = pod.pod_level.requests;
  for (const auto& [name, limit] : pod.pod_level.limits) {
    // A missing pod-level request defaults to the containers' total before it does to the limit.
    if (is_hugepages(name) || !total.contains(name)) {
      spec.emplace(name, limit);
    }
  }
  Quantities now = resized(spec, pod.pod_level.granted, pod.resize_infeasible);
  for (const auto& [name, quantity] : spec) {
    if (name == cpu_resource() || name.view() == "memory" || is_hugepages(name)) {
      total[name] = now[name];
    }
  }
}

}  // namespace

bool is_being_resized(const PodDemand& pod) {
  const auto differs = [](const Demand& demand) {
    return demand.granted && (demand.granted->actuated != demand.requests ||
                              demand.granted->allocated != demand.requests);
  };
  return std::ranges::any_of(pod.containers, differs) ||
         std::ranges::any_of(pod.init_containers, differs, &InitDemand::demand);
}

Resources effective_request(const PodDemand& pod, Resize resize) {
  const auto largest = [&](const Demand& demand) {
    return resized(asked(demand), demand.granted, pod.resize_infeasible);
  };
  Quantities total = resize == Resize::ByPod && is_being_resized(pod) ? largest_total(pod)
                                                                      : of_containers(pod, largest);
  apply_pod_level(pod, total);
  add_to(total, pod.overhead);

  Resources request;
  for (const auto& [name, quantity] : total) {
    if (quantity.nanos != 0) {
      request.set(name, to_amount(name, quantity, Rounding::Up));
    }
  }
  request.set(pods_resource(), 1);
  return request;
}

}  // namespace muster
