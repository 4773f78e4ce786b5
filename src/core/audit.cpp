// The cache's audit, and what only the core can check.
#include "muster/cache/audit.hpp"

#include "parts.hpp"

namespace muster {
namespace {

/// Every reservation, every eviction and all held quota must have something that will end it.
void audit_claims(const Parts& parts, std::vector<std::string>& differences) {
  const Cache& cache = parts.context.cache;
  std::int64_t on_nodes = 0;
  cache.nodes().for_each([&](const NodeState& node) { on_nodes += node.occupancy.reservations; });
  const std::int64_t reserved = parts.backlog.reservations_held();
  if (on_nodes != reserved) {
    differences.push_back("nodes hold " + std::to_string(on_nodes) +
                          " reservations, and the backlog " + std::to_string(reserved));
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

}  // namespace

Page<std::string> Core::audit(std::size_t cursor) const {
  Page<std::string> page;
  page.next = muster::audit(parts_->context.cache, cursor, page.items);
  if (!page.next) {
    audit_claims(*parts_, page.items);
  }
  return page;
}

}  // namespace muster
