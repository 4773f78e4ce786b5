#include "admission/kept_pools.hpp"

#include <algorithm>
#include <utility>

#include "backlog/equivalence_class.hpp"
#include "muster/policy/fit/pool.hpp"

namespace muster {
namespace {

constexpr std::size_t kMostPools = 128;

bool keeps_node_in(const Starver& holder, const Pool& pool) {
  return std::ranges::any_of(holder.nodes,
                             [&](const Assignment& kept) { return pool.may_use(*kept.node); });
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

bool KeptPools::takes_every_node(const Work& starver) {
  const std::vector<bool>& pool = pool_of(starver);
  bool all = true;
  context_.cache.nodes().for_each([&](const NodeState& node) {
    all = all && (!node.present || (node.slot < pool.size() && pool[node.slot]));
  });
  return all;
}

std::optional<Nodes> KeptPools::open_to(const Starver& starver, std::span<const Starver> holders) {
  if (std::exchange(nodes_epoch_, context_.nodes_epoch) != context_.nodes_epoch ||
      pools_.size() > 2 * kMostPools) {
    pools_.clear();
    outside_of_.clear();
  }
  const Pool own{context_.cache, starver.work->members};
  std::vector<const Work*> ahead;
  bool shares_pool = false;
  for (const Starver& holder : holders) {
    if (holder.work != starver.work && !takes_turn_from(starver, holder)) {
      ahead.push_back(holder.work);
      shares_pool = shares_pool || keeps_node_in(holder, own);
    }
  }
  if (ahead.size() >= kMostPools) {
    return Nodes{};
  }
  if (!shares_pool) {
    return std::nullopt;
  }
  std::vector<std::uint64_t> serials(ahead.size());
  std::ranges::transform(ahead, serials.begin(), &Work::serial);
  if (std::exchange(outside_of_, serials) != serials) {
    outside_.clear();
    context_.cache.nodes().for_each([&](const NodeState& node) {
      if (node.present && std::ranges::none_of(ahead, [&](const Work* holder) {
            return pool_of(*holder)[node.slot];
          })) {
        outside_.push_back(&node);
      }
    });
  }
  return outside_;
}

std::vector<const Work*> KeptPools::rivals_of(const Starver& starver,
                                              std::span<const Starver> holders) {
  const Pool own{context_.cache, starver.work->members};
  std::vector<const Work*> rivals;
  for (const Starver& holder : holders) {
    const auto in_its_pool = [&](const Assignment& kept) {
      return pool_of(*holder.work)[kept.node->slot];
    };
    if (holder.work != starver.work && takes_turn_from(starver, holder) &&
        keeps_node_in(holder, own) && std::ranges::any_of(starver.nodes, in_its_pool)) {
      rivals.push_back(holder.work);
    }
  }
  return rivals;
}

}  // namespace muster
