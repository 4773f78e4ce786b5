#pragma once

#include "backlog/backlog.hpp"
#include "effects/reservations.hpp"

namespace muster {

/// Keeps the line true to the cache: what is work, who its members are, whether its seats still
/// have their pods, and whether it is in line.
class Intake {
 public:
  Intake(Context& context, Backlog& backlog, Reservations& reservations)
      : context_(context), backlog_(backlog), reservations_(reservations) {}

  void review(Task& task);
  void review(Group& group);

 private:
  void follow_stage(Work& work, Stage stage);
  void check_reservation(Work& work);
  void gather_members(Work& work);
  void queue_up(Work& work, bool wanted);

  Context& context_;
  Backlog& backlog_;
  Reservations& reservations_;
};

}  // namespace muster
