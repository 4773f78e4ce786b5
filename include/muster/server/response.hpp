#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster::server {

inline constexpr std::string_view kJson = "application/json";
inline constexpr std::string_view kText = "text/plain; charset=utf-8";

struct Response {
  int status = 200;
  std::string_view content_type = kJson;
  std::string body;
  std::string_view allow;  ///< the methods that a 405 offers
  /// Further ones. The names are literals, and no value is a user's text.
  std::vector<std::pair<std::string_view, std::string>> headers;
  /// If set, gives the body a piece at a time, and then nothing. Other work runs between pieces.
  std::function<std::optional<std::string>()> pieces;
};

/// `{"Error":message}`
Response error_response(int status, std::string_view message);

}  // namespace muster::server
