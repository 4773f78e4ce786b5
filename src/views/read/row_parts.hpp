#pragma once

#include <optional>

#include "core/parts.hpp"
#include "muster/views/rows.hpp"

// The parts that several rows have.
namespace muster::views {

/// Why the work waits, with live quota figures. Call `Backlog::number` first.
std::optional<WaitView> wait_view(const Parts& parts, const Work& work, Time now);
/// Why kube-scheduler may not bind a pod that Muster does not hold back, as far as Muster can tell.
std::optional<Refusal> scheduler_reason(const Parts& parts, const Task& task);

/// The task must have a reservation.
ReservationView reservation_view(const Task& task);

inline Symbol queue_name_of(const Account& account) {
  return account.queue == nullptr ? Symbol{} : account.queue->name();
}

}  // namespace muster::views
