#include "manifests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "figures.hpp"

namespace muster::bench {
namespace {

using Values = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// Replaces each `<key>`. A format string would need every brace of the JSON doubled.
std::string fill(std::string_view pattern, Values values) {
  std::string text;
  text.reserve(2 * pattern.size());
  for (std::size_t open = 0; (open = pattern.find('<')) != std::string_view::npos;) {
    const std::size_t close = pattern.find('>', open);
    const std::string_view key = pattern.substr(open + 1, close - open - 1);
    const auto* found = std::ranges::find(values, key, &Values::value_type::first);
    require(found != values.end(), "a pattern has a key with no value");
    text.append(pattern.substr(0, open)).append(found->second);
    pattern.remove_prefix(close + 1);
  }
  return text.append(pattern);
}

/// A watch has one object a line.
std::string one_line(std::string text) {
  std::erase(text, '\n');
  return text;
}

std::string repeated(std::string_view pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text.append(i == 0 ? "" : ",").append(fill(pattern, {{"i", std::to_string(i)}}));
  }
  return text;
}

std::string pod_pattern() {
  const std::string managed_env =
      repeated(R"("k:{\"name\":\"SETTING_<i>\"}":{".":{},"f:name":{},"f:value":{}})", 12);
  const std::string env = repeated(R"({"name":"SETTING_<i>","value":"a-typical-value-<i>"})", 12);
  return one_line(R"({"metadata":{"name":"<name>","generateName":"<owner>-","namespace":"<ns>",
"uid":"<uid>","resourceVersion":"1","creationTimestamp":"2026-01-01T10:00:00Z",
"labels":{<group>"app":"<owner>","app.kubernetes.io/part-of":"<ns>","tier":"backend"},
"annotations":{<min-member>"prometheus.io/scrape":"true","prometheus.io/port":"9090"},
"ownerReferences":[{"apiVersion":"apps/v1","kind":"<owner-kind>","name":"<owner>",
"uid":"<owner-uid>","controller":true,"blockOwnerDeletion":true}],
"managedFields":[{"manager":"kube-controller-manager","operation":"Update","apiVersion":"v1",
"time":"2026-01-01T10:00:00Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{
"f:generateName":{},"f:labels":{".":{},"f:app":{},"f:tier":{}},"f:ownerReferences":{".":{}}},
"f:spec":{"f:containers":{"k:{\"name\":\"main\"}":{".":{},"f:env":{)" +
                  managed_env + R"(},
"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{".":{},"f:limits":{".":{},
"f:memory":{}},"f:requests":{".":{},"f:cpu":{},"f:memory":{}}},"f:volumeMounts":{".":{}}}},
"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:volumes":{".":{}}}}},
{"manager":"kubelet","operation":"Update","apiVersion":"v1","time":"2026-01-01T10:00:05Z",
"fieldsType":"FieldsV1","subresource":"status","fieldsV1":{"f:status":{"f:conditions":{
"k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:status":{},"f:type":{}},
"k:{\"type\":\"Initialized\"}":{".":{},"f:lastTransitionTime":{},"f:status":{},"f:type":{}}},
"f:containerStatuses":{},"f:hostIP":{},"f:phase":{},"f:podIP":{},"f:startTime":{}}}}]},
"spec":{<placement>"priority":<priority>,"schedulerName":"default-scheduler",
"containers":[{"name":"main","image":"images.example/team/service:1.42.0",
"args":["--config=/etc/service/config.yaml"],"ports":[{"containerPort":8080,"protocol":"TCP"}],
"env":[)" + env + R"(],"resources":<resources>,
"volumeMounts":[{"name":"config","mountPath":"/etc/service"},{"name":"scratch","mountPath":"/tmp"},
{"name":"kube-api-access","readOnly":true,
"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount"}],
"readinessProbe":{"httpGet":{"path":"/ready","port":8080,"scheme":"HTTP"},"periodSeconds":10},
"terminationMessagePath":"/dev/termination-log","imagePullPolicy":"IfNotPresent"}],
"volumes":[{"name":"config","configMap":{"name":"<owner>","defaultMode":420}},
{"name":"scratch","emptyDir":{}},{"name":"kube-api-access","projected":{"defaultMode":420,
"sources":[{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"}},
{"configMap":{"name":"kube-root-ca.crt","items":[{"key":"ca.crt","path":"ca.crt"}]}},
{"downwardAPI":{"items":[{"path":"namespace","fieldRef":{"fieldPath":"metadata.namespace"}}]}}]}}],
"tolerations":[{"key":"node.kubernetes.io/not-ready","operator":"Exists","effect":"NoExecute",
"tolerationSeconds":300},{"key":"node.kubernetes.io/unreachable","operator":"Exists",
"effect":"NoExecute","tolerationSeconds":300}],
"restartPolicy":"Always","terminationGracePeriodSeconds":30,"dnsPolicy":"ClusterFirst",
"serviceAccountName":"default","securityContext":{},"preemptionPolicy":"PreemptLowerPriority"},
"status":<status>})");
}

