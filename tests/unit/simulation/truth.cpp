#include "truth.hpp"

#include <array>
#include <sstream>
#include <stdexcept>

#include "muster/model/quantity.hpp"

namespace muster::testing {
namespace {

constexpr std::string_view kQuorum = "quorum";
constexpr std::string_view kBudget = "budget";

template <const std::string_view& Key>
const Symbol& label_of(const Pod& pod) {
  static const Symbol key{Key};
  return label_value(*pod.labels, key);
}

bool may_share(const Pod& a, const Pod& b) {
  const bool exclusive =
      !label_of<names::kExclusive>(a).empty() || !label_of<names::kExclusive>(b).empty();
  return !exclusive || label_of<names::kApp>(a) == label_of<names::kApp>(b);
}

bool may_join(const Truth& truth, const Node& node, const Pod& pod) {
  return !node.unschedulable && matches(pod.constraints->node_selector, node.labels) &&
         covers(node.allocatable - truth.used_on(node.name), *pod.request) &&
         std::ranges::all_of(truth.pods, [&](const auto& entry) {
           return entry.second.node != node.name || !holds_room(entry.second) ||
                  may_share(entry.second, pod);
         });
}

bool can_arrange(Truth& truth, const Pods& pods, std::size_t next) {
  if (next == pods.size()) {
    return true;
  }
  return std::ranges::any_of(truth.nodes, [&](const auto& entry) {
    if (!may_join(truth, entry.second, pods[next])) {
      return false;
    }
    Pod& placed = truth.pods[pods[next].name] = pods[next];
    placed.node = entry.second.name;
    const bool rest_fit = can_arrange(truth, pods, next + 1);
    placed.node = {};
    return rest_fit;
  });
}

/// Only leaves have guarantees here, and only of GPUs.
bool has_quota(const Truth& truth, const Symbol& leaf, const Resources& request) {
  const auto idle_under = [&](const Symbol& parent) {
    Amount idle = 0;
    for (const auto& [name, queue] : truth.queues) {
      if (queue.name != leaf && (parent.empty() || queue.spec.parent == parent)) {
        idle += excess(queue.spec.guarantee, truth.used_in(queue.name))[gpu()];
      }
    }
    return request[gpu()] > 0 ? idle : 0;
  };
  for (Symbol level = leaf; !level.empty(); level = truth.queues.at(level.str()).spec.parent) {
    const Resources after = truth.used_in(level) + request + gpus(idle_under(level));
    for (const auto& [resource, limit] : truth.queues.at(level.str()).spec.capability) {
      if (request[resource] > 0 && after[resource] > limit) {
        return false;
      }
    }
  }
  Amount free = 0;
  for (const auto& [name, node] : truth.nodes) {
    free += node.unschedulable ? 0 : node.allocatable[gpu()] - truth.used_on(node.name)[gpu()];
  }
  return request[gpu()] + idle_under({}) <= free;
}

}  // namespace

void require(bool holds, const std::string& message) {
  if (!holds) {
    throw std::runtime_error{message};
  }
}

bool holds_room(const Pod& pod) { return !pod.node.empty() && pod.phase != PodPhase::Succeeded; }
bool is_waiting(const Pod& pod) { return pod.node.empty(); }
Symbol group_of(const Pod& pod) { return label_of<names::kGroupLabel>(pod); }
Symbol queue_of(const Pod& pod) { return label_of<names::kQueue>(pod); }
Symbol budget_of(const Pod& pod) { return label_of<kBudget>(pod); }
int quorum_of(const Pod& pod) {
  return group_of(pod).empty() ? 1 : std::stoi(label_of<kQuorum>(pod).str());
}
bool covers(const Resources& room, const Resources& request) {
  return excess(request, room).empty();
}

Budget Truth::budget(const std::string& name) const {
  const auto terminating = std::ranges::count_if(pods, [&](const auto& entry) {
    return entry.second.deletion && budget_of(entry.second).view() == name;
  });
  return budget_for(name, std::max(0, budgets.at(name) - static_cast<int>(terminating)));
}

bool Truth::has_terminating() const {
  return std::ranges::any_of(pods,
                             [](const auto& entry) { return entry.second.deletion.has_value(); });
}

Resources Truth::used_on(const Symbol& node) const {
  Resources used;
  for (const auto& [name, pod] : pods) {
    if (pod.node == node && holds_room(pod)) {
      used += *pod.request;
    }
  }
  return used;
}

Resources Truth::used_in(const Symbol& queue) const {
  Resources used;
  for (const auto& [name, pod] : pods) {
    const Symbol own = holds_room(pod) ? queue_of(pod) : Symbol{};
    if (!own.empty() && (own == queue || queues.at(own.str()).spec.parent == queue)) {
      used += *pod.request;
    }
  }
  return used;
}

int Truth::running_members(const Symbol& group) const {
  return static_cast<int>(std::ranges::count_if(pods, [&](const auto& entry) {
    return holds_room(entry.second) && !entry.second.deletion && group_of(entry.second) == group;
  }));
}

Pods Truth::waiting_members(const Symbol& group) const {
  Pods members;
  for (const auto& [name, pod] : pods) {
    if (is_waiting(pod) && group_of(pod) == group) {
      members.push_back(pod);
    }
  }
  return members;
}

bool Truth::has_place_for(const Pods& newcomers) const {
  Resources request;
  for (const Pod& pod : newcomers) {
    request += *pod.request;
  }
  Truth scratch = *this;
  return has_quota(*this, queue_of(newcomers.front()), request) &&
         can_arrange(scratch, newcomers, 0);
}

std::string Truth::first_violation() const {
  for (const auto& [name, node] : nodes) {
    if (!covers(node.allocatable, used_on(node.name))) {
      return "node " + name + " is over-committed";
    }
  }
  for (const auto& [name, queue] : queues) {
    for (const auto& [resource, limit] : queue.spec.capability) {
      if (used_in(queue.name)[resource] > limit) {
        return "queue " + name + " is past its limit";
      }
    }
  }
  for (const auto& [name, pod] : pods) {
    const bool exclusive = holds_room(pod) && !label_of<names::kExclusive>(pod).empty();
    for (auto other = pods.begin(); exclusive && other != pods.end(); ++other) {
      if (other->second.node == pod.node && holds_room(other->second) &&
          !may_share(pod, other->second)) {
        return "exclusive pod " + name + " shares a node with " + other->first;
      }
    }
  }
  return "";
}

std::string Truth::text() const {
  std::ostringstream out;
  for (const auto& [name, node] : nodes) {
    out << "\nnode " << name << ' ' << format_resources(node.allocatable) << " zone "
        << label_value(node.labels, Symbol{"zone"}).view()
        << (node.unschedulable ? " cordoned" : "");
  }
  for (const auto& [name, queue] : queues) {
    out << "\nqueue " << name << " capability " << format_resources(queue.spec.capability)
        << " deserved " << format_resources(queue.spec.deserved) << " guarantee "
        << format_resources(queue.spec.guarantee);
  }
  for (const auto& [name, allowed] : budgets) {
    out << "\nbudget " << name << ' ' << allowed;
  }
  for (const auto& [name, pod] : pods) {
    if (pod.phase != PodPhase::Succeeded) {
      out << "\npod " << name << ' ' << format_resources(*pod.request - slots(1)) << " priority "
          << pod.priority << " queue " << queue_of(pod).view() << " quorum " << quorum_of(pod)
          << " on " << pod.node.view() << ' ' << label_of<names::kExclusive>(pod).view()
          << (pod.gated ? " gated" : "") << (pod.deletion ? " terminating" : "") << " budget "
          << budget_of(pod).view() << " grace " << pod.grace_period / 1s
          << (pod.constraints->node_selector.empty() ? "" : " zone 1");
    }
  }
  return out.str();
}

Truth random_cluster(Dice& dice) {
  Truth truth;
  for (int count = dice.roll(2, 5); count > 0; --count) {
    const std::string name = "n" + std::to_string(count);
    truth.nodes[name] = NodeOf(name, gpus(dice.roll(2, 6)) + cores(dice.roll(6, 16)))
                            .label("zone", dice.one_in(2) ? "1" : "2");
  }
  truth.queues["org"] =
      QueueOf("org").capped(dice.one_in(2) ? gpus(dice.roll(6, 12)) : Resources{});
  for (const std::string name : {"a", "b", "c"}) {
    QueueOf queue{name};
    const int deserved = dice.roll(0, 5);
    queue.under(name == "c" ? "" : "org")
        .deserving(gpus(deserved) + (dice.one_in(3) ? cores(dice.roll(1, 12)) : Resources{}))
        .with(&QueueSpec::allow_exclusive, true);
    queue.capped(dice.one_in(2) ? gpus(dice.roll(4, 8)) : Resources{});
    queue.guaranteed(dice.one_in(4) ? gpus(std::min(deserved, 2)) : Resources{});
    queue.with(&QueueSpec::placement, dice.one_in(3) ? Placement::Pack : Placement::Spread);
    truth.queues[name] = queue;
  }
  truth.budgets = {{"tight", dice.roll(0, 1)}, {"loose", dice.roll(1, 3)}};
  return truth;
}

Pods random_work(Dice& dice, const std::string& name) {
  static constexpr std::array kQueues{"a", "b", "c", ""};
  const auto request = [&] { return gpus(dice.roll(1, 3)) + cores(dice.roll(1, 4)); };
  PodOf model{name, request()};
  model.rank(dice.roll(0, 2)).queue(dice.pick(kQueues)).app(name).with(&Pod::gated, dice.one_in(4));
  model.owned("Job", name);
  if (dice.one_in(10)) {
    model.exclusive("app");
  }
  if (dice.one_in(4)) {
    model.label(kBudget, dice.one_in(2) ? "tight" : "loose");
  }
  model.grace_period = dice.one_in(6) ? kLongGrace : model.grace_period;
  const int quorum = dice.one_in(2) ? 0 : dice.roll(1, 3);
  if (quorum > 0) {
    model.label(kQuorum, std::to_string(quorum));
    dice.one_in(2) ? model.gang(name, quorum) : model.group(name);
  }
  Pods pods = quorum == 0 ? Pods{model} : copies(model, quorum + (dice.one_in(4) ? 1 : 0));
  if (dice.one_in(3)) {
    pods.front().request = Rare{request() + slots(1)};
  }
  if (dice.one_in(5)) {
    Constraints in_zone = *pods.back().constraints;
    in_zone.node_selector = selector("zone", "1");
    pods.back().constraints = Rare{std::move(in_zone)};
  }
  return pods;
}

PodGroup random_pod_group(Dice& dice, const Pod& member) {
  GroupOf group{group_of(member).str(), quorum_of(member)};
  group.api = dice.one_in(3) ? GroupApi::Volcano : GroupApi::SchedulerPlugins;
  if (dice.one_in(2)) {
    group.queue(queue_of(member).view());
  }
  // Every member asks for at least one GPU, so the truth need not know about minResources.
  return group.needing(dice.one_in(2) ? gpus(quorum_of(member)) : Resources{});
}

}  // namespace muster::testing
