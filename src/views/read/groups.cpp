// The gangs.
#include <algorithm>

#include "core/paging.hpp"
#include "core/parts.hpp"
#include "muster/views/read.hpp"
#include "read/row_parts.hpp"

namespace muster::views {
namespace {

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

}  // namespace

Page<GroupView> read_groups(const Core& core, std::size_t cursor, Time now) {
  const Parts& parts = core.parts();
  if (cursor == 0) {
    parts.backlog.number(now);
  }
  return page_of<GroupView>(
      parts.context.cache.groups(), cursor, kItemsAPage,
      [&](const Group& group, auto& items) { items.push_back(view_of(parts, group, now)); });
}

}  // namespace muster::views
