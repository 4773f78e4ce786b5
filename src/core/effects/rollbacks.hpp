#pragma once

#include <unordered_map>

#include "effects/reservations.hpp"
#include "timers.hpp"

namespace muster {

/// Evicts the bound members of a group that Muster could bind only in part.
///
/// A *launch* is the sending of a quorum's Bindings. If one of them fails, and the group still does
/// not run a hold's time later, its other members would idle on their nodes for ever.
class Rollbacks {
 public:
  Rollbacks(Context& context, Backlog& backlog, Reservations& reservations, Evictor& evictor)
      : context_(context), backlog_(backlog), reservations_(reservations), evictor_(evictor) {}

  void note_launch(Group& group);
  void note_failed_binding(const Group& group);

  void review(Group& group);
  void stand_down();
  void advance();
  [[nodiscard]] Time next_due() const { return timers_.next(); }

 private:
  void judge(Group& group);

  Context& context_;
  Backlog& backlog_;
  Reservations& reservations_;
  Evictor& evictor_;
  /// Each launched group that does not run yet, and whether one of its Bindings has failed.
  std::unordered_map<const Group*, bool> launch_failed_;
  Timers<Group*> timers_;
};

}  // namespace muster
