#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "muster/model/duration.hpp"
#include "muster/model/names.hpp"
#include "muster/model/object.hpp"

// Short ways to write the objects of a scenario. A pod's UID is its name.
namespace muster::testing {

using namespace std::chrono_literals;

inline constexpr Time kStart{std::chrono::hours{500'000}};
inline constexpr Amount kCore = 1000;

inline Symbol gpu() { return Symbol{"nvidia.com/gpu"}; }
inline Resources gpus(Amount count) { return {{.name = gpu(), .amount = count * kDevice}}; }
inline Amount gpus_in(const Resources& resources) { return resources[gpu()] / kDevice; }
inline Resources cores(Amount count) { return {{.name = cpu_resource(), .amount = count * kCore}}; }
inline Resources memory(Amount size) { return {{.name = Symbol{"memory"}, .amount = size}}; }
inline Resources slots(Amount count) { return {{.name = pods_resource(), .amount = count}}; }

inline void set_label(Labels& labels, std::string_view key, std::string_view value) {
  labels.push_back({.key = Symbol{key}, .value = Symbol{value}});
  std::ranges::sort(labels);
}

inline Selector selector(std::string_view key, std::string_view value) {
  return {{.key = Symbol{key}, .values = {Symbol{value}}}};
}

/// The pods of the default namespace that have this label `app`, counted by the node label `key`.
inline PodTerm term_for(std::string_view app, std::string_view key) {
  return {
      .pods = selector("app", app), .namespaces = {Symbol{"default"}}, .topology_key = Symbol{key}};
}

struct NodeOf : Node {
  NodeOf(std::string_view called, const Resources& size) {
    name = Symbol{called};
    allocatable = size[pods_resource()] > 0 ? size : size + slots(110);
    set_label(labels, "kubernetes.io/hostname", called);
  }
  NodeOf& label(std::string_view key, std::string_view value) {
    set_label(labels, key, value);
    return *this;
  }
  NodeOf& cordoned() {
    unschedulable = true;
    return *this;
  }
  NodeOf& tainted(std::string_view key) {
    taints.push_back({.key = Symbol{key}});
    return *this;
  }
};

struct PodOf : Pod {
  PodOf(const std::string& called, const Resources& size) {
    uid = name = called;
    ns = Symbol{"default"};
    scheduler = Symbol{names::kDefaultScheduler};
    request = Rare{size + slots(1)};
    created = kStart;
  }
  template <typename Field, typename Value>
  PodOf& with(Field Pod::* field, const Value& value) {
    this->*field = Field{value};
    return *this;
  }
  PodOf& label(std::string_view key, std::string_view value) {
    set_label(*this, key, value);
    return *this;
  }
  PodOf& on(std::string_view host) { return with(&Pod::node, host); }
  PodOf& in(std::string_view space) { return with(&Pod::ns, space); }
  PodOf& rank(std::int32_t value) { return with(&Pod::priority, value); }
  PodOf& aged(Duration age) { return with(&Pod::created, kStart - age); }
  PodOf& limited(std::string_view limit) { return with(&Pod::time_limit, Symbol{limit}); }
  PodOf& ran(Duration time) { return aged(time).with(&Pod::bound_at, kStart - time); }
  PodOf& together(const Topology& asked) { return with(&Pod::topology, asked); }
  PodOf& within(std::string_view key) { return together({.required = Symbol{key}}); }
  template <typename Value>
  PodOf& constrained(Value Constraints::* field, std::type_identity_t<Value> value) {
    Constraints changed = *constraints;
    changed.*field = std::move(value);
    constraints = Rare{std::move(changed)};
    return *this;
  }
  PodOf& ruled(const DomainRules& rules) {
    return constrained(&Constraints::domain_rules, Rare{rules});
  }
  PodOf& preferring(const PodPreferences& preferences) {
    return constrained(&Constraints::pod_preferences, Rare{preferences});
  }
  PodOf& by(std::string_view user) { return with(&Pod::controls, Controls{.user = Symbol{user}}); }
  PodOf& gate() { return with(&Pod::gated, true); }
  PodOf& terminating(Duration left = 30s) { return with(&Pod::deletion, kStart + left); }
  PodOf& grace(Duration time) { return with(&Pod::grace_period, time); }
  PodOf& queue(std::string_view called) { return label(names::kQueue, called); }
  PodOf& app(std::string_view called) { return label(names::kApp, called); }
  PodOf& exclusive(std::string_view how) { return label(names::kExclusive, how); }
  PodOf& group(std::string_view called) { return label(names::kGroupLabel, called); }
  PodOf& gang(std::string_view called, int size) {
    return group(called).with(&Pod::min_member, Symbol{std::to_string(size)});
  }
  PodOf& owned(std::string_view kind, std::string_view called) {
    controller = {.kind = Symbol{kind}, .name = Symbol{called}, .uid = Symbol{called}};
    owner_pod = kind == "Pod" ? Symbol{called} : Symbol{};
    return *this;
  }
  PodOf& selecting(std::string_view key, std::string_view value) {
    return constrained(&Constraints::node_selector, selector(key, value));
  }
  PodOf& daemon(std::string_view host) {
    constrained(&Constraints::node_affinity,
                NodeSelector{NodeTerm{.fields = selector("metadata.name", host)}});
    return owned("DaemonSet", "agent");
  }
  PodOf& port(std::int32_t number) {
    return constrained(&Constraints::host_ports, {{.port = number, .protocol = Symbol{"TCP"}}});
  }
  PodOf& avoiding(std::string_view key, std::string_view value) {
    return constrained(&Constraints::anti_affinity,
                       {{.pods = selector(key, value), .namespaces = {ns}}});
  }
};

struct QueueOf : Queue {
  explicit QueueOf(std::string_view called) {
    name = Symbol{called};
    spec.namespaces = {Symbol{"*"}};
  }
  template <typename Field, typename Value>
  QueueOf& with(Field QueueSpec::* field, const Value& value) {
    spec.*field = Field{value};
    return *this;
  }
  QueueOf& timed(std::optional<WrittenDuration> QueueSpec::* field, std::string_view text) {
    spec.*field = WrittenDuration{.length = read_duration(text).value(), .text = Symbol{text}};
    return *this;
  }
  QueueOf& under(std::string_view parent) { return with(&QueueSpec::parent, parent); }
  QueueOf& capped(const Resources& limit) { return with(&QueueSpec::capability, limit); }
  QueueOf& deserving(const Resources& limit) { return with(&QueueSpec::deserved, limit); }
  QueueOf& for_each_user(const Resources& limit) { return with(&QueueSpec::per_user, limit); }
  QueueOf& state(QueueMode mode) { return with(&QueueSpec::state, mode); }
  QueueOf& guaranteed(const Resources& limit) { return with(&QueueSpec::guarantee, limit); }
};

struct ReservationOf : NodeReservation {
  ReservationOf(std::string_view called, Duration from, Duration until) {
    name = Symbol{called};
    created = kStart;
    spec.start = {.at = kStart + from, .text = Symbol{"START"}};
    spec.end = {.at = kStart + until, .text = Symbol{"END"}};
  }
  ReservationOf& on(std::string_view key, std::string_view value) {
    set_label(spec.node_selector, key, value);
    return *this;
  }
  ReservationOf& only(std::string_view node) { return on("kubernetes.io/hostname", node); }
  ReservationOf& nodes(std::int32_t count) {
    spec.nodes = count;
    return *this;
  }
  ReservationOf& queue(std::string_view called) {
    spec.queues.emplace_back(called);
    return *this;
  }
  ReservationOf& evicting() {
    spec.evict = true;
    return *this;
  }
  ReservationOf& aged(Duration age) {
    created = kStart - age;
    return *this;
  }
};

struct GroupOf : PodGroup {
  GroupOf(const std::string& called, std::int32_t size) {
    name = Symbol{called};
    uid = called;
    ns = Symbol{"default"};
    created = kStart;
    spec.min_member = size;
  }
  template <typename Field, typename Value>
  GroupOf& with(Field GroupSpec::* field, const Value& value) {
    spec.*field = Field{value};
    return *this;
  }
  GroupOf& queue(std::string_view called) { return with(&GroupSpec::queue, called); }
  GroupOf& needing(const Resources& least) { return with(&GroupSpec::min_resources, least); }
  GroupOf& volcano() {
    api = GroupApi::Volcano;
    return *this;
  }
};

inline Job job_of(std::string_view name, std::int32_t size) {
  return {.ns = Symbol{"default"},
          .name = Symbol{name},
          .uid = Symbol{name},
          .created = kStart,
          .parallelism = size,
          .completions = size};
}

inline Namespace namespace_of(std::string_view name, std::string_view queue) {
  return {.name = Symbol{name}, .labels = {{.key = Symbol{names::kQueue}, .value = Symbol{queue}}}};
}

inline Budget budget_for(std::string_view name, std::int32_t allowed) {
  return {.ns = Symbol{"default"},
          .name = Symbol{name},
          .selector = selector("budget", name),
          .disruptions_allowed = allowed};
}

/// NAME-0, NAME-1 and so on, each like the model.
inline std::vector<Pod> copies(const Pod& model, int count) {
  std::vector<Pod> pods(static_cast<std::size_t>(count), model);
  for (std::size_t i = 0; i < pods.size(); ++i) {
    pods[i].uid = pods[i].name = model.name + "-" + std::to_string(i);
  }
  return pods;
}

/// A whole group that needs no PodGroup, named after the model.
inline std::vector<Pod> gang_of(PodOf model, int size) {
  return copies(model.gang(model.name, size), size);
}

}  // namespace muster::testing
