#include "relay.hpp"

#include <stdexcept>
#include <utility>

#include "muster/kube/log.hpp"
#include "muster/server/route_table.hpp"

namespace muster::server {
namespace {

constexpr Duration kRelayTimeout = std::chrono::seconds{10};
/// A leader that has vanished costs one request its timeout, and not every request.
constexpr Duration kRestAfterFailure = std::chrono::seconds{3};

}  // namespace

void Relay::ask(const std::string& lease_holder, const codec::RelayedRequest& request,
                const std::function<void(std::optional<Response>)>& then) {
  const auto answer = std::make_shared<std::optional<Response>>();
  loop_.offload(
      Loop::Worker::Relay,
      [this, answer, lease_holder, body = codec::encode_relayed(request)] {
        *answer = call(lease_holder, body);
      },
      [answer, then] { then(std::move(*answer)); });
}

void Relay::connect(const std::string& holder) {
  // kube-scheduler holds its Lease as HOSTNAME_UUID, and a pod's host name is its name.
  const codec::PodAddress pod =
      kube::read_pod_address(api_, options_.pod_namespace, holder.substr(0, holder.find('_')));
  if (pod.ip.empty()) {
    throw std::runtime_error{"its pod has no IP address"};
  }
  const bool six = pod.ip.find(':') != std::string::npos;
  const auto tls = certificates_.current();
  link_ =
      std::make_unique<Link>(kube::Access{.server = kube::parse_server(fmt::format(
                                              "https://{}:{}", six ? "[" + pod.ip + "]" : pod.ip,
                                              pod.https_port.value_or(options_.port))),
                                          .tls_server_name = tls->host,
                                          .authority = {.text = tls->pair.certificate},
                                          .certificate = {.text = tls->pair.certificate},
                                          .key = {.text = tls->pair.key}},
                             stop_);
}

std::optional<Response> Relay::call(const std::string& holder, const std::string& body) {
  if (std::exchange(holder_, holder) != holder) {
    link_.reset();
  } else if (Loop::Clock::now() < rest_until_) {
    return std::nullopt;
  }
  try {
    if (!link_) {
      connect(holder);
    }
    kube::ApiReply reply = link_->connection.call({.method = kube::Method::Post,
                                                   .target = std::string{kRelayPath},
                                                   .body = {.content_type = kJson, .text = body},
                                                   .timeout = kRelayTimeout});
    // A leader that is stopping refuses the relay itself. That is no answer for the caller.
    const bool about_the_view =
        reply.ok() || reply.body.find(R"("kind":"Status")") != std::string::npos;
    if (reply.status == 0 || !about_the_view) {
      throw std::runtime_error{reply.message};
    }
    last_trouble_.clear();
    rest_until_ = {};
    Response response{.status = reply.status, .body = std::move(reply.body)};
    if (!reply.warning.empty()) {
      response.headers.emplace_back("Warning", std::move(reply.warning));
    }
    if (reply.retry_after) {
      response.headers.emplace_back("Retry-After",
                                    fmt::to_string(*reply.retry_after / std::chrono::seconds{1}));
    }
    return response;
  } catch (const std::exception& error) {
    link_.reset();
    rest_until_ = Loop::Clock::now() + kRestAfterFailure;
    if (std::exchange(last_trouble_, error.what()) != error.what()) {
      log::warning("cannot get the views from the leader {}: {}", holder, error.what());
    }
    return std::nullopt;
  }
}

}  // namespace muster::server