std::string status_of(const PodShape& pod, std::string_view resources) {
  static const std::string running = one_line(R"({"phase":"Running","conditions":[
{"type":"Initialized","status":"True","lastTransitionTime":"2026-01-01T10:00:01Z"},
{"type":"Ready","status":"True","lastTransitionTime":"2026-01-01T10:00:05Z"},
{"type":"ContainersReady","status":"True","lastTransitionTime":"2026-01-01T10:00:05Z"},
{"type":"PodScheduled","status":"True","lastTransitionTime":"2026-01-01T10:00:00Z"}],
"hostIP":"192.0.2.1","podIP":"192.0.2.2","startTime":"2026-01-01T10:00:01Z","qosClass":"Burstable",
"containerStatuses":[{"name":"main","state":{"running":{"startedAt":"2026-01-01T10:00:03Z"}},
"ready":true,"restartCount":0,"image":"images.example/team/service:1.42.0","started":true,
"containerID":"containerd://0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
"resources":<resources>}]})");
  if (!pod.node.empty()) {
    return fill(running, {{"resources", resources}});
  }
  if (!pod.gated && !pod.refused) {
    return R"({"phase":"Pending"})";
  }
  return fill(R"({"phase":"Pending","conditions":[{"type":"PodScheduled","status":"False",)"
              R"("reason":"<reason>"}]})",
              {{"reason", pod.gated ? "SchedulingGated" : "Unschedulable"}});
}

/// The pattern with `<>` replaced; nothing if the value is empty.
std::string if_set(std::string_view pattern, std::string_view value) {
  return value.empty() ? "" : fill(pattern, {{"", value}});
}

}  // namespace

std::string uid_of(std::string_view ns, std::string_view name) {
  const std::size_t high = std::hash<std::string_view>{}(ns);
  const std::size_t low = std::hash<std::string_view>{}(name);
  return fmt::format("{:08x}-{:04x}-4000-{:04x}-{:012x}", high >> 32U, high & 0xFFFFU, low >> 48U,
                     low & 0xFFFF'FFFF'FFFFU);
}

