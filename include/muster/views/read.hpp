#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "muster/core/core.hpp"
#include "muster/views/rows.hpp"

// Copies rows out of the core. Call these on the strand that owns it.
namespace muster::views {

Page<NodeView> read_nodes(const Core& core, std::size_t cursor, Time now);
Page<GroupView> read_groups(const Core& core, std::size_t cursor, Time now);
Page<QueueView> read_queues(const Core& core, std::size_t cursor, Time now);
std::vector<ReservationRow> read_reservations(const Core& core);
/// Adds one page to `tally`, and returns the cursor of the next.
std::optional<std::size_t> tally_jobs(const Core& core, std::size_t cursor, JobTally& tally,
                                      Time now);
std::optional<PodView> explain(const Core& core, std::string_view ns, std::string_view name,
                               Time now, Places places = Places::Recounted);
Statistics read_statistics(const Core& core, Time now);

}  // namespace muster::views
