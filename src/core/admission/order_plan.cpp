#include "admission/order_plan.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "muster/model/names.hpp"
#include "muster/policy/decide.hpp"
#include "muster/policy/fit/fit.hpp"
#include "muster/policy/quota/model_quota.hpp"

namespace muster {
namespace {

/// The most that a ProvisioningRequest takes.
constexpr std::size_t kMostOrderedSets = 32;
/// An autoscaler takes a whole scan to refuse each.
constexpr std::size_t kDomainsARound = 3;

/// The nodes on which an autoscaler would find room for one kind of pod.
struct SeemingRoom {
  Amount copies = 0;
  Nodes refused;
  bool misleads = false;               ///< some are refused for more than another pod's turn
  std::map<Symbol, Amount> by_domain;  ///< the copies that Muster would allow
};

const Symbol& domain_key_of(const Task& task) {
  static const Symbol none;
  return task.topology()->required ? *task.topology()->required : none;
}

SeemingRoom seeming_room(const Cache& cache, const Ask& ask, const Task& task) {
  Overlay overlay = without(cache, ask.members);
  overlay.set_model_quota(model_quota_of(cache, ask));
  SeemingRoom room;
  const auto visit = [&](const NodeState& node) {
    cache.note_effort(effort::kComparison);
    const Amount copies = seeming_copies(task, node);
    if (copies == 0) {
      return;
    }
    room.copies += copies;
    const auto rule = fit_on_any(overlay, task, node, ask.view(Outlook::Plan)).broken_rule;
    if (rule || overlay.at(node).reservations > 0) {
      room.refused.push_back(&node);
      room.misleads |= rule == Rule::Dedicated || rule == Rule::ExclusiveResident ||
                       rule == Rule::ExclusiveOccupied || rule == Rule::ExclusiveFill ||
                       rule == Rule::NodeReserved || rule == Rule::ModelQuota ||
                       rule == Rule::NoDomain;
    } else {
      room.by_domain[label_value(node.node.labels, domain_key_of(task))] += copies;
    }
  };
  if (ask.freed == nullptr) {
    cache.nodes().for_each(visit);
  } else {
    std::ranges::for_each(*ask.freed, visit,
                          [](const NodeState* node) -> const NodeState& { return *node; });
  }
  return room;
}

void add_exclusion(Selector& selector, const Symbol& key, const std::set<Symbol>& values) {
  if (!values.empty()) {
    selector.push_back(
        {.key = key, .op = Operator::NotIn, .values = {values.begin(), values.end()}});
  }
}

void rule_out_nodes(NodeTerm& term, const Nodes& nodes) {
  const Symbol key{names::kHostname};
  std::set<Symbol> hostnames;
  for (const NodeState* node : nodes) {
    if (const Symbol* hostname = find_label(node->node.labels, key)) {
      hostnames.insert(*hostname);
    } else {
      term.fields.push_back(
          {.key = Symbol{"metadata.name"}, .op = Operator::NotIn, .values = {node->node.name}});
    }
  }
  add_exclusion(term.labels, key, hostnames);
}

/// A new node has its pool's labels, so the pools that are dedicated to others must not grow.
void rule_out_pools(NodeTerm& term, const Cache& cache, const Task& task) {
  std::map<Symbol, std::set<Symbol>> others;
  cache.nodes().for_each([&](const NodeState& node) {
    for (const Label& label : node.dedicated) {
      if (!is_dedicated_to(task, label)) {
        others[label.key].insert(label.value);
      }
    }
  });
  for (const auto& [key, values] : others) {
    add_exclusion(term.labels, key, values);
  }
}

std::set<Symbol> models_beyond_quota(const Cache& cache, const Ask& ask) {
  std::set<Symbol> models;
  for (const ModelName& name : cache.model_names().all()) {
    const Decision decision = decide(cache, on_model(cache, ask, name.model), Detail::Quota);
    const QuotaShortage* shortage = shortage_in(decision);
    if (shortage != nullptr && shortage->level != &cache.queues().cluster()) {
      models.insert(name.model);
    }
  }
  return models;
}

/// Where its bound members are, which the others must join. Empty if it is free to choose.
Symbol settled_domain(const Ask& ask, const Task& task) {
  if (ask.group == nullptr || task.topology()->segment_size) {
    return {};
  }
  const auto bound = std::ranges::find_if(ask.group->tasks, [&](const Task* member) {
    return member->state == TaskState::Bound && domain_key_of(*member) == domain_key_of(task);
  });
  return bound == ask.group->tasks.end()
             ? Symbol{}
             : label_value((*bound)->node->node.labels, domain_key_of(task));
}

/// The domains to try in a round: a few that exist, those with most room first, and then a new one.
/// The autoscaler grows one pool for an order, so a new domain is one domain.
std::vector<Selector> domains_to_try(const Cache& cache, const Ask& ask, const Task& task,
                                     int round) {
  const Symbol& key = domain_key_of(task);
  if (key.empty()) {
    return {{}};
  }
  if (const Symbol settled = settled_domain(ask, task); !settled.empty()) {
    return {{{.key = key, .values = {settled}}}};
  }
  std::set<Symbol> existing;
  cache.nodes().for_each([&](const NodeState& node) {
    const Symbol* domain = find_label(node.node.labels, key);
    if (domain != nullptr && selects(*task.pod.constraints, node.node) &&
        excess(task.request(), node.node.allocatable).empty()) {
      existing.insert(*domain);
    }
  });
  SeemingRoom room = seeming_room(cache, ask, task);
  std::vector<Symbol> ranked{existing.begin(), existing.end()};
  std::ranges::stable_sort(ranked, std::greater{},
                           [&](const Symbol& domain) { return room.by_domain[domain]; });
  std::vector<Selector> tries;
  for (std::size_t place = 0; place < std::min(kDomainsARound, ranked.size()); ++place) {
    const std::size_t turn = (static_cast<std::size_t>(round) * kDomainsARound) + place;
    tries.push_back({{.key = key, .values = {ranked[turn % ranked.size()]}}});
  }
  add_exclusion(tries.emplace_back(), key, existing);
  return tries;
}

/// Keeps an exclusive pod off the nodes that the autoscaler is buying for other orders.
void keep_apart_from_other_orders(Pod& pod, Constraints& constraints, const Traits& traits) {
  const Symbol key{names::kOrder};
  const Symbol app{std::to_string(std::hash<std::string_view>{}(traits.app.view()))};
  set_label(pod, key.view(), app.view());
  if (traits.exclusivity != Exclusivity::None) {
    PodTerm others{.pods = {{.key = key, .op = Operator::Exists}},
                   .namespace_selector = Selector{},
                   .topology_key = Symbol{names::kHostname}};
    if (traits.exclusivity == Exclusivity::App) {
      add_exclusion(others.pods, key, {app});
    }
    constraints.anti_affinity.push_back(std::move(others));
  }
}

/// A volume that each pod has its own of says nothing about where the others can run.
Claims shared_claims_of(const PodSet& set) {
  Claims claims = *set.model().pod.claims;
  std::erase_if(claims.volumes, [&](const Symbol& volume) {
    return std::ranges::any_of(set.pods, [&](const Task* task) {
      return task->stand_in || std::ranges::count(task->pod.claims->volumes, volume) == 0;
    });
  });
  return claims;
}

Pod template_of(const PodSet& set, const NodeTerm& also) {
  const Task& task = set.model();
  Pod pod{.ns = task.pod.ns,
          .labels = task.pod.labels,
          .scheduler = task.pod.scheduler,
          .request = task.pod.request,
          .claims = Rare{shared_claims_of(set)}};
  Constraints constraints = tolerating_devices(*task.pod.constraints, *pod.request);
  constraints.pod_preferences = {};
  keep_apart_from_other_orders(pod, constraints, task.traits);
  if (!constraints.node_affinity && also != NodeTerm{}) {
    constraints.node_affinity = NodeSelector{also};
  } else if (constraints.node_affinity) {
    std::erase(*constraints.node_affinity, NodeTerm{});
    for (NodeTerm& term : *constraints.node_affinity) {
      term.labels.insert(term.labels.end(), also.labels.begin(), also.labels.end());
      term.fields.insert(term.fields.end(), also.fields.begin(), also.fields.end());
    }
  }
  pod.constraints = Rare{std::move(constraints)};
  return pod;
}

}  // namespace

/// How many such pods the node has room for by Kubernetes' rules alone.
Amount seeming_copies(const Task& task, const NodeState& node) {
  Amount copies = INT32_MAX;
  for (const auto& [resource, amount] : task.request()) {
    const auto& row = node.occupancy.ledger[resource];
    copies = std::min(copies, (row[RoomUse::Allocatable] - row.sum(kResidents)) / amount);
  }
  return copies > 0 && fit_to_constraints(task, node).fits() ? copies : 0;
}

PodSets ordered_sets_of(const Cache& cache, const Ask& ask) {
  return pod_sets_of(cache, ask.first_members(), ask.quorum);
}

bool needs_order(const Cache& cache, const Ask& ask, bool unseen) {
  if (ask.quorum == 0 || ask.pod_sets.size() > kMostOrderedSets) {
    return false;
  }
  if (unseen && ask.quorum > 1) {
    return true;
  }
  // For a pod that it sees no room for, it buys a node by itself, and an order would buy another.
  bool misled = false;
  for (const PodSet& set : ordered_sets_of(cache, ask)) {
    const SeemingRoom room = seeming_room(cache, ask, set.model());
    if (room.copies < std::ssize(set.pods)) {
      return false;
    }
    misled |= room.misleads || !domain_key_of(set.model()).empty();
  }
  return misled;
}

OrderPlan plan_order(const Cache& cache, const Ask& ask, int round, int attempt) {
  Ask anywhere = ask;
  anywhere.freed = nullptr;
  const PodSets sets = ordered_sets_of(cache, ask);
  const Task& commonest = *commonest_of(sets).front();
  const std::vector<Selector> domains = domains_to_try(cache, anywhere, commonest, round);
  const std::size_t chosen = std::min(static_cast<std::size_t>(attempt), domains.size() - 1);
  const std::set<Symbol> models = models_beyond_quota(cache, anywhere);

  OrderPlan plan{.is_last = chosen + 1 == domains.size()};
  for (const PodSet& set : sets) {
    const Task& task = set.model();
    NodeTerm term;
    if (const Symbol& key = domain_key_of(task); !key.empty()) {
      term.labels = key == domain_key_of(commonest) ? domains[chosen] : Selector{};
      term.labels.push_back({.key = key, .op = Operator::Exists});
    }
    rule_out_nodes(term, seeming_room(cache, anywhere, task).refused);
    rule_out_pools(term, cache, task);
    if (cache.accelerators().count_in(task.request()) > 0) {
      add_exclusion(term.labels, cache.settings().model_label, models);
    }
    plan.sets.push_back(
        {.pod = template_of(set, term), .count = static_cast<std::int32_t>(set.pods.size())});
  }
  return plan;
}

}  // namespace muster
