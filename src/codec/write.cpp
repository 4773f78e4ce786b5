#include "write.hpp"

#include <boost/json/serialize.hpp>

#include "memory.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/model/names.hpp"
#include "muster/model/quantity.hpp"
#include "saved_jobs.hpp"
#include "words.hpp"

namespace muster::codec {
namespace {

void annotate(json::object& metadata, std::string_view key, const std::string& text) {
  if (!text.empty()) {
    metadata.emplace("annotations", json::object{}).first->value().as_object()[key] = text;
  }
}

json::object write_kind(const Pod& pod) { return write_pod(pod); }

json::object write_kind(const Node& node) {
  json::object spec;
  put(spec, "taints", write_each(node.taints, write_taint<Taint>));
  if (node.unschedulable) {
    spec["unschedulable"] = true;
  }
  json::object metadata = named(node.name.view(), {}, node.labels);
  put(metadata, "creationTimestamp", node.created == Time{} ? "" : format_time(node.created));
  json::object status = object_of("allocatable", write_resources(node.allocatable));
  put(status, "declaredFeatures", write_each(node.features, write_symbol));
  if (node.not_ready) {
    status["conditions"] = list_of({{"type", "Ready"}, {"status", "False"}});
  }
  json::object object = header(Kind::Node, std::move(metadata));
  put(object, "spec", std::move(spec));
  object["status"] = std::move(status);
  return object;
}

json::object write_kind(const Namespace& ns) {
  return header(Kind::Namespace, named(ns.name.view(), {}, ns.labels));
}

json::object write_kind(const Budget& budget) {
  json::object object = header(Kind::Budget, named(budget.name.view(), budget.ns));
  json::object spec;
  if (budget.selector) {
    spec["selector"] = write_selector(*budget.selector);
  }
  put(spec, "unhealthyPodEvictionPolicy", budget.spares_only_ready ? "AlwaysAllow" : "");
  put(object, "spec", std::move(spec));
  object["status"] = object_of("disruptionsAllowed", budget.disruptions_allowed);
  return object;
}

json::object write_kind(const PriorityClass& named_class) {
  json::object object = header(Kind::PriorityClass, named(named_class.name.view()));
  object["value"] = named_class.value;
  put(object, "preemptionPolicy", named_class.never_preempts ? "Never" : "");
  if (named_class.global_default) {
    object["globalDefault"] = true;
  }
  return object;
}

json::object write_kind(const Volume& volume) {
  json::object object = header(Kind::Volume, named(volume.name.view()));
  if (volume.node_affinity) {
    object["spec"] = object_of("nodeAffinity",
                               object_of("required", write_node_affinity(*volume.node_affinity)));
  }
  return object;
}

json::object write_kind(const VolumeClaim& claim) {
  json::object object = header(Kind::VolumeClaim, named(claim.name.view(), claim.ns));
  object["spec"] = object_of("volumeName", claim.volume.view());
  return object;
}

json::object write_kind(const PodGroup& group) {
  json::object metadata = named(group.name.view(), group.ns);
  metadata["uid"] = group.uid;
  metadata["creationTimestamp"] = format_time(group.created);
  annotate(metadata, names::kMemoryAnnotation, write_memory(*group.memory, group.uid));
  put_problem(metadata, group.spec.problem);
  put(metadata, "ownerReferences", write_controller(group.controller));

  json::object spec =
      group.api == GroupApi::Native
          ? object_of("schedulingPolicy",
                      object_of("gang", object_of("minCount", group.spec.min_member)))
          : object_of("minMember", group.spec.min_member);
  put(spec, "minResources", write_resources(group.spec.min_resources));
  put(spec, "priorityClassName", group.spec.priority_class.view());
  if (group.spec.has_network_topology) {
    spec["networkTopology"] = json::object{};
  }
  if (group.spec.timeout) {
    spec["scheduleTimeoutSeconds"] = *group.spec.timeout / std::chrono::seconds{1};
  }
  if (group.spec.queue_is_implicit) {
    spec["queue"] = group.spec.queue.view();
  } else if (!group.spec.queue.empty()) {
    metadata["labels"] = object_of(names::kQueue, group.spec.queue.view());
  }
  json::object object = header(kind_of(group.api), std::move(metadata));
  object["spec"] = std::move(spec);
  object["status"] = write_group_status(group.api, group.status);
  return object;
}

json::object write_kind(const NodeReservation& reservation) {
  const NodeReservationSpec& from = reservation.spec;
  json::object metadata = named(reservation.name.view());
  metadata["creationTimestamp"] = format_time(reservation.created);
  put_problem(metadata, from.problem);
  json::object spec{
      {"start", from.start.text.view()}, {"end", from.end.text.view()}, {"evict", from.evict}};
  put(spec, "nodeSelector", write_labels(from.node_selector));
  if (from.nodes) {
    spec["nodes"] = *from.nodes;
  }
  put(spec, "queues", write_each(from.queues, write_symbol));
  json::object object = header(Kind::Reservation, std::move(metadata));
  object["spec"] = std::move(spec);
  object["status"] = write_reservation_status(reservation.status);
  return object;
}

json::object write_kind(const Queue& queue) {
  json::object metadata = named(queue.name.view(), {}, queue.labels);
  put(metadata, "uid", queue.uid.view());
  put_problem(metadata, queue.spec.problem);
  json::object object = header(Kind::Queue, std::move(metadata));
  object["spec"] = write_queue_spec(queue.spec);
  object["status"] = write_queue_status(queue.status);
  return object;
}

}  // namespace

json::object header(Kind kind, json::object metadata) {
  return {{"apiVersion", info_of(kind).version},
          {"kind", info_of(kind).name},
          {"metadata", std::move(metadata)}};
}

json::object named(std::string_view name, const Symbol& ns, const Labels& labels) {
  json::object metadata = object_of("name", name);
  put(metadata, "namespace", ns.view());
  put(metadata, "labels", write_labels(labels));
  return metadata;
}

json::array write_controller(const Owner& controller) {
  return controller == Owner{} ? json::array{}
                               : list_of({{"kind", controller.kind.view()},
                                          {"name", controller.name.view()},
                                          {"uid", controller.uid.view()},
                                          {"controller", true}});
}

json::object policy_on_disruption(std::string_view action) {
  const json::array conditions = list_of({{"type", "DisruptionTarget"}, {"status", "True"}});
  return object_of("rules", list_of({{"action", action}, {"onPodConditions", conditions}}));
}

void put_controls(json::object& annotations, const Controls& controls) {
  put(annotations, names::kUser, controls.user.view());
  put(annotations, names::kHold, controls.hold.view());
  if (controls.priority) {
    annotations[names::kPriority] = controls.priority->view();
  }
}

void put_problem(json::object& metadata, const std::string& problem) {
  annotate(metadata, kProblemAnnotation, problem);
}

json::object write_requirement(const Requirement& requirement) {
  json::object object{{"key", requirement.key.view()},
                      {"operator", word_for(kOperators, requirement.op)}};
  put(object, "values", write_each(requirement.values, write_symbol));
  return object;
}

json::object write_selector(const Selector& selector) {
  json::object object;
  put(object, "matchExpressions", write_each(selector, write_requirement));
  return object;
}

std::string json_text(const json::value& value) { return valid_utf8(json::serialize(value)); }

json::array list_of(json::object item) {
  json::array list;
  list.emplace_back(std::move(item));
  return list;
}

void put_value(json::object& object, std::string_view key, json::value value) {
  const bool empty = (value.is_string() && value.get_string().empty()) ||
                     (value.is_array() && value.get_array().empty()) ||
                     (value.is_object() && value.get_object().empty());
  if (!empty) {
    object.emplace(key, std::move(value));
  }
}

json::value write_symbol(const Symbol& symbol) { return json::value(symbol.view()); }

json::object write_labels(const Labels& labels) {
  json::object object;
  for (const auto& [key, value] : labels) {
    object.emplace(key.view(), value.view());
  }
  return object;
}

json::object write_resources(const Resources& resources) {
  json::object object;
  for (const auto& [name, amount] : resources) {
    object.emplace(name.view(), format_amount(name, amount));
  }
  return object;
}

json::object write_figures(const Figures& figures) {
  json::object object;
  for (const auto& [name, figure] : figures) {
    object.emplace(name.view(), figure);
  }
  return object;
}

json::object write_queue_spec(const QueueSpec& spec) {
  json::object object;
  put(object, "parent", spec.parent.view());
  put(object, "capability", write_resources(spec.capability));
  put(object, "deserved", write_resources(spec.deserved));
  put(object, "guarantee", write_resources(spec.guarantee));
  if (!spec.per_user.empty()) {
    object["perUser"] = object_of("capability", write_resources(spec.per_user));
  }
  put(object, "state", spec.state == QueueMode::Open ? "" : word_for(kQueueModes, spec.state));
  put(object, "namespaces", write_each(spec.namespaces, write_symbol));
  object["reclaimable"] = spec.reclaimable;
  object["allowExclusive"] = spec.allow_exclusive;
  if (spec.placement) {
    object["placement"] = word_for(kPlacements, *spec.placement);
  }
  if (spec.max_priority) {
    object["maxPriority"] = *spec.max_priority;
  }
  put(object, "defaultTimeLimit", text_of(spec.default_time_limit));
  put(object, "maxTimeLimit", text_of(spec.max_time_limit));
  put(object, "minRunTime", text_of(spec.min_run_time));
  if (spec.weight != 1) {
    object["weight"] = spec.weight;
  }
  return object;
}

json::object write_queue_status(const QueueStatus& status) {
  json::object object;
  if (status.valid) {
    object["valid"] = *status.valid;
  }
  object["message"] = status.message;
  object["used"] = write_resources(status.used);
  object["allocated"] = write_resources(status.allocated);
  object["inqueue"] = write_resources(status.inqueue);
  put(object, "excess", write_resources(status.excess));
  object["waitingPods"] = status.waiting_pods;
  put(object, "queuesInUse", write_each(status.queues_in_use, write_symbol));
  object["usedSummary"] = format_resources(status.used);
  put(object, "resourceHours", write_figures(status.over_time.resource_hours));
  put(object, "pastUse", write_figures(status.over_time.past_use));
  if (status.over_time.measured_at) {
    object["measuredAt"] = format_time(*status.over_time.measured_at);
  }
  return object;
}

json::object write_reservation_status(const NodeReservationStatus& status) {
  json::object object = object_of("nodeCount", status.nodes.size());
  put(object, "phase", status.phase ? word_for(kReservationPhases, *status.phase) : "");
  put(object, "message", status.message);
  put(object, "nodes", write_each(status.nodes, write_symbol));
  put(object, "jobsInTheWay", write_each(status.in_the_way, write_symbol));
  put(object, "clashesWith", write_each(status.clashes, write_symbol));
  return object;
}

json::object write_group_status(GroupApi api, const GroupStatus& status) {
  // In a merge patch, null removes the old phase.
  json::object object{{"phase", nullptr},
                      {"running", status.running},
                      {"succeeded", status.succeeded},
                      {"failed", status.failed}};
  if (status.phase) {
    object["phase"] = word_for(phases_of(api), *status.phase);
  }
  return object;
}

json::object write_object(const Object& object) {
  return std::visit([](const auto& value) { return write_kind(value); }, object);
}

}  // namespace muster::codec
