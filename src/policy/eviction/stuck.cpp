#include "muster/policy/eviction/stuck.hpp"

#include <algorithm>
#include <unordered_set>

#include "muster/policy/decide.hpp"
#include "muster/policy/time/timeline.hpp"

namespace muster {
namespace {

void end_all(Timeline& future, const Group& gang) {
  for (const Task* task : gang.tasks) {
    if (task->state == TaskState::Bound) {
      future.end(*task);
    }
  }
}

bool fits_in(const Timeline& future, Ask ask) {
  ask.future = &future;
  return fits(decide(future.cache(), ask, Detail::Verdict));
}

}  // namespace

Nodes nodes_other_than(const Cache& cache, std::span<const Symbol> faulty) {
  const std::unordered_set<Symbol> names{faulty.begin(), faulty.end()};
  Nodes others;
  cache.nodes().for_each([&](const NodeState& node) {
    if (node.present && !names.contains(node.node.name)) {
      others.push_back(&node);
    }
  });
  return others;
}

bool could_start_elsewhere(const Cache& cache, const Group& gang) {
  if (gang.counts.stalled == 0 && gang.has_stalled()) {
    return false;  // its controller waits for a pod that cannot end
  }

  Members members;
  std::vector<Symbol> faulty;
  for (const Task* task : gang.tasks) {
    if (is_member(*task)) {
      members.push_back(task);
    }
    if (task->stalled) {
      faulty.push_back(task->node->node.name);
    }
  }
  const Nodes others = nodes_other_than(cache, faulty);
  const auto quorum = std::min(members.size(), static_cast<std::size_t>(gang.quorum()));
  Ask ask{workload_of(gang).with(cache, std::move(members), quorum)};
  ask.scope = Scope::among(others);
  Timeline future{cache};
  end_all(future, gang);
  return fits_in(future, std::move(ask));
}

bool is_in_the_way(const Cache& cache, const Group& gang, std::span<const Group* const> stuck,
                   std::span<const Ask> waiting) {
  Timeline without_others{cache};
  for (const Group* other : stuck) {
    if (other != &gang) {
      end_all(without_others, *other);
    }
  }
  Timeline without_it{cache};
  end_all(without_it, gang);
  Timeline without_all = without_others.branch();
  end_all(without_all, gang);
  return std::ranges::any_of(waiting, [&](const Ask& ask) {
    return ask.group != &gang && !fits(decide(cache, ask, Detail::Verdict)) &&
           (fits_in(without_it, ask) ||
            (fits_in(without_all, ask) && !fits_in(without_others, ask)));
  });
}

}  // namespace muster
