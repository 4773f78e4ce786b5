#include "memory.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/model/names.hpp"
#include "write.hpp"

namespace muster::codec {
namespace {

json::object write_node_term(const NodeTerm& term) {
  json::object object = write_selector(term.labels);
  put(object, "matchFields", write_each(term.fields, write_requirement));
  return object;
}

json::object write_pod_term(const PodTerm& term) {
  json::object object{{"topologyKey", term.topology_key.view()},
                      {"labelSelector", write_selector(term.pods)}};
  put(object, "namespaces", write_each(term.namespaces, write_symbol));
  if (term.namespace_selector) {
    object["namespaceSelector"] = write_selector(*term.namespace_selector);
  }
  return object;
}

json::object write_spread(const SpreadRule& rule, std::string_view when_unsatisfiable) {
  return {{"topologyKey", rule.term.topology_key.view()},
          {"labelSelector", write_selector(rule.term.pods)},
          {"maxSkew", rule.max_skew},
          {"minDomains", rule.min_domains},
          {"whenUnsatisfiable", when_unsatisfiable},
          {"nodeAffinityPolicy", rule.honours_affinity ? "Honor" : "Ignore"},
          {"nodeTaintsPolicy", rule.honours_taints ? "Honor" : "Ignore"}};
}

json::array write_all_spread(const Constraints& constraints) {
  json::array rules;
  for (const SpreadRule& rule : constraints.domain_rules->spread) {
    rules.emplace_back(write_spread(rule, "DoNotSchedule"));
  }
  for (const SpreadRule& rule : constraints.pod_preferences->spread) {
    rules.emplace_back(write_spread(rule, "ScheduleAnyway"));
  }
  return rules;
}

/// `sign` is that of the weights that belong here.
json::object write_pod_affinity(const std::vector<PodTerm>& required,
                                const PodPreferences& preferences, int sign) {
  json::array preferred;
  for (const auto& [weight, term] : preferences.affinity) {
    if (weight * sign > 0) {
      preferred.emplace_back(
          json::object{{"weight", weight * sign}, {"podAffinityTerm", write_pod_term(term)}});
    }
  }
  json::object object;
  put(object, kRequired, write_each(required, write_pod_term));
  put(object, kPreferred, std::move(preferred));
  return object;
}

json::object write_toleration(const Toleration& toleration) {
  json::object object = write_taint(toleration);
  object["operator"] = word_for(kTolerates, toleration.values);
  return object;
}

json::object write_host_port(const HostPort& port) {
  json::object object{
      {"containerPort", port.port}, {"hostPort", port.port}, {"protocol", port.protocol.view()}};
  put(object, "hostIP", port.ip.view());
  return object;
}

void put_constraints(json::object& spec, const Constraints& constraints) {
  json::object node_selector;
  for (const Requirement& requirement : constraints.node_selector) {
    for (const Symbol& value : requirement.values) {
      node_selector[requirement.key.view()] = value.view();
    }
  }
  put(spec, "nodeSelector", std::move(node_selector));
  put(spec, "tolerations", write_each(constraints.tolerations, write_toleration));

  json::object affinity;
  json::object node_affinity;
  if (constraints.node_affinity) {
    node_affinity[kRequired] = write_node_affinity(*constraints.node_affinity);
  }
  put(node_affinity, kPreferred,
      write_each(constraints.preferred_nodes, [](const PreferredNodes& wish) {
        return json::object{{"weight", wish.weight}, {"preference", write_node_term(wish.term)}};
      }));
  put(affinity, "nodeAffinity", std::move(node_affinity));
  const DomainRules& rules = *constraints.domain_rules;
  std::vector<PodTerm> apart = constraints.anti_affinity;
  apart.insert(apart.end(), rules.apart.begin(), rules.apart.end());
  const PodPreferences& preferences = *constraints.pod_preferences;
  put(affinity, "podAntiAffinity", write_pod_affinity(apart, preferences, -1));
  put(affinity, "podAffinity", write_pod_affinity(rules.together, preferences, 1));
  put(spec, "affinity", std::move(affinity));
}

bool needs(const Pod& pod, std::string_view feature) {
  return std::ranges::count(pod.constraints->features, feature, &Symbol::view) > 0;
}

json::array write_owners(const Pod& pod) {
  json::array owners;
  const Owner& controller = pod.controller;
  if (!pod.owner_pod.empty() &&
      (controller.kind.view() != "Pod" || controller.uid != pod.owner_pod)) {
    owners.emplace_back(
        json::object{{"kind", "Pod"}, {"name", kUnknown}, {"uid", pod.owner_pod.view()}});
  }
  for (const json::value& owner : write_controller(controller)) {
    owners.push_back(owner);
  }
  return owners;
}

json::object write_pod_metadata(const Pod& pod) {
  json::object annotations;
  put(annotations, names::kGroupAnnotation, pod.group_annotation.view());
  const auto put_as_written = [&](std::string_view key, const std::optional<Symbol>& text) {
    if (text) {
      annotations[key] = text->view();
    }
  };
  put_as_written(names::kMinMemberAnnotation, pod.min_member);
  put_as_written(names::kTimeLimitAnnotation, pod.time_limit);
  put_as_written(names::kRequiredTopology, pod.topology->required);
  put_as_written(names::kPreferredTopology, pod.topology->preferred);
  put_as_written(names::kSegmentSize, pod.topology->segment_size);
  if (pod.mirror) {
    annotations[kMirrorAnnotation] = kUnknown;
  }
  put(annotations, names::kQuorumAnnotation,
      pod.started_with == 0 ? "" : std::to_string(pod.started_with));
  put(annotations, names::kLeaderGroupSize,
      pod.group_size == 0 ? "" : std::to_string(pod.group_size));
  put(annotations, names::kCheckpointedAt,
      pod.checkpointed_at == Time{} ? "" : format_time(pod.checkpointed_at));
  put(annotations, names::kUntracked, pod.untracked ? "true" : "");
  put(annotations, names::kFailedLaunchAnnotation, pod.failed_launch ? "true" : "");
  put(annotations, names::kStartedInAnnotation, write_started_in(pod.started_in, pod.uid));
  put(annotations, names::kMemoryAnnotation, write_memory(*pod.memory, pod.uid));
  put_controls(annotations, *pod.controls);
  put_scale_down_marks(annotations, pod.scale_down_marks);
  put(annotations, kProblemAnnotation, pod.problem.view());
  json::object metadata = named(pod.name, pod.ns, *pod.labels);
  metadata["uid"] = pod.uid;
  metadata["creationTimestamp"] = format_time(pod.created);
  if (pod.deletion) {
    metadata["deletionTimestamp"] = format_time(*pod.deletion);
  }
  put(metadata, "annotations", std::move(annotations));
  put(metadata, "ownerReferences", write_owners(pod));
  return metadata;
}

/// One container, which asks for the pod's effective request.
json::object write_container(const Pod& pod) {
  json::object requests = write_resources(*pod.request);
  requests.erase(pods_resource().view());
  json::object container{{"name", "all"},
                         {"resources", object_of("requests", std::move(requests))}};
  put(container, "ports", write_each(pod.constraints->host_ports, write_host_port));
  if (needs(pod, kRestartAllFeature)) {
    const json::object exits{{"operator", "NotIn"}, {"values", json::array(1, 0)}};
    container["restartPolicy"] = "Never";
    container["restartPolicyRules"] =
        list_of({{"action", "RestartAllContainers"}, {"exitCodes", exits}});
  }
  return container;
}

json::object write_pod_spec(const Pod& pod) {
  json::object spec{{"schedulerName", pod.scheduler.view()},
                    {"priority", pod.priority},
                    {"containers", list_of(write_container(pod))}};
  put(spec, "nodeName", pod.node.view());
  put_constraints(spec, *pod.constraints);
  if (pod.grace_period != Pod{}.grace_period) {
    spec["terminationGracePeriodSeconds"] = pod.grace_period / std::chrono::seconds{1};
  }
  if (pod.active_deadline) {
    spec["activeDeadlineSeconds"] = *pod.active_deadline / std::chrono::seconds{1};
  }
  if (pod.never_preempts) {
    spec["preemptionPolicy"] = "Never";
  }
  if (needs(pod, kHostNetworkFeature)) {
    spec["hostNetwork"] = true;
    spec["hostUsers"] = false;
  }
  put(spec, "topologySpreadConstraints", write_all_spread(*pod.constraints));
  put(spec, "volumes", write_each(pod.claims->volumes, [](const Symbol& claim) {
        return json::object{{"name", kUnknown},
                            {"persistentVolumeClaim", object_of("claimName", claim.view())}};
      }));
  json::array gates;
  if (pod.gated) {
    gates.emplace_back(object_of("name", names::kGate));
  }
  if (pod.gated_by_other) {
    gates.emplace_back(object_of("name", kUnknown));
  }
  put(spec, "schedulingGates", std::move(gates));
  return spec;
}

json::object write_pod_status(const Pod& pod) {
  json::array conditions;
  if (pod.unschedulable) {
    conditions.emplace_back(json::object{{"type", "PodScheduled"}, {"status", "False"}});
  } else if (pod.bound_at) {
    conditions.emplace_back(json::object{{"type", "PodScheduled"},
                                         {"status", "True"},
                                         {"lastTransitionTime", format_time(*pod.bound_at)}});
  }
  if (pod.ready) {
    conditions.emplace_back(json::object{{"type", "Ready"}, {"status", "True"}});
  }
  if (pod.disrupted) {
    conditions.emplace_back(json::object{{"type", "DisruptionTarget"}, {"status", "True"}});
  }
  json::object status = object_of("phase", word_for(kPodPhases, pod.phase));
  if (pod.unschedulable && pod.bound_at) {
    status["startTime"] = format_time(*pod.bound_at);
  }
  put(status, "reason", pod.failure.view());
  put(status, "nominatedNodeName", pod.nominated_node.view());
  put(status, "conditions", std::move(conditions));
  json::object state;
  if (pod.stalled) {
    state["waiting"] = object_of("reason", "ErrImagePull");
  }
  if (pod.ended_at != Time{}) {
    state["terminated"] = object_of("finishedAt", format_time(pod.ended_at));
  }
  if (!state.empty()) {
    status["containerStatuses"] = list_of(object_of("state", std::move(state)));
  }
  return status;
}

}  // namespace

json::object write_node_affinity(const NodeSelector& affinity) {
  return object_of("nodeSelectorTerms", write_each(affinity, write_node_term));
}

void put_scale_down_marks(json::object& annotations, ScaleDownMarks marks) {
  put(annotations, names::kSafeToEvict, marks.cluster_autoscaler ? "false" : "");
  put(annotations, names::kDoNotDisrupt, marks.karpenter ? "true" : "");
}

json::object write_pod(const Pod& pod) {
  json::object object = header(Kind::Pod, write_pod_metadata(pod));
  json::object spec = write_pod_spec(pod);
  json::object status = write_pod_status(pod);
  put_claim_refs(spec, status, pod.claims->devices);
  object["spec"] = std::move(spec);
  object["status"] = std::move(status);
  return object;
}

}  // namespace muster::codec
