#pragma once

#include <map>

#include "admission/kept_pools.hpp"
#include "effects/reservations.hpp"

namespace muster {

/// Keeps small work from passing blocked work for ever.
///
/// In each pool of nodes, the first work that has waited too long gets reservations on the nodes
/// that are nearest to fitting it. The first that has waited too long at each queue's limit has
/// quota kept for it.
class Starvation {
 public:
  Starvation(Context& context, Backlog& backlog, Reservations& reservations)
      : context_(context),
        backlog_(backlog),
        reservations_(reservations),
        pools_(context, reservations.room_starvers()) {}

  /// Call it whenever the oldest work of a class cannot start. `shortage` is null if it has quota.
  void consider(Work& work, const QuotaShortage* shortage);
  /// Call it when no class is due, so that every verdict is known.
  void elect();
  void advance();
  [[nodiscard]] Time next_due() const { return candidates_.empty() ? timers_.next() : Time::min(); }

 private:
  [[nodiscard]] bool has_waited(const Work& work) const;
  /// False if its time has run out, and it has made way for the next.
  bool follow_progress(Work& work, const QuotaShortage* shortage);
  void nominate(const Work& work);
  void try_keeping_nodes(Work& work);
  void wake_at(const Work& work, Time when);

  Context& context_;
  Backlog& backlog_;
  Reservations& reservations_;
  /// By the address of a task or group, which is looked up again, since it may have gone.
  Timers<const void*> timers_;
  std::map<std::pair<Time, SortKey>, const void*> candidates_;
  KeptPools pools_;
  std::size_t vacancies_ = 0;
};

}  // namespace muster
