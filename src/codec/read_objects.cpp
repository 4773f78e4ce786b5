#include "muster/model/names.hpp"
#include "read.hpp"

namespace muster::codec {
namespace {

Resources read_amounts(const Field& list) {
  Resources amounts;
  for (const auto& [name, quantity] : read_quantities(list)) {
    if (quantity.nanos != 0) {
      amounts.set(name, to_amount(name, quantity, Rounding::Up));
    }
  }
  return amounts;
}

/// The resource that a ResourceQuota, or Volcano, means by this key.
Symbol resource_meant_by(const Symbol& key) {
  constexpr std::string_view kRequests = "requests.";
  if (key.view() == "count/pods") {
    return pods_resource();
  }
  return key.view().starts_with(kRequests) && key.view() != kRequests
             ? Symbol{key.view().substr(kRequests.size())}
             : key;
}

/// Where two keys mean one resource, the smaller limit holds.
Resources read_limits(const Field& list) {
  Resources limits;
  for (const auto& [key, quantity] : read_quantities(list)) {
    const Symbol name = resource_meant_by(key);
    const Amount amount = to_amount(name, quantity, Rounding::Down);
    limits.set(name, std::min(amount, limits.find(name).value_or(amount)));
  }
  return limits;
}

/// Volcano's controllers list each resource in several spellings, and list limits too.
Resources read_min_resources(const Field& list) {
  Resources amounts;
  for (const auto& [key, quantity] : read_quantities(list)) {
    const Symbol name = resource_meant_by(key);
    if (quantity.nanos != 0 && !name.view().starts_with("limits.")) {
      amounts.set(name, std::max(amounts[name], to_amount(name, quantity, Rounding::Up)));
    }
  }
  return amounts;
}

/// A sum of requests may pass the largest quantity. `format_amount` then writes plain digits, and
/// they must come back unchanged, or the status would be rewritten for ever.
Amount read_total(const Symbol& resource, const Field& field) {
  constexpr std::size_t kFewestDigits = 16;
  constexpr std::size_t kMostDigits = 30;
  const std::string text = field.json();
  std::string_view digits = std::string_view{text}.substr(1, text.size() - 2);
  const bool millis = resource == cpu_resource() && digits.ends_with('m');
  digits.remove_suffix(millis ? 1 : 0);
  if (!text.starts_with('"') || digits.size() < kFewestDigits || digits.size() > kMostDigits ||
      digits.find_first_not_of("0123456789") != std::string_view::npos) {
    return to_amount(resource, field.quantity(), Rounding::Up);
  }
  Amount total = 0;
  for (const char digit : digits) {
    total = (total * 10) + (digit - '0');
  }
  return resource == cpu_resource() && !millis ? total * 1000 : total;
}

Resources read_totals(const Field& list) {
  Resources totals;
  for (const auto& [key, value] : list.members()) {
    const Symbol name{key};
    if (const Amount total = read_total(name, value); total != 0) {
      totals.set(name, total);
    }
  }
  return totals;
}

Taint read_taint(const Field& field) {
  return {.key = field["key"].symbol(),
          .value = field["value"].symbol(),
          .effect = *read_word(field.required("effect"), kEffects)};
}

Node read_node(const Field& object) {
  const Field status = object["status"];
  Node node;
  node.name = object["metadata"]["name"].symbol();
  node.labels = read_labels(object["metadata"]["labels"]);
  node.taints = read_each(object["spec"]["taints"], read_taint);
  node.allocatable = read_amounts(status[status["allocatable"] ? "allocatable" : "capacity"]);
  node.unschedulable = object["spec"]["unschedulable"].boolean();
  return node;
}

Namespace read_namespace(const Field& metadata) {
  return {.name = metadata["name"].symbol(), .labels = read_labels(metadata["labels"])};
}

Budget read_budget(const Field& object) {
  const Field metadata = object["metadata"];
  const Field status = object["status"];
  Budget budget;
  budget.ns = namespace_of(metadata);
  budget.name = metadata["name"].symbol();
  if (const Field selector = object["spec"]["selector"]) {
    budget.selector = read_label_selector(selector);
    if (budget.selector->size() > kMaxRequirements) {
      budget.selector->clear();  // to cover every pod is the safe side
    }
  }
  budget.spares_only_ready = object["spec"]["unhealthyPodEvictionPolicy"].text() == "AlwaysAllow";
  if (status["observedGeneration"].int64() >= metadata["generation"].int64()) {
    budget.disruptions_allowed = std::max(0, status["disruptionsAllowed"].int32());
  }
  return budget;
}

GroupSpec read_group_spec(GroupApi api, const Field& object) {
  const auto field = [&](const char* key) { return object["spec"][key]; };
  GroupSpec spec{.problem = stated_problem(object["metadata"])};
  attempt(spec.problem, [&] { spec.min_member = std::max(1, read_count(field("minMember"))); });
  attempt(spec.problem, [&] { spec.min_resources = read_min_resources(field("minResources")); });
  attempt(spec.problem, [&] {
    if (const std::int32_t seconds = read_count(field("scheduleTimeoutSeconds")); seconds > 0) {
      spec.timeout = std::chrono::seconds{seconds};
    }
  });
  attempt(spec.problem, [&] {
    spec.queue = object["metadata"]["labels"][names::kQueue].symbol();
    if (spec.queue.empty() && api == GroupApi::Volcano) {
      spec.queue = field("queue").symbol();
      spec.queue_is_implicit = spec.queue.view() == kVolcanoDefaultQueue;
    }
  });
  if (api == GroupApi::Volcano) {
    attempt(spec.problem, [&] { spec.priority_class = field("priorityClassName").symbol(); });
  }
  return spec;
}

GroupStatus read_group_status(GroupApi api, const Field& status) {
  return {.phase = meaning_of(phases_of(api), status["phase"].text()),
          .running = status["running"].int32(),
          .succeeded = status["succeeded"].int32(),
          .failed = status["failed"].int32()};
}

PodGroup read_pod_group(GroupApi api, const Field& object) {
  const Field metadata = object["metadata"];
  PodGroup group{.api = api};
  group.ns = namespace_of(metadata);
  group.name = metadata["name"].symbol();
  group.uid = uid_of(metadata);
  group.created = metadata["creationTimestamp"].time().value_or(Time{});
  group.spec = read_group_spec(api, object);
  // A status that cannot be read counts as unset, so the core writes it anew.
  std::string ignored;
  attempt(ignored, [&] { group.status = read_group_status(api, object["status"]); });
  return group;
}

/// Field by field, so that a queue with one bad field keeps its place in the tree.
QueueSpec read_queue_spec(const Field& object) {
  const auto field = [&](const char* key) { return object["spec"][key]; };
  QueueSpec spec{.problem = stated_problem(object["metadata"])};
  attempt(spec.problem, [&] { spec.parent = field("parent").symbol(); });
  attempt(spec.problem, [&] { spec.capability = read_limits(field("capability")); });
  attempt(spec.problem, [&] { spec.deserved = read_limits(field("deserved")); });
  attempt(spec.problem, [&] { spec.guarantee = read_limits(field("guarantee")); });
  attempt(spec.problem,
          [&] { spec.namespaces = read_each(field("namespaces"), std::mem_fn(&Field::symbol)); });
  attempt(spec.problem,
          [&] { spec.reclaimable = !field("reclaimable") || field("reclaimable").boolean(); });
  attempt(spec.problem, [&] { spec.allow_exclusive = field("allowExclusive").boolean(); });
  attempt(spec.problem, [&] { spec.placement = read_word(field("placement"), kPlacements); });
  attempt(spec.problem, [&] {
    if (const Field most = field("maxPriority")) {
      spec.max_priority = most.int32();
    }
  });
  return spec;
}

QueueStatus read_queue_status(const Field& field) {
  QueueStatus status;
  if (const Field valid = field["valid"]) {
    status.valid = valid.boolean();
  }
  status.message = field["message"].str();
  status.used = read_totals(field["used"]);
  status.allocated = read_totals(field["allocated"]);
  status.inqueue = read_totals(field["inqueue"]);
  status.excess = read_totals(field["excess"]);
  status.waiting_pods = field["waitingPods"].int64();
  return status;
}

Queue read_queue(const Field& object) {
  Queue queue;
  queue.name = object["metadata"]["name"].symbol();
  queue.spec = read_queue_spec(object);
  std::string ignored;
  attempt(ignored, [&] { queue.status = read_queue_status(object["status"]); });
  return queue;
}

Pod read_stored_pod(const Field& object) {
  Pod pod = read_pod(object);
  if (pod.uid.empty()) {
    pod.uid = uid_of(object["metadata"]);
  }
  return pod;
}

}  // namespace

Symbol namespace_of(const Field& metadata) {
  const std::string_view ns = metadata["namespace"].text();
  return Symbol{ns.empty() ? kDefaultNamespace : ns};
}

std::string uid_of(const Field& metadata) {
  if (metadata.origin() == Origin::File && metadata["uid"].text().empty()) {
    return namespace_of(metadata).str() + "/" + metadata["name"].str();
  }
  return metadata.required("uid").str();
}

std::string stated_problem(const Field& metadata) {
  return metadata.origin() == Origin::File ? metadata["annotations"][kProblemAnnotation].str() : "";
}

std::int32_t read_count(const Field& field) {
  const std::int32_t count = field.int32();
  if (count < 0) {
    field.reject("is negative");
  }
  return count;
}

Object read_object(Kind kind, const Field& object) {
  const Field metadata = object.required("metadata");
  static_cast<void>(metadata.required("name"));
  switch (kind) {
    case Kind::Node:
      return read_node(object);
    case Kind::Namespace:
      return read_namespace(metadata);
    case Kind::PodGroup:
      return read_pod_group(GroupApi::SchedulerPlugins, object);
    case Kind::VolcanoPodGroup:
      return read_pod_group(GroupApi::Volcano, object);
    case Kind::Queue:
      return read_queue(object);
    case Kind::Budget:
      return read_budget(object);
    case Kind::Job:
      return read_job(object);
    case Kind::PriorityClass:
      return PriorityClass{.name = metadata["name"].symbol(),
                           .value = object["value"].int32(),
                           .never_preempts = object["preemptionPolicy"].text() == "Never"};
    case Kind::Pod:
    case Kind::Count:
      break;
  }
  return read_stored_pod(object);
}

Removal identify(Kind kind, const Field& object) {
  Removal identity{.kind = kind};
  std::string ignored;
  attempt(ignored, [&] { identity.name = object["metadata"]["name"].str(); });
  attempt(ignored, [&] { identity.uid = object["metadata"]["uid"].str(); });
  if (kind != Kind::Node && kind != Kind::Namespace && kind != Kind::Queue &&
      kind != Kind::PriorityClass) {
    attempt(ignored, [&] { identity.ns = namespace_of(object["metadata"]); });
  }
  return identity;
}

std::string title_of(const Removal& identity) {
  std::string title{type_of(identity.kind).name};
  if (!identity.name.empty()) {
    title.append(" ").append(identity.ns.empty() ? "" : excerpt(identity.ns.view()) + "/");
    title += excerpt(identity.name);
  }
  return title;
}

Handling without_unused(KeyPath path) {
  const std::string_view key = path.back();
  const std::string_view parent = path.size() > 1 ? path[path.size() - 2] : std::string_view{};
  const bool in_list_item = path.size() > 1 && parent.empty();
  const bool unused =
      (key == "managedFields" && parent == "metadata") || (key == "images" && parent == "status") ||
      (in_list_item && (key == "env" || key == "volumeMounts" || key == "projected"));
  return unused ? Handling::Skip : Handling::Keep;
}

Handling item_by_item(KeyPath path) {
  return path.size() == 1 && path.front() == "items" ? Handling::Stream : without_unused(path);
}

}  // namespace muster::codec
