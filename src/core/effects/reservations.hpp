#pragma once

#include <cstdint>

#include "backlog/backlog.hpp"
#include "effects/evictor.hpp"
#include "muster/policy/placing.hpp"
#include "timers.hpp"

namespace muster {

/// Gives seats to work and takes them back: when they stop being good, or time runs out.
class Reservations {
 public:
  Reservations(Context& context, Backlog& backlog, Evictor& evictor)
      : context_(context), backlog_(backlog), evictor_(evictor) {}

  /// Replaces whatever seats the work had.
  void grant(Work& work, const Assignments& assignments, ReservationKind kind);
  /// Adds to the seats of a group that `takes_more_seats`.
  void extend(Work& work, const Assignments& assignments);
  void drop(Work& work);
  /// Drops seats that were spoiled through no fault of the work. It is planned again at once.
  void revoke(Work& work);
  /// Frees its seats and its quota, as work that is gone or may not be placed.
  void withdraw(Work& work);
  void admit_without_pods(Work& work);
  /// Gives a group whose Bindings have been sent the full time again, to retry any that fail.
  void renew(Work& work);
  void reserve_quota(Work& work, const QueueState& top, const QuotaAsk& ask);
  /// Work that starves for nodes must still have quota when they are free.
  void reserve_quota_too(Work& work);
  /// Frees the seats and quota that were kept because it had waited long.
  void stop_starving(Work& work);
  /// Has the work reviewed again.
  void touch(Work& work);

  /// Revokes the seats on this node that it can no longer honour.
  void check_reservations(const NodeState& node);
  /// Revokes the reservation if its queue no longer has room for it.
  void check_quota(Work& work);
  void on_abandoned(std::uint64_t round);
  /// A seated pod has reached filter, so kube-scheduler is working through them.
  void note_arrival() { last_arrival_ = context_.now; }
  void set_round(Work& work, std::uint64_t round);
  void forget(Work& work);

  void advance();
  [[nodiscard]] Time next_due() const { return timers_.next(); }
  [[nodiscard]] const Work* room_starver() const { return room_starver_; }
  Work* room_starver() { return room_starver_; }

 private:
  void free_reservations(Work& work);
  void lapse(Work& work);
  void drop_quota_reservation(Work& work);
  void schedule(Work& work);
  [[nodiscard]] bool is_good(const Task& task) const;

  Context& context_;
  Backlog& backlog_;
  Evictor& evictor_;
  Timers<Work*> timers_;
  std::unordered_map<std::uint64_t, Work*> by_round_;
  Work* room_starver_ = nullptr;
  Time last_arrival_ = Time::min();
  std::uint64_t last_quota_reservation_ = 0;
};

}  // namespace muster
