#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "muster/model/node.hpp"
#include "muster/model/node_reservation.hpp"

namespace muster {

/// A Reservation that is in force: it is sound, and has not ended.
struct Window {
  Symbol name;
  Time created;
  NodeReservationSpec spec;
  std::vector<Symbol> picked;  ///< in order; only where the spec gives a number of nodes

  [[nodiscard]] Time start() const { return spec.start.at; }
  [[nodiscard]] Time end() const { return spec.end.at; }
  [[nodiscard]] bool is_open(Time now) const { return start() <= now && now < end(); }
  [[nodiscard]] bool is_maintenance() const { return spec.queues.empty(); }
  [[nodiscard]] bool selects(const Node& node) const;
  [[nodiscard]] bool wants(const Node& node) const;
  [[nodiscard]] bool overlaps(const Window& other) const {
    return name != other.name && start() < other.end() && other.start() < end();
  }
  /// Two teams cannot both have a node, so the older one keeps it until it ends. Maintenance holds
  /// regardless.
  [[nodiscard]] bool gives_way_to(const Window& other) const {
    return !is_maintenance() && !other.is_maintenance() && overlaps(other) &&
           std::tie(other.created, other.name) < std::tie(created, name);
  }
  friend bool operator==(const Window&, const Window&) = default;
};

}  // namespace muster
