#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What an aggregated server asks of the API server, and what a standby asks of the leader.
// Each decoder throws `DecodeError`.
namespace muster::codec {

inline constexpr std::string_view kViewsGroup = "views.muster.scheduler";
inline constexpr std::string_view kViewsVersion = "v1alpha1";

/// How to know the API server's front proxy, and the headers in which it names a user.
struct FrontProxy {
  std::string authority;                   ///< PEM; empty if the cluster has no front proxy
  std::vector<std::string> allowed_names;  ///< empty allows any
  std::vector<std::string> user_headers;
  std::vector<std::string> uid_headers;
  std::vector<std::string> group_headers;
  std::vector<std::string> extra_prefixes;

  friend bool operator==(const FrontProxy&, const FrontProxy&) = default;
};

/// From the ConfigMap extension-apiserver-authentication.
FrontProxy decode_front_proxy(std::string_view config_map);

struct User {
  std::string name;
  std::string uid;
  std::vector<std::string> groups;
  std::map<std::string, std::vector<std::string>> extra;

  friend bool operator==(const User&, const User&) = default;
};

/// Something to do with a resource of the views.
struct Permission {
  std::string_view verb;
  std::string_view resource;
  std::string ns;
  std::string name;
};

/// A SubjectAccessReview.
std::string encode_access_review(const User& user, const Permission& permission);
bool decode_access_review(std::string_view answer);

struct PodAddress {
  std::string ip;  ///< empty if it has none
  std::optional<std::uint16_t> https_port;
};

PodAddress decode_pod_address(std::string_view pod);

/// A request for a view, which a standby hands to the leader.
struct RelayedRequest {
  std::string target;
  std::string accept;
  std::optional<User> user;  ///< absent for an operator

  friend bool operator==(const RelayedRequest&, const RelayedRequest&) = default;
};

std::string encode_relayed(const RelayedRequest& request);
RelayedRequest decode_relayed(std::string_view body);

}  // namespace muster::codec
