#pragma once

#include <vector>

#include "admission/eviction_judge.hpp"
#include "admission/node_orders.hpp"
#include "admission/starvation.hpp"
#include "admission/sweep.hpp"
#include "effects/reservations.hpp"
#include "muster/policy/decide.hpp"

namespace muster {

/// Muster's own loop. It serves the backlog in order: it reserves room for work that fits, opens
/// gates, and makes room for work that may evict.
class Admitter final : public Part {
 public:
  Admitter(Context& context, Backlog& backlog, Reservations& reservations, Evictor& evictor,
           Suspender& suspender, NodeOrders& orders, const EvictionJudge& judge)
      : Part(context, Step::Lapse),
        backlog_(backlog),
        reservations_(reservations),
        evictor_(evictor),
        suspender_(suspender),
        orders_(orders),
        judge_(judge),
        starvation_(context, backlog, reservations),
        sweep_(context, backlog) {}

  /// Call it when this process has just begun to act.
  void take_over();
  /// Whether work that has waited, and is ahead of this pod, has not been offered the room yet.
  bool is_still_to_serve_work_ahead_of(const Task& task);
  /// Serves the first class that is due.
  void serve_next();
  /// Reserves the plan's room and starts its evictions. It spares the victims for which the next
  /// work's eviction leaves room, and then starts that one too.
  void carry_out(Work& work, const EvictionPlan& plan, EvictionReason reason);
  /// Call it when no class is due.
  void end_pass();
  void review_changes(const Changes& changes) override {
    if (!changes.ended.empty()) {
      starvation_.note_ends();
    }
  }

  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  void serve(EquivalenceClass& peers);
  void admit(EquivalenceClass& peers, const Assignments& assignments, bool takes_turn);
  /// Pods that are ahead, and were left to kube-scheduler, must not lose their room to later work.
  /// Returns whether there were any.
  bool serve_open_ahead_first();
  void block(EquivalenceClass& peers, const Ask& ask, const Decision& decision);
  /// For work that lacks only nodes. Gives `Fits` if its gates have opened, and else what it lacks.
  Decision turn_to_autoscaler(const EquivalenceClass::Key& key, const Ask& ask,
                              const Decision& lack, bool orders);
  /// Keeps for blocked work what it may have kept. `hopeless` work could not run here even alone.
  void wait_in_line(Work& work, const QuotaShortage* shortage, bool hopeless);
  /// Pods with no gate may have had a node bought for them. So gated work that fits leaves them
  /// their quota while they can use it. Returns whether it must wait for that.
  bool serve_ungated_first(EquivalenceClass& peers, const Ask& ask);
  /// Returns why the gates stay shut, or `Fits` if it has opened them.
  Decision open_gates(const Ask& ask);
  [[nodiscard]] Decision decide_gate(Ask ask) const;
  /// Whether it has awaited its victims for so long that a quicker plan is worth looking for.
  bool has_lost_patience(const Work& work);
  /// Returns whether the class is to be served again. With `verbs_first`, the search is left to the
  /// sweep.
  bool make_room(EquivalenceClass& peers, bool verbs_first);

  Backlog& backlog_;
  Reservations& reservations_;
  Evictor& evictor_;
  Suspender& suspender_;
  NodeOrders& orders_;
  const EvictionJudge& judge_;
  bool first_pass_ = false;
  std::int64_t lowest_admitted_ = INT64_MAX;  ///< the precedence, in this pass
  Starvation starvation_;
  Sweep sweep_;
  Timers<WorkloadId> patience_;  ///< when to search for victims again

  /// The IDs of the work that fitted in this pass, and was left to kube-scheduler.
  std::vector<WorkloadId> open_ahead_;
  const EquivalenceClass* swept_ = nullptr;  ///< only compared, since it may be gone
  std::size_t searched_ = 0;                 ///< the effort of the last search for victims
};

}  // namespace muster
