#include "connection.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>

#include "muster/kube/log.hpp"

namespace muster::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Arrival = TlsStream::Arrival;
using Clock = ConnectionTable::Clock;
using Expect = TlsStream::Expect;
using Parser = http::request_parser<http::string_body>;
using Stage = ConnectionTable::Stage;

constexpr Duration kLingerTime = std::chrono::seconds{5};
/// A smaller body is copied behind its header, to leave in one write.
constexpr std::size_t kJoinedBodySize = 64 * limits::kKiB;

/// The client went away, or the table closed the connection.
struct Gone {};
/// Reading a request gives a whole one, a refusal, or nothing.
using Reading = std::variant<Call, Response, Gone>;

/// How an answer is framed.
struct Framing {
  bool keep_alive = false;
  bool chunked = false;
  bool head_only = false;
};

Response too_large(std::size_t limit) {
  return error_response(
      413, limit == 0 ? "this route takes no body"
                      : fmt::format("the body is over this route's limit of {} bytes", limit));
}

Response over_budget() {
  return error_response(429, "too many large bodies are in flight; try again");
}

Response refusal_of(error_code error, std::size_t max_body) {
  if (error == http::error::header_limit) {
    return error_response(
        431, fmt::format("the header is over the limit of {} bytes, or {} for the front proxy",
                         limits::kHeader, limits::kFrontProxyHeader));
  }
  if (error == http::error::body_limit) {
    return too_large(max_body);
  }
  return error_response(400, "the request is not valid HTTP/1.1: " + error.message());
}

std::string header_of(const Response& response, const Framing& framing) {
  http::response<http::empty_body> head;
  head.result(static_cast<unsigned>(response.status));
  head.set(http::field::content_type, response.content_type);
  head.set("X-Content-Type-Options", "nosniff");
  head.set(http::field::connection, framing.keep_alive ? "keep-alive" : "close");
  if (!response.allow.empty()) {
    head.set(http::field::allow, response.allow);
  }
  for (const auto& [name, value] : response.headers) {
    head.insert(name, value);
  }
  if (response.pieces) {
    head.chunked(framing.chunked);
  } else {
    head.content_length(response.body.size());
  }
  return (std::ostringstream{} << head.base()).str();
}

