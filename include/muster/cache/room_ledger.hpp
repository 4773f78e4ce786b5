#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <span>

#include "muster/cache/ledger.hpp"

namespace muster {

/// The ways in which a pod can take room on a node. A pod takes room in one way, on one node.
enum class RoomUse : std::uint8_t {
  Allocatable,  ///< not a use: the node's size, stored beside the uses
  NodeBound,    ///< a DaemonSet or mirror pod, which even an empty cluster has
  Firm,         ///< any other pod that runs or is being bound, or that is stuck terminating
  Terminating,  ///< a pod that is terminating, or that is about to be evicted
  Reserved,     ///< a waiting pod with a `Ready` reservation
  Awaited,      ///< a waiting pod with an `Awaited` reservation
  Provisional,  ///< a pod that passed filter, on the node that ranked first
  Starving,     ///< a waiting pod with a `Starving` reservation
  Count,
};

using RoomUses = Columns<RoomUse>;

/// The pods that are really on a node, or about to be.
inline constexpr RoomUses kResidents{RoomUse::NodeBound, RoomUse::Firm, RoomUse::Terminating};
inline constexpr RoomUses kReservations{RoomUse::Reserved, RoomUse::Awaited, RoomUse::Starving};
/// The uses that count against every other pod, whatever is asked. `Cache::free_room` subtracts
/// them.
inline constexpr RoomUses kAlwaysTaken{RoomUse::NodeBound, RoomUse::Firm, RoomUse::Reserved,
                                       RoomUse::Awaited};

/// How one node's room is used.
///
/// A filter reads thousands of nodes, and on most of them nothing is under way. So the ledger also
/// keeps the free amount of each such *settled* resource, in a tenth of the bytes of its totals.
class RoomLedger {
 public:
  /// A usual node has cpu, memory, pods, storage and an accelerator.
  static constexpr std::size_t kUsualRows = 5;
  using Totals = Ledger<RoomUse, kUsualRows>;
  using Row = Totals::Row;

  /// The room that no pod holds for good.
  static Amount unclaimed(const Row& row) {
    return row[RoomUse::Allocatable] - row[RoomUse::NodeBound] - row[RoomUse::Firm] -
           row[RoomUse::Reserved];
  }
  /// Whether terminating pods still take some of the room, or waiting pods are yet to get some.
  static bool is_changing_hands(const Row& row) {
    return (row[RoomUse::Terminating] | row[RoomUse::Awaited] | row[RoomUse::Starving]) != 0;
  }

  [[nodiscard]] const Row& operator[](const Symbol& resource) const { return totals_[resource]; }
  [[nodiscard]] std::span<const Row> rows() const { return totals_.rows(); }
  [[nodiscard]] Resources total(RoomUses uses) const { return totals_.total(uses); }
  [[nodiscard]] const Totals& totals() const { return totals_; }

  /// Its `unclaimed` room, if none of it is provisional or changing hands. Null says nothing.
  [[nodiscard]] const std::int64_t* settled(const Symbol& resource) const {
    for (const Settled& each : settled_) {
      if (each.resource == resource.identity()) {
        return &each.free;
      }
    }
    return nullptr;
  }

  void add(RoomUse use, const Resources& resources, int sign);

 private:
  struct Settled {
    const void* resource = nullptr;
    std::int64_t free = 0;
  };

  boost::container::static_vector<Settled, 7> settled_;
  Totals totals_;  ///< last; see `often_read`
};

}  // namespace muster
