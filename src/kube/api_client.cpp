#include "muster/kube/api_client.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <charconv>
#include <ctime>

#include "muster/codec/watch.hpp"
#include "muster/kube/config_error.hpp"
#include "muster/kube/credentials.hpp"
#include "muster/kube/log.hpp"

namespace muster::kube {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using asio::ip::tcp;
using beast::error_code;
using Request = http::request<http::string_body>;
using Parser = http::response_parser<http::string_body>;

constexpr auto kConnectTimeout = 5s;
/// Load balancers drop quiet connections without a word, some after a minute.
constexpr auto kLongestIdle = 30s;
constexpr std::size_t kReadSize = 16'384;
constexpr std::size_t kPartSize = 8 * kReadSize;
constexpr std::uint32_t kMaxHeaderSize = 65'536;
/// Above a page of the largest objects that etcd stores.
constexpr std::size_t kMaxBodySize = std::size_t{1} << 30;

std::shared_ptr<asio::ssl::context> make_context(const TlsIdentity& identity) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
  SSL_CTX* native = context->native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  context->set_verify_mode(asio::ssl::verify_peer);
  // Like kubectl, trust the given CA even if it is not a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(native), X509_V_FLAG_PARTIAL_CHAIN);
  // Otherwise OpenSSL asks the terminal for the password of an encrypted key.
  context->set_password_callback([](std::size_t, auto) { return std::string{}; });
  const char* problem = "the cluster's certificate-authority is not a PEM certificate";
  try {
    if (identity.authority.empty()) {
      context->set_default_verify_paths();
    } else {
      context->add_certificate_authority(asio::buffer(identity.authority));
    }
    if (!identity.certificate.empty()) {
      problem = "the client-certificate is not a PEM certificate";
      context->use_certificate_chain(asio::buffer(identity.certificate));
      problem = "the client-key is not the unencrypted PEM key of the client-certificate";
      context->use_private_key(asio::buffer(identity.key), asio::ssl::context::pem);
      if (SSL_CTX_check_private_key(native) != 1) {
        throw std::runtime_error{problem};
      }
    }
  } catch (const std::runtime_error&) {
    ERR_clear_error();
    throw ConfigError{fmt::format("{}; mend the kubeconfig", problem)};
  }
  return context;
}

Request message_of(const ApiRequest& request, const ServerAddress& server,
                   const std::string& token) {
  Request message{http::verb::get, server.prefix + request.target, 11};
  message.set(http::field::host, server.authority);
  message.set(http::field::user_agent, "muster/" MUSTER_VERSION);
  message.set(http::field::accept, "application/json");
  if (!token.empty()) {
    message.set(http::field::authorization, "Bearer " + token);
  }
  constexpr std::array kVerbs{http::verb::get, http::verb::post, http::verb::patch, http::verb::put,
                              http::verb::delete_};
  message.method(kVerbs.at(static_cast<std::size_t>(request.method)));
  if (!request.body.text.empty()) {
    message.set(http::field::content_type, request.body.content_type);
    message.body() = request.body.text;
    message.prepare_payload();
  }
  return message;
}

std::optional<Duration> parse_retry_after(std::string_view text) {
  std::uint16_t seconds = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), seconds).ec != std::errc{}) {
    return std::nullopt;
  }
  return std::chrono::seconds{seconds};
}

std::optional<Time> parse_http_date(std::string_view text) {
  std::tm parts{};
  if (strptime(std::string{text}.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &parts) == nullptr) {
    return std::nullopt;
  }
  return Time{std::chrono::seconds{timegm(&parts)}};
}

Duration steady_time() { return std::chrono::floor<Duration>(Clock::now().time_since_epoch()); }

}  // namespace

