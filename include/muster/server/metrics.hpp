#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "muster/kube/source.hpp"
#include "muster/server/connection_table.hpp"
#include "muster/server/route_table.hpp"
#include "muster/views/rows.hpp"

namespace muster::server {

/// Everything that one scrape reports but the verbs' durations.
struct Readings {
  Statistics core;
  std::vector<QueueView> queues;
  kube::Standing standing;
  kube::SourceStatistics source;
  ConnectionTable::Refusals refused_connections;
  Time serving_certificate_expires;
  std::optional<Time> client_ca_expires;
};

/// Any thread may call it.
class Metrics {
 public:
  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void observe(Route verb, std::chrono::duration<double> took);
  /// In Prometheus's text format. The series are made afresh, so a deleted queue leaves none.
  [[nodiscard]] std::string render(const Readings& readings) const;

 private:
  struct Durations;
  std::unique_ptr<Durations> durations_;
};

}  // namespace muster::server
