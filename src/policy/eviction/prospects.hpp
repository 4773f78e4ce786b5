#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <set>

#include "preemptor.hpp"

namespace muster {

/// The nodes where a search of the cluster looks for victims, most promising first.
class Prospects {
 public:
  /// Reading a node's pods is dear. So until it is read, its lowest priority stands for that of its
  /// cheapest victim.
  struct Prospect {
    bool often_missed = false;  ///< it had no victims for many shapes, so later shapes try it last
    std::int64_t priority = 0;
    std::int64_t age = 0;   ///< see `least_age_on`
    std::size_t place = 0;  ///< breaks ties
    const NodeState* node = nullptr;
    std::size_t misses = 0;
    friend std::strong_ordering operator<=>(const Prospect&, const Prospect&) = default;
  };
  using Position = std::set<Prospect>::const_iterator;

  /// Lists the nodes that have pods to take, up to a bound that grows with `members`. With a
  /// `task`, it lists only nodes that could hold that one.
  Prospects(const Preemptor& preemptor, const Overlay& overlay, const Task* task,
            std::size_t members, const Scope& scope);

  [[nodiscard]] Position begin() const { return order_.begin(); }
  [[nodiscard]] Position end() const { return order_.end(); }
  /// The node had no victims for one shape. Positions of other nodes stay valid.
  void note_miss(Position position);

 private:
  std::set<Prospect> order_;
};

}  // namespace muster
