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

constexpr Duration kWriteTimeout = 12s;
constexpr std::string_view kRecordsPath = "/apis/muster.scheduler/v1alpha1/usagerecords";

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

std::string api_path(std::string_view version) {
  return fmt::format("/{}/{}", KindInfo::group_in(version).empty() ? "api" : "apis", version);
}

std::string collection_path(Kind kind, const Symbol& ns) {
  const KindInfo& info = info_of(kind);
  return fmt::format("{}{}/{}", api_path(info.version),
                     info.scope == KindScope::Namespace ? "/namespaces/" + segment(ns.view()) : "",
                     info.plural);
}

std::string object_path(Kind kind, const Symbol& ns, std::string_view name,
                        std::string_view subresource) {
  return fmt::format("{}/{}{}", collection_path(kind, ns), segment(name), subresource);
}

std::string pod_path(const PodRef& pod, std::string_view subresource) {
  return object_path(Kind::Pod, pod.ns, pod.name, subresource);
}

std::string path_of_job(const auto& action) {
  return object_path(action.kind, action.job.ns, action.job.name, "");
}

std::string parameter(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format("&{}={}", name, escaped(value));
}

std::string selectors_of(const Collection& collection) {
  return parameter("fieldSelector", collection.field_selector) +
         parameter("labelSelector", collection.label_selector);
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
  /// Any other action on a pod.
  ApiRequest operator()(const auto& action) const {
    return to(Method::Patch, pod_path(action.pod, "/status"), codec::encode_action(action));
  }
  ApiRequest operator()(const OpenGate& action) const {
    return to(Method::Patch, pod_path(action.pod, ""), codec::encode_action(action));
  }
  ApiRequest operator()(const SaveMemory& action) const {
    return to(Method::Patch,
              object_path(action.kind, action.object.ns, action.object.name,
                          action.kind == Kind::Pod ? "/status" : ""),
              codec::encode_action(action));
  }
  ApiRequest operator()(const UntrackPod& action) const {
    return to(Method::Get, pod_path(action.pod, ""), {});
  }
  ApiRequest operator()(const ChangeJob& action) const {
    return to(Method::Patch, path_of_job(action), codec::encode_action(action));
  }
  ApiRequest operator()(const ReadOwner& action) const {
    return to(Method::Get, path_of_job(action), {});
  }
  ApiRequest operator()(const TryPod& action) const {
    return to(Method::Get, path_of_job(action), {});
  }
  ApiRequest operator()(const WriteGroupStatus& action) const {
    return to(Method::Patch,
              object_path(kind_of(action.api), action.ns, action.name.view(), "/status"),
              codec::encode_action(action));
  }
  ApiRequest operator()(const WriteQueueStatus& action) const {
    return to(Method::Patch, object_path(Kind::Queue, {}, action.name.view(), "/status"),
              codec::encode_action(action));
  }
  ApiRequest operator()(const WriteReservationStatus& action) const {
    return to(Method::Patch, object_path(Kind::Reservation, {}, action.name.view(), "/status"),
              codec::encode_action(action));
  }
  ApiRequest operator()(const ClearClaim& action) const {
    return to(Method::Patch,
              object_path(Kind::ResourceClaim, action.ns, action.name.view(), "/status"),
              codec::encode_action(action));
  }
  ApiRequest operator()(const CreateOrderPart& action) const {
    return to(Method::Post, collection_path(action.kind, action.owner.ns),
              codec::encode_action(action));
  }
  ApiRequest operator()(const DeleteOrderPart& action) const {
    return to(Method::Delete, object_path(action.kind, action.part.ns, action.part.name, ""),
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

}  // namespace

Collection collection_of(Kind kind) {
  const KindInfo& info = info_of(kind);
  const std::string_view group = KindInfo::group_in(info.version);
  const auto path_in = [&](std::string_view version) {
    return fmt::format("{}/{}", api_path(version), info.plural);
  };
  Collection collection{
      .label = info.label,
      .resource = fmt::format("{}{}{}", info.plural, group.empty() ? "" : ".", group),
      .path = path_in(info.version),
      .label_selector = std::string{info.only_labelled},
      .served = info.served};
  for (const std::string_view version : info.older_versions) {
    if (!version.empty()) {
      collection.other_paths.push_back(path_in(version));
    }
  }
  return collection;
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
                                parameter("continue", continue_token), selectors_of(collection)),
          .timeout = kListTimeout};
}

ApiRequest watch_request(const Collection& collection, std::string_view resource_version,
                         Duration lasting) {
  return {.target =
              fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}{}{}",
                          collection.path, lasting / 1s,
                          parameter("resourceVersion", resource_version), selectors_of(collection)),
          .timeout = lasting + kWatchGrace};
}

ApiRequest list_records_request(const codec::RecordFilter& filter, std::size_t limit,
                                std::string_view continue_token) {
  return list_request(
      {.path = std::string{kRecordsPath}, .label_selector = codec::label_selector_of(filter)},
      limit, continue_token);
}

ApiRequest put_record_request(const codec::UsageRecord& record) {
  const bool is_new = record.version.empty();
  return Addresser::to(is_new ? Method::Post : Method::Put,
                       std::string{kRecordsPath} + (is_new ? "" : "/" + segment(record.name)),
                       {.content_type = "application/json", .text = codec::encode_record(record)});
}

ApiRequest erase_records_request(const codec::RecordFilter& filter) {
  return {.method = Method::Delete,
          .target = fmt::format("{}?labelSelector={}", kRecordsPath,
                                escaped(codec::label_selector_of(filter))),
          .timeout = kListTimeout};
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

std::optional<ApiRequest> sequel_request(const Action& action, std::string_view answer) {
  if (const auto* untrack = std::get_if<UntrackPod>(&action)) {
    std::optional<codec::Body> patch = codec::encode_action(*untrack, answer);
    return patch ? std::optional{Addresser::to(Method::Patch, pod_path(untrack->pod, ""),
                                               std::move(*patch))}
                 : std::nullopt;
  }
  const auto* trial = std::get_if<TryPod>(&action);
  std::optional<codec::Body> pod =
      trial == nullptr ? std::nullopt : codec::encode_action(*trial, answer);
  if (!pod) {
    return std::nullopt;
  }
  ApiRequest request = Addresser::to(
      Method::Post, fmt::format("/api/v1/namespaces/{}/pods", segment(trial->job.ns.view())),
      std::move(*pod));
  request.target += "&dryRun=All";
  return request;
}

}  // namespace muster::kube
