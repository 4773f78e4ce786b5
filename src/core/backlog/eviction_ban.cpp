#include "backlog/eviction_ban.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <string>
#include <utility>

#include "muster/policy/fit/pool.hpp"

namespace muster {
namespace {

std::vector<std::size_t> usable_nodes(const Cache& cache, const Members& members) {
  std::vector<std::size_t> hashes;
  const Pool pool{cache, members};
  cache.nodes().for_each([&](const NodeState& state) {
    if (pool.may_use(state)) {
      std::size_t hash = std::hash<std::string_view>{}(state.node.name.view());
      for (const auto& entry : state.node.allocatable) {
        boost::hash_combine(hash, static_cast<std::int64_t>(entry.amount));
      }
      hashes.push_back(hash);
    }
  });
  std::ranges::sort(hashes);
  return hashes;
}

}  // namespace

EvictionBan::EvictionBan(const Context& context, const Members& members)
    : pods_(fingerprint_of(members)),
      nodes_(usable_nodes(context.cache, members)),
      checked_at_(context.nodes_epoch) {}

EvictionBan::EvictionBan(const Context& context, const Members& members,
                         const WorkloadMemory::Wait::Ban& saved)
    : EvictionBan(context, members) {
  pods_ = saved.pods;
  outgrown_ = std::ssize(nodes_) >= saved.node_count && boost::hash_value(nodes_) != saved.nodes;
}

std::optional<WorkloadMemory::Wait::Ban> EvictionBan::saved() const {
  if (outgrown_) {
    return std::nullopt;
  }
  return {{.pods = pods_,
           .nodes = boost::hash_value(nodes_),
           .node_count = static_cast<std::int32_t>(nodes_.size())}};
}

bool EvictionBan::holds(const Context& context, const Members& members) const {
  if (pods_ != fingerprint_of(members)) {
    return false;
  }
  if (!outgrown_ && std::exchange(checked_at_, context.nodes_epoch) != context.nodes_epoch) {
    outgrown_ = !std::ranges::includes(nodes_, usable_nodes(context.cache, members));
  }
  return !outgrown_;
}

std::size_t fingerprint_of(const Members& members) {
  std::size_t sum = 1;
  for (const Task* member : members) {
    sum += std::hash<std::string>{}(member->pod.uid);
  }
  return sum;
}

}  // namespace muster
