#include "muster/model/names.hpp"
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
  return {.key = field["key"].symbol(),
          .value = field["value"].symbol(),
          .values = read_word(field["operator"], kTolerates).value_or(Tolerates::Equal),
          .effect = read_word(field["effect"], kEffects).value_or(TaintEffect::Any)};
}

/// As kube-scheduler infers them from a pod that is to be placed.
std::vector<Symbol> read_needed_features(const Field& spec) {
  const auto restarts_all = [](const Field& container) {
    return std::ranges::any_of(container["restartPolicyRules"].items(), [](const Field& rule) {
      return rule["action"].text() == "RestartAllContainers";
    });
  };
  std::vector<Symbol> features;
  if (std::ranges::any_of(spec["containers"].items(), restarts_all) ||
      std::ranges::any_of(spec["initContainers"].items(), restarts_all)) {
    features.emplace_back(kRestartAllFeature);
  }
  if (spec["hostNetwork"].boolean() && spec["hostUsers"] && !spec["hostUsers"].boolean()) {
    features.emplace_back(kHostNetworkFeature);
  }
  return features;
}

/// A null selector matches no pod. The values of `matchLabelKeys` come from the pod's own labels,
/// unless the API server has already merged them into the selector.
Selector read_pod_selector(const Field& term, const Labels& own) {
  if (!term["labelSelector"]) {
    return {Requirement{}};
  }
  Selector selector = read_label_selector(term["labelSelector"]);
  for (const auto& [list, op] : {std::pair{"matchLabelKeys", Operator::In},
                                 std::pair{"mismatchLabelKeys", Operator::NotIn}}) {
    for (const Symbol& key : read_each(term[list], std::mem_fn(&Field::symbol))) {
      if (const Symbol* value = find_label(own, key);
          value != nullptr && selector.size() <= kMaxRequirements &&
          std::ranges::count(selector, key, &Requirement::key) == 0) {
        selector.push_back({.key = key, .op = op, .values = {*value}});
      }
    }
  }
  return selector;
}

PodTerm read_pod_term(const Field& field, const Pod& pod) {
  PodTerm term;
  term.pods = read_pod_selector(field, *pod.labels);
  term.namespaces = read_each(field["namespaces"], std::mem_fn(&Field::symbol));
  if (const Field selector = field["namespaceSelector"]) {
    term.namespace_selector = read_label_selector(selector);
  } else if (term.namespaces.empty()) {
    term.namespaces = {pod.ns};
  }
  term.topology_key = field["topologyKey"].symbol();
  return term;
}

std::vector<SpreadRule> read_spread(const Field& spec, const Pod& pod, bool soft) {
  std::vector<SpreadRule> rules;
  for (const Field& field : spec["topologySpreadConstraints"].items()) {
    if ((field["whenUnsatisfiable"].text() == "ScheduleAnyway") == soft) {
      SpreadRule& rule = rules.emplace_back(SpreadRule{.term = read_pod_term(field, pod)});
      rule.max_skew = std::max(1, field["maxSkew"].int32());
      rule.min_domains = std::max(1, field["minDomains"].int32());
      rule.honours_affinity = field["nodeAffinityPolicy"].text() != "Ignore";
      rule.honours_taints = field["nodeTaintsPolicy"].text() == "Honor";
    }
  }
  return rules;
}

void read_pod_terms(const Field& spec, const Pod& pod, Constraints& constraints) {
  DomainRules rules;
  for (const Field& field : spec["affinity"]["podAntiAffinity"][kRequired].items()) {
    if (field["labelSelector"]) {
      PodTerm term = read_pod_term(field, pod);
      (term.topology_key.view() == names::kHostname ? constraints.anti_affinity : rules.apart)
          .push_back(std::move(term));
    }
  }
  rules.together = read_each(spec["affinity"]["podAffinity"][kRequired],
                             [&](const Field& field) { return read_pod_term(field, pod); });
  rules.spread = read_spread(spec, pod, false);
  constraints.domain_rules = Rare{std::move(rules)};
}

PodPreferences read_pod_preferences(const Field& spec, const Pod& pod) {
  PodPreferences preferences{.spread = read_spread(spec, pod, true)};
  for (const auto& [kind, sign] : {std::pair{"podAffinity", 1}, std::pair{"podAntiAffinity", -1}}) {
    for (const Field& field : spec["affinity"][kind][kPreferred].items()) {
      preferences.affinity.push_back({.weight = sign * std::clamp(field["weight"].int32(), 1, 100),
                                      .term = read_pod_term(field["podAffinityTerm"], pod)});
    }
  }
  return preferences;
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
  std::size_t terms = 0;
  for_each_pod_term(constraints, [&](const PodTerm& term) {
    ++terms;
    requirements +=
        term.pods.size() + (term.namespace_selector ? term.namespace_selector->size() : 0);
    namespaces += term.namespaces.size();
  });
  const std::array<std::pair<bool, std::string_view>, 5> limits{{
      {terms > 32, "has more than 32 terms about other pods"},
      {requirements > kMaxRequirements,
       "has more than 256 requirements in its selectors and affinities"},
      {namespaces > 1'000, "names more than 1000 namespaces"},
      {constraints.tolerations.size() > 256, "has more than 256 tolerations"},
      {constraints.host_ports.size() > 1'024, "has more than 1024 host ports"},
  }};
  const auto* passed = std::ranges::find(limits, true, &std::pair<bool, std::string_view>::first);
  return passed == limits.end() ? std::string_view{} : passed->second;
}

std::optional<NodeSelector> read_node_affinity(const Field& node_selector) {
  return node_selector
             ? std::optional{read_each(node_selector["nodeSelectorTerms"], read_node_term)}
             : std::nullopt;
}

Constraints read_constraints(const Field& pod_spec, const Pod& pod) {
  const Field affinity = pod_spec["affinity"];
  Constraints constraints;
  constraints.node_selector = read_exact_labels(pod_spec["nodeSelector"]);
  constraints.node_affinity = read_node_affinity(affinity["nodeAffinity"][kRequired]);
  constraints.preferred_nodes =
      read_each(affinity["nodeAffinity"][kPreferred], [](const Field& wish) {
        return PreferredNodes{.weight = wish["weight"].int32(),
                              .term = read_node_term(wish["preference"])};
      });
  constraints.tolerations = read_each(pod_spec["tolerations"], read_toleration);
  read_pod_terms(pod_spec, pod, constraints);
  constraints.host_ports = read_host_ports(pod_spec);
  constraints.features = read_needed_features(pod_spec);
  constraints.pod_preferences = Rare{read_pod_preferences(pod_spec, pod)};
  // A preference must not keep a pod from running.
  if (constraints.pod_preferences && !limit_passed_by(constraints).empty()) {
    constraints.pod_preferences = {};
  }
  return constraints;
}

}  // namespace muster::codec
