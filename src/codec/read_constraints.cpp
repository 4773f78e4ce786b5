#include "read.hpp"

namespace muster::codec {
namespace {

Requirement read_requirement(const Field& field) {
  Requirement requirement{.key = field["key"].symbol(),
                          .op = *read_word(field.required("operator"), kOperators),
                          .values = read_each(field["values"], std::mem_fn(&Field::symbol))};
  std::ranges::sort(requirement.values);
  return requirement;
}

Selector read_exact_labels(const Field& labels) {
  const auto members = labels.members();
  Selector selector;
  selector.reserve(members.size());
  for (const auto& [key, value] : members) {
    selector.push_back({.key = Symbol{key}, .values = {value.symbol()}});
  }
  return selector;
}

NodeTerm read_node_term(const Field& term) {
  return {.labels = read_each(term["matchExpressions"], read_requirement),
          .fields = read_each(term["matchFields"], read_requirement)};
}

Toleration read_toleration(const Field& field) {
  // Lt and Gt count as Exists. The plan is then too hopeful, which kube-scheduler's filter mends.
  static constexpr Words<bool, 4> kAnyValue{
      {{"Equal", false}, {"Exists", true}, {"Lt", true}, {"Gt", true}}};
  return {.key = field["key"].symbol(),
          .value = field["value"].symbol(),
          .any_value = read_word(field["operator"], kAnyValue).value_or(false),
          .effect = read_word(field["effect"], kEffects).value_or(TaintEffect::Any)};
}

std::vector<AntiAffinityTerm> read_anti_affinity(const Field& list, const Symbol& ns) {
  std::vector<AntiAffinityTerm> terms;
  for (const Field& field : list.items()) {
    if (field["topologyKey"].text() != kHostnameLabel || !field["labelSelector"]) {
      continue;
    }
    AntiAffinityTerm& term = terms.emplace_back();
    term.pods = read_label_selector(field["labelSelector"]);
    term.namespaces = read_each(field["namespaces"], std::mem_fn(&Field::symbol));
    if (const Field selector = field["namespaceSelector"]) {
      term.namespace_selector = read_label_selector(selector);
    } else if (term.namespaces.empty()) {
      term.namespaces = {ns};
    }
  }
  terms.shrink_to_fit();
  return terms;
}

void add_host_ports(const Field& container, bool host_network, std::vector<HostPort>& ports) {
  for (const Field& field : container["ports"].items()) {
    std::int32_t port = field["hostPort"].int32();
    if (port == 0 && host_network) {
      port = field["containerPort"].int32();
    }
    if (port > 0) {
      const std::string_view protocol = field["protocol"].text();
      const std::string_view ip = field["hostIP"].text();
      ports.push_back({.port = port,
                       .protocol = Symbol{protocol.empty() ? "TCP" : protocol},
                       .ip = Symbol{ip == "0.0.0.0" ? "" : ip}});
    }
  }
}

std::vector<HostPort> read_host_ports(const Field& spec) {
  const bool host_network = spec["hostNetwork"].boolean();
  std::vector<HostPort> ports;
  for (const Field& container : spec["initContainers"].items()) {
    if (container["restartPolicy"].text() == "Always") {
      add_host_ports(container, host_network, ports);
    }
  }
  for (const Field& container : spec["containers"].items()) {
    add_host_ports(container, host_network, ports);
  }
  std::ranges::sort(ports);
  ports.shrink_to_fit();
  return ports;
}

}  // namespace

Labels read_labels(const Field& labels) {
  const auto members = labels.members();
  Labels result;
  result.reserve(members.size());
  for (const auto& [key, value] : members) {
    result.push_back({.key = Symbol{key}, .value = value.symbol()});
  }
  return result;
}

Selector read_label_selector(const Field& selector) {
  Selector requirements = read_exact_labels(selector["matchLabels"]);
  for (const Field& expression : selector["matchExpressions"].items()) {
    requirements.push_back(read_requirement(expression));
  }
  requirements.shrink_to_fit();
  return requirements;
}

std::string_view limit_passed_by(const Constraints& constraints) {
  std::size_t requirements = constraints.node_selector.size();
  std::size_t namespaces = 0;
  const auto count = [&](const NodeTerm& term) {
    requirements += std::max<std::size_t>(term.labels.size() + term.fields.size(), 1);
  };
  if (constraints.node_affinity) {
    std::ranges::for_each(*constraints.node_affinity, count);
  }
  std::ranges::for_each(constraints.preferred_nodes, count, &PreferredNodes::term);
  for (const AntiAffinityTerm& term : constraints.anti_affinity) {
    requirements +=
        term.pods.size() + (term.namespace_selector ? term.namespace_selector->size() : 0);
    namespaces += term.namespaces.size();
  }
  const std::array<std::pair<bool, std::string_view>, 5> limits{{
      {constraints.anti_affinity.size() > 32, "has more than 32 terms about other pods"},
      {requirements > kMaxRequirements,
       "has more than 256 requirements in its selectors and affinities"},
      {namespaces > 1'000, "names more than 1000 namespaces"},
      {constraints.tolerations.size() > 256, "has more than 256 tolerations"},
      {constraints.host_ports.size() > 1'024, "has more than 1024 host ports"},
  }};
  const auto* passed = std::ranges::find(limits, true, &std::pair<bool, std::string_view>::first);
  return passed == limits.end() ? std::string_view{} : passed->second;
}

Constraints read_constraints(const Field& pod_spec, const Symbol& ns) {
  const Field affinity = pod_spec["affinity"];
  Constraints constraints;
  constraints.node_selector = read_exact_labels(pod_spec["nodeSelector"]);
  if (const Field required = affinity["nodeAffinity"][kRequired]) {
    constraints.node_affinity = read_each(required["nodeSelectorTerms"], read_node_term);
  }
  constraints.preferred_nodes =
      read_each(affinity["nodeAffinity"][kPreferred], [](const Field& wish) {
        return PreferredNodes{.weight = wish["weight"].int32(),
                              .term = read_node_term(wish["preference"])};
      });
  constraints.tolerations = read_each(pod_spec["tolerations"], read_toleration);
  constraints.anti_affinity = read_anti_affinity(affinity["podAntiAffinity"][kRequired], ns);
  constraints.host_ports = read_host_ports(pod_spec);
  return constraints;
}

}  // namespace muster::codec
