// The nodes, and the Reservations that keep them.
#include <algorithm>

#include "core/paging.hpp"
#include "core/parts.hpp"
#include "muster/cache/devices/allocator.hpp"
#include "muster/policy/time/window_rules.hpp"
#include "muster/views/read.hpp"
#include "phrases.hpp"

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

KeeperView keeper_for(KeeperView::Why why, const Task& task) {
  return {.why = why,
          .ns = task.pod.ns,
          .key = job_key_of(task),
          .name = std::string{bare_name(task.traits.job)}};
}

std::vector<KeeperView> keepers_of(const NodeState& state, const Window* open_window) {
  std::vector<KeeperView> keepers;
  const auto add = [&](KeeperView keeper) {
    if (std::ranges::count(keepers, keeper.key, &KeeperView::key) == 0) {
      keepers.push_back(std::move(keeper));
    }
  };
  const Occupancy& occupancy = state.occupancy;
  for (std::size_t i = 0;
       occupancy.exclusive + occupancy.reservations > 0 && i < occupancy.occupants.size(); ++i) {
    const auto& [task, use] = std::pair{occupancy.occupants[i].task, occupancy.occupants[i].use};
    if (use == RoomUse::Starving || use == RoomUse::Awaited) {
      add(keeper_for(KeeperView::Why::Waiting, *task));
    } else if (use == RoomUse::Reserved) {
      add(keeper_for(KeeperView::Why::Starting, *task));
    } else if (task->traits.exclusivity != Exclusivity::None && !task->traits.node_bound) {
      add(keeper_for(KeeperView::Why::Exclusive, *task));
    }
  }
  if (const Symbol& job = state.earmark.job; !job.empty()) {
    add({.why = KeeperView::Why::Ordered,
         .ns = Symbol{namespace_of(job.view())},
         .key = job,
         .name = std::string{bare_name(job)}});
  }
  for (const auto& [key, value] : state.dedicated) {
    keepers.push_back({.why = KeeperView::Why::Dedicated,
                       .ns = key.view() == names::kDedicatedNamespace ? value : Symbol{},
                       .name = key.str().substr(key.view().rfind('-') + 1) + " " + value.str()});
  }
  if (open_window != nullptr) {
    keepers.push_back({.why = KeeperView::Why::Reservation, .name = open_window->name.str()});
  }
  return keepers;
}

/// Of the Reservations that have the node now, maintenance if there is any. Null if none has.
const Window* open_window_of(const NodeState& state, Time now) {
  const Window* found = nullptr;
  for (const Window* window : state.windows) {
    if (window->is_open(now) && keeps(*window, state) &&
        (found == nullptr || window->is_maintenance())) {
      found = window;
    }
  }
  return found;
}

/// A partition is not idle while a device that it overlaps is in use.
void hide_overlapped_devices(const Cache& cache, const NodeState& state, Resources& free) {
  const DeviceBook& book = cache.claims().devices();
  const auto has_counters = [](const Stock* stock) { return !stock->counters().empty(); };
  if (state.devices.empty() ||
      std::ranges::none_of(book.stocks_on(state.node.name), has_counters)) {
    return;
  }
  Allocator devices{book, state};
  for (const LooseClaim* claim : state.loose_claims) {
    devices.take(claim->allocated);
  }
  for (const auto& occupant : state.occupancy.occupants) {
    devices.take(occupant.task->claimed->allocated);
  }
  for (const auto& [resource, amount] : state.devices) {
    free.set(resource,
             std::min(free[resource], from_plugin(state, resource) + devices.obtainable(resource)));
  }
}

NodeView view_of(const Cache& cache, const NodeState& state) {
  const Window* open_window = open_window_of(state, cache.now());
  const Occupancy& occupancy = state.occupancy;
  NodeView view{.name = state.node.name,
                .schedulable = !state.node.unschedulable,
                .outage = outage_of(state.node),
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
                .domain = domain_of(state.node, cache.settings()),
                .kept_for = keepers_of(state, open_window)};
  if (view.outage.empty() && open_window != nullptr && open_window->is_maintenance()) {
    view.outage = "maintenance";
  }
  for (const auto& [resource, amount] : view.allocatable) {
    view.free.set(resource,
                  std::max<Amount>(0, amount - view.used[resource] - view.reserved[resource]));
  }
  hide_overlapped_devices(cache, state, view.free);
  const auto count = [&](const Resources& resources) {
    return cache.accelerators().count_in(resources);
  };
  view.accelerators = {.all = count(view.allocatable),
                       .used = count(view.used),
                       .reserved = count(view.reserved),
                       .free = count(view.free)};
  if (!view.outage.empty() || !state.earmark.job.empty()) {
    (view.outage.empty() ? view.accelerators.reserved : view.accelerators.unusable) +=
        std::exchange(view.accelerators.free, 0);
    for (const auto& entry : view.allocatable) {
      view.free.set(entry.name, cache.accelerators().has(entry.name) ? 0 : view.free[entry.name]);
    }
  }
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

std::vector<ReservationRow> read_reservations(const Core& core) {
  std::vector<ReservationRow> rows;
  for (const auto& [name, listed] : core.parts().context.cache.objects().all<NodeReservation>()) {
    rows.push_back({.name = name.second, .spec = listed.value.spec, .status = listed.value.status});
  }
  return rows;
}

}  // namespace muster::views
