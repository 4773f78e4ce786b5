#include "muster/kube/delegation.hpp"

#include <stdexcept>

#include "muster/kube/requests.hpp"

namespace muster::kube {
namespace {

/// A person waits for these.
constexpr Duration kDelegationTimeout = std::chrono::seconds{5};

std::string answer_to(ApiConnection& connection, ApiRequest request) {
  request.timeout = kDelegationTimeout;
  ApiReply reply = connection.call(request);
  if (!reply.ok()) {
    throw std::runtime_error{reply.message};
  }
  return std::move(reply.body);
}

}  // namespace

codec::FrontProxy read_front_proxy(ApiConnection& connection) {
  return codec::decode_front_proxy(answer_to(
      connection,
      {.target = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"}));
}

bool review_access(ApiConnection& connection, const std::string& review) {
  return codec::decode_access_review(
      answer_to(connection, {.method = Method::Post,
                             .target = "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                             .body = {.content_type = "application/json", .text = review}}));
}

codec::PodAddress read_pod_address(ApiConnection& connection, const std::string& ns,
                                   const std::string& name) {
  const ReadPod read{.pod = {.ns = Symbol{ns}, .name = name}};
  return codec::decode_pod_address(answer_to(connection, action_request(read, "", Time{})));
}

}  // namespace muster::kube
