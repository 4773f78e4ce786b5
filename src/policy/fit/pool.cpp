#include "muster/policy/fit/pool.hpp"

#include <algorithm>
#include <cstddef>

#include "muster/cache/workloads/pod_set.hpp"
#include "muster/policy/fit/fit.hpp"

namespace muster {

Pool::Pool(const Cache& cache, const Members& members) : empty_(cache) {
  // A gang of very many shapes is judged by its first ones.
  constexpr std::size_t kMostShapes = 8;
  for (const auto& [alike, minimum] : pod_sets_of(cache, members)) {
    if (samples_.size() < kMostShapes) {
      samples_.push_back(alike.front());
    }
  }
}

bool Pool::may_use(const NodeState& node) const {
  return std::ranges::any_of(samples_, [&](const Task* sample) {
    return fit_on_any(empty_, *sample, node, {.outlook = Outlook::Empty, .timeless = true})
        .may_fit();
  });
}

}  // namespace muster
