#include "muster/server/metrics.hpp"

#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <boost/algorithm/string/replace.hpp>
#include <deque>
#include <ranges>

#include "muster/codec/text.hpp"

namespace muster::server {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

/// Users choose the names of resources, so only this many that no limit names get a series.
constexpr std::size_t kMaxUnlimitedResources = 16;

constexpr double kSecondsAnHour = 3'600;

/// The exposition format has no escape for a control character. Doubling backslashes first keeps
/// two different names apart.
std::string label_text(std::string_view text) {
  return codec::printable(boost::algorithm::replace_all_copy(std::string{text}, "\\", "\\\\"));
}

/// One metric of one scrape.
struct Series {
  using Label = std::pair<std::string_view, std::string_view>;

  template <typename Number>
  void add(Number value, std::initializer_list<Label> labels = {}) {
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    for (const auto& [name, text] : labels) {
      metric.label.push_back({std::string{name}, label_text(text)});
    }
    (family.type == MetricType::Counter ? metric.counter.value : metric.gauge.value) =
        static_cast<double>(value);
  }

  void add_each(std::string_view label, const std::map<std::string_view, std::uint64_t>& counts) {
    for (const auto& [key, count] : counts) {
      add(count, {{label, key}});
    }
  }

  MetricFamily family;
};

struct Scrape {
  Series& gauge(const char* name, const char* help) {
    return series.emplace_back(Series{{.name = name, .help = help, .type = MetricType::Gauge}});
  }
  Series& counter(const char* name, const char* help) {
    return series.emplace_back(Series{{.name = name, .help = help, .type = MetricType::Counter}});
  }

