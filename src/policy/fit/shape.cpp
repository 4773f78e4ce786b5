#include "muster/policy/fit/shape.hpp"

#include <algorithm>
#include <map>

#include "muster/policy/effort.hpp"

namespace muster {

Shape shape_of(const Cache& cache, const Task& task) {
  const Traits& traits = task.traits;
  Shape shape{.request = task.request(),
              .constraints = *task.pod.constraints,
              .exclusivity = traits.exclusivity,
              .node_bound = traits.node_bound,
              .type = traits.type,
              .topology = task.pod.topology,
              .claimed = task.claimed};
  if (cache.nothing_affects_placement()) {
    return shape;
  }
  if (cache.affects_placement(traits.app) ||
      cache.affects_placement(Symbol{bare_name(traits.app)})) {
    shape.app = traits.app;
  }
  for (const Label& label : task.pod.labels) {
    if (cache.affects_placement(label.key)) {
      shape.labels.push_back(label);
    }
  }
  return shape;
}

std::vector<Members> group_by_shape(const Cache& cache, std::span<const Task* const> members) {
  if (members.size() == 1) {
    return {{members.front()}};
  }
  cache.note_effort(members.size() * effort::kPod);
  std::vector<Members> sets;
  std::map<Shape, std::size_t> positions;
  for (const Task* member : members) {
    const auto [entry, added] = positions.try_emplace(shape_of(cache, *member), sets.size());
    if (added) {
      sets.emplace_back();
    }
    sets[entry->second].push_back(member);
  }
  return sets;
}

const Members& commonest_of(const std::vector<Members>& sets) {
  return *std::ranges::max_element(sets, {}, [](const Members& alike) {
    return std::pair{alike.front()->traits.accelerated, alike.size()};
  });
}

}  // namespace muster
