// The cluster's objects, for a snapshot.
#include <algorithm>

#include "muster/cache/cursor.hpp"
#include "paging.hpp"
#include "parts.hpp"

namespace muster {
namespace {

enum class SnapshotPart : std::uint8_t { SmallObjects, Claims, Nodes, Groups, Pods, Count };

constexpr std::size_t kPodsAPage = 1'000;

/// Everything but pods and nodes, of which there are few.
std::vector<Object> small_objects(const Cache& cache) {
  std::vector<Object> objects;
  for (const auto& [name, entry] : cache.namespaces()) {
    objects.emplace_back(entry.value);
  }
  for (const auto& [name, state] : cache.queues().all()) {
    objects.emplace_back(state.queue);
  }
  for (const auto& [ns, budgets] : cache.budgets()) {
    for (const auto& [name, entry] : budgets) {
      objects.emplace_back(entry.value);
    }
  }
  for (const auto& [name, entry] : cache.priority_classes()) {
    objects.emplace_back(entry.value);
  }
  const auto jobs = static_cast<std::ptrdiff_t>(objects.size());
  for (const auto& [uid, entry] : cache.job_objects()) {
    objects.emplace_back(entry.value);
  }
  std::ranges::sort(objects.begin() + jobs, objects.end(), {},
                    [](const Object& job) { return std::get<Job>(job).uid.view(); });
  return objects;
}

}  // namespace

SnapshotPage Core::objects(const SnapshotPlace& place) const {
  const Cache& cache = parts_->context.cache;
  const Cursor<SnapshotPart> at{place.cursor};
  const std::size_t from = at.position();
  Page<Object> page;
  if (at.part() == SnapshotPart::SmallObjects) {
    page.items = small_objects(cache);
  } else if (at.part() == SnapshotPart::Claims) {
    // The position counts kinds.
    const auto name =
        cache.claims().add_objects(page.items, ClaimBook::kKinds.at(from), place.name, kItemsAPage);
    if (name) {
      return {.items = std::move(page.items), .next = SnapshotPlace{place.cursor, *name}};
    }
    page.next = from + 1 < ClaimBook::kKinds.size() ? std::optional{from + 1} : std::nullopt;
  } else if (at.part() == SnapshotPart::Nodes) {
    page =
        page_of<Object>(cache.nodes(), from, kPodsAPage, [](const NodeState& state, auto& items) {
          if (state.present) {
            items.emplace_back(stated_node(state));
          }
        });
  } else if (at.part() == SnapshotPart::Groups) {
    page = page_of<Object>(cache.groups(), from, kPodsAPage, [](const Group& group, auto& items) {
      for (const auto& object : group.objects) {
        if (object) {
          items.emplace_back(*object);
        }
      }
    });
  } else {
    page = page_of<Object>(cache.tasks(), from, kPodsAPage, [](const Task& task, auto& items) {
      if (task.watched) {
        items.emplace_back(task.pod);
      }
    });
  }
  const std::optional<std::size_t> next = at.next(page.next);
  return {.items = std::move(page.items),
          .next = next ? std::optional{SnapshotPlace{.cursor = *next}} : std::nullopt};
}

}  // namespace muster