  std::deque<Series> series;
};

double seconds(Duration duration) { return std::chrono::duration<double>{duration}.count(); }

/// `shown`, at the amounts of `amounts`, and a bounded number of that one's other resources.
Resources bounded(const Resources& amounts, Resources shown) {
  std::size_t others = 0;
  for (const auto& [resource, amount] : amounts) {
    if (shown.find(resource) || ++others <= kMaxUnlimitedResources) {
      shown.set(resource, amount);
    }
  }
  return shown;
}

Resources always_shown() {
  Resources zeros;
  for (const Symbol& resource : {cpu_resource(), Symbol{"memory"}, pods_resource()}) {
    zeros.set(resource, 0);
  }
  return zeros;
}

void add_queues(const std::vector<QueueView>& queues, Scrape& out) {
  Series& used =
      out.gauge("muster_queue_used", "What a queue and its subtree use. CPU is in cores.");
  Series& limit = out.gauge("muster_queue_limit", "A queue's limits. CPU is in cores.");
  Series& valid =
      out.gauge("muster_queue_valid", "1 if the queue can admit work, 0 if it is broken.");
  Series& suspect = out.gauge("muster_queue_warning", "1 if a valid queue's status has a warning.");
  Series& waiting = out.gauge("muster_queue_waiting_pods", "Pods that wait in a queue.");
  for (const QueueView& queue : queues) {
    const Series::Label name{"queue", queue.name.view()};
    Resources shown = always_shown();
    for (const auto& [kind, amounts] :
         {std::pair{"capability", &queue.spec.capability}, std::pair{"deserved", &queue.deserved},
          std::pair{"guarantee", &queue.spec.guarantee}}) {
      for (const auto& [resource, amount] : *amounts) {
        limit.add(in_base_units(resource, amount),
                  {name, {"resource", resource.view()}, {"limit", kind}});
        shown.set(resource, 0);
      }
    }
    for (const auto& [resource, amount] : bounded(queue.status.used, std::move(shown))) {
      used.add(in_base_units(resource, amount), {name, {"resource", resource.view()}});
    }
    valid.add(queue.status.valid.value_or(true) ? 1 : 0, {name});
    suspect.add(queue.status.valid.value_or(true) && !queue.status.message.empty() ? 1 : 0, {name});
    waiting.add(queue.status.waiting_pods, {name});
  }
}

void add_use_over_time(const std::vector<QueueView>& queues, Scrape& out) {
  Series& held = out.counter("muster_queue_resource_seconds_total",
                             "All that a queue and its subtree have held. CPU is in cores.");
  Series& past = out.gauge("muster_queue_past_use",
                           "A queue's average use, with older use fading. CPU is in cores.");
  Series& weight = out.gauge("muster_queue_weight", "What a queue's past use is divided by.");
  for (const QueueView& queue : queues) {
    const Series::Label name{"queue", queue.name.view()};
    for (const auto& [resource, hours] : queue.status.over_time.resource_hours) {
      held.add(hours * kSecondsAnHour, {name, {"resource", resource.view()}});
    }
    for (const auto& [resource, use] : queue.status.over_time.past_use) {
      past.add(use, {name, {"resource", resource.view()}});
    }
    weight.add(queue.spec.weight, {name});
  }
}

void add_lost_work(const Statistics& core, const std::vector<QueueView>& queues, Scrape& out) {
  Series& lost =
      out.counter("muster_lost_accelerator_seconds_total",
                  "The work that evictions have destroyed, by the victim's queue and the cause.");
  const auto add = [&](const Symbol& queue) {
    for (const std::string_view cause : std::views::keys(core.evictions)) {
      const auto hours = core.lost_hours.find({queue, cause});
      lost.add(hours == core.lost_hours.end() ? 0 : hours->second * kSecondsAnHour,
               {{"queue", queue.view()}, {"cause", cause}});
    }
  };
  add({});
  for (const QueueView& queue : queues) {
    add(queue.name);
  }
}

void add_core(const Statistics& core, Scrape& out) {
  out.counter("muster_refusals_total", "Verbs that refused a pod outright, by rule.")
      .add_each("rule", core.refusals);
  out.counter("muster_evictions_total", "Pods evicted, by cause.")
      .add_each("cause", core.evictions);
  Series& groups = out.gauge("muster_groups", "Pod groups, by phase.");
  for (std::size_t phase = 0; phase < kGroupPhaseNames.size(); ++phase) {
    const auto count = core.groups.find(static_cast<GroupPhase>(phase));
    groups.add(count == core.groups.end() ? 0 : count->second,
               {{"phase", kGroupPhaseNames.at(phase)}});
  }
  out.gauge("muster_waiting_pods", "Pods of the served schedulers that have no node.")
      .add(core.waiting_pods);
  out.gauge("muster_held_binds", "Bind calls that wait for the rest of their group.")
      .add(core.held_binds);
  out.gauge("muster_oldest_wait_seconds", "How long the oldest waiting work has waited.")
      .add(seconds(core.oldest_wait));
  out.gauge("muster_broken_groups", "Groups that hold nodes with fewer members than their minimum.")
      .add(core.broken_groups);
  out.gauge("muster_oldest_broken_group_seconds", "How long the oldest of those has been broken.")
      .add(seconds(core.oldest_broken));
  Series& idle =
      out.gauge("muster_reserved_idle",
                "Free room that is kept for reservations and held binds. CPU is in cores.");
  for (const auto& [resource, amount] : bounded(core.reserved_idle, always_shown())) {
    idle.add(in_base_units(resource, amount), {{"resource", resource.view()}});
  }
}

void add_source(const Readings& readings, Scrape& out) {
  Series& age = out.gauge("muster_watch_age_seconds",
                          "Time since the API server last spoke of a collection.");
  for (const auto& [kind, duration] : readings.source.watch_age) {
    age.add(seconds(duration), {{"kind", kind}});
  }
  const kube::Standing& standing = readings.standing;
  out.gauge("muster_cache_stale",
            "1 before the first sync, and while a watch is broken or relisting.")
      .add(standing.stale || !standing.synced ? 1 : 0);
  out.gauge("muster_leader", "1 if this replica acts, 0 if it stands by.")
      .add(standing.leading ? 1 : 0);
  out.counter("muster_undecodable_objects_total", "Objects from the API server that were skipped.")
      .add_each("kind", readings.source.undecodable);
  out.gauge("muster_watch_forbidden", "1 if Muster's role does not let it watch a kind of object.")
      .add_each("kind", readings.source.forbidden);
  Series& calls =
      out.counter("muster_api_calls_total", "API calls that perform Muster's actions, by result.");
  for (const auto& [key, count] : readings.source.calls) {
    calls.add(count, {{"action", key.first}, {"result", key.second}});
  }
}

void add_server(const Readings& readings, Scrape& out) {
  Series& expiry = out.gauge("muster_certificate_expiry_timestamp_seconds",
                             "When a certificate expires, in Unix time.");
  expiry.add(seconds(readings.serving_certificate_expires.time_since_epoch()),
             {{"certificate", "serving"}});
  if (readings.client_ca_expires) {
    expiry.add(seconds(readings.client_ca_expires->time_since_epoch()),
               {{"certificate", "client-ca"}});
  }
  out.counter("muster_connections_refused_total",
              "Connections that were turned away or cut off, by reason.")
      .add_each("reason", readings.refused_connections);
  out.gauge("muster_build_info", "Always 1.").add(1, {{"version", MUSTER_VERSION}});
}

}  // namespace

struct Metrics::Durations {
  prometheus::Registry registry;
  std::map<Route, prometheus::Histogram*> by_verb;
};

Metrics::Metrics() : durations_(std::make_unique<Durations>()) {
  auto& family = prometheus::BuildHistogram()
                     .Name("muster_verb_duration_seconds")
                     .Help("From a verb's last byte to its answer. A bind includes its hold.")
                     .Register(durations_->registry);
  const prometheus::Histogram::BucketBoundaries buckets{
      0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300};
  for (const auto& [route, verb] :
       {std::pair{Route::Filter, "filter"}, std::pair{Route::Prioritize, "prioritize"},
        std::pair{Route::Preempt, "preempt"}, std::pair{Route::Bind, "bind"}}) {
    durations_->by_verb[route] = &family.Add({{"verb", verb}}, buckets);
  }
}

Metrics::~Metrics() = default;

void Metrics::observe(Route verb, std::chrono::duration<double> took) {
  durations_->by_verb.at(verb)->Observe(took.count());
}

std::string Metrics::render(const Readings& readings) const {
  Scrape scrape;
  add_core(readings.core, scrape);
  add_queues(readings.queues, scrape);
  add_use_over_time(readings.queues, scrape);
  add_lost_work(readings.core, readings.queues, scrape);
  add_source(readings, scrape);
  add_server(readings, scrape);
  std::vector<MetricFamily> families = durations_->registry.Collect();
  for (Series& series : scrape.series) {
    if (!series.family.metric.empty()) {
      families.push_back(std::move(series.family));
    }
  }
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(families);
}

}  // namespace muster::server
