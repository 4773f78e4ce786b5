#include "muster/policy/topology/growth.hpp"

#include <algorithm>
#include <ranges>

#include "muster/policy/ask.hpp"
#include "muster/policy/eligibility.hpp"
#include "muster/policy/topology/layout.hpp"

namespace muster {
namespace {

/// 0 if the gang has no segments.
std::int32_t segment_size_of(const Group& group) {
  const auto& topologies = group.counts.topologies;
  return topologies.size() == 1
             ? parse_min_member(topologies.begin()->first.segment_size.value_or(Symbol{}))
             : 0;
}

/// A short segment waits for the rest of its pods, unless none will come or the minimum ends in it.
std::int32_t pods_needed(const Group& group, const Unit& segment) {
  const auto present = static_cast<std::int32_t>(segment.members.size());
  const std::int32_t size = segment_size_of(group);
  const std::int32_t members = group.counts.members();
  const std::int32_t outside = members - group.counts.topologies.begin()->second;
  const bool ends_minimum =
      present == group.quorum() - group.standing() && present == (group.quorum() - outside) % size;
  const bool all_exist =
      group.run.succeeded > 0 || (group.expectation.certain && members >= group.expectation.most);
  return all_exist || ends_minimum ? present : size;
}

/// The segments that have not started, in the order that they should.
std::vector<const Unit*> unstarted(const Cache& cache, const Group& group, const Layout& layout) {
  std::vector<const Unit*> segments;
  for (const Unit& unit : layout.units) {
    if (unit.anchor == nullptr) {
      segments.push_back(&unit);
    }
  }
  std::ranges::stable_partition(
      segments, [](const Unit* unit) { return unit->members.front()->is_planned(); });
  std::ranges::stable_partition(segments, [&](const Unit* unit) {
    const auto can_start = [&](const Task* task) { return !obstacle_of(cache, *task); };
    return std::ranges::count_if(unit->members, can_start) >= pods_needed(group, *unit);
  });
  return segments;
}

void add_ids(const Unit& segment, std::set<WorkloadId>& ids) {
  std::ranges::transform(segment.members, std::inserter(ids, ids.end()), &Task::id);
}

Growth next_growth(const Cache& cache, const Group& group) {
  const std::int32_t size = segment_size_of(group);
  if (size < 2 || !group.run.running || group.counts.staying() == 0 || group.was_raised() ||
      group.counts.waiting + group.counts.held == 0) {
    return {};
  }
  Ask ask{workload_of(group)};
  std::ranges::copy_if(group.tasks, std::back_inserter(ask.members),
                       [](const Task* task) { return task->waiting() || task->awaits_gang(); });
  const std::shared_ptr<const Layout> layout = layout_of(cache, ask);
  if (layout == nullptr) {
    return {};
  }
  const std::vector<const Unit*> segments = unstarted(cache, group, *layout);

  Growth growth;
  for (const Unit* segment : segments) {
    add_ids(*segment, growth.pods);
  }
  const bool lost_members_wait =
      group.standing() < group.quorum() && ask.members.size() > growth.pods.size();
  if (!growth.pods.empty() && !lost_members_wait) {
    add_ids(*segments.front(), growth.next);
    growth.size = pods_needed(group, *segments.front());
  }
  return growth;
}

}  // namespace

Growth growth_of(const Cache& cache, const Group& group, bool launching) {
  Growth growth = next_growth(cache, group);
  if (launching) {
    growth.launching = true;
    growth.next = group.growth.next;
    growth.pods.insert(growth.next.begin(), growth.next.end());
    growth.size =
        static_cast<std::int32_t>(std::ranges::count_if(group.tasks, [&](const Task* task) {
          return (task->waiting() || task->awaits_gang()) && growth.next.contains(task->id);
        }));
  }
  return growth;
}

Assignments places_of_followers(const Cache& cache, const Workload& gang) {
  const Group& group = *gang.group;
  Members followers;
  std::ranges::copy_if(group.tasks, std::back_inserter(followers), [&](const Task* task) {
    return task->waiting() && !footprint_of(*task) && stage_of(*task) != Stage::Open &&
           !obstacle_of(cache, *task);
  });
  if (followers.empty()) {
    return {};
  }
  sort_by_rank(followers);
  const Ask ask{gang.with(cache, followers, followers.size())};
  const auto counts = std::views::iota(std::ptrdiff_t{1}, std::ssize(followers) + 1);
  const auto beyond_quota = std::ranges::partition_point(counts, [&](std::ptrdiff_t count) {
    return !ask.shortage(cache, ask.quota_of({followers.begin(), followers.begin() + count}));
  });
  followers.resize(static_cast<std::size_t>(beyond_quota - counts.begin()));
  return place_members(ask.overlay(cache), followers, {.view = ask.view(Outlook::Plan)});
}

}  // namespace muster
