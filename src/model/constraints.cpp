#include "muster/model/constraints.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>

namespace muster {
namespace {

bool matches(const NodeTerm& term, const Node& node) {
  const auto names_node = [&](const Requirement& field) { return matches(field, &node.name); };
  return (!term.labels.empty() || !term.fields.empty()) && matches(term.labels, node.labels) &&
         std::ranges::all_of(term.fields, names_node);
}

/// Kubernetes compares only numbers that are written in the plainest way.
std::optional<std::int64_t> plain_number(const Symbol& text) {
  std::int64_t number = 0;
  std::from_chars(text.view().begin(), text.view().end(), number);
  return std::to_string(number) == text.view() ? std::optional{number} : std::nullopt;
}

bool tolerates_value(const Toleration& toleration, const Symbol& value) {
  if (toleration.values == Tolerates::Any || toleration.values == Tolerates::Equal) {
    return toleration.values == Tolerates::Any || toleration.value == value;
  }
  const auto bound = plain_number(toleration.value);
  const auto number = plain_number(value);
  return bound && number &&
         (toleration.values == Tolerates::Less ? *number < *bound : *number > *bound);
}

bool tolerates(const Constraints& constraints, const Taint& taint) {
  return std::ranges::any_of(constraints.tolerations, [&](const Toleration& toleration) {
    return (toleration.effect == TaintEffect::Any || toleration.effect == taint.effect) &&
           (toleration.key.empty() || toleration.key == taint.key) &&
           tolerates_value(toleration, taint.value);
  });
}

}  // namespace

bool admits(const NodeSelector& affinity, const Node& node) {
  return std::ranges::any_of(affinity, [&](const NodeTerm& term) { return matches(term, node); });
}

const Symbol& sole_value(const Constraints& constraints, const Symbol& key) {
  static const Symbol none;
  const auto& affinity = constraints.node_affinity;
  const bool one_term = affinity && affinity->size() == 1;
  for (const Selector* selector :
       {&constraints.node_selector,
        one_term ? &affinity->front().labels : &constraints.node_selector}) {
    for (const Requirement& requirement : *selector) {
      if (requirement.key == key && requirement.op == Operator::In &&
          requirement.values.size() == 1) {
        return requirement.values.front();
      }
    }
  }
  return none;
}

bool selects(const Constraints& constraints, const Node& node) {
  return matches(constraints.node_selector, node.labels) &&
         (!constraints.node_affinity || admits(*constraints.node_affinity, node));
}

bool tolerates_taints(const Constraints& constraints, const Node& node) {
  return std::ranges::all_of(node.taints, [&](const Taint& taint) {
    return taint.effect == TaintEffect::PreferNoSchedule || tolerates(constraints, taint);
  });
}

std::int64_t preference_for(const Constraints& constraints, const Node& node) {
  std::int64_t preference = 0;
  for (const auto& [weight, term] : constraints.preferred_nodes) {
    preference += matches(term, node) ? weight : 0;
  }
  return preference;
}

std::int32_t soft_taints_against(const Constraints& constraints, const Node& node) {
  return static_cast<std::int32_t>(std::ranges::count_if(node.taints, [&](const Taint& taint) {
    return taint.effect == TaintEffect::PreferNoSchedule && !tolerates(constraints, taint);
  }));
}

bool has_features_for(const Constraints& constraints, const Node& node) {
  return std::ranges::all_of(constraints.features, [&](const Symbol& feature) {
    return std::ranges::count(node.features, feature) > 0;
  });
}

bool tolerates_cordon(const Constraints& constraints) {
  static const Taint cordon{.key = Symbol{"node.kubernetes.io/unschedulable"}};
  return tolerates(constraints, cordon);
}

bool ports_collide(const Constraints& a, const Constraints& b) {
  if (a.host_ports.size() > b.host_ports.size()) {
    return ports_collide(b, a);
  }
  return std::ranges::any_of(a.host_ports, [&](const HostPort& mine) {
    const auto same = std::ranges::equal_range(
        b.host_ports, std::tie(mine.port, mine.protocol), {},
        [](const HostPort& theirs) { return std::tie(theirs.port, theirs.protocol); });
    // The port on every address sorts first.
    return !same.empty() &&
           (mine.ip.empty() || same.front().ip.empty() || std::ranges::binary_search(same, mine));
  });
}

const Symbol* sole_node(const Constraints& constraints) {
  if (!constraints.node_affinity || constraints.node_affinity->size() != 1) {
    return nullptr;
  }
  for (const Requirement& field : constraints.node_affinity->front().fields) {
    if (field.op == Operator::In && field.values.size() == 1) {
      return &field.values.front();
    }
  }
  return nullptr;
}

Constraints tolerating_devices(Constraints constraints, const Resources& request) {
  for (const auto& entry : request) {
    const Toleration toleration{.key = entry.name, .values = Tolerates::Any};
    if (is_extended(entry.name) && std::ranges::count(constraints.tolerations, toleration) == 0) {
      constraints.tolerations.push_back(toleration);
    }
  }
  return constraints;
}

}  // namespace muster
