#include "muster/kube/requests.hpp"

#include <fmt/format.h>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <stdexcept>

namespace muster::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration kListTimeout = 65s;
constexpr Duration kWatchGrace = 5s;
/// The server gives up before we do, so a write does not land after we have read its outcome.
constexpr std::string_view kWriteQuery = "?timeout=10s";
constexpr std::string_view kDeviceApi = "/apis/resource.k8s.io/v1";
constexpr Duration kWriteTimeout = 12s;

std::string escaped(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

/// The server decodes a path before it splits it, so escaping cannot make these names safe.
std::string segment(std::string_view name) {
  if (name.empty() || name == "." || name == ".." || name.find('/') != std::string_view::npos) {
    throw std::invalid_argument{fmt::format("\"{}\" is not an object's name", name)};
  }
  return escaped(name);
}

std::string_view api_path(GroupApi api) {
  return api == GroupApi::Volcano ? "/apis/scheduling.volcano.sh/v1beta1"
                                  : "/apis/scheduling.x-k8s.io/v1alpha1";
}

std::string pod_path(const PodRef& pod, std::string_view subresource) {
  return fmt::format("/api/v1/namespaces/{}/pods/{}{}", segment(pod.ns.view()), segment(pod.name),
                     subresource);
}

std::string parameter(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format("&{}={}", name, escaped(value));
}

struct Addresser {
  std::string_view host;
  Time now;

  static ApiRequest to(Method method, std::string path, codec::Body body) {
    return {.method = method,
            .target = std::move(path.append(kWriteQuery)),
            .body = std::move(body),
            .timeout = kWriteTimeout};
  }

  ApiRequest operator()(const BindPod& action) const {
    return to(Method::Post, pod_path(action.pod, "/binding"), codec::encode_action(action));
  }
  ApiRequest operator()(const ReadPod& action) const {
    return to(Method::Get, pod_path(action.pod, ""), {});
  }
  ApiRequest operator()(const EvictPod& action) const {
    return to(Method::Post, pod_path(action.pod, "/eviction"), codec::encode_action(action));
  }
  ApiRequest operator()(const WakePod& action) const {
    return to(Method::Patch, pod_path(action.pod, "/status"), codec::encode_action(action));
  }
  ApiRequest operator()(const ClearNomination& action) const {
    return to(Method::Patch, pod_path(action.pod, "/status"), codec::encode_action(action));
  }
  ApiRequest operator()(const MarkFailedLaunch& action) const {
    return to(Method::Patch, pod_path(action.pod, "/status"), codec::encode_action(action));
  }
  ApiRequest operator()(const ExplainGate& action) const {
    return to(Method::Patch, pod_path(action.pod, "/status"), codec::encode_action(action));
  }
  ApiRequest operator()(const OpenGate& action) const {
    return to(Method::Patch, pod_path(action.pod, ""), codec::encode_action(action));
  }
  ApiRequest operator()(const SaveMemory& action) const {
    const std::string all = collection_of(action.kind).path;
    const std::size_t plural = all.rfind('/');
    return to(Method::Patch,
              fmt::format("{}/namespaces/{}{}/{}{}", all.substr(0, plural),
                          segment(action.object.ns.view()), all.substr(plural),
                          segment(action.object.name), action.kind == Kind::Pod ? "/status" : ""),
              codec::encode_action(action));
  }
  ApiRequest operator()(const WriteGroupStatus& action) const {
    return to(Method::Patch,
              fmt::format("{}/namespaces/{}/podgroups/{}/status", api_path(action.api),
                          segment(action.ns.view()), segment(action.name.view())),
              codec::encode_action(action));
  }
  ApiRequest operator()(const WriteQueueStatus& action) const {
    return to(
        Method::Patch,
        fmt::format("{}/{}/status", collection_of(Kind::Queue).path, segment(action.name.view())),
        codec::encode_action(action));
  }
  ApiRequest operator()(const ClearClaim& action) const {
    return to(Method::Patch,
              fmt::format("{}/namespaces/{}/resourceclaims/{}/status", kDeviceApi,
                          segment(action.ns.view()), segment(action.name.view())),
              codec::encode_action(action));
  }
  ApiRequest operator()(const RecordEvent& action) const {
    return to(Method::Post,
              fmt::format("/api/v1/namespaces/{}/events", segment(action.pod.ns.view())),
              codec::encode_action(action, host, now));
  }
  ApiRequest operator()(const AnswerBind& /*action*/) const { return not_a_call(); }
  ApiRequest operator()(const Note& /*action*/) const { return not_a_call(); }

  [[noreturn]] static ApiRequest not_a_call() {
    throw std::logic_error{"the action is not for the API server"};
  }
};

Collection group_collection(GroupApi api, std::string_view label, std::string resource) {
  return {.label = label,
          .resource = std::move(resource),
          .path = fmt::format("{}/podgroups", api_path(api)),
          .served = Served::IfInstalled};
}

Collection device_collection(std::string_view label, std::string_view plural) {
  return {.label = label,
          .resource = fmt::format("{}.resource.k8s.io", plural),
          .path = fmt::format("{}/{}", kDeviceApi, plural),
          .served = Served::IfEnabled};
}

Collection volume_collection(std::string_view label) {
  return {.label = label,
          .resource = fmt::format("{}s", label),
          .path = fmt::format("/api/v1/{}s", label),
          .served = Served::IfEnabled};
}

}  // namespace