/// One TLS connection. Asio has deadlines only for asynchronous operations, so each is started and
/// then awaited. A failure throws `std::runtime_error`, after which the connection is of no use.
class TlsLink {
 public:
  /// Connects, and checks the server's certificate. `stop` ends any wait at once.
  TlsLink(asio::ssl::context& context, const Access& access, std::stop_token stop)
      : stop_(std::move(stop)), stream_(io_, context) {
    const auto addresses =
        tcp::resolver{io_}.resolve(access.server.host, access.server.port, error_);
    if (error_) {
      throw std::runtime_error{error_.message()};
    }
    const Clock::time_point deadline = Clock::now() + kConnectTimeout;
    asio::async_connect(stream_.next_layer(), addresses, Completion{this});
    await(deadline);
    stream_.next_layer().set_option(tcp::no_delay{true});

    SSL* session = stream_.native_handle();
    const std::string& name =
        access.tls_server_name.empty() ? access.server.host : access.tls_server_name;
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name.c_str()) != 1) {
      SSL_set1_host(session, name.c_str());
      SSL_set_tlsext_host_name(session, name.c_str());
    }
    stream_.async_handshake(asio::ssl::stream_base::client, Completion{this});
    await(deadline);
    buffer_.reserve(kReadSize);
  }

  void write(const Request& message, Clock::time_point deadline) {
    http::async_write(stream_, message, Completion{this});
    await(deadline);
  }

  /// Starts to read the parser's next step: the header, or some of the body.
  void start_reading(Parser& parser) {
    http::async_read_some(stream_, buffer_, parser, Completion{this});
  }

  /// Whether the operation succeeds with what has already arrived. It never waits.
  bool succeeds_now() {
    io_.poll();
    return done_ && !error_;
  }

  void await(Clock::time_point deadline) {
    const std::stop_callback interrupt{stop_, [this] { io_.stop(); }};
    io_.run_until(deadline);
    if (stop_.stop_requested()) {
      throw std::runtime_error{"Muster is stopping"};
    }
    if (!std::exchange(done_, false)) {
      throw std::runtime_error{"timed out"};
    }
    if (error_) {
      throw std::runtime_error{failure()};
    }
    io_.restart();
  }

  /// An idle connection has nothing to read, unless the server has closed it.
  bool is_quiet() {
    pollfd socket{stream_.next_layer().native_handle(), POLLIN, 0};
    return buffer_.size() == 0 && poll(&socket, 1, 0) == 0;
  }

 private:
  struct Completion {
    TlsLink* link;
    void operator()(error_code error, const auto&... /*results*/) const {
      link->done_ = true;
      link->error_ = error;
    }
  };

  std::string failure() {
    if (const long verdict = SSL_get_verify_result(stream_.native_handle()); verdict != X509_V_OK) {
      return fmt::format(
          "its certificate is not trusted ({}); check certificate-authority and tls-server-name",
          X509_verify_cert_error_string(verdict));
    }
    const bool closed = error_ == asio::ssl::error::stream_truncated ||
                        error_ == http::error::end_of_stream ||
                        error_ == http::error::partial_message;
    return closed ? "it closed the connection" : error_.message();
  }

  std::stop_token stop_;
  asio::io_context io_{1};
  asio::ssl::stream<tcp::socket> stream_;
  beast::flat_buffer buffer_;
  bool done_ = false;
  error_code error_;
};

class ApiServer::Shared {
 public:
  explicit Shared(Access access)
      : credentials_(std::move(access)),
        identity_(credentials_.current({})->tls),
        context_(make_context(identity_)) {}

  Credentials& credentials() { return credentials_; }

  void note_date(std::string_view header) {
    if (const std::optional<Time> date = parse_http_date(header)) {
      const std::scoped_lock lock{mutex_};
      steady_epoch_ = *date - steady_time();
    }
  }

  std::optional<Time> time() {
    const std::scoped_lock lock{mutex_};
    return steady_epoch_ ? std::optional{*steady_epoch_ + steady_time()} : std::nullopt;
  }

  std::shared_ptr<asio::ssl::context> context_for(const TlsIdentity& identity) {
    const std::scoped_lock lock{mutex_};
    if (identity != identity_) {
      identity_ = identity;
      try {
        context_ = make_context(identity);
      } catch (const ConfigError& error) {
        log::warning("keeping the old certificates: {}", error.what());
      }
    }
    return context_;
  }

 private:
  Credentials credentials_;
  std::mutex mutex_;
  TlsIdentity identity_;
  std::shared_ptr<asio::ssl::context> context_;
  std::optional<Time> steady_epoch_;  ///< the server's time when the steady clock read zero
};

ApiServer::ApiServer(Access access) : shared_(std::make_unique<Shared>(std::move(access))) {}
ApiServer::~ApiServer() = default;
std::optional<Time> ApiServer::time() const { return shared_->time(); }

