#include "muster/codec/delegation.hpp"

#include "document.hpp"
#include "write.hpp"

namespace muster::codec {
namespace {

std::vector<std::string> read_texts(const Field& list) {
  return read_each(list, [](const Field& item) { return item.str(); });
}

/// The ConfigMap has each list as JSON inside a string.
std::vector<std::string> read_embedded_list(const Field& text) {
  if (text.text().empty()) {
    return {};
  }
  const Document wrapped{R"({"list":)" + text.str() + "}"};
  return read_texts(wrapped.root()["list"]);
}

/// As a SubjectAccessReview's spec has it.
json::object write_user(const User& user) {
  json::object extra;
  for (const auto& [key, values] : user.extra) {
    extra[key] = write_each(values, std::identity{});
  }
  json::object object = object_of("user", user.name);
  put(object, "uid", user.uid);
  put(object, "groups", write_each(user.groups, std::identity{}));
  put(object, "extra", std::move(extra));
  return object;
}

User read_user(const Field& object) {
  User user{.name = object.required("user").str(),
            .uid = object["uid"].str(),
            .groups = read_texts(object["groups"])};
  for (const auto& [key, values] : object["extra"].members()) {
    user.extra.emplace(key, read_texts(values));
  }
  return user;
}

}  // namespace

FrontProxy decode_front_proxy(std::string_view config_map) {
  const Document document{config_map};
  const Field data = document.root()["data"];
  return {.authority = data["requestheader-client-ca-file"].str(),
          .allowed_names = read_embedded_list(data["requestheader-allowed-names"]),
          .user_headers = read_embedded_list(data["requestheader-username-headers"]),
          .uid_headers = read_embedded_list(data["requestheader-uid-headers"]),
          .group_headers = read_embedded_list(data["requestheader-group-headers"]),
          .extra_prefixes = read_embedded_list(data["requestheader-extra-headers-prefix"])};
}

std::string encode_access_review(const User& user, const Permission& permission) {
  json::object attributes{{"group", kViewsGroup},
                          {"version", kViewsVersion},
                          {"resource", permission.resource},
                          {"verb", permission.verb}};
  put(attributes, "namespace", permission.ns);
  put(attributes, "name", permission.name);
  json::object spec = write_user(user);
  spec["resourceAttributes"] = std::move(attributes);
  return json_text(json::object{
      {"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SubjectAccessReview"}, {"spec", spec}});
}

bool decode_access_review(std::string_view answer) {
  return Document{answer}.root()["status"]["allowed"].boolean();
}

PodAddress decode_pod_address(std::string_view pod) {
  const Document document{pod};
  PodAddress address{.ip = document.root()["status"]["podIP"].str()};
  for (const Field& container : document.root()["spec"]["containers"].items()) {
    for (const Field& port : container["ports"].items()) {
      if (port["name"].text() == "https") {
        address.https_port = static_cast<std::uint16_t>(port["containerPort"].int32());
      }
    }
  }
  return address;
}

std::string encode_relayed(const RelayedRequest& request) {
  json::object object{{"target", request.target}, {"accept", request.accept}};
  if (request.user) {
    object["caller"] = write_user(*request.user);
  }
  return json_text(object);
}

RelayedRequest decode_relayed(std::string_view body) {
  const Document document{body};
  const Field root = document.root();
  return {.target = root.required("target").str(),
          .accept = root["accept"].str(),
          .user = root["caller"] ? std::optional{read_user(root["caller"])} : std::nullopt};
}

}  // namespace muster::codec