Collection collection_of(Kind kind) {
  switch (kind) {
    case Kind::Node:
      return {.label = "node", .resource = "nodes", .path = "/api/v1/nodes"};
    case Kind::Namespace:
      return {.label = "namespace", .resource = "namespaces", .path = "/api/v1/namespaces"};
    case Kind::Pod:
      return {.label = "pod", .resource = "pods", .path = "/api/v1/pods"};
    case Kind::PodGroup:
      return group_collection(GroupApi::SchedulerPlugins, "podgroup",
                              "podgroups.scheduling.x-k8s.io");
    case Kind::VolcanoPodGroup:
      return group_collection(GroupApi::Volcano, "volcano-podgroup",
                              "podgroups.scheduling.volcano.sh");
    case Kind::Queue:
      return {.label = "queue",
              .resource = "queues.muster.scheduler",
              .path = "/apis/muster.scheduler/v1alpha1/queues",
              .served = Served::IfInstalled};
    case Kind::Job:
      return {.label = "job",
              .resource = "jobs.batch",
              .path = "/apis/batch/v1/jobs",
              .served = Served::IfEnabled};
    case Kind::PriorityClass:
      return {.label = "priorityclass",
              .resource = "priorityclasses.scheduling.k8s.io",
              .path = "/apis/scheduling.k8s.io/v1/priorityclasses",
              .served = Served::IfEnabled};
    case Kind::Volume:
      return volume_collection("persistentvolume");
    case Kind::VolumeClaim:
      return volume_collection("persistentvolumeclaim");
    case Kind::DeviceClass:
      return device_collection("deviceclass", "deviceclasses");
    case Kind::ResourceSlice:
      return device_collection("resourceslice", "resourceslices");
    case Kind::ResourceClaim:
      return device_collection("resourceclaim", "resourceclaims");
    case Kind::ClaimTemplate:
      return device_collection("resourceclaimtemplate", "resourceclaimtemplates");
    case Kind::Budget:
    case Kind::Count:
      break;
  }
  return {.label = "poddisruptionbudget",
          .resource = "poddisruptionbudgets.policy",
          .path = "/apis/policy/v1/poddisruptionbudgets"};
}

Collection lease_collection(std::string_view ns, std::string_view name) {
  return {.label = "lease",
          .resource = "leases.coordination.k8s.io",
          .path = fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", segment(ns)),
          .field_selector = fmt::format("metadata.name={}", name)};
}

ApiRequest list_request(const Collection& collection, std::size_t limit,
                        std::string_view continue_token) {
  // With resourceVersion=0 the server would ignore the limit, and might answer from the past.
  return {.target = fmt::format("{}?limit={}{}{}", collection.path, limit,
                                parameter("continue", continue_token),
                                parameter("fieldSelector", collection.field_selector)),
          .timeout = kListTimeout};
}

ApiRequest watch_request(const Collection& collection, std::string_view resource_version,
                         Duration lasting) {
  return {.target = fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}{}{}",
                                collection.path, lasting / 1s,
                                parameter("resourceVersion", resource_version),
                                parameter("fieldSelector", collection.field_selector)),
          .timeout = lasting + kWatchGrace};
}

ApiRequest action_request(const Action& action, std::string_view host, Time now) {
  return std::visit(Addresser{host, now}, action);
}

std::optional<ApiRequest> fallback_request(const Action& action, ApiRequest request) {
  const auto* write = std::get_if<WriteGroupStatus>(&action);
  if (write == nullptr || write->api != GroupApi::Volcano) {
    return std::nullopt;
  }
  constexpr std::string_view kSubresource = "/status";
  request.target.erase(request.target.rfind(kSubresource), kSubresource.size());
  return request;
}

}  // namespace muster::kube
