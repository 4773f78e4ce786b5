// The state of the cluster, for people and metrics.
#include <algorithm>

#include "muster/cache/audit.hpp"
#include "muster/cache/cursor.hpp"
#include "muster/cache/queue_status.hpp"
#include "parts.hpp"
#include "report/wait_view.hpp"

namespace muster {
namespace {

constexpr std::size_t kItemsAPage = 250;

template <typename View, typename Item, typename Add>
Page<View> page_of(const Slots<Item>& slots, std::size_t from, std::size_t most, Add add) {
  Page<View> page;
  const std::size_t end = std::min(slots.extent(), from + most);
  for (std::size_t slot = from; slot < end; ++slot) {
    if (const Item* item = slots.at(slot)) {
      add(*item, page.items);
    }
  }
  page.next = end < slots.extent() ? std::optional{end} : std::nullopt;
  return page;
}

void name_holder(const Task& task, NodeView& view) {
  if (task.traits.exclusivity == Exclusivity::App) {
    const std::string_view kind_and_name = without_namespace(task.traits.app);
    view.exclusive_kind = kind_and_name.substr(0, kind_and_name.find('/'));
    view.exclusive_to = task.pod.ns.str().append("/").append(bare_name(task.traits.app));
  } else {
    view.exclusive_kind = "Pod";
    view.exclusive_to = full_name(task.pod);
  }
}

NodeView view_of(const NodeState& state) {
  const Occupancy& occupancy = state.occupancy;
  NodeView view{.name = state.node.name,
                .schedulable = !state.node.unschedulable,
                .allocatable = state.node.allocatable,
                .used = occupancy.ledger.total(kResidents),
                .releasing = occupancy.ledger.total({RoomUse::Terminating}),
                .reserved = occupancy.ledger.total(kReservations),
                .assumed = occupancy.ledger.total({RoomUse::Provisional}),
                .jobs = occupancy.jobs,
                .pods = std::ssize(occupancy.occupants),
                .dedicated = state.dedicated,
                .labels = state.node.labels};
  for (const auto& [resource, amount] : view.allocatable) {
    view.free.set(resource,
                  std::max<Amount>(0, amount - view.used[resource] - view.reserved[resource]));
  }
  for (std::size_t i = 0; occupancy.exclusive > 0 && i < occupancy.occupants.size(); ++i) {
    const Task& task = *occupancy.occupants[i].task;
    if (task.traits.exclusivity != Exclusivity::None) {
      name_holder(task, view);
      break;
    }
  }
  return view;
}

GroupView view_of(const Parts& parts, const Group& group, Time now) {
  const MemberCounts& counts = group.counts;
  const PodGroup* object = group.object();
  const QueueState* queue = group.account()->queue;
  GroupView view{.ns = group.ns,
                 .name = group.name,
                 .phase = group.phase(),
                 .queue = queue == nullptr ? Symbol{} : queue->name(),
                 .min_member = group.min_member(),
                 .min_resources = object == nullptr ? Resources{} : object->spec.min_resources,
                 .allocated = counts.usage.total(kAllocated),
                 .inqueue = counts.usage.total(kInqueue) + group.extra_quota.total(kInqueue),
                 .waiting = counts.waiting,
                 .binding = counts.held + counts.issued,
                 .bound = counts.bound,
                 .succeeded = counts.succeeded,
                 .failed = counts.failed};
  const Work* work = parts.backlog.find(group);
  if (work == nullptr) {
    return view;
  }
  const Time until = work->deadline();
  if (work->reserved() != nullptr) {
    for (const Task* task : work->reserved()->pods) {
      view.seats.push_back(seat_view(*task));
    }
  }
  if (until != kNever) {
    view.time_left = std::max(until - now, Duration{});
  }
  if (counts.waiting > 0 || (!group.had_pods && group.admission == Admission::None)) {
    view.wait = wait_view(parts, *work, now);
  }
  return view;
}

QueueView view_of(const Parts& parts, const QueueState& state, Time now) {
  const Ratio share = share_of(&state);
  QueueStatus status = status_of(state);
  status.over_time = parts.meter.read(state, now);
  const Work* first = parts.backlog.first_in(state.name());
  return {.name = state.name(),
          .spec = state.queue.spec,
          .status = std::move(status),
          .leaf = state.leaf,
          .deserved = state.deserved,
          .headroom = headroom_of(state),
          .share = share.is_infinite() ? std::nullopt : std::optional{share.approximate()},
          .first_waiting = first == nullptr ? std::nullopt : wait_view(parts, *first, now),
          .labels = state.queue.labels};
}

/// Every reservation, every eviction and all held quota must have something that will end it.
void audit_claims(const Parts& parts, std::vector<std::string>& differences) {
  const Cache& cache = parts.context.cache;
  std::int64_t on_nodes = 0;
  cache.nodes().for_each([&](const NodeState& node) { on_nodes += node.occupancy.reservations; });
  const std::int64_t reserved = parts.backlog.reservations_held();
  if (on_nodes != reserved) {
    differences.push_back("nodes hold " + std::to_string(on_nodes) + " seats, and reservations " +
                          std::to_string(reserved));
  }
  for (const Task* task : cache.evicting()) {
    if (!parts.evictor.is_evicting(*task)) {
      differences.push_back("pod " + full_name(task->pod) +
                            " is marked as evicted by no round of evictions");
    }
  }
  cache.groups().for_each([&](const Group& group) {
    const Work* work = parts.backlog.find(group);
    if (group.admission != Admission::None &&
        (work == nullptr || (work->reserved() == nullptr && work->quota_until() == kNever))) {
      differences.push_back("group " + group.full_name.str() + " holds quota with no end");
    }
  });
}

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

Page<NodeView> Core::nodes(std::size_t cursor) const {
  return page_of<NodeView>(parts_->context.cache.nodes(), cursor, kItemsAPage,
                           [](const NodeState& state, auto& items) {
                             if (state.present) {
                               items.push_back(view_of(state));
                             }
                           });
}

Page<GroupView> Core::groups(std::size_t cursor, Time now) const {
  if (cursor == 0) {
    parts_->backlog.number(now);
  }
  return page_of<GroupView>(
      parts_->context.cache.groups(), cursor, kItemsAPage,
      [&](const Group& group, auto& items) { items.push_back(view_of(*parts_, group, now)); });
}

Page<QueueView> Core::queues(std::size_t cursor, Time now) const {
  if (cursor == 0) {
    parts_->backlog.number(now);
  }
  Page<QueueView> page;
  std::size_t position = 0;
  for (const auto& [name, state] : parts_->context.cache.queues().all()) {
    if (page.items.size() == kItemsAPage) {
      page.next = position;
      break;
    }
    if (position++ >= cursor) {
      page.items.push_back(view_of(*parts_, state, now));
    }
  }
  return page;
}

Page<std::string> Core::audit(std::size_t cursor) const {
  Page<std::string> page;
  page.next = muster::audit(parts_->context.cache, cursor, page.items);
  if (!page.next) {
    audit_claims(*parts_, page.items);
  }
  return page;
}

Page<TraceJob> Core::history(std::size_t cursor) const { return parts_->history.page(cursor); }

Resources Core::free_room_of(const Symbol& node) const {
  const NodeState& state = *parts_->context.cache.find_node(node.view());
  return state.node.allocatable - state.occupancy.ledger.total(kResidents);
}

Statistics Core::statistics(Time now) const {
  const Context& context = parts_->context;
  const Cache& cache = context.cache;
  Statistics statistics{.refusals = with_zeros<Rule>(context.refusals),
                        .evictions = with_zeros<Cause>(context.evictions),
                        .waiting_pods = cache.queues().cluster().waiting_pods,
                        .held_binds = static_cast<std::int64_t>(parts_->binder.held_calls())};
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
  parts_->rollbacks.count_broken(statistics, now);
  statistics.oldest_wait = now - std::min(now, parts_->waker.oldest_waiting());
  return statistics;
}

}  // namespace muster
