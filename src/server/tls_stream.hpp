#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "loop_context.hpp"
#include "muster/server/certificates.hpp"
#include "muster/server/route_table.hpp"
#include "openssl.hpp"
//
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace muster::server {

template <typename Result = void>
using Awaitable = boost::asio::awaitable<Result>;

/// OpenSSL directly on a socket. Asio's own TLS stream keeps 68 KiB of buffers for each
/// connection, and would do each handshake's arithmetic on the loop.
class TlsStream {
 public:
  enum class Arrival : std::uint8_t { Data, Closed, Interrupted };
  /// Whether bytes are likely to be there already. If not, a read spares itself the first try.
  enum class Expect : std::uint8_t { Now, Later };

  TlsStream(boost::asio::ip::tcp::socket socket, std::shared_ptr<const TlsContext> context);

  [[nodiscard]] const TlsContext* context() const { return context_.get(); }
  [[nodiscard]] Peer peer() const;

  /// `backlog` counts the steps that wait for `worker`.
  Awaitable<bool> handshake(boost::asio::thread_pool& worker, std::size_t& backlog);
  /// Appends some bytes to `into`.
  Awaitable<Arrival> read(std::string& into, Expect expect);
  Awaitable<bool> write(std::string_view data);
  /// Reads nothing: it waits for `interrupt`, or for the connection to break.
  Awaitable<Arrival> wait();
  /// Ends our side, and drops what the client still sends. Closing with unread data would reset
  /// the connection, and the client might never see our answer.
  Awaitable<> linger();

  /// Ends the `read` or `wait` that is waiting, or else the next one to wait.
  void interrupt();
  /// Makes every operation fail.
  void abort();

 private:
  /// Waits for what OpenSSL's `error` asks for.
  Awaitable<Arrival> await(int error);
  Awaitable<Arrival> await(boost::asio::socket_base::wait_type event);
  /// Lets others run now and then, so that a fast client cannot keep the loop.
  Awaitable<> share_loop();

  boost::asio::ip::tcp::socket socket_;
  std::shared_ptr<const TlsContext> context_;
  openssl::Session session_;
  int steps_without_waiting_ = 0;
  bool front_proxy_ = false;
  bool interrupted_ = false;
  bool aborted_ = false;
};

}  // namespace muster::server
