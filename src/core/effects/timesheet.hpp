#pragma once

#include <deque>

#include "effects/history.hpp"
#include "muster/core/usage_tally.hpp"
#include "part.hpp"

namespace muster {

/// Says what was used between two times, and holds what the usage records have stored.
///
/// It keeps no running total. A pod that runs shows since when, and a pod that has ended is noted
/// until its hours are stored. So any replica can go on from any time that a record names.
class Timesheet final : public Part {
 public:
  Timesheet(Context& context, const History& history) : Part(context), history_(history) {}

  /// Until then it notes nothing, so that a simulation pays nothing.
  void open() { open_ = true; }
  void review_changes(const Changes& changes) override;

  /// One short step. True once the tally is whole.
  bool tally(UsageTally& tally) const;
  /// No tally will begin before this time.
  void forget_until(Time time);

  void set_stored(StoredUsage stored) { stored_ = std::move(stored); }
  /// The last `kDaysInMemory` days. Empty until this process has led and read the records.
  [[nodiscard]] const StoredUsage& stored() const { return stored_; }

 private:
  /// One pod's time on a node.
  struct Stint {
    Symbol top;
    UsageKey key;
    Resources held;
    Time start;
    Time end;
  };

  struct EndedStint {
    Stint stint;
    Time seen;
    double lost = 0;
    std::size_t slot = 0;
  };

  [[nodiscard]] Stint stint_of(const Task& task, Resources used, Time end) const;
  void credit(const Stint& stint, UsageTally& tally) const;
  void tally_page(UsageTally& tally) const;
  bool tally_ended(UsageTally& tally) const;

  const History& history_;
  bool open_ = false;
  std::deque<EndedStint> ended_;
  std::uint64_t forgotten_ = 0;
  StoredUsage stored_;
};

}  // namespace muster