class Connection {
 public:
  Connection(asio::ip::tcp::socket socket, std::shared_ptr<ServerState> state)
      : state_(std::move(state)),
        stream_(std::move(socket), state_->certificates.current()),
        entry_(state_->table.add([this] { stream_.abort(); },
                                 Clock::now() + limits::kHandshakeTime)) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    end_exchange();
    state_->table.remove(entry_);
  }

  Awaitable<> run() {
    const bool secured = co_await stream_.handshake(
        state_->loop.context().pool(Loop::Worker::Handshakes), state_->handshake_backlog);
    if (!secured) {
      state_->table.count_failed_handshake(entry_);
      co_return;
    }
    peer_ = stream_.peer();
    const bool known = peer_.certified || peer_.replica || peer_.front_proxy;
    if (known || !stream_.context()->client_ca_expires) {
      state_->table.trust(entry_);
    }
    // Go's client may open a connection and not need it until later.
    if (known) {
      enter(Stage::Idle, limits::kIdleTime);
    } else {
      enter(Stage::Reading, limits::transfer_time());
    }
    for (bool again = true; again;) {
      again = co_await serve_request();
    }
  }

 private:
  void enter(Stage stage, Duration allowed) {
    state_->table.enter(entry_, stage, Clock::now() + allowed);
  }

  /// Whether the connection can take another.
  Awaitable<bool> serve_request() {
    Parser parser;
    Reading reading = co_await read_request(parser);
    if (std::holds_alternative<Gone>(reading)) {
      co_return false;
    }
    std::optional<Response> response;
    if (Call* call = std::get_if<Call>(&reading)) {
      response = co_await answer(std::move(*call), std::move(parser.get().body()));
    } else {
      response = std::move(std::get<Response>(reading));
      parser.get().body() = {};
    }
    if (!response) {
      co_return false;
    }
    const Framing framing = framing_for(parser, *response);
    const bool sent = co_await send(*response, framing);
    response.reset();
    end_exchange();
    if (sent && !framing.keep_alive) {
      enter(Stage::Idle, kLingerTime);
      co_await stream_.linger();
    }
    enter(Stage::Idle, limits::kIdleTime);
    co_return sent&& framing.keep_alive;
  }

  [[nodiscard]] Framing framing_for(const Parser& parser, const Response& response) const {
    const bool chunked = parser.get().version() >= 11;
    // After a reload the client must connect again, and so be judged by the new CA.
    const bool current = stream_.context() == state_->certificates.current().get();
    return {.keep_alive =
                parser.is_done() && parser.keep_alive() && current && (chunked || !response.pieces),
            .chunked = chunked,
            .head_only = parser.get().method() == http::verb::head};
  }

  Awaitable<bool> fill(Expect expect = Expect::Now) {
    Arrival arrival = Arrival::Interrupted;
    while (arrival == Arrival::Interrupted) {
      arrival = co_await stream_.read(unread_, expect);
    }
    co_return arrival == Arrival::Data;
  }

  [[nodiscard]] std::size_t header_limit() const {
    return peer_.front_proxy ? limits::kFrontProxyHeader : limits::kHeader;
  }

  /// Gives the parser what has been read. Wanting more is no error.
  error_code feed(Parser& parser) {
    error_code error;
    if (!unread_.empty()) {
      unread_.erase(0, parser.put(asio::buffer(unread_), error));
    }
    if (error != http::error::need_more) {
      return error;
    }
    // Beast puts no bound on a chunk's header or on trailers.
    return unread_.size() > header_limit() ? http::error::header_limit : error_code{};
  }

  Awaitable<Reading> read_request(Parser& parser) {
    bool open = true;
    if (unread_.empty()) {
      open = co_await fill(Expect::Later);
    }
    enter(Stage::Reading, limits::transfer_time());
    parser.header_limit(static_cast<std::uint32_t>(header_limit()));
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    // Beast's limit applies to each feeding, not to their sum.
    for (std::size_t parsed = 0; open;) {
      const std::size_t offered = unread_.size();
      const error_code error = feed(parser);
      parsed += offered - unread_.size();
      if (error || parsed > header_limit()) {
        co_return refusal_of(error ? error : http::error::header_limit, 0);
      }
      if (parser.is_header_done()) {
        co_return co_await read_body(parser);
      }
      open = co_await fill();
    }
    co_return Gone{};
  }

  /// What can be decided before the body is read.
  Reading screen(const Parser& parser) {
    const auto& request = parser.get();
    if (!parser.chunked() && request.count(http::field::transfer_encoding) != 0) {
      return error_response(400, "the only Transfer-Encoding taken is chunked");
    }
    Headers headers;
    for (const auto& field : request) {
      headers.emplace_back(field.name_string(), field.value());
    }
    Verdict verdict =
        state_->handler.screen(request.method_string(), request.target(), peer_, headers);
    if (Response* refusal = std::get_if<Response>(&verdict)) {
      return std::move(*refusal);
    }
    Call& call = std::get<Call>(verdict);
    const std::uint64_t declared = parser.content_length().value_or(0);
    if (declared > call.max_body) {
      return too_large(call.max_body);
    }
    if (!state_->table.reserve_body(entry_, declared)) {
      return over_budget();
    }
    enter(Stage::Reading, limits::transfer_time(declared));
    return std::move(call);
  }

  Awaitable<Reading> read_body(Parser& parser) {
    Reading reading = screen(parser);
    const Call* call = std::get_if<Call>(&reading);
    if (call == nullptr || parser.is_done()) {
      co_return reading;
    }
    parser.body_limit(call->max_body);
    parser.eager(true);
    bool open = true;
    if (boost::beast::iequals(parser.get()[http::field::expect], "100-continue")) {
      open = co_await stream_.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    const Clock::time_point start = Clock::now();
    while (open) {
      if (const error_code error = feed(parser)) {
        co_return refusal_of(error, call->max_body);
      }
      if (parser.chunked()) {
        const std::size_t size = parser.get().body().size();
        if (!state_->table.reserve_body(entry_, size)) {
          co_return over_budget();
        }
        state_->table.enter(entry_, Stage::Reading, start + limits::transfer_time(size));
      }
      if (parser.is_done()) {
        co_return reading;
      }
      open = co_await fill();
    }
    co_return Gone{};
  }

  /// Nothing, if the client left first.
  Awaitable<std::optional<Response>> answer(Call call, std::string body) {
    state_->table.enter(entry_, Stage::Serving, Clock::time_point::max());
    unread_.shrink_to_fit();
    exchange_ = std::make_shared<Exchange>(
        Exchange{.call = std::move(call), .body = std::move(body), .received = Clock::now()});
    state_->handler.handle(exchange_);
    exchange_->on_response = [this] { stream_.interrupt(); };
    for (Arrival arrival = Arrival::Data; !exchange_->response;) {
      if (arrival == Arrival::Closed) {
        if (exchange_->on_hang_up) {
          exchange_->on_hang_up();
        }
        co_return std::nullopt;
      }
      // Only a read shows that the client has closed its side. Other requests may do that and
      // still want their answer.
      if (exchange_->on_hang_up && unread_.size() < limits::kHeader) {
        arrival = co_await stream_.read(unread_, Expect::Later);
      } else {
        arrival = co_await stream_.wait();
      }
    }
    co_return std::move(exchange_->response);
  }

  void end_exchange() {
    if (exchange_) {
      exchange_->on_response = nullptr;
      exchange_.reset();
    }
  }

  Awaitable<bool> write(std::string_view data) {
    enter(Stage::Serving, limits::transfer_time(data.size()));
    return stream_.write(data);
  }

  Awaitable<bool> send(const Response& response, const Framing& framing) {
    std::string start = header_of(response, framing);
    std::string_view rest = framing.head_only ? std::string_view{} : response.body;
    if (rest.size() <= kJoinedBodySize) {
      start += std::exchange(rest, {});
    }
    bool open = co_await write(start);
    if (open && !rest.empty()) {
      open = co_await write(rest);
    }
    if (open && response.pieces && !framing.head_only) {
      open = co_await send_pieces(response, framing.chunked);
    }
    co_return open;
  }

  Awaitable<bool> send_pieces(const Response& response, bool chunked) {
    bool open = true;
    while (open) {
      co_await asio::post(state_->loop.context().io, asio::use_awaitable);
      std::optional<std::string> piece = response.pieces();
      if (!piece) {
        co_return co_await write(chunked ? "0\r\n\r\n" : "");
      }
      if (chunked && !piece->empty()) {
        piece = fmt::format("{:x}\r\n{}\r\n", piece->size(), *piece);
      }
      open = co_await write(*piece);
    }
    co_return false;
  }

  std::shared_ptr<ServerState> state_;
  TlsStream stream_;
  ConnectionTable::Handle entry_;
  Peer peer_;
  std::string unread_;
  std::shared_ptr<Exchange> exchange_;
};

Awaitable<> run(std::unique_ptr<Connection> connection) {
  try {
    co_await connection->run();
  } catch (const std::exception& error) {
    log::error("dropping a connection: {}", error.what());
  }
}

}  // namespace

void start_connection(asio::ip::tcp::socket socket, std::shared_ptr<ServerState> state) {
  asio::io_context& io = state->loop.context().io;
  asio::co_spawn(io, run(std::make_unique<Connection>(std::move(socket), std::move(state))),
                 asio::detached);
}

}  // namespace muster::server
