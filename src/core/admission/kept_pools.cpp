#include "admission/kept_pools.hpp"

#include <algorithm>
#include <utility>

#include "backlog/equivalence_class.hpp"
#include "muster/policy/pool.hpp"

namespace muster {
namespace {

constexpr std::size_t kMostPools = 128;

/// Work that has had a turn already takes none from others.
bool outranks(const Work& work, const Work& starver) {
  return work.retry.starved_at == Time::min() && starver.peers != nullptr &&
         work.peers->key->priority > starver.peers->key->priority;
}

bool keeps_node_in(const Work& starver, const Pool& pool) {
  return std::ranges::any_of(starver.reserved()->tasks, [&](const Task* task) {
    return task->reservation && pool.may_use(*task->reservation->node);
  });
}

}  // namespace

const std::vector<bool>& KeptPools::pool_of(const Work& starver) {
  const auto [entry, added] = pools_.try_emplace(starver.serial);
  if (added) {
    const Pool pool{context_.cache, starver.members};
    entry->second.resize(context_.cache.nodes().extent());
    context_.cache.nodes().for_each(
        [&](const NodeState& node) { entry->second[node.slot] = pool.may_use(node); });
  }
  return entry->second;
}

std::optional<Nodes> KeptPools::open_to(const Work& work) {
  if (std::exchange(nodes_epoch_, context_.nodes_epoch) != context_.nodes_epoch ||
      pools_.size() > 2 * kMostPools) {
    pools_.clear();
    outside_of_.clear();
  }
  std::vector<const Work*> ahead;
  std::ranges::copy_if(starvers_, std::back_inserter(ahead),
                       [&](const Work* starver) { return !outranks(work, *starver); });
  const Pool own{context_.cache, work.members};
  if (ahead.size() >= kMostPools) {
    return Nodes{};
  }
  if (std::ranges::none_of(ahead,
                           [&](const Work* starver) { return keeps_node_in(*starver, own); })) {
    return std::nullopt;
  }
  std::vector<std::uint64_t> serials(ahead.size());
  std::ranges::transform(ahead, serials.begin(), &Work::serial);
  if (std::exchange(outside_of_, serials) != serials) {
    outside_.clear();
    context_.cache.nodes().for_each([&](const NodeState& node) {
      if (node.present && std::ranges::none_of(ahead, [&](const Work* starver) {
            return pool_of(*starver)[node.slot];
          })) {
        outside_.push_back(&node);
      }
    });
  }
  return outside_;
}

std::vector<Work*> KeptPools::rivals_of(const Work& work, const Assignments& assignments) {
  const Pool own{context_.cache, work.members};
  std::vector<Work*> rivals;
  std::ranges::copy_if(starvers_, std::back_inserter(rivals), [&](const Work* starver) {
    return outranks(work, *starver) && keeps_node_in(*starver, own) &&
           std::ranges::any_of(assignments, [&](const Assignment& assignment) {
             return pool_of(*starver)[assignment.node->slot];
           });
  });
  return rivals;
}

}  // namespace muster
