#include "muster/policy/naming_causes.hpp"

#include <algorithm>

#include "muster/policy/decide.hpp"
#include "muster/policy/time/window_rules.hpp"

namespace muster {
namespace {

std::optional<Refusal> naming_window(const Cache& cache, Ask ask, std::optional<Refusal> refusal,
                                     bool shut_out) {
  if (cache.windows().empty() || !refusal ||
      (refusal->rule != Rule::NoRoom && refusal->rule != Rule::DomainRoom)) {
    return refusal;
  }
  ask.timeless = true;
  ask.freed = nullptr;
  ask.outlook = shut_out ? Outlook::Empty : ask.outlook;
  const Decision without_windows = decide(cache, ask, Detail::Verdict);
  for (const auto& [task, node] :
       fits(without_windows) ? std::get<Fits>(without_windows).assignments : Assignments{}) {
    if (const Window* window = window_against(*task, *node, cache.now())) {
      Refusal named = refusal_by(*window);
      named.group = refusal->group;
      return named;
    }
  }
  return refusal;
}

template <typename Test>
bool any_node(const Cache& cache, Test test) {
  for (std::size_t slot = 0; slot < cache.nodes().extent(); ++slot) {
    cache.note_effort(effort::kComparison);
    if (const NodeState* node = cache.nodes().at(slot);
        node != nullptr && node->present && test(node->node)) {
      return true;
    }
  }
  return false;
}

/// Empty if some node would take such a pod, had it the room.
std::string why_no_node_suits(const Cache& cache, const Constraints& constraints) {
  for (const Requirement& wanted : constraints.node_selector) {
    if (!any_node(cache, [&](const Node& node) {
          return matches(wanted, find_label(node.labels, wanted.key));
        })) {
      return "no node has the label " + wanted.key.str() + "=" + wanted.values.front().str();
    }
  }
  const auto is_selected = [&](const Node& node) { return selects(constraints, node); };
  const auto is_sound = [&](const Node& node) { return is_selected(node) && is_in_service(node); };
  if (any_node(cache,
               [&](const Node& node) {
                 return is_sound(node) && tolerates_taints(constraints, node);
               }) ||
      !any_node(cache, [](const Node&) { return true; })) {
    return "";
  }
  if (any_node(cache, is_sound)) {
    return "it does not tolerate the taints of the nodes that it selects";
  }
  return any_node(cache, is_selected) ? "the nodes that it selects are cordoned or down"
                                      : "no node meets its node selector and affinity";
}

}  // namespace

std::optional<Refusal> naming_cause(const Cache& cache, const Ask& ask,
                                    std::optional<Refusal> refusal, bool shut_out) {
  if (!refusal || refusal->rule != Rule::NeverFitsCluster) {
    return naming_window(cache, ask, std::move(refusal), shut_out);
  }
  for (const PodSet& set : ask.pod_sets) {
    // A model that no node has is named already.
    const bool is_open = set.minimum > 0 && set.model().traits.model.empty();
    if (const std::string why =
            is_open ? why_no_node_suits(cache, *set.model().pod.constraints) : "";
        !why.empty()) {
      refusal->detail += ", and " + why;
      break;
    }
  }
  return refusal;
}

}  // namespace muster
