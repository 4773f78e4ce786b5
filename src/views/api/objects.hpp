#pragma once

#include <span>
#include <string>
#include <vector>

#include "json.hpp"
#include "muster/views/api.hpp"

// The items of the aggregated API, as objects and as rows.
namespace muster::views {

/// Why a job waits, in words for its owner. All are empty if it does not.
struct WaitWords {
  std::string_view rule;
  std::string reason;
  std::string remedy;
};

WaitWords wait_words(const JobView& job, const WaitView* wait);

/// A node's `muster.scheduler/dedicated-*` labels name namespaces and applications.
Labels labels_for(const NodeView& node, const VisibleNamespaces& visible);

json::object view_status(const JobView& job, Time now);
json::object view_status(const QueueView& queue, Time now);
json::object view_status(const NodeView& node, VisibleNamespaces& visible);
json::object view_status(const ReservationRow& reservation, Time now);

/// What only the answer about one object has.
void add_job_details(json::object& status, const JobView& job, const PodView* explained, Time now,
                     VisibleNamespaces& visible);
void add_node_details(json::object& status, const NodeView& node, const Overview& overview,
                      VisibleNamespaces& visible);

struct ViewColumn {
  std::string_view name;
  std::string_view description;
  bool wide = false;
};

std::span<const ViewColumn> columns_of(ViewResource resource);
std::vector<std::string> view_cells(const JobView& job, Time now);
std::vector<std::string> view_cells(const QueueView& queue, Time now);
std::vector<std::string> view_cells(const NodeView& node, VisibleNamespaces& visible);
std::vector<std::string> view_cells(const ReservationRow& reservation, Time now);

}  // namespace muster::views
