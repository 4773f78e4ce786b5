#include "tls_client.hpp"

#include <fmt/format.h>
#include <openssl/err.h>

#include <boost/asio/connect.hpp>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace muster::kube {
namespace {

constexpr std::chrono::seconds kConnectTimeout{5};
constexpr const char* kTimedOut = "timed out";
constexpr const char* kStopping = "Muster is stopping";

/// Of the call to OpenSSL that this thread has just made.
std::string tls_failure(int error) {
  if (const char* reason = ERR_reason_error_string(ERR_peek_error())) {
    return reason;
  }
  return error == SSL_ERROR_SYSCALL && errno != 0 ? std::generic_category().message(errno)
                                                  : "it closed the connection";
}

}  // namespace

TlsClient::TlsClient(SSL_CTX& context, const Access& access, std::stop_token stop)
    : stop_(std::move(stop)), session_(SSL_new(&context), SSL_free) {
  const Clock::time_point deadline = connect(access.server);
  if (!session_ || SSL_set_fd(session_.get(), socket_.native_handle()) != 1) {
    throw std::bad_alloc{};
  }
  // Not a close, since the thread may be using the descriptor.
  interrupt_.emplace(stop_, [socket = socket_.native_handle()] { ::shutdown(socket, SHUT_RDWR); });
  shake_hands(access.tls_server_name.empty() ? access.server.host : access.tls_server_name,
              deadline);
}

TlsClient::Clock::time_point TlsClient::connect(const ServerAddress& server) {
  using boost::asio::ip::tcp;
  boost::system::error_code error;
  const auto addresses = tcp::resolver{io_}.resolve(server.host, server.port, error);
  if (error) {
    throw std::runtime_error{error.message()};
  }
  const Clock::time_point deadline = Clock::now() + kConnectTimeout;
  bool finished = false;
  // Asio has deadlines only for asynchronous operations.
  boost::asio::async_connect(socket_, addresses,
                             [&](boost::system::error_code result, const tcp::endpoint&) {
                               error = result;
                               finished = true;
                             });
  const std::stop_callback interrupt{stop_, [this] { io_.stop(); }};
  io_.run_until(deadline);
  if (!finished) {
    throw std::runtime_error{stop_.stop_requested() ? kStopping : kTimedOut};
  }
  if (error) {
    throw std::runtime_error{error.message()};
  }
  socket_.set_option(tcp::no_delay{true});
  socket_.non_blocking(true);
  return deadline;
}

void TlsClient::shake_hands(const std::string& name, Clock::time_point deadline) {
  SSL* session = session_.get();
  SSL_set_read_ahead(session, 1);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name.c_str()) != 1) {
    SSL_set1_host(session, name.c_str());
    SSL_set_tlsext_host_name(session, name.c_str());
  }
  ERR_clear_error();
  while (!completed(SSL_connect(session))) {
    if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
      throw std::runtime_error{fmt::format(
          "its certificate is not trusted ({}); check certificate-authority and tls-server-name",
          X509_verify_cert_error_string(verdict))};
    }
    await(deadline);
  }
}

void TlsClient::write(std::string_view data, Clock::time_point deadline) {
  std::size_t size = 0;
  while (!completed(SSL_write_ex(session_.get(), data.data(), data.size(), &size))) {
    await(deadline);
  }
}

void TlsClient::await_data(Clock::time_point deadline) {
  if (stop_.stop_requested()) {
    throw std::runtime_error{kStopping};
  }
  if (!reading_ || SSL_has_pending(session_.get()) == 0) {
    await(deadline);
  }
}

std::size_t TlsClient::read(std::span<char> into) {
  std::size_t size = 0;
  reading_ = completed(SSL_read_ex(session_.get(), into.data(), into.size(), &size));
  return reading_ ? size : 0;
}

bool TlsClient::is_quiet() {
  pollfd socket{socket_.native_handle(), POLLIN, 0};
  return SSL_has_pending(session_.get()) == 0 && poll(&socket, 1, 0) == 0;
}

bool TlsClient::completed(int result) {
  const int error = result == 1 ? SSL_ERROR_NONE : SSL_get_error(session_.get(), result);
  awaited_ = error == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
  if (error != SSL_ERROR_NONE && error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
    failure_ = tls_failure(error);
    ERR_clear_error();
  }
  return error == SSL_ERROR_NONE;
}

void TlsClient::await(Clock::time_point deadline) {
  if (!failure_.empty()) {
    throw std::runtime_error{stop_.stop_requested() ? kStopping : failure_};
  }
  pollfd socket{socket_.native_handle(), awaited_, 0};
  for (int ready = 0; ready <= 0;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) {
      throw std::runtime_error{kTimedOut};
    }
    ready = poll(&socket, 1, static_cast<int>(left.count()));
    if (ready < 0 && errno != EINTR) {
      throw std::system_error{errno, std::generic_category()};
    }
  }
}

}  // namespace muster::kube
