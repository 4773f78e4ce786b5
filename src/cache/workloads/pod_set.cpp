#include "muster/cache/workloads/pod_set.hpp"

#include <algorithm>
#include <map>

#include "muster/cache/effort.hpp"

namespace muster {

Shape shape_of(const Cache& cache, const Task& task) {
  const Traits& traits = task.traits;
  Shape shape{.request = task.request(),
              .constraints = *task.pod.constraints,
              .exclusivity = traits.exclusivity,
              .node_bound = traits.node_bound,
              .is_service = is_service(task.pod),
              .type = traits.type,
              .topology = task.topology(),
              .claimed = task.claimed};
  if (cache.nothing_affects_placement()) {
    return shape;
  }
  if (cache.affects_placement(traits.app) ||
      cache.affects_placement(Symbol{bare_name(traits.app)})) {
    shape.app = traits.app;
  }
  for (const Label& label : *task.pod.labels) {
    if (cache.affects_placement(label.key)) {
      shape.labels.push_back(label);
    }
  }
  return shape;
}

PodSets pod_sets_of(const Cache& cache, std::span<const Task* const> members, std::size_t quorum) {
  if (members.size() == 1) {
    return {{.pods = {members.front()}, .minimum = quorum}};
  }
  cache.note_effort(members.size() * effort::kPod);
  PodSets sets;
  std::map<Shape, std::size_t> positions;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto [entry, added] = positions.try_emplace(shape_of(cache, *members[i]), sets.size());
    PodSet& set = added ? sets.emplace_back() : sets[entry->second];
    set.pods.push_back(members[i]);
    set.minimum += i < quorum ? 1 : 0;
  }
  return sets;
}

const Members& commonest_of(const PodSets& sets) {
  return std::ranges::max_element(sets, {},
                                  [](const PodSet& set) {
                                    return std::pair{set.model().traits.accelerated,
                                                     set.pods.size()};
                                  })
      ->pods;
}

}  // namespace muster