std::string pod_json(const PodShape& pod) {
  static const std::string pattern = pod_pattern();
  const std::string gpus =
      if_set(R"(,"nvidia.com/gpu":"<>")", pod.gpus == 0 ? "" : std::to_string(pod.gpus));
  const std::string resources =
      fill(R"({"limits":{"memory":"8Gi"<gpus>},"requests":{"cpu":"<cpu>m","memory":"4Gi"<gpus>}})",
           {{"cpu", std::to_string(pod.millicores)}, {"gpus", gpus}});
  const std::string placement =
      if_set(R"("nodeName":"<>",)", pod.node) +
      if_set(R"("activeDeadlineSeconds":<>,)",
             pod.limit_seconds == 0 ? "" : std::to_string(pod.limit_seconds)) +
      if_set(
          R"("resourceClaims":[{"name":"a","resourceClaimName":"<>-0"},{"name":"b","resourceClaimName":"<>-1"}],)",
          pod.claims ? pod.name : "") +
      if_set(R"("nodeSelector":{"topology.kubernetes.io/zone":"<>"},)", pod.zone) +
      (pod.gated ? R"("schedulingGates":[{"name":"muster.scheduler/admission"}],)" : "");
  const std::string min_member = pod.min_member == 0 ? "" : std::to_string(pod.min_member);
  return fill(pattern,
              {{"name", pod.name},
               {"ns", pod.ns},
               {"uid", uid_of(pod.ns, pod.name)},
               {"owner", pod.owner},
               {"owner-kind", pod.owner_kind},
               {"owner-uid", uid_of(pod.ns, pod.owner)},
               {"group", if_set(R"("scheduling.x-k8s.io/pod-group":"<>",)", pod.group)},
               {"min-member", if_set(R"("muster.scheduler/min-member":"<>",)", min_member)},
               {"placement", placement},
               {"priority", std::to_string(pod.priority)},
               {"resources", resources},
               {"status", status_of(pod, resources)}});
}

std::string job_json(PodShape pod, std::size_t pods, std::string_view user) {
  pod.node.clear();
  return fill(one_line(R"({"metadata":{"name":"<name>","namespace":"<ns>","uid":"<uid>",
"resourceVersion":"1","annotations":{"muster.scheduler/user":"<user>"}},
"spec":{"parallelism":<pods>,"completions":<pods>,"template":<pod>}})"),
              {{"name", pod.owner},
               {"ns", pod.ns},
               {"uid", uid_of(pod.ns, pod.owner)},
               {"user", std::string{user}},
               {"pods", std::to_string(pods)},
               {"pod", pod_json(pod)}});
}

std::string suspended_job_json(PodShape pod, std::size_t pods) {
  pod.group.clear();
  pod.gated = false;
  return fill(one_line(R"({"metadata":{"name":"<name>","namespace":"<ns>","uid":"<uid>",
"resourceVersion":"1","creationTimestamp":"2026-01-01T10:00:00Z","annotations":{
"muster.scheduler/gang":"true","muster.scheduler/suspended-by-muster":"waiting"}},
"spec":{"suspend":true,"parallelism":<pods>,"completions":<pods>,"template":<pod>}})"),
              {{"name", pod.name},
               {"ns", pod.ns},
               {"uid", uid_of(pod.ns, pod.name)},
               {"pods", std::to_string(pods)},
               {"pod", pod_json(pod)}});
}

std::string node_json(std::string_view name, std::string_view zone, std::size_t revision,
                      std::size_t gpus) {
  static const std::string images = repeated(
      R"({"names":["images.example/team/service-<i>@sha256:0123456789abcdef0123456789abcdef)"
      R"(0123456789abcdef0123456789abcdef","images.example/team/service-<i>:1"],"sizeBytes":1000})",
      40);
  static const std::string pattern = one_line(R"({"metadata":{"name":"<name>","resourceVersion":"1",
"labels":{"kubernetes.io/hostname":"<name>","kubernetes.io/os":"linux","kubernetes.io/arch":"amd64",
"topology.kubernetes.io/zone":"<zone>","revision":"<revision>"}},"spec":{},
"status":{"allocatable":{"cpu":"64","memory":"512Gi","nvidia.com/gpu":"<gpus>","pods":"110",
"ephemeral-storage":"900Gi","hugepages-2Mi":"0"},
"conditions":[{"type":"Ready","status":"True"}],"images":[<images>]}})");
  return fill(pattern, {{"name", name},
                        {"zone", zone},
                        {"revision", std::to_string(revision)},
                        {"images", images},
                        {"gpus", std::to_string(gpus)}});
}

