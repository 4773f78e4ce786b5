#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "muster/kube/source.hpp"
#include "muster/model/settings.hpp"
#include "muster/server/certificates.hpp"

namespace muster::server {

struct ListenAddress {
  std::string host = "127.0.0.1";  ///< with no brackets
  std::uint16_t port = 8443;       ///< 0 takes any free one
};

struct ServiceOptions {
  ListenAddress listen;
  TlsFiles tls;
  std::string verb_client;
  Settings settings;
  bool views = false;
  std::string replica_namespace;  ///< of the pods that take turns at the Lease
};

using SourceFactory = std::function<std::unique_ptr<kube::Source>(kube::Strand&)>;

/// Runs Muster until SIGTERM or SIGINT. Throws `kube::ConfigError` if it cannot start.
void serve(const ServiceOptions& options, const SourceFactory& make_source);

}  // namespace muster::server
