#pragma once

#include <compare>
#include <span>
#include <vector>

#include "muster/cache/cache.hpp"

namespace muster {

/// Everything that decides where a pod fits. Two pods of one shape fit in the same places.
struct Shape {
  Resources request;
  Constraints constraints;
  Exclusivity exclusivity = Exclusivity::None;
  bool node_bound = false;
  bool is_service = false;
  Symbol type;
  Symbol app;     ///< empty where no rule could tell it from another
  Labels labels;  ///< those that some term about other pods reads
  Rare<Topology> topology;
  Rare<Claimed> claimed;
  friend std::strong_ordering operator<=>(const Shape&, const Shape&) = default;
};

Shape shape_of(const Cache& cache, const Task& task);

/// The pods of a workload that have one shape, and so one topology too.
struct PodSet {
  Members pods;
  std::size_t minimum = 0;  ///< how many of them are in the quorum

  [[nodiscard]] const Task& model() const { return *pods.front(); }
};
using PodSets = std::vector<PodSet>;

/// It keeps the pods' order. The first `quorum` of them must start together.
PodSets pod_sets_of(const Cache& cache, std::span<const Task* const> members,
                    std::size_t quorum = 0);
/// The pods of the largest set. One with accelerators goes before any with none.
const Members& commonest_of(const PodSets& sets);

}  // namespace muster
