#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "muster/cache/traits.hpp"

namespace muster {

struct Account;
struct Group;
struct NodeState;

///     Pending --assume--> Assumed --bind--> Binding --watch--> Bound --> Releasing --> gone
///        ^-------------release-----------------'                 '--> Ended
///
/// The watch may move a task from any state to Bound, Releasing or Ended. It never moves one back:
/// an event that shows no node may be older than a claim.
enum class TaskState : std::uint8_t { Pending, Assumed, Binding, Bound, Releasing, Ended };

enum class ReservationKind : std::uint8_t {
  Ready,     ///< the room is free, and kept from everyone else
  Awaited,   ///< the room is kept from everyone else, and free once terminating pods are gone
  Starving,  ///< room that comes free is kept from work of no higher priority; it holds no quota
};

struct Reservation {
  NodeState* node = nullptr;
  ReservationKind kind = ReservationKind::Ready;
};

/// A pod and what it holds. Only the cache changes one.
struct Task {
  Pod pod;
  Traits traits;
  NodeState* node = nullptr;  ///< provisional while Assumed
  std::optional<Reservation>
      reservation;  ///< outlasts a failed bind, and ends when the task is Bound
  Account* account = nullptr;
  Group* group = nullptr;
  TaskState state = TaskState::Pending;

  bool watched = false;      ///< false while only a verb has told of it
  bool issued = false;       ///< Binding, and no longer held: its Binding has been sent
  bool evicting = false;     ///< Bound, and chosen as a victim
  bool stuck = false;        ///< Releasing for so long that its room is not counted on
  bool gate_opened = false;  ///< ahead of the watch
  bool credited = false;     ///< its end has been counted in its group
  bool gone = false;         ///< deleted; kept until the core has seen that

  bool touched = false;
  std::uint32_t listed = 0;
  std::size_t slot = 0;
  std::uint32_t account_position = 0;
  std::uint32_t job_position = 0;

  [[nodiscard]] bool gated() const { return pod.gated && !gate_opened; }
  /// Has no node yet, and Muster may find it one.
  [[nodiscard]] bool waiting() const {
    return (state == TaskState::Pending || state == TaskState::Assumed) && traits.served && !gone &&
           !pod.deletion && !pod.gated_by_other;
  }
  [[nodiscard]] bool held() const { return state == TaskState::Binding && !issued; }
  [[nodiscard]] bool terminating() const {
    return evicting || (state == TaskState::Releasing && !stuck);
  }
  [[nodiscard]] bool has_reservation(ReservationKind kind) const {
    return reservation && reservation->kind == kind;
  }
};

std::string_view name_of(TaskState state);

/// Oldest first. Timestamps have whole seconds, so names break most ties.
struct ByAge {
  bool operator()(const Task* a, const Task* b) const {
    return std::tie(a->pod.created, a->pod.name, a->pod.uid) <
           std::tie(b->pod.created, b->pod.name, b->pod.uid);
  }
};

/// An unordered list that drops a task in constant time, by a position kept in the task.
template <std::uint32_t Task::* Position>
class TaskList {
 public:
  void insert(Task& task) {
    task.*Position = static_cast<std::uint32_t>(tasks_.size());
    tasks_.push_back(&task);
  }
  void erase(const Task& task) {
    Task* last = tasks_.back();
    last->*Position = task.*Position;
    tasks_[task.*Position] = last;
    tasks_.pop_back();
  }
  [[nodiscard]] bool contains(const Task& task) const {
    return task.*Position < tasks_.size() && tasks_[task.*Position] == &task;
  }
  [[nodiscard]] bool empty() const { return tasks_.empty(); }
  [[nodiscard]] std::size_t size() const { return tasks_.size(); }
  [[nodiscard]] auto begin() const { return tasks_.begin(); }
  [[nodiscard]] auto end() const { return tasks_.end(); }

 private:
  std::vector<Task*> tasks_;
};

}  // namespace muster
