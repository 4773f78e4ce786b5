// The queues.
#include <algorithm>

#include "core/paging.hpp"
#include "core/parts.hpp"
#include "muster/cache/queue_status.hpp"
#include "muster/views/read.hpp"
#include "read/row_parts.hpp"

namespace muster::views {
namespace {

/// What runs beyond the queue's share. A leaf that deserves none of an accelerator borrows all of
/// it. A parent that names none leaves the question to its children.
void count_borrowed(const Cache& cache, QueueView& view) {
  const Resources& held = view.status.allocated;
  Resources in_all;
  for (const Symbol& resource : view.accelerators) {
    Amount over_on_models = 0;
    Amount within_on_models = 0;
    for (const auto& [name, deserved] : view.deserved) {
      if (name != resource && cache.model_names().plain(name) == resource) {
        view.borrowed.add(name, std::max<Amount>(held[name] - deserved, 0));
        over_on_models += view.borrowed[name];
        within_on_models += std::min(held[name], deserved);
      }
    }
    const Amount over = held[resource] - view.deserved.find(resource).value_or(
                                             view.leaf ? within_on_models : held[resource]);
    view.borrowed.add(resource, std::max(over, over_on_models));
    in_all.add(resource, view.borrowed[resource]);
  }
  view.accelerators_borrowed = cache.accelerators().count_in(in_all);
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
  const Cache& cache = parts.context.cache;
  for (const auto& entry : view.status.used + view.deserved + view.spec.capability) {
    const Symbol& resource = cache.model_names().plain(entry.name);
    if (cache.accelerators().has(resource) &&
        std::ranges::count(view.accelerators, resource) == 0) {
      view.accelerators.push_back(resource);
    }
  }
  count_borrowed(cache, view);
  return view;
}

}  // namespace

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
