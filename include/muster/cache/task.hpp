#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "muster/cache/hold.hpp"
#include "muster/cache/workloads/inherited.hpp"
#include "muster/cache/workloads/timing.hpp"
#include "muster/cache/workloads/traits.hpp"

namespace muster {

struct Account;
struct Family;
struct Group;

using Members = std::vector<const Task*>;

///     Pending --assume--> Assumed --bind--> Binding --watch--> Bound --> Releasing --> gone
///        ^-------------release-----------------'                 '--> Ended
///
/// Filter makes a pod Assumed, and the bind verb makes it Binding. The watch may move it from any
/// state to Bound, Releasing or Ended. The watch never moves it back, because an event that shows
/// no node may be older than the verb.
enum class TaskState : std::uint8_t { Pending, Assumed, Binding, Bound, Releasing, Ended };

/// A container's request for an extended resource that has to do with some DeviceClass.
struct PlainRequest {
  Symbol resource;
  Symbol device_class;  ///< serves it where no device plugin does; may be empty
  std::int64_t count = 0;

  friend std::strong_ordering operator<=>(const PlainRequest&, const PlainRequest&) = default;
};

/// What a pod's claims, and its plain requests for devices, come to.
struct Claimed {
  std::vector<NodeSelector> pins;  ///< its node must meet each of these
  // The devices that are counted with this pod.
  std::vector<Allocation::Result> allocated;
  std::vector<ClaimSpec> wanted;    ///< its claims that have none yet
  std::vector<PlainRequest> plain;  ///< those for which no allocated claim stands
  // What they add to its request. A plain request that costs less than it says takes some off.
  Resources room;
  Resources quota;
  /// Quota for allocated devices that its queue is charged for apart from any pod, because this one
  /// has no node yet or shares them.
  Resources held;
  Symbol shared;   ///< a claim that it must share a node for, with the claim's other pods
  Symbol missing;  ///< a claim or a template that does not exist
  // See `DeviceCost`.
  bool faulty = false;
  bool rough_quota = false;

  friend std::strong_ordering operator<=>(const Claimed&, const Claimed&) = default;
};

/// A pod, and what Muster knows about it beyond the API server. Only the cache changes one.
struct Task {
  Pod pod;
  WorkloadId id{};  ///< for when it goes alone
  Traits traits;
  Timing timing;
  Rare<Inherited> inherited;
  /// What Muster counts for it, if that differs from `pod.request`. Read it through `request`.
  Rare<Resources> counted;
  /// What its queue is charged, if that differs from `request`. Read it through `charged`.
  Rare<Resources> billed;
  Rare<Claimed> claimed;
  Time leaves_at = kNever;                 ///< while it is terminating or about to be evicted
  NodeState* node = nullptr;               ///< while Assumed, only the node that ranked first
  std::optional<Reservation> reservation;  ///< survives a failed bind; ends once Bound
  Account* account = nullptr;
  Group* group = nullptr;
  Family* family = nullptr;  ///< of its nearest owner
  std::size_t slot = 0;
  TaskState state = TaskState::Pending;

  bool watched = false;   ///< false while only a call from kube-scheduler has shown it
  bool issued = false;    ///< Binding, and its Binding has been sent to the API server
  bool evicting = false;  ///< Bound, and chosen as a victim
  /// Releasing for so long that its room is not counted on, and its quota is free.
  bool stuck = false;

  bool gate_opened = false;  ///< Muster has decided to remove its gate; the watch may lag
  bool credited = false;     ///< its end has been counted in its group
  bool gone = false;         ///< deleted; kept until the core has seen that

  bool stalled = false;  ///< on a node that is unreachable, or it cannot start its containers
  /// No such pod exists yet. This task is planned from its job's template, and the real pod takes
  /// it over with its reservation.
  bool stand_in = false;
  bool comes_later = false;  ///< a stand-in whose pod is made only once others are bound or ready
  bool suspended = false;    ///< a stand-in whose pod is made only once Muster resumes its job
  bool tried = false;        ///< a stand-in whose shape a dry run has confirmed
  bool leads = false;        ///< the stand-in that speaks for its job
  bool touched = false;
  std::uint32_t listed = 0;
  std::uint32_t account_position = 0;
  std::uint32_t job_position = 0;
  std::uint32_t family_position = 0;

  // Its annotations, or else its job's.
  [[nodiscard]] const std::optional<Symbol>& min_member() const {
    return pod.min_member ? pod.min_member : inherited->marks.min_member;
  }
  [[nodiscard]] const std::optional<Symbol>& time_limit() const {
    return pod.time_limit ? pod.time_limit : inherited->marks.time_limit;
  }
  [[nodiscard]] const Rare<Topology>& topology() const {
    return inherited && inherited->marks.topology ? inherited->marks.topology : pod.topology;
  }

  [[nodiscard]] const Resources& request() const { return counted ? *counted : *pod.request; }
  /// It has `RESOURCE@MODEL` too, once the pod's node or its node selector tells the model.
  [[nodiscard]] const Resources& charged() const { return billed ? *billed : request(); }
  [[nodiscard]] bool gated() const { return pod.gated && !gate_opened; }
  /// Has no node yet, and Muster may find it one.
  [[nodiscard]] bool waiting() const {
    return (state == TaskState::Pending || state == TaskState::Assumed) && traits.served && !gone &&
           !pod.deletion && !pod.gated_by_other;
  }
  /// It waits with no room, and its pod exists or is about to.
  [[nodiscard]] bool waits_as_pod() const {
    return waiting() && state == TaskState::Pending && !suspended && !comes_later &&
           !has_reservation(HoldKind::Ready);
  }
  /// Its bind call is open, and waits for the rest of its group.
  [[nodiscard]] bool awaits_gang() const { return state == TaskState::Binding && !issued; }
  [[nodiscard]] bool terminating() const {
    return evicting || (state == TaskState::Releasing && !stuck);
  }
  /// It has a reservation, and not only as one that will follow its gang.
  [[nodiscard]] bool is_planned() const {
    return reservation && !reservation->hold->is_for_followers;
  }
  [[nodiscard]] bool has_reservation(HoldKind kind) const {
    return reservation && reservation->hold->kind == kind;
  }
};

std::string_view name_of(TaskState state);

/// Who created its job. Each namespace has its own user `unknown`.
const Symbol& user_of(const Task& task);

/// Oldest first. Timestamps have whole seconds, so names break most ties.
struct ByAge {
  bool operator()(const Task* a, const Task* b) const {
    return std::tie(a->pod.created, a->pod.name, a->pod.uid) <
           std::tie(b->pod.created, b->pod.name, b->pod.uid);
  }
};

/// Lowest first, and then newest first.
struct ByPriority {
  bool operator()(const Task* a, const Task* b) const {
    return a->traits.priority != b->traits.priority ? a->traits.priority < b->traits.priority
                                                    : ByAge{}(b, a);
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
