#pragma once

#include <cstddef>
#include <vector>

#include "admission/starvation.hpp"
#include "effects/reservations.hpp"
#include "judge/appraisal.hpp"
#include "muster/policy/eviction_plan.hpp"

namespace muster {

/// Serves the line: seats what fits, opens gates, and makes room for what may displace others.
class Admitter {
 public:
  Admitter(Context& context, Backlog& backlog, Reservations& reservations, Evictor& evictor)
      : context_(context),
        backlog_(backlog),
        reservations_(reservations),
        evictor_(evictor),
        starvation_(context, backlog, reservations) {}

  /// Serves the first lane that is due.
  void serve_next();
  /// Call it when no lane is due.
  void end_pass();
  /// Makes one more lane due, if the sweep's share of the time allows.
  void sweep();
  /// Reserves the plan's seats, and then starts its evictions.
  void displace(Work& work, const EvictionPlan& plan, EvictionReason reason);

  void advance() { starvation_.advance(); }
  [[nodiscard]] Time next_due() const;

 private:
  void admit(EquivalenceClass& peers, const Appraisal& appraisal, bool takes_turn);
  void block(EquivalenceClass& peers, const Appraisal& appraisal);
  /// Null if it opened them.
  std::optional<QuotaShortage> open_gates(const Work& work);
  bool make_room(EquivalenceClass& peers, bool short_of_quota);
  void spend(std::size_t effort);
  [[nodiscard]] Time next_sweep() const;

  Context& context_;
  Backlog& backlog_;
  Reservations& reservations_;
  Evictor& evictor_;
  Starvation starvation_;

  /// The heads of lanes that were left to kube-scheduler in this pass.
  std::vector<const void*> open_ahead_;
  Time busy_until_;
  std::size_t unspent_ = 0;  ///< effort too small to have moved `busy_until_` yet
  Time sweep_at_ = kNever;
  Time last_step_;
  std::uint64_t swept_version_ = 0;
};

}  // namespace muster
