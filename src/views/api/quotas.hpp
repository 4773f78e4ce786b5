// The items of musterquotas, which show a namespace its own queues and no others.
#pragma once

#include <string_view>
#include <vector>

#include "api/objects.hpp"

namespace muster::views {

/// A queue that a namespace may use, or one above that.
struct QuotaView {
  Symbol ns;
  const QueueView* queue = nullptr;
};

/// By namespace, and each queue before its children. An empty `ns` gives those of every namespace
/// that is named in some way.
std::vector<QuotaView> quota_views(const Overview& overview, std::string_view ns);

inline json::object view_status(const QuotaView& quota, Time now) {
  return view_status(*quota.queue, now);
}
inline std::vector<std::string> view_cells(const QuotaView& quota, Time now) {
  return view_cells(*quota.queue, now);
}

}  // namespace muster::views
