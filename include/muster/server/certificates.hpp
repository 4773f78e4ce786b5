#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "muster/codec/delegation.hpp"
#include "muster/model/time.hpp"

struct ssl_ctx_st;

namespace muster::server {

struct TlsFiles {
  std::filesystem::path certificate;  ///< empty, with `key`, for a self-signed pair
  std::filesystem::path key;
  std::filesystem::path client_ca;  ///< empty to ask no client for a certificate
};

struct PemPair {
  std::string certificate;
  std::string key;
  friend bool operator==(const PemPair&, const PemPair&) = default;
};

class FrontProxyTrust;

/// One loading of the files. A connection keeps the one that it began with.
struct TlsContext {
  std::shared_ptr<ssl_ctx_st> openssl;
  Time serving_expires;                   ///< of the first certificate of the chain to expire
  std::optional<Time> client_ca_expires;  ///< of the last CA to expire
  PemPair pair;
  std::string host;                                    ///< one that the certificate is good for
  std::shared_ptr<const FrontProxyTrust> front_proxy;  ///< null until it is known
};

/// Valid for a year, for localhost, its two addresses and `host`.
PemPair make_self_signed(const std::string& host);

/// The server's TLS settings, which follow their files.
class Certificates {
 public:
  /// A self-signed certificate names `host`, and is in a temporary file for as long as this lives.
  /// Throws `kube::ConfigError`.
  Certificates(TlsFiles files, const std::string& host);
  Certificates(const Certificates&) = delete;
  Certificates& operator=(const Certificates&) = delete;
  ~Certificates();

  /// Empty if the pair is not self-signed.
  [[nodiscard]] const std::filesystem::path& self_signed_file() const { return self_signed_file_; }
  /// Any thread may call it.
  [[nodiscard]] std::shared_ptr<const TlsContext> current() const;
  /// Reads the files. If they have changed and cannot be used, it says so once and changes nothing.
  void reload();
  /// Call it on the thread that calls `reload`.
  void trust_front_proxy(const codec::FrontProxy& proxy);

 private:
  void load();
  void install(PemPair pair, std::string client_ca);
  void publish_self_signed();

  const TlsFiles files_;
  PemPair pair_;
  std::string client_ca_;
  std::shared_ptr<const FrontProxyTrust> front_proxy_;
  std::string last_problem_;
  std::filesystem::path self_signed_file_;

  mutable std::mutex mutex_;
  std::shared_ptr<const TlsContext> context_;
};

}  // namespace muster::server
