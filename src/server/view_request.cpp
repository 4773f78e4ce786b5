#include "muster/server/view_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/url/decode_view.hpp>
#include <boost/url/parse.hpp>
#include <cctype>
#include <charconv>
#include <span>

#include "muster/codec/error.hpp"
#include "muster/codec/selectors.hpp"
#include "muster/codec/text.hpp"

namespace muster::server {
namespace {

using codec::DecodeError;
using Segments = std::span<const std::string>;

bool starts_in_any_case(std::string_view text, std::string_view prefix) {
  return codec::equal_in_any_case(text.substr(0, prefix.size()), prefix);
}

std::vector<std::string> header_values(const Headers& headers,
                                       const std::vector<std::string>& names) {
  std::vector<std::string> values;
  for (const std::string& wanted : names) {
    for (const auto& [name, value] : headers) {
      if (!value.empty() && codec::equal_in_any_case(name, wanted)) {
        values.emplace_back(value);
      }
    }
  }
  return values;
}

std::string first_value(const Headers& headers, const std::vector<std::string>& names) {
  const std::vector<std::string> values = header_values(headers, names);
  return values.empty() ? "" : values.front();
}

/// The front proxy percent-encodes the key, and a header's name has no case.
std::string extra_key(std::string_view written) {
  std::string key{written};
  std::ranges::transform(key, key.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const auto encoded = boost::urls::make_pct_string_view(key);
  return encoded ? std::string{(**encoded).begin(), (**encoded).end()} : key;
}

/// Whether the path is one of the views'. `rest` follows the version.
bool take_path(Segments rest, ViewRequest& request) {
  views::ViewQuery& query = request.query;
  if (rest.empty()) {
    request.kind =
        request.at_page_path ? ViewRequest::Kind::PageFile : ViewRequest::Kind::Resources;
    query.name = "home";
    return true;
  }
  if (rest.size() == 2 && rest[0] == "pages") {
    request.kind = ViewRequest::Kind::PageFile;
    query.name = rest[1];
    return true;
  }
  if (rest.size() >= 3 && rest[0] == "namespaces") {
    query.ns = rest[1];
    rest = rest.subspan(2);
  }
  const auto resource = views::view_resource_named(rest[0]);
  if (!resource || rest.size() > 2) {
    return false;
  }
  query.resource = *resource;
  query.name = rest.size() == 2 ? rest[1] : "";
  return views::is_namespaced(*resource) ? query.name.empty() || !query.ns.empty()
                                         : query.ns.empty();
}

bool take_whole_path(const boost::urls::url_view& url, ViewRequest& request) {
  std::vector<std::string> segments{url.segments().begin(), url.segments().end()};
  if (!segments.empty() && segments.back().empty()) {
    segments.pop_back();
  }
  // An empty namespace would stand for all of them.
  if (segments.empty() || std::ranges::count(segments, "") > 0) {
    return false;
  }
  request.at_page_path = segments[0] == kPagePath.substr(1);
  if (request.at_page_path) {
    return take_path(Segments{segments}.subspan(1), request);
  }
  if (segments.size() == 2) {
    request.kind = ViewRequest::Kind::Group;
    return true;
  }
  return segments.size() > 2 && segments[2] == codec::kViewsVersion &&
         take_path(Segments{segments}.subspan(3), request);
}

std::size_t limit_from(const std::string& text) {
  std::size_t limit = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit);
  if (error != std::errc{} || end != text.data() + text.size()) {
    throw DecodeError{"limit must be a whole number"};
  }
  return limit;
}

views::RowObject row_object_from(const std::string& text) {
  if (text != "None" && text != "Metadata" && text != "Object") {
    throw DecodeError{"includeObject must be None, Metadata or Object"};
  }
  return text == "None"     ? views::RowObject::None
         : text == "Object" ? views::RowObject::Whole
                            : views::RowObject::Metadata;
}

/// As in Kubernetes, a parameter that is not known is ignored.
void take_view_parameter(const std::string& key, const std::string& value,
                         views::ViewQuery& query) {
  if (key == "labelSelector") {
    query.labels = codec::parse_label_selector(value);
  } else if (key == "fieldSelector") {
    query.fields = codec::parse_field_selector(value);
  } else if (key == "limit") {
    query.limit = limit_from(value);
  } else if (key == "continue") {
    query.continue_token = value;
  } else if (key == "includeObject" && query.table) {
    query.table = row_object_from(value);
  } else if (key == "search") {
    query.search = value;
  } else if (key == "brief") {
    query.brief = value == "true";
  } else if (key == "order") {
    query.in_line_order = value == "line";
    if (!query.in_line_order && value != "name") {
      throw DecodeError{"order must be name or line"};
    }
  }
}

/// A query writes a space as `+`, which Boost.URL leaves alone in some of its releases.
std::string query_text(boost::urls::pct_string_view encoded) {
  boost::urls::encoding_opts options;
  options.space_as_plus = true;
  return encoded.decode(options);
}

/// The caller, or why there is none. An operator has no name.
std::variant<std::optional<codec::User>, Response> caller_of(const Peer& peer,
                                                             const AccessPolicy& policy,
                                                             const Headers& headers,
                                                             bool for_page) {
  if (auto user = peer.front_proxy ? user_named_by(headers, *peer.front_proxy) : std::nullopt) {
    if (for_page) {
      return status_response(403, "the front proxy may reach only the aggregated API");
    }
    return user;
  }
  if (std::ranges::any_of(headers, [](const auto& header) {
        return starts_in_any_case(header.first, "X-Remote-");
      })) {
    return status_response(401, "only the API server's front proxy may name a user");
  }
  if (!peer.certified && (policy.needs_certificate || peer.front_proxy)) {
    return status_response(
        401, "ask through the API server, or show a valid client certificate from --client-ca");
  }
  return std::nullopt;
}

}  // namespace

Response status_response(int status, std::string_view message) {
  return {.status = status, .body = views::encode_status(status, message)};
}

bool is_view_target(std::string_view target) {
  return std::ranges::any_of(std::array{kViewsPath, kPagePath}, [&](std::string_view root) {
    return target.starts_with(root) && (target.size() == root.size() ||
                                        target[root.size()] == '/' || target[root.size()] == '?');
  });
}

std::optional<codec::User> user_named_by(const Headers& headers, const codec::FrontProxy& proxy) {
  codec::User user{.name = first_value(headers, proxy.user_headers),
                   .uid = first_value(headers, proxy.uid_headers),
                   .groups = header_values(headers, proxy.group_headers)};
  for (const std::string& prefix : proxy.extra_prefixes) {
    for (const auto& [name, value] : headers) {
      if (starts_in_any_case(name, prefix)) {
        user.extra[extra_key(name.substr(prefix.size()))].emplace_back(value);
      }
    }
  }
  return user.name.empty() ? std::nullopt : std::optional{std::move(user)};
}

std::variant<ViewRequest, Response> parse_view_request(codec::RelayedRequest asked) {
  ViewRequest request{.asked = std::move(asked)};
  const auto url = boost::urls::parse_origin_form(request.asked.target);
  if (!url) {
    return status_response(400, "the request target is not a percent-encoded path and query");
  }
  if (!take_whole_path(*url, request)) {
    return status_response(404, "the server could not find the requested resource");
  }
  if (request.asked.accept.find("as=Table") != std::string::npos) {
    request.query.table = views::RowObject::Metadata;
  }
  try {
    for (const auto& parameter : url->encoded_params()) {
      const std::string key = query_text(parameter.key);
      const std::string value = query_text(parameter.value);
      if (key == "watch" && value != "false" && value != "0") {
        return status_response(
            405,
            "Muster's views cannot be watched; repeat the command, as with: watch kubectl get");
      }
      take_view_parameter(key, value, request.query);
    }
    views::check_query(request.query);
  } catch (const DecodeError& error) {
    return status_response(400, error.what());
  }
  return request;
}

Verdict resolve_view(std::string_view method, std::string_view target, const Peer& peer,
                     const AccessPolicy& policy, const Headers& headers) {
  const bool for_page = target.starts_with(kPagePath);
  if (!for_page && !policy.serves_views) {
    return status_response(404, "Muster serves this API only with --views");
  }
  auto caller = caller_of(peer, policy, headers, for_page);
  if (auto* refusal = std::get_if<Response>(&caller)) {
    return std::move(*refusal);
  }
  if (method != "GET" && method != "HEAD") {
    Response refusal = status_response(405, "Muster's views are read-only");
    refusal.allow = "GET, HEAD";
    return refusal;
  }
  auto parsed = parse_view_request({.target = std::string{target},
                                    .accept = first_value(headers, {"Accept"}),
                                    .user = std::move(std::get<0>(caller))});
  if (auto* refusal = std::get_if<Response>(&parsed)) {
    return std::move(*refusal);
  }
  auto request = std::make_shared<const ViewRequest>(std::move(std::get<ViewRequest>(parsed)));
  // Discovery and the page's files say nothing of the cluster, so they need no cache.
  const bool data = request->kind == ViewRequest::Kind::Data;
  return Call{.route = data ? Route::View : Route::ViewFile,
              .access = data ? Access::Operator : Access::Open,
              .view = std::move(request)};
}

}  // namespace muster::server
