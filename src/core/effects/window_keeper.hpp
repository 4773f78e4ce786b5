#pragma once

#include <deque>

#include "backlog/backlog.hpp"
#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Keeps each Reservation's window true to the cluster, and its status true to that.
///
/// A Reservation that is made, edited, begins or ends is dealt with at once. Other changes start a
/// *lap* over all of them.
class WindowKeeper final : public Part {
 public:
  WindowKeeper(Context& context, Backlog& backlog) : Part(context), backlog_(backlog) {}

  void review_changes(const Changes& changes) override;
  /// Another process has written the statuses so far.
  void take_over() { start_lap_soon(); }
  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  /// Oldest first, since the younger give way.
  [[nodiscard]] std::deque<Symbol> by_age() const;
  [[nodiscard]] const NodeReservation* find(const Symbol& name) const;
  void plan(const Symbol& name);
  void report(const Symbol& name);
  void start_lap_soon();

  Backlog& backlog_;
  Timers<Symbol> edges_;    ///< the next start or end of each
  Timers<Symbol> reports_;  ///< those that do not wait for a lap
  std::deque<Symbol> lap_;
  Time next_lap_ = kNever;
  Time rested_at_;
};

}  // namespace muster