std::string device_class_json() {
  return one_line(
      R"({"metadata":{"name":"gpu.nvidia.com"},"spec":{"extendedResourceName":"nvidia.com/gpu",
"selectors":[{"cel":{"expression":"device.attributes['gpu.nvidia.com'].type == 'gpu'"}}]}})");
}

std::string slice_json(std::string_view node) {
  static const std::string pattern =
      one_line(R"({"metadata":{"name":"<node>"},"spec":{"driver":"gpu.nvidia.com",
"nodeName":"<node>","pool":{"name":"<node>","generation":1,"resourceSliceCount":1},"devices":[)") +
      repeated(one_line(R"({"name":"gpu-<i>","capacity":{"memory":{"value":"80Gi"}},"attributes":{
"type":{"string":"gpu"},"uuid":{"string":"GPU-5f1c2a9e-7b3d-4c8a-9e21-00000000000<i>"},"brand":{"string":"Nvidia"},
"productName":{"string":"NVIDIA H100 80GB HBM3"},"architecture":{"string":"Hopper"},
"cudaComputeCapability":{"version":"9.0.0"},"driverVersion":{"version":"570.86.15"},
"resource.kubernetes.io/pcieRoot":{"string":"pci0000:0<i>"}}})"),
               8) +
      "]}}";
  return fill(pattern, {{"node", node}});
}

std::string claim_json(const PodShape& pod, std::size_t which, std::size_t device) {
  static const std::string pattern =
      one_line(R"({"metadata":{"name":"<pod>-<which>","namespace":"<ns>",
"resourceVersion":"<which><device>","ownerReferences":[{"kind":"Pod","name":"<pod>","uid":"<uid>"}]},
"spec":{"devices":{"requests":[{"name":"gpu","exactly":{"deviceClassName":"gpu.nvidia.com","count":1}}]}},
"status":{"reservedFor":[{"resource":"pods","name":"<pod>","uid":"<uid>"}],"allocation":{"devices":{"results":
[{"request":"gpu","driver":"gpu.nvidia.com","pool":"<node>","device":"gpu-<device>"}]},"nodeSelector":
{"nodeSelectorTerms":[{"matchFields":[{"key":"metadata.name","operator":"In","values":["<node>"]}]}]}}}})");
  return fill(pattern, {{"pod", pod.name},
                        {"ns", pod.ns},
                        {"uid", uid_of(pod.ns, pod.name)},
                        {"node", pod.node},
                        {"which", std::to_string(which)},
                        {"device", std::to_string(device)}});
}

std::string namespace_json(std::string_view name) {
  return if_set(R"({"metadata":{"name":"<>","labels":{"muster.scheduler/queue":"<>"}}})", name);
}

std::string queue_json(std::string_view name, std::string_view spec, std::string_view status) {
  return fill(R"({"metadata":{"name":"<name>"},"spec":<spec>,"status":<status>})",
              {{"name", name}, {"spec", spec}, {"status", status}});
}

std::string pod_group_json(std::string_view ns, std::string_view name, std::size_t min_member,
                           std::string_view status) {
  return fill(R"({"metadata":{"name":"<name>","namespace":"<ns>","uid":"<uid>",)"
              R"("creationTimestamp":"2026-01-01T10:00:00Z"},"spec":{"minMember":<size>},)"
              R"("status":<status>})",
              {{"name", name},
               {"ns", ns},
               {"uid", uid_of(ns, name)},
               {"size", std::to_string(min_member)},
               {"status", status}});
}

std::string budget_json(std::string_view ns, std::string_view app) {
  return fill(R"({"metadata":{"name":"<app>","namespace":"<ns>"},)"
              R"("spec":{"selector":{"matchLabels":{"app":"<app>"}}},)"
              R"("status":{"disruptionsAllowed":1}})",
              {{"ns", ns}, {"app", app}});
}

std::string event_json(std::string_view type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

}  // namespace muster::bench
