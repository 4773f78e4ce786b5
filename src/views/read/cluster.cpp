// The nodes, groups and queues.
#include <algorithm>

#include "core/paging.hpp"
#include "core/parts.hpp"
#include "muster/cache/queue_status.hpp"
#include "muster/policy/time/window_rules.hpp"
#include "muster/views/read.hpp"
#include "phrases.hpp"
#include "read/row_parts.hpp"

namespace muster::views {
namespace {

void name_holder(const Task& task, NodeView& view) {
  if (task.traits.exclusivity == Exclusivity::App) {
    view.exclusive_kind = kind_in(task.traits.app);
    view.exclusive_to = task.pod.ns.str().append("/").append(bare_name(task.traits.app));
  } else {
    view.exclusive_kind = "Pod";
    view.exclusive_to = full_name(task.pod);
  }
}

/// Its labels for the levels of the topology, as far down as it has them.
std::string domain_of(const Node& node, const Settings& settings) {
  std::string domain;
  for (const Symbol& level : settings.topology_levels) {
    const Symbol* value = find_label(node.labels, level);
    if (value == nullptr) {
      break;
    }
    domain.append(domain.empty() ? "" : "/").append(value->view());
  }
  return domain;
}

NodeView view_of(const Cache& cache, const NodeState& state) {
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
                .labels = state.node.labels,
                .model = label_value(state.node.labels, cache.settings().model_label),
                .domain = domain_of(state.node, cache.settings())};
  for (const auto& [resource, amount] : view.allocatable) {
    view.free.set(resource,
                  std::max<Amount>(0, amount - view.used[resource] - view.reserved[resource]));
  }
  const auto count = [&](const Resources& resources) {
    return narrowed(cache.accelerators().count_in(resources));
  };
  view.accelerators = {.all = count(view.allocatable),
                       .used = count(view.used),
                       .reserved = count(view.reserved),
                       .free = count(view.free)};
  if (const auto first = std::ranges::find_if(
          state.windows, [&](const Window* window) { return keeps(*window, state); });
      first != state.windows.end()) {
    view.window = {.name = (*first)->name, .start = (*first)->start(), .end = (*first)->end()};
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
  GroupView view{.ns = group.ns,
                 .name = group.name,
                 .phase = group.phase(),
                 .queue = queue_name_of(*group.account()),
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
      view.reservations.push_back(reservation_view(*task));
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
  const Work* first = parts.backlog.first_in(state.name());
  QueueView view{.name = state.name(),
                 .spec = state.queue.spec,
                 .status = status_of(state),
                 .leaf = state.leaf,
                 .deserved = state.deserved,
                 .headroom = headroom_of(state),
                 .share = share.is_infinite() ? std::nullopt : std::optional{share.approximate()},
                 .first_waiting = first == nullptr ? std::nullopt : wait_view(parts, *first, now),
                 .labels = state.queue.labels};
  for (const QueueState* level = &state; level != nullptr; level = level->parent) {
    view.state = std::max(view.state, level->queue.spec.state);
  }
  view.status.over_time = parts.meter.read(state, now);
  for (const auto& [resource, amount] : view.status.used) {
    if (parts.context.cache.accelerators().has(resource)) {
      view.accelerators.push_back(resource);
    }
  }
  return view;
}

}  // namespace

Page<NodeView> read_nodes(const Core& core, std::size_t cursor, Time /*now*/) {
  const Cache& cache = core.parts().context.cache;
  return page_of<NodeView>(cache.nodes(), cursor, kItemsAPage,
                           [&](const NodeState& state, auto& items) {
                             if (state.present) {
                               items.push_back(view_of(cache, state));
                             }
                           });
}

Page<GroupView> read_groups(const Core& core, std::size_t cursor, Time now) {
  const Parts& parts = core.parts();
  if (cursor == 0) {
    parts.backlog.number(now);
  }
  return page_of<GroupView>(
      parts.context.cache.groups(), cursor, kItemsAPage,
      [&](const Group& group, auto& items) { items.push_back(view_of(parts, group, now)); });
}

Page<QueueView> read_queues(const Core& core, std::size_t cursor, Time now) {
  const Parts& parts = core.parts();
  if (cursor == 0) {
    parts.backlog.number(now);
  }
  std::unordered_map<Symbol, std::vector<Symbol>> homes;
  for (const auto& [name, ns] : parts.context.cache.objects().all<Namespace>()) {
    homes[queue_label(ns.value.labels)].push_back(ns.value.name);
  }
  Page<QueueView> page;
  std::size_t position = 0;
  for (const auto& [name, state] : parts.context.cache.queues().all()) {
    if (page.items.size() == kItemsAPage) {
      page.next = position;
      break;
    }
    if (position++ >= cursor) {
      page.items.push_back(view_of(parts, state, now));
      page.items.back().home_of = std::move(homes[name]);
    }
  }

  return page;
}

}  // namespace muster::views
