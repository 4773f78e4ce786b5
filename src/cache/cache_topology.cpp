// Domains, accelerator models, and terms about other pods.
#include <algorithm>
#include <utility>

#include "muster/cache/cache.hpp"
#include "tally.hpp"

namespace muster {

const Domains& Cache::domains(const std::vector<Symbol>& path) const {
  const auto [entry, added] = domains_.try_emplace(path, nodes_, path);
  note_effort(added ? 8 * nodes_.size() : 0);
  return entry->second;
}

const Domains& Cache::domains_of(const Symbol& key) const {
  const std::vector<Symbol>& levels = settings_.topology_levels;
  const auto level = std::ranges::find(levels, key);
  return domains(level == levels.end() ? std::vector{key} : std::vector(levels.begin(), level + 1));
}

bool Cache::is_among(const PodTerm& term, const Pod& pod) const {
  return covers_namespace(term, pod.ns) && matches(term.pods, *pod.labels);
}

bool Cache::covers_namespace(const PodTerm& term, const Symbol& ns) const {
  return std::ranges::count(term.namespaces, ns) > 0 ||
         (term.namespace_selector && matches(*term.namespace_selector, namespace_labels(ns)));
}

const std::vector<const NodeState*>& Cache::nodes_with(const PodTerm& term) const {
  if (std::exchange(nodes_with_version_, version_) != version_) {
    nodes_with_.clear();
  }
  const auto [entry, added] = nodes_with_.try_emplace(term);
  std::vector<const NodeState*>& nodes = entry->second;
  if (!added) {
    return nodes;
  }
  for (const auto& [key, account] : accounts_) {
    if (!covers_namespace(term, key.ns)) {
      continue;
    }
    note_effort(account.tasks.size());
    for (const Task* task : account.tasks) {
      if (const auto footprint =
              matches(term.pods, *task->pod.labels) ? footprint_of(*task) : std::nullopt) {
        nodes.push_back(footprint->node);
      }
    }
  }
  std::ranges::sort(nodes, {}, &NodeState::slot);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return nodes;
}

void Cache::index_terms(const Task& task, const NodeState& node, int sign) {
  const auto enter = [&](TermIndex& index, const PodTerm& term) {
    auto& by_slot = index[term];
    tally(by_slot, node.slot, sign);
    if (by_slot.empty()) {
      index.erase(term);
    }
  };
  for (const PodTerm& term : task.pod.constraints->domain_rules->apart) {
    enter(repellers_, term);
  }
  for (const PreferredPods& preferred : task.pod.constraints->pod_preferences->affinity) {
    enter(preferrers_, preferred.term);
  }
}

Resources Cache::due_charge(const Task& task) const {
  const Resources plain = plain_charge(task);
  const auto footprint = footprint_of(task);
  const bool has_node = footprint && footprint->use != RoomUse::Starving;
  return plain + model_names_.on(has_node ? footprint->node->model : task.traits.model, plain);
}

void Cache::assess(Task& task) const {
  task.billed = {};
  if (model_names_.all().empty() && !task.claimed) {
    return;
  }
  if (Resources due = due_charge(task); due != task.request()) {
    task.billed = Rare<Resources>(std::move(due));
  }
}

Resources Cache::plain_charge(const Task& task) {
  return task.claimed ? task.request() - task.claimed->room + task.claimed->quota : task.request();
}

void Cache::follow_model_names() {
  ModelNames named;
  for (const auto& [name, state] : queues_.all()) {
    const QueueSpec& spec = state.queue.spec;
    for (const Resources* limits :
         {&spec.capability, &spec.deserved, &spec.guarantee, &spec.per_user}) {
      for (const auto& entry : *limits) {
        named.add(entry.name);
      }
    }
  }
  if (named != model_names_) {
    model_names_ = std::move(named);
    tasks_.for_each([&](Task& task) { recharge(task); });
    claims_.note_loose();
  }
}

void Cache::reassess_pods_on(const NodeState& node) {
  if (!node.loose_claims.empty()) {
    claims_.note_loose();
  }
  for (const auto& occupant : std::vector{node.occupancy.occupants}) {
    recharge(edit(*occupant.task));
  }
}

}  // namespace muster
