// Figures for metrics.
#include <algorithm>

#include "core/parts.hpp"
#include "muster/views/read.hpp"

namespace muster::views {
namespace {

/// Prometheus sees no increase in a series that is born at 1.
template <typename Label>
std::map<std::string_view, std::uint64_t> with_zeros(
    std::map<std::string_view, std::uint64_t> counts) {
  for (const Label label : kAll<Label>) {
    counts.try_emplace(name_of(label));
  }
  return counts;
}

}  // namespace

Statistics read_statistics(const Core& core, Time now) {
  const Parts& parts = core.parts();
  const Context& context = parts.context;
  const Cache& cache = context.cache;
  Statistics statistics{.refusals = with_zeros<Rule>(context.refusals),
                        .evictions = with_zeros<Cause>(context.evictions),
                        .lost_hours = context.lost_hours,
                        .waiting_pods = cache.queues().cluster().waiting_pods,
                        .held_binds = static_cast<std::int64_t>(parts.binder.held_calls())};
  cache.groups().for_each([&](const Group& group) {
    ++statistics.groups[group.phase()];
    for (auto task = group.tasks.begin(); group.counts.held > 0 && task != group.tasks.end();
         ++task) {
      statistics.reserved_idle.add((*task)->request(), (*task)->awaits_gang() ? 1 : 0);
    }
  });
  cache.nodes().for_each([&](const NodeState& state) {
    for (std::size_t i = 0;
         state.occupancy.reservations > 0 && i < state.occupancy.ledger.rows().size(); ++i) {
      const auto& row = state.occupancy.ledger.rows()[i];
      const Amount free = std::max<Amount>(0, row[RoomUse::Allocatable] - row.sum(kResidents));
      statistics.reserved_idle.add(row.resource, std::min(free, row.sum(kReservations)));
    }
  });
  parts.rollbacks.count_broken(statistics, now);
  statistics.oldest_wait = now - std::min(now, parts.waker.oldest_waiting());
  return statistics;
}

}  // namespace muster::views
