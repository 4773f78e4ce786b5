#pragma once

#include <functional>
#include <stop_token>

#include "core_runner.hpp"
#include "muster/server/metrics.hpp"
#include "muster/server/turnstile.hpp"
#include "offload.hpp"
#include "view_routes.hpp"

namespace muster::server {

/// The /v1 routes, the views and /metrics. They read the core a page at a time, encode on a worker,
/// and run a few at once, so that they neither keep a verb waiting nor pile up in memory.
class ReportRoutes {
 public:
  /// Adds what the server knows of itself.
  using ServerReadings = std::function<void(Readings&)>;

  ReportRoutes(Loop& loop, CoreRunner& runner, const Metrics& metrics, ViewRoutes& view_routes,
               ServerReadings server_readings);

  void handle(const ExchangePtr& exchange);
  /// Ends the call that a worker waits on.
  void stop() { stop_.request_stop(); }

 private:
  /// Each kind of report waits apart, so that one cannot keep another from its answer.
  struct Lane {
    explicit Lane(std::size_t running);
    std::shared_ptr<Turnstile> turnstile;
    std::shared_ptr<std::size_t> unsent_bytes;
  };

  Lane& lane_of(const Exchange& exchange);
  void begin(const ExchangePtr& exchange);
  void deliver(const ExchangePtr& exchange, Response response);
  void explain_pod(const ExchangePtr& exchange);
  void send_history(const ExchangePtr& exchange, std::vector<EndedRun> seen);
  void stream_snapshot(Exchange& exchange);
  void scrape(const ExchangePtr& exchange);

  template <typename Item>
  using Pager = std::function<Page<Item>(const Core& core, std::size_t cursor, Time now)>;

  template <typename Item>
  void list(const ExchangePtr& exchange, Pager<Item> pager);
  template <typename Item>
  void gather(Pager<Item> pager, std::function<void(std::vector<Item>)> then,
              std::size_t cursor = 0, std::vector<Item> items = {});
  template <typename Encode>
  void send(const ExchangePtr& exchange, std::string_view content_type, Encode encode);

  Loop& loop_;
  CoreRunner& runner_;
  const Metrics& metrics_;
  ViewRoutes& view_routes_;
  ServerReadings server_readings_;
  Lane views_;
  Lane overviews_;
  Lane snapshots_;
  Lane scrapes_;
  std::stop_source stop_;
};

}  // namespace muster::server
