#include "front_proxy.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

namespace muster::server {

std::string common_name(const X509* certificate) {
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int position = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (position < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, position) >= 0) {
    return {};
  }
  unsigned char* text = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, position)));
  std::string name{text, text + std::max(size, 0)};
  OPENSSL_free(text);
  return name;
}

std::string first_host_of(const X509* certificate) {
  const std::unique_ptr<GENERAL_NAMES, openssl::Deleter<GENERAL_NAMES_free>> names{
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr))};
  std::array<char, INET6_ADDRSTRLEN> address{};
  for (int i = 0; names && i < sk_GENERAL_NAME_num(names.get()); ++i) {
    int type = 0;
    const auto* value = static_cast<const ASN1_STRING*>(
        GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), i), &type));
    if (type != GEN_DNS && type != GEN_IPADD) {
      continue;
    }
    const unsigned char* bytes = ASN1_STRING_get0_data(value);
    const int size = ASN1_STRING_length(value);
    if (type == GEN_DNS) {
      return {bytes, bytes + size};
    }
    if (address.front() == '\0' && (size == sizeof(in_addr) || size == sizeof(in6_addr))) {
      inet_ntop(size == sizeof(in_addr) ? AF_INET : AF_INET6, bytes, address.data(),
                address.size());
    }
  }
  return address.data();
}

FrontProxyTrust::FrontProxyTrust(codec::FrontProxy settings)
    : settings_(std::move(settings)), authorities_(X509_STORE_new()) {
  const std::string& pem = settings_.authority;
  const openssl::Buffer reader{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
  const auto no_prompt = [](char*, int, int, void*) { return -1; };
  while (const openssl::Certificate authority{
      PEM_read_bio_X509(reader.get(), nullptr, no_prompt, nullptr)}) {
    X509_STORE_add_cert(authorities_.get(), authority.get());
  }
  ERR_clear_error();
  // As in Kubernetes, a given CA is trusted even if it is not a root.
  X509_STORE_set_flags(authorities_.get(), X509_V_FLAG_PARTIAL_CHAIN);
  X509_STORE_set_purpose(authorities_.get(), X509_PURPOSE_SSL_CLIENT);
}

bool FrontProxyTrust::vouches_for(const SSL* session) const {
  X509* certificate = SSL_get0_peer_certificate(session);
  const std::vector<std::string>& names = settings_.allowed_names;
  if (certificate == nullptr ||
      (!names.empty() && std::ranges::count(names, common_name(certificate)) == 0)) {
    return false;
  }
  const std::unique_ptr<X509_STORE_CTX, openssl::Deleter<X509_STORE_CTX_free>> check{
      X509_STORE_CTX_new()};
  const bool valid = check &&
                     X509_STORE_CTX_init(check.get(), authorities_.get(), certificate,
                                         SSL_get_peer_cert_chain(session)) == 1 &&
                     X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  return valid;
}

}  // namespace muster::server
