#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "backlog/backlog.hpp"
#include "effects/evictor.hpp"
#include "muster/policy/fit/placing.hpp"
#include "timers.hpp"

namespace muster {

/// Reserves nodes and quota for work, and takes them back when they no longer fit or time runs out.
/// It changes the cache and the work's state together, so the two always agree.
class Reservations final : public Part {
 public:
  Reservations(Context& context, Backlog& backlog, Evictor& evictor)
      : Part(context, Step::Lapse), backlog_(backlog), evictor_(evictor) {}

  // Granting. Each of the first three replaces whatever the work had.

  void reserve(Work& work, const Assignments& assignments);
  /// Reserves the plan's room, and then starts its evictions. With `--evictions dry-run` it only
  /// records whom it would evict.
  void make_room(Work& work, const EvictionPlan& plan, EvictionReason reason);
  /// Keeps room that comes free on these nodes for starving work, and keeps its quota too.
  void keep_nodes(Work& work, const Assignments& assignments, Hold terms);
  /// For work that has no hold. It gets no nodes, and with no `top` no quota either.
  void keep_quota(Work& work, Hold terms, const QueueState* top);
  /// Keeps quota that comes free for starving work, in its queue and each one above, up to `top`.
  void reserve_quota(Work& work, const QueueState& top);
  /// Changes the terms on which its quota is kept. It keeps its place among others' reservations.
  void retime_quota(Work& work, Keep keep);
  void review_changes(const Changes& changes) override;
  /// Reserves for more members of a group that is `Finishing`.
  void extend(Work& work, const Assignments& assignments);
  void admit_without_pods(Work& work);
  /// Gives a group whose Bindings have been sent its full time again, to retry any that fail.
  void renew(Work& work);

  // Taking back.

  /// Frees its reservations.
  void drop(Work& work);
  /// The same, where the work is not at fault. If pods were evicted for it, it goes first next
  /// time.
  void revoke(Work& work);
  /// Frees its reservations and its quota, because it is gone or may not be placed.
  void withdraw(Work& work);
  void stop_starving(Work& work);
  /// Keeps it out of the backlog for a time that doubles with each failure.
  void back_off(Work& work);
  void back_off_until(Work& work, Time until);
  void forget(Work& work);

  /// Revokes the reservations on this node that no longer fit.
  void check_reservations(const NodeState& node);
  /// Revokes the work's reservations if its queue no longer has room for them.
  void check_quota(Work& work);
  void on_abandoned(std::uint64_t round);
  /// A pod with a reservation has reached filter, so kube-scheduler is working through them.
  void note_arrival() { last_arrival_ = context_.now; }
  /// Whether such work under this queue has just missed its first turn, and is about to get
  /// another.
  [[nodiscard]] bool awaits_first_retry(const QueueState& level, std::int32_t priority) const;
  /// Has the work reviewed again.
  void touch(Work& work);

  void advance() override;
  [[nodiscard]] Time next_due() const override { return timers_.next(); }
  /// The work for which nodes are kept, and how often such work has given them up.
  [[nodiscard]] const std::vector<Work*>& room_starvers() const { return room_starvers_; }
  /// The work for which quota is kept, by the serial of that reservation.
  [[nodiscard]] const std::map<std::uint64_t, Work*>& quota_starvers() const {
    return quota_starvers_;
  }
  [[nodiscard]] std::size_t vacancies() const { return vacancies_; }

 private:
  Hold& grant(Work& work, const Assignments& assignments, Hold terms);
  void add_pods(Hold& hold, const Assignments& assignments);
  /// Takes the reservations that the plan needs. Returns whether that spared anyone.
  bool displace(Work& work, const EvictionPlan& plan, bool may_plan_again);

  void release(Work& work);
  void on_deadline(Work& work);
  void lapse(Work& work);
  void post_quota_reservation(Work& work);
  void drop_quota_reservation(Work& work);
  void schedule(Work& work);
  [[nodiscard]] bool still_fits(const Task& task) const;

  Backlog& backlog_;
  Evictor& evictor_;
  Timers<Work*> timers_;
  std::unordered_map<std::uint64_t, Work*> by_round_;
  std::unordered_set<const Work*> first_retries_;
  std::vector<Work*> room_starvers_;
  std::size_t vacancies_ = 0;
  std::map<std::uint64_t, Work*> quota_starvers_;  ///< by serial
  Time last_arrival_ = Time::min();
  std::uint64_t last_quota_reservation_ = 0;
};

}  // namespace muster
