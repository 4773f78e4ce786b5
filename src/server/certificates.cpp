#include "muster/server/certificates.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <cstdlib>
#include <ctime>
#include <fstream>
#include <utility>
#include <vector>

#include "front_proxy.hpp"
#include "muster/kube/files.hpp"
#include "muster/kube/log.hpp"
#include "openssl.hpp"

namespace muster::server {
namespace {

namespace fs = std::filesystem;

/// A stranger makes us hold this much during a handshake.
constexpr long kMaxClientChain = 32'768;

[[noreturn]] void refuse(std::string_view flag, const fs::path& file, std::string_view problem) {
  ERR_clear_error();
  throw kube::ConfigError{fmt::format("{} {}: {}", flag, file.string(), problem)};
}

openssl::Buffer reader_of(const std::string& text) {
  return openssl::Buffer{BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
}

/// Without it, OpenSSL asks the terminal for the password of an encrypted file.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::vector<openssl::Certificate> parse_certificates(const std::string& pem, std::string_view flag,
                                                     const fs::path& file) {
  std::vector<openssl::Certificate> certificates;
  const openssl::Buffer reader = reader_of(pem);
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr)) {
    certificates.emplace_back(certificate);
  }
  const bool read_to_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  if (certificates.empty() || !read_to_end) {
    refuse(flag, file, "expected whole PEM certificates, each from -----BEGIN CERTIFICATE-----");
  }
  ERR_clear_error();
  return certificates;
}

Time expiry_of(const openssl::Certificate& certificate) {
  std::tm parts{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &parts);
  return Time{std::chrono::seconds{timegm(&parts)}};
}

/// kube-scheduler never resumes a session, and says so by leaving this extension out.
int skip_unwanted_ticket(SSL* session, int* /*alert*/, void* /*data*/) {
  const unsigned char* modes = nullptr;
  std::size_t size = 0;
  if (SSL_client_hello_get0_ext(session, TLSEXT_TYPE_psk_kex_modes, &modes, &size) != 1) {
    SSL_set_num_tickets(session, 0);
  }
  return SSL_CLIENT_HELLO_SUCCESS;
}

void configure(SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  // HTTP frames its own messages, so a close without TLS's farewell can cut nothing short unseen.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  // Thousands of held binds keep no buffers.
  SSL_CTX_set_mode(
      context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_max_cert_list(context, kMaxClientChain);
  // Sessions resume by ticket, which costs no memory. A reload makes a new ticket key, so no
  // session outlives the CA that vouched for it.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 1);
  SSL_CTX_set_client_hello_cb(context, skip_unwanted_ticket, nullptr);
  constexpr std::string_view kName = "muster";
  SSL_CTX_set_session_id_context(context, reinterpret_cast<const unsigned char*>(kName.data()),
                                 kName.size());
}

Time use_pair(SSL_CTX* context, const PemPair& pair, const TlsFiles& files) {
  Time expires = kNever;
  const auto chain = parse_certificates(pair.certificate, "--tls-cert", files.certificate);
  for (const openssl::Certificate& certificate : chain) {
    const long used = certificate == chain.front()
                          ? SSL_CTX_use_certificate(context, certificate.get())
                          : SSL_CTX_add1_chain_cert(context, certificate.get());
    if (used != 1) {
      refuse("--tls-cert", files.certificate, "its key or signature is too weak; issue a new one");
    }
    expires = std::min(expires, expiry_of(certificate));
  }
  const openssl::Key key{
      PEM_read_bio_PrivateKey(reader_of(pair.key).get(), nullptr, no_password, nullptr)};
  if (!key) {
    refuse("--tls-key", files.key, "expected a PEM private key with no password");
  }
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    refuse("--tls-key", files.key,
           "it does not match the first certificate of --tls-cert; give that one's key");
  }
  return expires;
}

