#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "muster/kube/delegation.hpp"
#include "muster/server/certificates.hpp"
#include "muster/server/loop.hpp"
#include "muster/server/response.hpp"

namespace muster::server {

/// Hands a standby's requests for views to the leader, since only the leader knows why work waits.
///
/// The leader is the pod that the Lease names. Replicas share one serving certificate, and know
/// each other by it in both directions, so no further Secret is needed.
class Relay {
 public:
  struct Options {
    std::string pod_namespace;
    std::uint16_t port = 0;  ///< for a pod with no port named https
  };

  Relay(Loop& loop, kube::ApiServer& server, const Certificates& certificates, Options options,
        const std::stop_token& stop)
      : loop_(loop),
        certificates_(certificates),
        options_(std::move(options)),
        stop_(stop),
        api_(server, stop) {}

  /// `then` runs on the loop. It gets nothing if the leader gave no answer.
  void ask(const std::string& lease_holder, const codec::RelayedRequest& request,
           const std::function<void(std::optional<Response>)>& then);

 private:
  struct Link {
    Link(kube::Access access, const std::stop_token& stop)
        : server(std::move(access)), connection(server, stop) {}
    kube::ApiServer server;
    kube::ApiConnection connection;
  };

  // These run on the worker, which alone uses what follows `stop_`.
  std::optional<Response> call(const std::string& holder, const std::string& body);
  void connect(const std::string& holder);

  Loop& loop_;
  const Certificates& certificates_;
  const Options options_;
  const std::stop_token stop_;
  kube::ApiConnection api_;
  std::string holder_;
  std::unique_ptr<Link> link_;
  Loop::Clock::time_point rest_until_;
  std::string last_trouble_;
};

}  // namespace muster::server
