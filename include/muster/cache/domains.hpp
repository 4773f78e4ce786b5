#pragma once

#include <string>
#include <vector>

#include "muster/cache/node_state.hpp"
#include "muster/cache/slots.hpp"

namespace muster {

/// The nodes that share the value of a label, such as one rack.
struct Domain {
  std::string name;                     ///< such as `block=b1,rack=r2`
  std::vector<const NodeState*> nodes;  ///< in the order of their names
  std::size_t position = 0;
};

/// The cluster's nodes, parted by a path of labels. Rack names may repeat across blocks, so two
/// nodes share a domain only if they agree on the whole path.
class Domains {
 public:
  /// With an empty path, each node is a domain.
  Domains(const Slots<NodeState>& nodes, std::vector<Symbol> path);

  /// In the order of their names.
  [[nodiscard]] const std::vector<Domain>& all() const { return all_; }
  /// Null for a node that lacks the path's last label.
  [[nodiscard]] const Domain* of(const NodeState& node) const {
    const std::size_t position = node.slot < by_slot_.size() ? by_slot_[node.slot] : all_.size();
    return position < all_.size() ? &all_[position] : nullptr;
  }
  /// The last label, as a word for messages.
  [[nodiscard]] std::string key() const { return path_.empty() ? "node" : path_.back().str(); }

 private:
  std::vector<Symbol> path_;
  std::vector<Domain> all_;
  std::vector<std::size_t> by_slot_;
};

/// Compares runs of digits as numbers, so that `n-2` comes before `n-10`.
bool comes_before(std::string_view a, std::string_view b);

}  // namespace muster
