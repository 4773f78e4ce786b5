#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "muster/codec/base64.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/kube/config_error.hpp"
#include "muster/kube/exec_plugin.hpp"

namespace muster::kube {
namespace {

namespace json = boost::json;

[[noreturn]] void refuse(std::string_view problem) {
  throw ConfigError{
      fmt::format("the exec plugin's output {}; run it by hand to check it", problem)};
}

std::string text_at(const json::object& status, std::string_view key) {
  const json::value* value = status.if_contains(key);
  if (value == nullptr || value->is_null()) {
    return {};
  }
  if (!value->is_string()) {
    refuse(fmt::format("has a status.{} that is not text", key));
  }
  return std::string{value->get_string()};
}

}  // namespace

std::string encode_exec_info(const Access& access, std::string_view authority) {
  json::object spec{{"interactive", false}};
  if (access.exec->provide_cluster_info) {
    json::object cluster{{"server", access.server.url}};
    if (!access.tls_server_name.empty()) {
      cluster["tls-server-name"] = access.tls_server_name;
    }
    if (!authority.empty()) {
      cluster["certificate-authority-data"] = codec::encode_base64(authority);
    }
    if (!access.exec->cluster_config.empty()) {
      cluster["config"] = json::parse(access.exec->cluster_config);
    }
    spec["cluster"] = std::move(cluster);
  }
  return json::serialize(json::object{
      {"apiVersion", access.exec->api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
}

ExecCredential decode_exec_credential(std::string_view output) {
  boost::system::error_code error;
  const json::value document = json::parse(output, error);
  const json::value* status = document.find_pointer("/status", error);
  if (status == nullptr || !status->is_object()) {
    refuse("is not an ExecCredential in JSON");
  }
  const json::object& fields = status->get_object();
  ExecCredential credential{.token = text_at(fields, "token"),
                            .certificate = text_at(fields, "clientCertificateData"),
                            .key = text_at(fields, "clientKeyData")};
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    refuse("needs status.token, or both status.clientCertificateData and status.clientKeyData");
  }
  if (const std::string expiry = text_at(fields, "expirationTimestamp"); !expiry.empty()) {
    credential.expires = codec::parse_time(expiry);
    if (!credential.expires) {
      refuse("has a status.expirationTimestamp that is not an RFC 3339 time");
    }
  }
  return credential;
}

}  // namespace muster::kube
