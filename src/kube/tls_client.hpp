#pragma once

#include <openssl/ssl.h>
#include <poll.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "muster/kube/access.hpp"

namespace muster::kube {

/// One TLS connection to the API server, for a thread that has nothing else to wait for. A failure
/// throws `std::runtime_error`, after which the connection is of no use.
class TlsClient {
 public:
  using Clock = std::chrono::steady_clock;

  /// Connects, and checks the server's certificate. `stop` ends any wait at once.
  TlsClient(SSL_CTX& context, const Access& access, std::stop_token stop);

  void write(std::string_view data, Clock::time_point deadline);
  /// Waits until `read` may have something to give.
  void await_data(Clock::time_point deadline);
  /// Never waits, and gives 0 if nothing has arrived. Its failure is left for `await_data` to
  /// throw, so that the caller can first use what came before.
  std::size_t read(std::span<char> into);
  /// An idle connection has nothing to read, unless the server has closed it.
  [[nodiscard]] bool is_quiet();

 private:
  /// Returns the time by which the handshake must end too.
  Clock::time_point connect(const ServerAddress& server);
  void shake_hands(const std::string& name, Clock::time_point deadline);
  /// Notes what OpenSSL waits for, or why it failed. Returns whether its call is done.
  bool completed(int result);
  void await(Clock::time_point deadline);

  std::stop_token stop_;
  boost::asio::io_context io_{1};
  boost::asio::ip::tcp::socket socket_{io_};
  std::unique_ptr<SSL, decltype(&SSL_free)> session_;
  std::optional<std::stop_callback<std::function<void()>>> interrupt_;
  short awaited_ = POLLIN;
  bool reading_ = false;  ///< the last `read` gave something, so OpenSSL may hold more
  std::string failure_;
};

}  // namespace muster::kube
