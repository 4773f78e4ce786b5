#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "backlog/backlog.hpp"

namespace muster {

/// Tries the whole backlog again, slowly and in order, for changes that no single event points to.
/// One such change is a disruption budget that now allows an eviction.
///
/// The sweep and all searches for victims share about a tenth of a core.
class Sweep {
 public:
  Sweep(const Context& context, Backlog& backlog) : context_(context), backlog_(backlog) {}

  /// Makes one more class due, if the time allows. Returns that class, or null.
  const EquivalenceClass* step();
  [[nodiscard]] Time next_due() const;

  /// Counts effort against the shared time.
  void spend(std::size_t effort);
  /// False if searches have run too far ahead of their share.
  [[nodiscard]] bool may_search() const;
  /// Has the class tried before the rest of the sweep, by priority and then by age.
  void defer_search(const EquivalenceClass& peers);

 private:
  /// A class is known by the ID of its oldest work, which is looked up again when its turn
  /// comes.
  using Entry = std::pair<SortKey, WorkloadId>;

  [[nodiscard]] bool is_running() const {
    return unlisted_ || !heap_.empty() || !deferred_.empty();
  }
  void start();
  /// Adds some more classes to the heap.
  void list_some();
  WorkloadId take_next();

  const Context& context_;
  Backlog& backlog_;
  std::optional<EquivalenceClass::Key> unlisted_;  ///< the first class that is not in the heap yet
  std::vector<Entry> heap_;
  std::map<SortKey, WorkloadId> deferred_;
  Time busy_until_;
  std::size_t unspent_ = 0;  ///< effort too small to have moved `busy_until_` yet
  Time start_at_ = kNever;
  Time last_step_;
  std::uint64_t swept_version_ = 0;
  std::size_t partial_sweeps_ = 0;  ///< since the last that took in every class
  bool takes_all_ = true;
};

}  // namespace muster
