#pragma once

#include <boost/container/small_vector.hpp>
#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "backlog/order.hpp"
#include "backlog/work.hpp"
#include "muster/cache/workloads/pod_set.hpp"
#include "muster/policy/ratio.hpp"

namespace muster {

/// Whether the pods that must start first exist.
enum class Presence : std::uint8_t {
  Real,
  Coming,
  Suspended,
  SuspendedUntilStart,  ///< its deadline would run while it waits
};

/// Waiting work that differs only in age. If the oldest cannot start, none of it can. So only the
/// oldest is tried, and a backlog of thousands costs as much as its few kinds.
struct EquivalenceClass {
  /// Everything that `decide` and `decide_eviction` read of a piece of work.
  struct Key {
    /// A `PodSet`, without its pods.
    struct Set {
      Shape shape;
      std::size_t count = 0;
      std::size_t minimum = 0;

      friend std::strong_ordering operator<=>(const Set&, const Set&) = default;
    };

    SortKey::Tier tier = SortKey::Tier::New;
    Account::Key account;
    JobTerms terms;
    bool overdue = false;
    bool group = false;
    bool gated = false;
    Presence presence = Presence::Real;
    bool guessed = false;
    std::size_t quorum = 0;
    Symbol within;           ///< the running group whose quota an extra member may use
    std::uint64_t solo = 0;  ///< the serial of work that has reservations or a history of its own
    Symbol owner_pod;        ///< which it may not evict
    Symbol restrained;       ///< its job, if that has a history of evictions
    std::int32_t missing = 0;
    Resources floor;
    std::vector<Set> sets;
    friend std::strong_ordering operator<=>(const Key&, const Key&) = default;
  };
  using Hints = boost::container::small_vector<std::size_t, 2>;
  struct ByAge {
    bool operator()(const Work* a, const Work* b) const {
      return std::tie(a->created, a->serial) < std::tie(b->created, b->serial);
    }
  };

  const Key* key = nullptr;
  std::set<Work*, ByAge> works;
  Members samples;    ///< one pod of each shape, from the oldest work
  Resources request;  ///< of the first members of each work

  // What admission last found.
  std::optional<Refusal> verdict;
  std::optional<Symbol> short_queue;  ///< whose quota it waits for; an empty name is the cluster
  std::int64_t precedence = 0;        ///< at most, over starving work
  std::pair<std::int64_t, std::uint64_t> parked_at;  ///< its place among the parked classes
  std::uint64_t judged_at_capacity = 0;  ///< the `Cache::capacity_version` of `never_fits`
  /// For how long, and at which `Cache::capacity_version`, `shut_out` holds.
  std::pair<Time, std::uint64_t> shut_out_judged;
  bool shut_out = false;  ///< see `is_shut_out`
  bool has_share = false;

  bool short_of_room = false;
  bool never_fits = false;

  /// Its pods have had to wait. So they get reservations in order, and are not left to race.
  bool takes_turns = false;
  bool search_due = true;       ///< a search for victims may find something new
  bool only_rechecked = false;  ///< it is due, but no newcomer need wait for it
  bool promoted = false;        ///< it is due as one of the first that were stirred
  std::size_t cut_offs = 0;     ///< see `EvictionHistory`

  std::optional<SortKey> due;  ///< set while it waits to be tried again
  /// Only the nodes in these slots can have changed its verdict. Absent if anything may have.
  std::optional<Hints> hints;
  std::optional<std::size_t> short_of_room_at;  ///< its position among the classes that lack room

  std::optional<std::size_t> stirred_at;  ///< its position among the stirred classes
  struct {
    std::optional<Symbol> level;  ///< the queue whose quota has come free
    bool turn_is_free = false;
    bool share = false;  ///< its queue's share may cover it now
  } stirred_by;

  /// Whether it could start now if others made way.
  [[nodiscard]] bool could_run() const { return !never_fits && !shut_out; }
  [[nodiscard]] Work& head() const { return **works.begin(); }
};

EquivalenceClass::Key class_key_of(const Cache& cache, const Work& work);

/// Whether a pod that is about to start has a lower priority than the class.
bool outranks_promised(const Cache& cache, const EquivalenceClass& peers);

}  // namespace muster