const std::string& ApiServer::url() const { return shared_->credentials().access().server.url; }

class ApiConnection::Channel {
 public:
  Channel(ApiServer::Shared& server, std::stop_token stop)
      : server_(server), access_(server.credentials().access()), stop_(std::move(stop)) {}

  ApiReply perform(const ApiRequest& request, const Reader& reader) {
    const auto identity = server_.credentials().current(stop_);
    ApiReply reply = attempt(request, *identity, reader);
    if (reply.status == 401 && server_.credentials().replace(*identity, stop_)) {
      reply = attempt(request, *server_.credentials().current(stop_), reader);
    }
    return reply;
  }

 private:
  bool reusable() {
    return link_ && Clock::now() - last_used_ <= kLongestIdle && link_->is_quiet();
  }

  ApiReply attempt(const ApiRequest& request, const Identity& identity, const Reader& reader) {
    ApiReply reply;
    try {
      if (auto context = server_.context_for(identity.tls); context != context_ || !reusable()) {
        context_ = std::move(context);
        link_.emplace(*context_, access_, stop_);
      }
      if (request.wanted && !request.wanted()) {
        return {.message = "no longer wanted"};
      }
      const Clock::time_point deadline = Clock::now() + request.timeout;
      reply.sent = true;
      link_->write(message_of(request, access_.server, identity.token), deadline);
      receive(request, reader, deadline, reply);
    } catch (const std::runtime_error& error) {
      link_.reset();
      reply.message = fmt::format("{} {}: {}", reply.sent ? "no answer from" : "cannot reach",
                                  access_.server.url, error.what());
    }
    return reply;
  }

  void receive(const ApiRequest& request, const Reader& reader, Clock::time_point deadline,
               ApiReply& reply) {
    Parser parser;
    parser.header_limit(kMaxHeaderSize);
    parser.body_limit(reader ? std::numeric_limits<std::uint64_t>::max() : kMaxBodySize);
    auto& response = parser.get();
    link_->start_reading(parser);
    link_->await(deadline);
    if (request.method == Method::Get) {
      server_.note_date(response[http::field::date]);
    }
    if (reader && response.result() == http::status::ok) {
      read_parts(parser, reader, request.timeout);
    } else {
      while (!parser.is_done()) {
        link_->start_reading(parser);
        link_->await(deadline);
      }
    }
    if (!parser.is_done() || !parser.keep_alive()) {
      link_.reset();
    }
    last_used_ = Clock::now();
    reply.status = static_cast<int>(response.result_int());
    reply.body = std::move(response.body());
    reply.retry_after = parse_retry_after(response[http::field::retry_after]);
    reply.warning = std::string{response[http::field::warning]};
    if (!reply.ok()) {
      reply.message =
          fmt::format("HTTP {}: {}", reply.status, codec::decode_status_message(reply.body));
    }
  }

  /// A part is all that has arrived, so that a burst is delivered in few. What came before a
  /// failure is delivered first.
  void read_parts(Parser& parser, const Reader& reader, Duration longest_silence) {
    std::string& part = parser.get().body();
    for (bool first = true; !parser.is_done();) {
      link_->start_reading(parser);
      const bool complete = !link_->succeeds_now() || part.size() >= kPartSize;
      if (complete && (std::exchange(first, false) || !part.empty())) {
        if (!reader(part)) {
          link_.reset();
          return;
        }
        part.clear();
      }
      link_->await(Clock::now() + longest_silence);
    }
    if (!part.empty()) {
      reader(std::exchange(part, {}));
    }
  }

  ApiServer::Shared& server_;
  const Access& access_;
  std::stop_token stop_;
  std::shared_ptr<asio::ssl::context> context_;
  std::optional<TlsLink> link_;
  Clock::time_point last_used_;
};

ApiConnection::ApiConnection(ApiServer& server, std::stop_token stop)
    : channel_(std::make_unique<Channel>(*server.shared_, std::move(stop))) {}
ApiConnection::~ApiConnection() = default;

ApiReply ApiConnection::call(const ApiRequest& request) { return channel_->perform(request, {}); }

ApiReply ApiConnection::stream(const ApiRequest& request, const Reader& reader) {
  return channel_->perform(request, reader);
}

}  // namespace muster::kube
