#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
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
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : (*found)->node;
  }

  /// Sets the node's `packed_name`.
  void add(NodeState& state) {
    const std::string_view name = state.node.name.view();
    void* block = pool_.allocate(sizeof(Entry) + name.size(), alignof(Entry));
    char* copy = static_cast<char*>(block) + sizeof(Entry);
    state.packed_name = {copy, name.copy(copy, name.size())};
    entries_.insert(new (block) Entry{.name = state.packed_name, .node = &state});
  }

  void erase(const NodeState& state) {
    const auto found = entries_.find(state.packed_name);
    Entry* entry = *found;
    entries_.erase(found);
    pool_.deallocate(entry, sizeof(Entry) + state.packed_name.size(), alignof(Entry));
  }

 private:
  /// The name's characters follow it.
  struct Entry {
    std::string_view name;
    NodeState* node = nullptr;
  };

  /// Hashes and compares.
  struct ByName {
    using is_transparent = void;

    static std::string_view of(std::string_view name) { return name; }
    static std::string_view of(const Entry* entry) { return entry->name; }
    std::size_t operator()(const auto& key) const { return std::hash<std::string_view>{}(of(key)); }
    bool operator()(const auto& a, const auto& b) const { return of(a) == of(b); }
  };

  std::pmr::unsynchronized_pool_resource pool_;
  boost::unordered_flat_set<Entry*, ByName, ByName> entries_;
};

}  // namespace muster
