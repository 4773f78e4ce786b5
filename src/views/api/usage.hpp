#pragma once

#include <string>
#include <vector>

#include "api/objects.hpp"
#include "muster/model/usage.hpp"

// The items of musterusages.
namespace muster::views {

/// What one user of a namespace used in one month, in one queue and on one model.
struct UsageView {
  std::string name;  ///< a user's name cannot be an object's, so it is the month and a checksum
  std::string month;
  UsageKey key;
  ResourceHours hours;
};

/// This month's and the last, by namespace and then name. An empty `ns` gives every namespace's.
std::vector<UsageView> usage_views(const StoredUsage& stored, std::string_view ns, Time now);

json::object view_status(const UsageView& usage, Time now);
std::span<const ViewColumn> usage_columns();
std::vector<std::string> view_cells(const UsageView& usage, Time now);

}  // namespace muster::views