Time trust_clients(SSL_CTX* context, const std::string& pem, const fs::path& file) {
  Time expires;
  for (const openssl::Certificate& authority : parse_certificates(pem, "--client-ca", file)) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());
    expires = std::max(expires, expiry_of(authority));
  }
  // Trust the given CA even if it is not a root, and then not its siblings.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  return expires;
}

}  // namespace

Certificates::Certificates(TlsFiles files, const std::string& host) : files_(std::move(files)) {
  if (files_.certificate.empty()) {
    pair_ = make_self_signed(host);
  }
  load();
  if (files_.certificate.empty()) {
    publish_self_signed();
  }
}

Certificates::~Certificates() {
  if (!self_signed_file_.empty()) {
    std::error_code ignored;
    fs::remove_all(self_signed_file_.parent_path(), ignored);
  }
}

std::shared_ptr<const TlsContext> Certificates::current() const {
  const std::scoped_lock lock{mutex_};
  return context_;
}

void Certificates::reload() {
  try {
    const auto before = current();
    load();
    last_problem_.clear();
    if (current() != before) {
      log::info("reloaded the TLS files");
    }
  } catch (const kube::ConfigError& error) {
    if (std::exchange(last_problem_, error.what()) != error.what()) {
      log::warning("keeping the old TLS files: {}", error.what());
    }
  }
}

void Certificates::load() {
  PemPair pair = files_.certificate.empty()
                     ? pair_
                     : PemPair{.certificate = kube::read_file(files_.certificate, "--tls-cert"),
                               .key = kube::read_file(files_.key, "--tls-key")};
  std::string client_ca =
      files_.client_ca.empty() ? "" : kube::read_file(files_.client_ca, "--client-ca");
  if (!current() || pair != pair_ || client_ca != client_ca_) {
    install(std::move(pair), std::move(client_ca));
  }
}

void Certificates::trust_front_proxy(const codec::FrontProxy& proxy) {
  if (!front_proxy_ || front_proxy_->settings() != proxy) {
    front_proxy_ = std::make_shared<const FrontProxyTrust>(proxy);
    install(pair_, client_ca_);
    log::info("read the settings of the API server's front proxy");
  }
}

void Certificates::install(PemPair pair, std::string client_ca) {
  TlsContext fresh{.openssl = {SSL_CTX_new(TLS_server_method()), SSL_CTX_free},
                   .pair = pair,
                   .front_proxy = front_proxy_};
  configure(fresh.openssl.get());
  fresh.serving_expires = use_pair(fresh.openssl.get(), pair, files_);
  if (!files_.client_ca.empty()) {
    fresh.client_ca_expires = trust_clients(fresh.openssl.get(), client_ca, files_.client_ca);
  }
  if (!files_.client_ca.empty() || front_proxy_) {
    // A bad certificate counts as none: the open routes still answer, and the others say 401.
    SSL_CTX_set_verify(fresh.openssl.get(), SSL_VERIFY_PEER,
                       [](int, X509_STORE_CTX*) { return 1; });
  }
  fresh.host = first_host_of(SSL_CTX_get0_certificate(fresh.openssl.get()));
  if (fresh.serving_expires < std::chrono::floor<Duration>(std::chrono::system_clock::now())) {
    log::warning("--tls-cert {} has expired, so clients will refuse it; renew it",
                 files_.certificate.string());
  }
  pair_ = std::move(pair);
  client_ca_ = std::move(client_ca);
  const std::scoped_lock lock{mutex_};
  context_ = std::make_shared<const TlsContext>(std::move(fresh));
}

void Certificates::publish_self_signed() {
  std::error_code no_folder;
  std::string folder = fs::temp_directory_path(no_folder) / "muster-XXXXXX";
  const bool made = !no_folder && mkdtemp(folder.data()) != nullptr;
  const fs::path file = fs::path{folder} / "tls.crt";
  if (!made || !(std::ofstream{file} << pair_.certificate << std::flush)) {
    throw kube::ConfigError{
        "cannot save a self-signed certificate; set $TMPDIR, or give --tls-cert and --tls-key"};
  }
  self_signed_file_ = file;
}

}  // namespace muster::server
