#pragma once

#include "backlog/backlog.hpp"
#include "effects/reservations.hpp"

namespace muster {

/// Keeps the backlog true to the cache. When a pod or a group changes, this works out whether it is
/// waiting work, who its members are, and whether its reservations still have their pods.
class Intake final : public Part {
 public:
  Intake(Context& context, Backlog& backlog, Reservations& reservations,
         const EvictionCycles& cycles)
      : Part(context), backlog_(backlog), reservations_(reservations), cycles_(cycles) {}

  void review_task(Task& task) override;
  void review_group(Group& group) override;

  /// Has the work reviewed that has now waited `--max-wait`, or out its back-off.
  void advance() override;
  [[nodiscard]] Time next_due() const override {
    return std::min(overdue_.next(), backs_off_.next());
  }

 private:
  void follow_growth(Work& work, Group& group);
  void follow_stage(Work& work, Stage stage);
  void check_reservation(Work& work);
  void gather_members(Work& work);
  void back_off_if_stuck(Work& work);
  void queue_up(Work& work, bool wanted);
  void follow_wait(Work& work, bool waits);
  void forget(Work& work);

  Backlog& backlog_;
  Reservations& reservations_;
  const EvictionCycles& cycles_;
  Timers<Work*> overdue_;
  Timers<Work*> backs_off_;
};

}  // namespace muster
