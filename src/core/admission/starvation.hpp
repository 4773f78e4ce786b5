#pragma once

#include "effects/reservations.hpp"
#include "judge/appraisal.hpp"

namespace muster {

/// Small work may pass blocked work, but not for ever. The first work that has waited too long for
/// nodes gets seats on the nearest ones, and the first at each queue's limit has quota kept for it.
class Starvation {
 public:
  Starvation(Context& context, Backlog& backlog, Reservations& reservations)
      : context_(context), backlog_(backlog), reservations_(reservations) {}

  /// Call it whenever the head of a lane has been found blocked.
  void consider(Work& work, const Appraisal& appraisal);
  /// Call it when no lane is due, so that every verdict is known.
  void elect();
  void advance();
  [[nodiscard]] Time next_due() const { return election_due_ ? Time::min() : timers_.next(); }

 private:
  [[nodiscard]] bool has_waited(const Work& work) const;
  /// False if its time has run out, and it has made way for the next.
  bool follow_progress(Work& work, const Appraisal& appraisal);
  void keep_nodes(Work& work, const Assignments& assignments);
  void wake_at(const Work& work, Time when);

  Context& context_;
  Backlog& backlog_;
  Reservations& reservations_;
  /// By the address of a task or group, which is looked up again, since it may have gone.
  Timers<const void*> timers_;
  bool election_due_ = false;
  bool had_starver_ = false;
};

}  // namespace muster
