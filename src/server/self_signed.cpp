#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <random>

#include "muster/kube/config_error.hpp"
#include "muster/server/certificates.hpp"
#include "openssl.hpp"

namespace muster::server {
namespace {

constexpr long kHour = 3600;
constexpr long kYear = kHour * 24 * 365;

void require(bool succeeded) {
  if (!succeeded) {
    throw kube::ConfigError{"cannot make a self-signed certificate; give --tls-cert and --tls-key"};
  }
}

void add_extension(X509* certificate, int id, const std::string& value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, certificate, certificate, nullptr, nullptr, 0);
  const openssl::Extension extension{X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str())};
  require(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
}

std::string alternative_names(const std::string& host) {
  in6_addr address{};
  const bool is_address = inet_pton(AF_INET, host.c_str(), &address) == 1 ||
                          inet_pton(AF_INET6, host.c_str(), &address) == 1;
  return std::string{"DNS:localhost,IP:127.0.0.1,IP:::1,"} + (is_address ? "IP:" : "DNS:") + host;
}

template <typename Write>
std::string to_pem(Write write) {
  const openssl::Buffer buffer{BIO_new(BIO_s_mem())};
  require(buffer && write(buffer.get()) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(buffer.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

}  // namespace

PemPair make_self_signed(const std::string& host) {
  const openssl::Key key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  const openssl::Certificate owner{X509_new()};
  require(key && owner);
  X509* certificate = owner.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), std::random_device{}() + 1ULL);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kHour);
  X509_gmtime_adj(X509_getm_notAfter(certificate), kYear);
  X509_NAME* name = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("muster"), -1, -1, 0);
  X509_set_issuer_name(certificate, name);
  X509_set_pubkey(certificate, key.get());
  add_extension(certificate, NID_subject_alt_name,
                alternative_names(host.empty() ? "localhost" : host));
  add_extension(certificate, NID_subject_key_identifier, "hash");
  require(X509_sign(certificate, key.get(), EVP_sha256()) > 0);
  return {.certificate = to_pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }),
          .key = to_pem([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

}  // namespace muster::server
