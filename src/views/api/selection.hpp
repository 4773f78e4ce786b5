#pragma once

#include <string>
#include <vector>

#include "api/quotas.hpp"
#include "api/usage.hpp"
#include "muster/views/api.hpp"

// Which items a list has: selectors, search, order and paging.
namespace muster::views {

template <typename Item>
struct Selection {
  std::vector<const Item*> items;
  std::size_t remaining = 0;  ///< those that match beyond the limit
  std::string continue_token;
};

Selection<JobView> select_jobs(const Overview& overview, const ViewQuery& query);
Selection<QueueView> select_queues(const Overview& overview, const ViewQuery& query);
Selection<NodeView> select_nodes(const Overview& overview, const ViewQuery& query,
                                 const VisibleNamespaces& visible);

Selection<ReservationRow> select_reservations(const Overview& overview, const ViewQuery& query);
Selection<QuotaView> select_quotas(const std::vector<QuotaView>& views, const ViewQuery& query);
Selection<UsageView> select_usage(const std::vector<UsageView>& views, const ViewQuery& query);

}  // namespace muster::views
