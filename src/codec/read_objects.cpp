#include <charconv>
#include <functional>

#include "memory.hpp"
#include "muster/codec/text.hpp"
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
  node.features = read_each(status["declaredFeatures"], std::mem_fn(&Field::symbol));
  node.created = object["metadata"]["creationTimestamp"].time().value_or(Time{});
  node.not_ready = std::ranges::any_of(status["conditions"].items(), [](const Field& condition) {
    return condition["type"].text() == "Ready" &&
           !equal_in_any_case(condition["status"].text(), "True");
  });
  node.unschedulable = object["spec"]["unschedulable"].boolean();
  return node;
}

Namespace read_namespace(const Field& metadata) {
  return {.name = metadata["name"].symbol(), .labels = read_labels(metadata["labels"])};
}

Volume read_volume(const Field& object) {
  return {.name = object["metadata"]["name"].symbol(),
          .node_affinity = read_node_affinity(object["spec"]["nodeAffinity"]["required"])};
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
  attempt(spec.problem, [&] {
    // With the policy `basic` there is no count, and one member is enough.
    spec.min_member = std::max(
        1, read_count(api == GroupApi::Native ? field("schedulingPolicy")["gang"]["minCount"]
                                              : field("minMember")));
  });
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
  if (api != GroupApi::SchedulerPlugins) {
    attempt(spec.problem, [&] { spec.priority_class = field("priorityClassName").symbol(); });
  }
  if (api == GroupApi::Volcano) {
    attempt(spec.problem, [&] {
      spec.has_network_topology =
          field("networkTopology") ||
          std::ranges::any_of(field("subGroupPolicy").items(), [](const Field& part) {
            return static_cast<bool>(part["networkTopology"]);
          });
    });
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
  group.controller = read_controller(metadata);
  group.memory = read_memory(metadata["annotations"], group.uid);
  // A status that cannot be read counts as unset, so the core writes it anew.
  std::string ignored;
  attempt(ignored, [&] { group.status = read_group_status(api, object["status"]); });
  return group;
}

Job read_stored_job(Kind kind, const Field& object) {
  Job job = read_job(kind, object);
  job.uid = Symbol{uid_of(object["metadata"])};
  job.memory = read_memory(object["metadata"]["annotations"], job.uid.view());
  // Of a service that is no gang, and of a job that makes no more pods, no pod is planned ahead.
  const auto may_be_gang = [&](const Role& role) { return role.marks->gang || job.marks->gang; };
  const bool plans_ahead = !job.stopped && (job.can_be_suspended || job_kind_of(kind)->is_gang ||
                                            std::ranges::any_of(job.roles, may_be_gang));
  for (Role& role : job.roles) {
    role.pod = plans_ahead ? role.pod : Rare<Pod>{};
  }
  return job;
}

Pod read_stored_pod(const Field& object) {
  Pod pod = read_pod(object);
  if (pod.uid.empty()) {
    pod.uid = uid_of(object["metadata"]);
  }
  return pod;
}

}  // namespace

Symbol resource_meant_by(const Symbol& key) {
  constexpr std::string_view kRequests = "requests.";
  if (key.view() == "count/pods") {
    return pods_resource();
  }
  return key.view().starts_with(kRequests) && key.view() != kRequests
             ? Symbol{key.view().substr(kRequests.size())}
             : key;
}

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

std::optional<int> minor_version_in(std::string_view version) {
  constexpr std::string_view kMajor = "v1.";
  int minor = 0;
  const bool found =
      version.starts_with(kMajor) &&
      std::from_chars(version.begin() + kMajor.size(), version.end(), minor).ec == std::errc{};
  return found ? std::optional{minor} : std::nullopt;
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
    case Kind::VolcanoPodGroup:
    case Kind::NativePodGroup:
      return read_pod_group(api_of(kind), object);
    case Kind::Queue:
      return read_queue(object);
    case Kind::Reservation:
      return read_reservation(object);
    case Kind::Budget:
      return read_budget(object);
    case Kind::Job:
    case Kind::JobSet:
    case Kind::TrainJob:
    case Kind::LeaderWorkerSet:
    case Kind::PyTorchJob:
    case Kind::MpiJob:
    case Kind::RayCluster:
    case Kind::RayJob:
    case Kind::SparkApplication:
    case Kind::Deployment:
    case Kind::StatefulSet:
      return read_stored_job(kind, object);
    case Kind::PriorityClass:
      return PriorityClass{.name = metadata["name"].symbol(),
                           .value = object["value"].int32(),
                           .never_preempts = object["preemptionPolicy"].text() == "Never",
                           .global_default = object["globalDefault"].boolean()};
    case Kind::Volume:
      return read_volume(object);
    case Kind::VolumeClaim:
      return VolumeClaim{.ns = namespace_of(metadata),
                         .name = metadata["name"].symbol(),
                         .volume = object["spec"]["volumeName"].symbol()};
    case Kind::DeviceClass:
      return read_device_class(object);
    case Kind::ResourceSlice:
      return read_slice(object);
    case Kind::ResourceClaim:
      return read_resource_claim(object);
    case Kind::ClaimTemplate:
      return read_claim_template(object);
    case Kind::DeviceTaintRule:
      return read_taint_rule(object);
    case Kind::ProvisioningRequest:
    case Kind::CapacityBuffer:
    case Kind::PodTemplate:
      return read_order_part(kind, object);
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
  if (info_of(kind).scope == KindScope::Namespace) {
    attempt(ignored, [&] { identity.ns = namespace_of(object["metadata"]); });
  }
  return identity;
}

std::string title_of(const Removal& identity) {
  std::string title{info_of(identity.kind).name};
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
