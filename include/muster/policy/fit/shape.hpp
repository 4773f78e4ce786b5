#pragma once

#include <compare>
#include <span>
#include <vector>

#include "muster/policy/fit/overlay.hpp"

namespace muster {

/// Everything that decides where a pod fits. Two pods of one shape fit in the same places.
struct Shape {
  Resources request;
  Constraints constraints;
  Exclusivity exclusivity = Exclusivity::None;
  bool node_bound = false;
  Symbol type;
  Symbol app;     ///< empty where no rule could tell it from another
  Labels labels;  ///< those that some term about other pods reads
  Rare<Topology> topology;
  Rare<Claimed> claimed;
  friend std::strong_ordering operator<=>(const Shape&, const Shape&) = default;
};

Shape shape_of(const Cache& cache, const Task& task);

/// Splits the pods into sets of one shape, and keeps their order.
std::vector<Members> group_by_shape(const Cache& cache, std::span<const Task* const> members);

/// The largest of the sets. One with accelerators goes before any with none.
const Members& commonest_of(const std::vector<Members>& sets);

}  // namespace muster
