#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "muster/model/symbol.hpp"
#include "muster/model/time.hpp"

namespace muster {

struct NodeState;
struct Task;

/// Names a gang, or a pod that goes alone. It is never used again.
enum class WorkloadId : std::uint64_t {};

enum class HoldKind : std::uint8_t {
  Ready,    ///< The room is free, and no other pod may take it.
  Awaited,  ///< Terminating pods still use the room. No other pod may take it.
  /// The work has waited long. What comes free is kept from pods of no higher priority. This kind
  /// is not charged to its queue.
  Starving,
};

/// The terms on which room or quota is kept for work that has waited long.
struct Keep {
  /// When the work will start, by the limits of the jobs in its way. `kNever` if that is unknown.
  Time start = kNever;
  /// Its start is known, or it has waited `--max-wait`. So other work that has waited long may not
  /// take what is kept.
  bool firm = false;
  /// It has waited `--max-wait`, and would not be reclaimed as soon as it ran.
  bool stops_reclaim = false;

  friend bool operator==(const Keep&, const Keep&) = default;
};

/// Keeps room, quota or both for one workload, for a span of time. Its `kind` and `keep` must not
/// change while it has pods.
struct Hold {
  /// Kept for starving work, in each queue from `leaf` up to `top`. An empty name is the cluster.
  struct Quota {
    Symbol leaf;
    Symbol top;
    Symbol user;  ///< see `identity_of`; it is also kept under this user's limits
    bool only_for_user = false;
    std::uint64_t serial = 0;  ///< 0 if none is kept
  };

  WorkloadId owner{};
  HoldKind kind = HoldKind::Ready;
  Time since;
  Time until = kNever;  ///< for `Starving`, it moves on whenever `distance` shrinks
  Keep keep;            ///< for `Starving`; `stops_reclaim` also for `Ready`
  bool has_nodes = true;
  std::vector<Task*> pods;  ///< each has a `Reservation` that points here
  /// Room for a gang's pods beyond those that start now, until they can stand in line themselves.
  /// It is kept as for starving work.
  std::unique_ptr<Hold> followers;
  bool is_for_followers = false;
  Quota quota;
  double distance = 0;  ///< for `Starving`: from fitting, at its nearest so far
  /// Other work had to give way for it. Otherwise a lone pod's hold only keeps its turn, and filter
  /// still offers it any node.
  bool displaced = false;
  /// It was planned from templates. Nobody is evicted until it is planned again from real pods.
  bool tentative = false;
  bool cleared = false;     ///< pods have had to leave for it
  std::uint64_t round = 0;  ///< the evictions that make its room; 0 for none
};

/// A waiting pod's place in a hold. The API calls it a seat.
struct Reservation {
  NodeState* node = nullptr;
  const Hold* hold = nullptr;
};

}  // namespace muster
