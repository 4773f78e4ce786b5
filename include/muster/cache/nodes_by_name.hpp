#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory_resource>
#include <string_view>

#include "muster/cache/node_state.hpp"

namespace muster {

/// Finds a node by its name. One filter reads thousands of names, so they are copied side by side,
/// where they take few cache lines and pages.
class NodesByName {
 public:
  /// Null if there is none.
  [[nodiscard]] NodeState* find(std::string_view name) const {
    const auto found = nodes_.find(name);
    return found == nodes_.end() ? nullptr : found->second;
  }

  /// Sets the node's `packed_name`.
  void add(NodeState& state) {
    const std::string_view name = state.node.name.view();
    char* copy = static_cast<char*>(pool_.allocate(name.size() + 1, 1));
    state.packed_name = {copy, name.copy(copy, name.size())};
    nodes_.emplace(state.packed_name, &state);
  }

  void erase(const NodeState& state) {
    nodes_.erase(state.packed_name);
    pool_.deallocate(const_cast<char*>(state.packed_name.data()), state.packed_name.size() + 1, 1);
  }

 private:
  std::pmr::unsynchronized_pool_resource pool_;
  boost::unordered_flat_map<std::string_view, NodeState*, std::hash<std::string_view>> nodes_;
};

}  // namespace muster
