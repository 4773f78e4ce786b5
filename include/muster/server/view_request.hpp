#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "muster/codec/delegation.hpp"
#include "muster/server/route_table.hpp"
#include "muster/views/api.hpp"

// Who asks for which view. The same paths follow `/apis/GROUP/VERSION` and `/ui`.
namespace muster::server {

inline constexpr std::string_view kViewsPath = "/apis/views.muster.scheduler";
inline constexpr std::string_view kPagePath = "/ui";

struct ViewRequest {
  enum class Kind : std::uint8_t { Group, Resources, PageFile, Data };

  Kind kind = Kind::Data;
  views::ViewQuery query;  ///< for `PageFile`, its name is the file's
  bool at_page_path = false;
  codec::RelayedRequest asked;
};

/// A Status, which is what kubectl and the page read.
Response status_response(int status, std::string_view message);

[[nodiscard]] bool is_view_target(std::string_view target);
/// For a target that `is_view_target`.
Verdict resolve_view(std::string_view method, std::string_view target, const Peer& peer,
                     const AccessPolicy& policy, const Headers& headers);
/// For a caller who is already known.
std::variant<ViewRequest, Response> parse_view_request(codec::RelayedRequest asked);

/// The user that the headers name. Believe it only of the front proxy.
std::optional<codec::User> user_named_by(const Headers& headers, const codec::FrontProxy& proxy);

}  // namespace muster::server
