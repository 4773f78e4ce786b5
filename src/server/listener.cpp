#include "listener.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/ip/v6_only.hpp>

#include "connection.hpp"
#include "muster/kube/config_error.hpp"
#include "muster/kube/log.hpp"

namespace muster::server {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;

/// For the API server's connections, at four descriptors each, and for files.
constexpr rlim_t kOtherDescriptors = 256;
constexpr rlim_t kFewestConnections = 32;
/// Past this, new connections wait in the kernel, where they push nobody out.
constexpr std::size_t kMaxHandshakeBacklog = 128;
constexpr Duration kAcceptPause = 5ms;
constexpr Duration kSweepInterval = 250ms;

/// Raises the soft limit on open files, and says how many connections that allows.
std::size_t claim_descriptors() {
  constexpr rlim_t kWanted = limits::kConnections + kOtherDescriptors;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min(kWanted, files.rlim_max));
  setrlimit(RLIMIT_NOFILE, &files);
  return std::clamp(files.rlim_cur, kOtherDescriptors + kFewestConnections, kWanted) -
         kOtherDescriptors;
}

/// Every address of both families, or of IPv4 on a host that has IPv6 turned off.
tcp::endpoint every_address(asio::io_context& io, std::uint16_t port) {
  error_code no_ipv6;
  // NOLINTNEXTLINE(bugprone-unused-return-value): it returns a copy of `no_ipv6`
  static_cast<void>(tcp::acceptor{io}.open(tcp::v6(), no_ipv6));
  return {no_ipv6 ? tcp::v4() : tcp::v6(), port};
}

tcp::acceptor open_acceptor(asio::io_context& io, const ListenAddress& address,
                            bool authenticates) {
  try {
    const tcp::endpoint endpoint =
        address.host.empty()
            ? every_address(io, address.port)
            : tcp::resolver{io}
                  .resolve(address.host, std::to_string(address.port), tcp::resolver::passive)
                  .begin()
                  ->endpoint();
    if (!endpoint.address().is_loopback() && !authenticates) {
      throw kube::ConfigError{
          fmt::format("--listen {}:{} is not loopback, so anyone could bind and evict pods; add "
                      "--client-ca FILE",
                      address.host, address.port)};
    }
    tcp::acceptor acceptor{io, endpoint.protocol()};
    acceptor.set_option(tcp::acceptor::reuse_address{true});
    if (endpoint.address().is_v6()) {
      acceptor.set_option(asio::ip::v6_only{false});
    }
    acceptor.bind(endpoint);
    acceptor.listen();
    return acceptor;
  } catch (const boost::system::system_error& error) {
    throw kube::ConfigError{
        fmt::format("cannot listen on {} port {}: {}; choose another with --listen", address.host,
                    address.port, error.code().message())};
  }
}

}  // namespace

class Listener::Acceptor {
 public:
  Acceptor(Loop& loop, const ListenAddress& address, Certificates& certificates, Handler& handler)
      : socket_(open_acceptor(loop.context().io, address,
                              certificates.current()->client_ca_expires.has_value())),
        endpoint_(socket_.local_endpoint()),
        connections_(claim_descriptors()),
        state_(std::make_shared<ServerState>(ServerState{
            loop, certificates, handler, ConnectionTable{{.connections = connections_}}})) {}

  void start() {
    if (connections_ < limits::kConnections) {
      log::warning(
          "the limit on open files allows {} connections, and so no larger group; raise it to {}",
          connections_, limits::kConnections + kOtherDescriptors);
    }
    accept();
    sweep();
  }

  void stop() { socket_.close(); }
  [[nodiscard]] const tcp::endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] const ConnectionTable& table() const { return state_->table; }

 private:
  void accept() {
    if (!socket_.is_open()) {
      return;
    }
    if (state_->handshake_backlog >= kMaxHandshakeBacklog) {
      accept_later();
      return;
    }
    socket_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        accept_later();
        return;
      }
      if (state_->table.make_room()) {
        start_connection(std::move(socket), state_);
      }
      accept();
    });
  }

  void accept_later() {
    state_->loop.post_after(kAcceptPause, [this] { accept(); });
  }

  /// One timer for all deadlines keeps timers off a verb's path.
  void sweep() {
    state_->table.close_overdue(ConnectionTable::Clock::now());
    state_->loop.post_after(kSweepInterval, [this] { sweep(); });
  }

  tcp::acceptor socket_;
  tcp::endpoint endpoint_;
  std::size_t connections_;
  std::shared_ptr<ServerState> state_;
};

Listener::Listener(Loop& loop, const ListenAddress& address, Certificates& certificates,
                   Handler& handler)
    : acceptor_(std::make_unique<Acceptor>(loop, address, certificates, handler)) {}
Listener::~Listener() = default;

void Listener::start() { acceptor_->start(); }
void Listener::stop_accepting() { acceptor_->stop(); }
const ConnectionTable& Listener::table() const { return acceptor_->table(); }

std::string Listener::url() const {
  const tcp::endpoint& endpoint = acceptor_->endpoint();
  const std::string host = endpoint.address().to_string();
  return fmt::format("https://{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host,
                     endpoint.port());
}

}  // namespace muster::server
