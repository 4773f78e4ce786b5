#pragma once

#include <memory>
#include <string>

#include "muster/codec/delegation.hpp"
#include "openssl.hpp"

namespace muster::server {

/// Empty unless the subject has exactly one.
std::string common_name(const X509* certificate);
/// Its first DNS name, else its first IP address, else empty.
std::string first_host_of(const X509* certificate);

/// Knows the API server's front proxy by its certificate. Its CAs are kept apart from --client-ca,
/// so that neither vouches for the other's callers. Any thread may call it.
class FrontProxyTrust {
 public:
  explicit FrontProxyTrust(codec::FrontProxy settings);

  [[nodiscard]] const codec::FrontProxy& settings() const { return settings_; }
  [[nodiscard]] bool vouches_for(const SSL* session) const;

 private:
  codec::FrontProxy settings_;
  std::unique_ptr<X509_STORE, openssl::Deleter<X509_STORE_free>> authorities_;
};

}  // namespace muster::server
