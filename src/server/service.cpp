#include "muster/server/service.hpp"

#include <boost/json/serialize.hpp>

#include "listener.hpp"
#include "muster/kube/log.hpp"
#include "report_routes.hpp"
#include "verb_routes.hpp"
#include "view_files.hpp"

namespace muster::server {
namespace {

using namespace std::chrono_literals;

constexpr Duration kReloadInterval = 1s;
constexpr Duration kTimeForBindings = 3s;
constexpr Duration kTimeForAnswers = 1s;
constexpr Duration kTimeForRecords = 3s;
constexpr Duration kStopPoll = 10ms;

class Service final : public Handler {
 public:
  Service(const ServiceOptions& options, const SourceFactory& make_source)
      : policy_{.needs_certificate = !options.tls.client_ca.empty(),
                .verb_client = options.verb_client,
                .serves_views = options.views},
        certificates_(options.tls, options.listen.host),
        listener_(loop_, options.listen, certificates_, *this),
        runner_(loop_, options.settings, make_source),
        verbs_(loop_, runner_, metrics_),
        views_(loop_, runner_, certificates_, options),
        reports_(loop_, runner_, metrics_, views_,
                 [this](Readings& readings) { add_readings(readings); }) {}

  void run() {
    if (!certificates_.self_signed_file().empty()) {
      log::info("serving a self-signed certificate: {}", certificates_.self_signed_file().string());
    }
    log::info("Muster {} is listening on {}", MUSTER_VERSION, listener_.url());
    loop_.on_termination([this] { stop(); });
    runner_.source().start();
    views_.start();
    listener_.start();
    reload_later();
    loop_.run();
  }

  Verdict screen(std::string_view method, std::string_view target, const Peer& peer,
                 const Headers& headers) override {
    Verdict verdict = resolve(method, target, peer, policy_, headers);
    const Call* call = std::get_if<Call>(&verdict);
    if (call != nullptr && (call->access != Access::Open || call->route == Route::Ready)) {
      const auto refuse = call->route == Route::View ? status_response : error_response;
      if (runner_.winding_down()) {
        return refuse(503, "Muster is stopping");
      }
      if (!runner_.source().standing().synced) {
        return refuse(503, "the cache is not synced yet; the log says what it waits for");
      }
      if (call->route == Route::Ready && !views_.ready()) {
        return refuse(503, "the front proxy's settings have not been read yet");
      }
    }
    return verdict;
  }

  void handle(const ExchangePtr& exchange) override {
    switch (exchange->call.route) {
      case Route::Filter:
        verbs_.filter(exchange);
        break;
      case Route::Prioritize:
        verbs_.prioritize(exchange);
        break;
      case Route::Preempt:
        verbs_.preempt(exchange);
        break;
      case Route::Bind:
        verbs_.bind(exchange);
        break;
      case Route::Mutate:
        verbs_.mutate(exchange);
        break;
      case Route::Index:
        exchange->respond({.content_type = kText, .body = describe_routes()});
        break;
      case Route::Health:
        exchange->respond({.content_type = kText, .body = "ok\n"});
        break;
      case Route::Ready:
        exchange->respond({.body = readiness()});
        break;
      case Route::ViewFile:
        exchange->respond(view_file(*exchange->call.view));
        break;
      default:
        reports_.handle(exchange);
    }
  }

 private:
  std::string readiness() {
    const kube::Standing& standing = runner_.source().standing();
    return boost::json::serialize(boost::json::object{{"ready", true},
                                                      {"leading", standing.leading},
                                                      {"leader", standing.leader},
                                                      {"stale", standing.stale}}) +
           "\n";
  }

  void add_readings(Readings& readings) const {
    const auto tls = certificates_.current();
    readings.refused_connections = listener_.table().refusals();
    readings.serving_certificate_expires = tls->serving_expires;
    readings.client_ca_expires = tls->client_ca_expires;
  }

  void reload_later() {
    loop_.post_after(kReloadInterval, [this] {
      loop_.offload(
          Loop::Worker::Reports, [this] { certificates_.reload(); }, [this] { reload_later(); });
    });
  }

  /// A group that is being bound is finished if it can be, so that it is not left in halves.
  void stop() {
    log::info("stopping");
    listener_.stop_accepting();
    runner_.wind_down();
    wait_while([this] { return runner_.source().binding(); }, kTimeForBindings,
               [this] {
                 runner_.refuse_open_binds("Muster is stopping");
                 wait_while([this] { return listener_.table().serving(); }, kTimeForAnswers,
                            [this] { finish(); });
               });
  }

  void finish() {
    wait_while([this] { return runner_.source().recording(); }, kTimeForRecords,
               [this] {
                 views_.stop();
                 reports_.stop();
                 loop_.stop();
               });
  }

  /// `then` is posted, and so runs after the outcomes that ended the wait.
  void wait_while(const std::function<bool()>& busy, Duration left, const Loop::Task& then) {
    if (left > Duration{} && busy()) {
      loop_.post_after(kStopPoll, [=, this] { wait_while(busy, left - kStopPoll, then); });
    } else {
      loop_.post(then);
    }
  }

  Loop loop_;
  AccessPolicy policy_;
  Certificates certificates_;
  Listener listener_;
  Metrics metrics_;
  CoreRunner runner_;
  VerbRoutes verbs_;
  ViewRoutes views_;
  ReportRoutes reports_;
};

}  // namespace

void serve(const ServiceOptions& options, const SourceFactory& make_source) {
  Service{options, make_source}.run();
}

}  // namespace muster::server
