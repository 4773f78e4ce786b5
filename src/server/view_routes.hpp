#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "delegate.hpp"
#include "muster/server/service.hpp"
#include "muster/server/view_request.hpp"
#include "offload.hpp"
#include "overview_keeper.hpp"
#include "relay.hpp"

namespace muster::server {

/// Answers requests for the aggregated API, and /v1/jobs.
///
/// A standby asks the leader. The leader asks the API server what the caller may see, reads the
/// shared overview, and encodes on a worker.
class ViewRoutes {
 public:
  using Reply = std::function<void(Response)>;

  ViewRoutes(Loop& loop, CoreRunner& runner, Certificates& certificates,
             const ServiceOptions& options);

  void start();
  /// Ends the calls that the workers wait on.
  void stop() { stop_.request_stop(); }
  /// A replica that does not know the front proxy yet would turn the API server away.
  [[nodiscard]] bool ready() const { return !delegate_ || delegate_->settled(); }

  void answer(const ExchangePtr& exchange, Reply reply);

 private:
  struct Answering;
  using AnsweringPtr = std::shared_ptr<Answering>;

  void list_jobs(const ExchangePtr& exchange, Reply reply);
  void authorize(const AnsweringPtr& answering);
  void read(const AnsweringPtr& answering);
  void read_usage(const AnsweringPtr& answering);
  void encode(const AnsweringPtr& answering);
  /// Asks about the namespaces that the answer left out, and encodes it again.
  void widen(const AnsweringPtr& answering, const VisibleNamespaces& used);
  void finish(const AnsweringPtr& answering, Response response);

  Loop& loop_;
  CoreRunner& runner_;
  OverviewKeeper keeper_;
  std::stop_source stop_;
  std::optional<Delegate> delegate_;
  std::optional<Relay> relay_;
};

}  // namespace muster::server
