#include "muster/kube/api_client.hpp"

#include <fmt/format.h>

#include <boost/asio/ssl/context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>
#include <ctime>

#include "muster/codec/watch.hpp"
#include "muster/kube/config_error.hpp"
#include "muster/kube/credentials.hpp"
#include "muster/kube/log.hpp"
#include "tls_client.hpp"

namespace muster::kube {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using beast::error_code;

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

std::string_view name_of(Method method) {
  switch (method) {
    case Method::Get:
      return "GET";
    case Method::Post:
      return "POST";
    case Method::Patch:
      break;
  }
  return "PATCH";
}

std::string serialize(const ApiRequest& request, const ServerAddress& server,
                      const std::string& token) {
  std::string text =
      fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\nUser-Agent: muster/" MUSTER_VERSION
                  "\r\nAccept: application/json\r\n",
                  name_of(request.method), server.prefix, request.target, server.authority);
  if (!token.empty()) {
    text += fmt::format("Authorization: Bearer {}\r\n", token);
  }
  if (request.method != Method::Get) {
    text += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", request.body.content_type,
                        request.body.text.size());
  }
  return text.append("\r\n").append(request.body.text);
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
  using Parser = http::response_parser<http::string_body>;

  bool reusable() {
    return stream_ && Clock::now() - last_used_ <= kLongestIdle && stream_->is_quiet();
  }

  ApiReply attempt(const ApiRequest& request, const Identity& identity, const Reader& reader) {
    ApiReply reply;
    try {
      if (auto context = server_.context_for(identity.tls); context != context_ || !reusable()) {
        stream_.reset();
        buffer_.clear();
        context_ = std::move(context);
        stream_.emplace(*context_->native_handle(), access_, stop_);
      }
      if (request.wanted && !request.wanted()) {
        return {.message = "no longer wanted"};
      }
      const Clock::time_point deadline = Clock::now() + request.timeout;
      reply.sent = true;
      stream_->write(serialize(request, access_.server, identity.token), deadline);
      receive(request, reader, deadline, reply);
    } catch (const std::runtime_error& error) {
      stream_.reset();
      reply.message = fmt::format("{} {}: {}", reply.sent ? "no answer from" : "cannot reach",
                                  access_.server.url, error.what());
    }
    return reply;
  }

  void receive(const ApiRequest& request, const Reader& reader, Clock::time_point deadline,
               ApiReply& reply) {
    Parser parser;
    parser.eager(true);
    parser.header_limit(kMaxHeaderSize);
    parser.body_limit(reader ? std::numeric_limits<std::uint64_t>::max() : kMaxBodySize);
    auto& response = parser.get();
    for (bool wanted = true; wanted && !parser.is_done();) {
      const bool had_header = parser.is_header_done();
      stream_->await_data(deadline);
      read_into(parser);
      if (!had_header && parser.is_header_done() && request.method == Method::Get) {
        server_.note_date(response[http::field::date]);
      }
      if (reader && parser.is_header_done() && response.result_int() == 200 &&
          (!had_header || !response.body().empty())) {
        wanted = reader(response.body());
        response.body().clear();
        deadline = Clock::now() + request.timeout;
      }
    }
    if (!parser.is_done() || !parser.keep_alive() || buffer_.size() != 0) {
      stream_.reset();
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

  /// Parses what has arrived, or enough of it to make a part.
  void read_into(Parser& parser) {
    for (std::size_t total = 0; total < kPartSize && !parser.is_done();) {
      const asio::mutable_buffer room = buffer_.prepare(kReadSize);
      const std::size_t size = stream_->read({static_cast<char*>(room.data()), room.size()});
      if (size == 0) {
        return;
      }
      buffer_.commit(size);
      total += size;
      error_code error;
      while (!error && buffer_.size() != 0 && !parser.is_done()) {
        buffer_.consume(parser.put(buffer_.data(), error));
      }
      if (error && error != http::error::need_more) {
        throw std::runtime_error{error.message()};
      }
    }
  }

  ApiServer::Shared& server_;
  const Access& access_;
  std::stop_token stop_;
  std::shared_ptr<asio::ssl::context> context_;
  std::optional<TlsClient> stream_;
  beast::flat_buffer buffer_;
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
