#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "muster/server/route_table.hpp"

namespace muster::server {

/// One request that has been read, until its answer is written. It belongs to the loop's thread,
/// and may outlive its connection.
struct Exchange {
  Call call;
  std::string body;
  std::chrono::steady_clock::time_point received;

  /// If the handler sets it, it is called should the client close its side before the answer.
  std::function<void()> on_hang_up;
  /// What the handler wants kept until the answer has been written.
  std::shared_ptr<void> kept;

  /// For the connection.
  std::optional<Response> response;
  std::function<void()> on_response;

  void respond(Response answer) {
    response = std::move(answer);
    if (on_response) {
      on_response();
    }
  }
};

class Handler {
 public:
  virtual ~Handler() = default;

  /// Called before any of the body is read.
  virtual Verdict screen(std::string_view method, std::string_view target, const Peer& peer,
                         const Headers& headers) = 0;
  /// Responds, at once or later.
  virtual void handle(const std::shared_ptr<Exchange>& exchange) = 0;
};

}  // namespace muster::server
