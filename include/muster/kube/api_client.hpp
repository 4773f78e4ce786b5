#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "muster/codec/actions.hpp"
#include "muster/kube/access.hpp"
#include "muster/model/time.hpp"

namespace muster::kube {

enum class Method : std::uint8_t { Get, Post, Patch, Put, Delete };

struct ApiRequest {
  Method method = Method::Get;
  std::string target;  ///< percent-encoded, without the server's prefix
  codec::Body body;
  /// For the whole of a call, or for each silence of a stream.
  Duration timeout{};
  /// Asked just before the request leaves, since connecting or a plugin can take seconds.
  std::function<bool()> wanted;
};

struct ApiReply {
  int status = 0;     ///< 0 if no whole answer came
  bool sent = false;  ///< false if the server certainly did not get the request
  std::string body;
  std::optional<Duration> retry_after;
  std::string message;  ///< why it is not `ok`
  std::string warning;  ///< its Warning header

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

/// What all connections to one API server share: its address, the credentials and TLS settings.
class ApiServer {
 public:
  /// Throws `ConfigError` if the credentials cannot be used.
  explicit ApiServer(Access access);
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;
  ~ApiServer();

  [[nodiscard]] const std::string& url() const;
  /// The time on its clock, by the Date header of its last answer. That may be a second behind.
  [[nodiscard]] std::optional<Time> time() const;

 private:
  friend class ApiConnection;
  class Shared;
  std::unique_ptr<Shared> shared_;
};

/// One keep-alive connection, made when it is needed. Calls block, so one thread uses it at a
/// time. A request is sent twice only after a 401, which the server gives before it acts.
class ApiConnection {
 public:
  /// Gets each part of a successful answer's body, the first perhaps empty; false hangs up.
  using Reader = std::function<bool(std::string_view)>;

  /// `stop` ends any call at once.
  ApiConnection(ApiServer& server, std::stop_token stop);
  ApiConnection(const ApiConnection&) = delete;
  ApiConnection& operator=(const ApiConnection&) = delete;
  ~ApiConnection();

  ApiReply call(const ApiRequest& request);
  ApiReply stream(const ApiRequest& request, const Reader& reader);

 private:
  class Channel;
  std::unique_ptr<Channel> channel_;
};

}  // namespace muster::kube
