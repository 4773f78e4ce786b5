#include "tls_stream.hpp"

#include <openssl/err.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "front_proxy.hpp"

namespace muster::server {
namespace {

namespace asio = boost::asio;
using asio::socket_base;
using boost::system::error_code;

constexpr int kStepsBetweenYields = 16;

/// One TLS record. Only the loop's thread uses it, and nobody keeps data in it.
std::array<char, 16'384> scratch;

/// OpenSSL keeps errors by thread, so a call and this must be on the same one.
int outcome(SSL* session, int result) {
  if (result == 1) {
    return SSL_ERROR_NONE;
  }
  const int error = SSL_get_error(session, result);
  ERR_clear_error();
  return error;
}

/// The last step also checks for the front proxy, which is arithmetic too.
Awaitable<int> handshake_step(SSL* session, const FrontProxyTrust* trust, bool& front_proxy) {
  const int error = outcome(session, SSL_accept(session));
  front_proxy = error == SSL_ERROR_NONE && trust != nullptr && trust->vouches_for(session);
  co_return error;
}

}  // namespace

TlsStream::TlsStream(asio::ip::tcp::socket socket, std::shared_ptr<const TlsContext> context)
    : socket_(std::move(socket)), context_(std::move(context)) {
  // A client that has already gone shows at the first read.
  error_code ignored;
  std::ignore = socket_.non_blocking(true, ignored);
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay{true}, ignored);
}

Peer TlsStream::peer() const {
  const X509* certificate = SSL_get0_peer_certificate(session_.get());
  if (certificate == nullptr) {
    return {};
  }
  Peer peer{
      .certified = SSL_get_verify_result(session_.get()) == X509_V_OK,
      .replica = X509_cmp(certificate, SSL_CTX_get0_certificate(context_->openssl.get())) == 0};
  if (peer.certified) {
    peer.common_name = common_name(certificate);
  }
  if (front_proxy_) {
    peer.front_proxy = {context_->front_proxy, &context_->front_proxy->settings()};
  }
  return peer;
}

Awaitable<bool> TlsStream::handshake(asio::thread_pool& worker, std::size_t& backlog) {
  for (int error = SSL_ERROR_WANT_READ; error != SSL_ERROR_NONE;) {
    const Arrival arrival = co_await await(error);
    if (arrival != Arrival::Data) {
      co_return false;
    }
    if (!session_) {  // only now, so that a silent client costs no session
      session_.reset(SSL_new(context_->openssl.get()));
      if (!session_ || SSL_set_fd(session_.get(), socket_.native_handle()) != 1) {
        throw std::bad_alloc{};
      }
    }
    ++backlog;
    error = co_await asio::co_spawn(
        worker, handshake_step(session_.get(), context_->front_proxy.get(), front_proxy_),
        asio::use_awaitable);
    --backlog;
  }
  co_return true;
}

Awaitable<TlsStream::Arrival> TlsStream::read(std::string& into, Expect expect) {
  if (expect == Expect::Later && SSL_has_pending(session_.get()) == 0) {
    const Arrival arrival = co_await await(socket_base::wait_read);
    if (arrival != Arrival::Data) {
      co_return arrival;
    }
  }
  while (!aborted_) {
    std::size_t size = 0;
    const int error =
        outcome(session_.get(), SSL_read_ex(session_.get(), scratch.data(), scratch.size(), &size));
    if (error == SSL_ERROR_NONE) {
      into.append(scratch.data(), size);
      co_await share_loop();
      co_return Arrival::Data;
    }
    const Arrival arrival = co_await await(error);
    if (arrival != Arrival::Data) {
      co_return arrival;
    }
  }
  co_return Arrival::Closed;
}

Awaitable<bool> TlsStream::write(std::string_view data) {
  while (!data.empty() && !aborted_) {
    std::size_t size = 0;
    const int error =
        outcome(session_.get(), SSL_write_ex(session_.get(), data.data(), data.size(), &size));
    if (error == SSL_ERROR_NONE) {
      data.remove_prefix(size);
      co_await share_loop();
      continue;
    }
    const Arrival arrival = co_await await(error);
    if (arrival == Arrival::Closed) {
      break;
    }
  }
  const bool written = data.empty();
  co_return written;
}

Awaitable<TlsStream::Arrival> TlsStream::wait() {
  const Arrival arrival = co_await await(socket_base::wait_error);
  co_return arrival == Arrival::Interrupted ? arrival : Arrival::Closed;
}

Awaitable<> TlsStream::linger() {
  SSL_shutdown(session_.get());
  ERR_clear_error();
  error_code error;
  std::ignore = socket_.shutdown(socket_base::shutdown_send, error);
  while (!error && !aborted_) {
    co_await socket_.async_read_some(asio::buffer(scratch),
                                     asio::redirect_error(asio::use_awaitable, error));
  }
}

void TlsStream::interrupt() {
  interrupted_ = true;
  error_code ignored;
  std::ignore = socket_.cancel(ignored);
}

void TlsStream::abort() {
  // Not a close: a handshake on the worker may be using the descriptor.
  aborted_ = true;
  ::shutdown(socket_.native_handle(), SHUT_RDWR);
  interrupt();
}

Awaitable<TlsStream::Arrival> TlsStream::await(int error) {
  if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
    co_return Arrival::Closed;
  }
  co_return co_await await(error == SSL_ERROR_WANT_READ ? socket_base::wait_read
                                                        : socket_base::wait_write);
}

Awaitable<TlsStream::Arrival> TlsStream::await(socket_base::wait_type event) {
  steps_without_waiting_ = 0;
  error_code error;
  if (!aborted_ && !interrupted_) {
    co_await socket_.async_wait(event, asio::redirect_error(asio::use_awaitable, error));
  }
  if (aborted_ || (error && error != asio::error::operation_aborted)) {
    co_return Arrival::Closed;
  }
  co_return std::exchange(interrupted_, false) ? Arrival::Interrupted : Arrival::Data;
}

Awaitable<> TlsStream::share_loop() {
  if (++steps_without_waiting_ % kStepsBetweenYields == 0) {
    co_await asio::post(socket_.get_executor(), asio::use_awaitable);
  }
}

}  // namespace muster::server
