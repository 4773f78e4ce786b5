#include "report_routes.hpp"

#include <iterator>

#include "muster/codec/snapshot.hpp"
#include "muster/codec/trace.hpp"
#include "muster/kube/record_store.hpp"
#include "muster/views/read.hpp"

namespace muster::server {
namespace {

constexpr std::size_t kRunning = 4;
/// These mostly wait, for the overview that they share or for another server.
constexpr std::size_t kRunningOverviews = 16;
constexpr std::size_t kWaiting = 128;
constexpr Duration kLongestWait = std::chrono::seconds{3};
/// Of answers that have been made, and that their clients have not taken yet.
constexpr std::size_t kMostUnsentBytes = std::size_t{64} << 20;
constexpr std::string_view kCsv = "text/csv; charset=utf-8";
constexpr std::string_view kPrometheusText = "text/plain; version=0.0.4; charset=utf-8";

std::string_view content_type_of(views::Format format) {
  return format == views::Format::Text ? kText : kJson;
}

bool reads_overview(Route route) {
  return route == Route::Jobs || route == Route::View || route == Route::Relay;
}

/// The stored runs are read for each answer, so that they take no memory in between.
Response history_response(kube::ApiServer* server, const std::stop_token& stop,
                          std::vector<EndedRun> runs) {
  Response response{.content_type = kCsv};
  try {
    if (server != nullptr) {
      kube::ApiRecordStore store{*server, stop};
      std::vector<EndedRun> stored = kube::read_stored_runs(store);
      stored.insert(stored.end(), std::move_iterator{runs.begin()}, std::move_iterator{runs.end()});
      runs = std::move(stored);
    }
  } catch (const kube::RecordError& error) {
    log::debug("cannot read the stored runs: {}", error.what());
    response.headers.emplace_back(
        "Warning", R"(299 - "the usage records cannot be read, so earlier jobs are missing")");
  }
  std::vector<TraceJob> jobs = history_of(std::move(runs));
  response.body = codec::encode_jobs(std::move(jobs));
  return response;
}

Response too_busy(Route route) {
  constexpr std::string_view kWhy = "too many reports are being made; try again";
  if (route != Route::View && route != Route::Relay) {
    return error_response(429, kWhy);
  }
  Response refusal = status_response(429, kWhy);
  refusal.headers.emplace_back("Retry-After", "1");  // then kubectl tries again by itself
  return refusal;
}

}  // namespace

ReportRoutes::ReportRoutes(Loop& loop, CoreRunner& runner, const Metrics& metrics,
                           ViewRoutes& view_routes, ServerReadings server_readings)
    : loop_(loop),
      runner_(runner),
      metrics_(metrics),
      view_routes_(view_routes),
      server_readings_(std::move(server_readings)),
      views_(kRunning),
      overviews_(kRunningOverviews),
      snapshots_(kRunning),
      scrapes_(kRunning) {}

ReportRoutes::Lane::Lane(std::size_t running)
    : turnstile(std::make_shared<Turnstile>(running, kWaiting)),
      unsent_bytes(std::make_shared<std::size_t>(0)) {}

ReportRoutes::Lane& ReportRoutes::lane_of(const Exchange& exchange) {
  const Route route = exchange.call.route;
  if (reads_overview(route)) {
    return overviews_;
  }
  return route == Route::Metrics                               ? scrapes_
         : route == Route::Snapshot || route == Route::History ? snapshots_
                                                               : views_;
}

template <typename Item>
void ReportRoutes::gather(Pager<Item> pager, std::function<void(std::vector<Item>)> then,
                          std::size_t cursor, std::vector<Item> items) {
  Page<Item> page =
      runner_.read([&](const Core& core, Time now) { return pager(core, cursor, now); });
  std::ranges::move(page.items, std::back_inserter(items));
  if (!page.next) {
    then(std::move(items));
    return;
  }
  loop_.post([this, pager = std::move(pager), then = std::move(then), next = *page.next,
              items = std::move(items)]() mutable {
    gather(std::move(pager), std::move(then), next, std::move(items));
  });
}

template <typename Encode>
void ReportRoutes::send(const ExchangePtr& exchange, std::string_view content_type, Encode encode) {
  run_step(loop_, Loop::Worker::Reports, exchange, std::move(encode),
           [this, exchange, content_type](std::string text) {
             deliver(exchange, {.content_type = content_type, .body = std::move(text)});
           });
}

void ReportRoutes::deliver(const ExchangePtr& exchange, Response response) {
  // It gives up its turn, so that a client that is slow to read holds up nobody.
  const auto unsent = lane_of(*exchange).unsent_bytes;
  *unsent += response.body.size();
  exchange->kept = {nullptr,
                    [unsent, size = response.body.size()](void* /*nothing*/) { *unsent -= size; }};
  exchange->respond(std::move(response));
}

template <typename Item>
void ReportRoutes::list(const ExchangePtr& exchange, Pager<Item> pager) {
  gather<Item>(std::move(pager), [this, exchange](std::vector<Item> items) {
    const views::Format format = exchange->call.format;
    send(exchange, content_type_of(format), [format, items = std::move(items)]() mutable {
      return views::encode_sorted(std::move(items), format);
    });
  });
}

void ReportRoutes::handle(const ExchangePtr& exchange) {
  const auto refuse = [](Exchange& refused) { refused.respond(too_busy(refused.call.route)); };
  // Whichever comes first, its turn or the end of its wait, empties this.
  const auto waiting = std::make_shared<ExchangePtr>(exchange);
  const Lane& lane = lane_of(*exchange);
  const bool entered =
      lane.turnstile->enter([=, this, unsent = lane.unsent_bytes](Turnstile::Pass pass) {
        loop_.post([=, this, pass = std::move(pass)] {
          if (const ExchangePtr taken = std::exchange(*waiting, nullptr);
              taken && *unsent > kMostUnsentBytes) {
            refuse(*taken);
          } else if (taken) {
            taken->kept = pass;
            begin(taken);
          }
        });
      });
  loop_.post_after(entered ? kLongestWait : Duration{}, [refuse, waiting] {
    if (const ExchangePtr taken = std::exchange(*waiting, nullptr)) {
      refuse(*taken);
    }
  });
}

void ReportRoutes::begin(const ExchangePtr& exchange) {
  if (reads_overview(exchange->call.route)) {
    view_routes_.answer(
        exchange, [this, exchange](Response response) { deliver(exchange, std::move(response)); });
    return;
  }
  switch (exchange->call.route) {
    case Route::Nodes:
      list<NodeView>(exchange, views::read_nodes);
      break;
    case Route::Queues:
      list<QueueView>(exchange, views::read_queues);
      break;
    case Route::Groups:
      list<GroupView>(exchange, views::read_groups);
      break;
    case Route::Audit:
      list<std::string>(exchange,
                        [](const Core& core, std::size_t at, Time) { return core.audit(at); });
      break;
    case Route::History:
      gather<EndedRun>([](const Core& core, std::size_t at, Time) { return core.ended_runs(at); },
                       [this, exchange](std::vector<EndedRun> seen) {
                         send_history(exchange, std::move(seen));
                       });
      break;
    case Route::Pod:
      explain_pod(exchange);
      break;
    case Route::Snapshot:
      stream_snapshot(*exchange);
      break;
    default:
      scrape(exchange);
  }
}

void ReportRoutes::explain_pod(const ExchangePtr& exchange) {
  const Call& call = exchange->call;
  std::optional<PodView> view = runner_.read(
      [&](const Core& core, Time now) { return views::explain(core, call.ns, call.name, now); });
  if (!view) {
    exchange->respond(
        error_response(404, fmt::format("no pod {}/{} is known", call.ns, call.name)));
    return;
  }
  send(exchange, content_type_of(call.format), [view = std::move(*view), format = call.format] {
    return format == views::Format::Json ? views::as_json(view) : views::as_text(view);
  });
}

void ReportRoutes::send_history(const ExchangePtr& exchange, std::vector<EndedRun> seen) {
  run_step(
      loop_, Loop::Worker::Records, exchange,
      [server = runner_.source().api_server(), stop = stop_.get_token(),
       runs = std::move(seen)]() mutable {
        return history_response(server, stop, std::move(runs));
      },
      [this, exchange](Response response) { deliver(exchange, std::move(response)); });
}

void ReportRoutes::stream_snapshot(Exchange& exchange) {
  auto pieces = [this, writer = codec::SnapshotWriter{},
                 cursor = std::optional{SnapshotPlace{}}]() mutable -> std::optional<std::string> {
    if (!cursor) {
      return std::nullopt;
    }
    const SnapshotPage page =
        runner_.read([&](const Core& core, Time) { return core.objects(*cursor); });
    std::string text;
    for (const Object& object : page.items) {
      writer.write(object, text);
    }
    cursor = page.next;
    if (!cursor) {
      writer.finish(text);
    }
    return text;
  };
  exchange.respond({.pieces = std::move(pieces)});
}

void ReportRoutes::scrape(const ExchangePtr& exchange) {
  gather<QueueView>(views::read_queues, [this, exchange](std::vector<QueueView> queues) {
    Readings readings{.core = runner_.read(views::read_statistics),
                      .queues = std::move(queues),
                      .standing = runner_.source().standing(),
                      .source = runner_.source().statistics()};
    server_readings_(readings);
    send(exchange, kPrometheusText,
         [this, readings = std::move(readings)] { return metrics_.render(readings); });
  });
}

}  // namespace muster::server
