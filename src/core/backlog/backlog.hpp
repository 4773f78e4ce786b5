#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "context.hpp"
#include "backlog/work.hpp"

namespace muster {

/// Less goes first.
struct Turn {
  enum class Tier : std::uint8_t { Heir, Finishing, New };

  Tier tier = Tier::New;
  Ratio share;
  std::int64_t lowliness = 0;  ///< minus the priority
  Time created;
  std::uint64_t serial = 0;
  friend std::weak_ordering operator<=>(const Turn&, const Turn&) = default;
};

/// Work that differs only in age. If the oldest is blocked so is the rest, so a backlog of
/// thousands costs as much as its few kinds.
struct Lane {
  struct Key {
    Turn::Tier tier = Turn::Tier::New;
    Account::Key account;
    std::int32_t priority = 0;
    bool group = false;
    bool gated = false;
    bool never_preempts = false;
    std::size_t needed = 0;
    Symbol within;           ///< the running group whose hold an extra member may use
    std::uint64_t solo = 0;  ///< the serial of work that has seats or a history of its own
    Resources floor;
    std::vector<std::pair<Shape, std::size_t>> shapes;
    friend std::strong_ordering operator<=>(const Key&, const Key&) = default;
  };
  struct ByAge {
    bool operator()(const Work* a, const Work* b) const {
      return std::tie(a->created, a->serial) < std::tie(b->created, b->serial);
    }
  };

  const Key* key = nullptr;
  std::set<Work*, ByAge> works;
  Members samples;  ///< one of each shape, from the oldest work

  std::optional<Refusal> verdict;
  std::optional<Symbol> short_queue;  ///< whose quota it waits for; empty for the cluster
  bool short_of_room = false;
  std::int64_t precedence = 0;
  /// Its pods have had to wait, so they get seats in order and are not left to race.
  bool takes_turns = false;
  bool search_due = true;
  std::uint64_t judged_at_capacity = 0;
  bool never_fits = false;

  std::optional<Turn> due;
  /// Only these nodes can have changed its verdict; absent if anything may have.
  std::optional<std::vector<Symbol>> hints;
  std::optional<std::int64_t> sweep_position;

  [[nodiscard]] Work& head() const { return **works.begin(); }
  [[nodiscard]] Turn turn() const { return turn_of(head()); }
  [[nodiscard]] Turn turn_of(const Work& work) const;
};

/// All waiting work, and which of it is worth a look.
class Line {
 public:
  explicit Line(const Context& context) : context_(context) {}

  Work& work_of(Task& task);
  Work& work_of(Group& group);
  [[nodiscard]] const Work* find(const Task& task) const { return find_work(&task); }
  [[nodiscard]] const Work* find(const Group& group) const { return find_work(&group); }
  [[nodiscard]] Work* find_work(const void* subject) const;
  Work* find(const Task& task) { return find_work(&task); }
  Work* find(const Group& group) { return find_work(&group); }
  /// The work that holds, or would hold, the task's seat.
  [[nodiscard]] const Work* owner_of(const Task& task) const;
  Work* owner_of(const Task& task);
  /// In the order they were made.
  std::vector<Work*> works();
  void erase(Work& work);

  /// Puts the work in the lane that fits it now.
  void join(Work& work);
  void leave(Work& work);

  void mark_due(Lane& lane);
  void mark_all_due();
  void on_freed(std::span<NodeState* const> nodes);
  /// Null for a change of the cluster alone.
  void on_relieved(const QueueState* queue);
  [[nodiscard]] bool has_due() const { return !due_.empty(); }
  bool has_due_heir() { return has_due() && first_due()->key->tier == Turn::Tier::Heir; }
  /// The first in line of those that are due. It stays due until it is parked.
  Lane* first_due();
  /// With no verdict, its work fits and is left to kube-scheduler.
  void park(Lane& lane, std::optional<Refusal> verdict, const Shortage* shortage,
            bool short_of_room);

  /// A sweep looks again at every lane, in order, for what no single change points to.
  void start_sweep();
  void sweep_first(Lane& lane);
  [[nodiscard]] bool is_sweeping() const { return !sweep_.empty(); }
  Lane& take_swept();

  [[nodiscard]] const std::map<Lane::Key, Lane>& lanes() const { return lanes_; }
  [[nodiscard]] const std::set<Lane*>& short_of_room() const { return short_of_room_; }
  /// The lanes whose work fits and is left to kube-scheduler.
  [[nodiscard]] const std::set<Lane*>& left_open() const { return left_open_; }
  void have_open_lanes_take_turns();
  /// The requests, by queue, of ungated pods that no quota could ever admit.
  [[nodiscard]] Relief hopeless_requests() const;
  /// By queue, the least that any of its work which may evict asks of each resource.
  [[nodiscard]] Relief least_waiting() const;
  /// Seats that are not taken up by a bind yet.
  [[nodiscard]] std::int64_t seats_reserved() const;
  /// Sets `Work::place` for all work in line, unless that is up to date.
  void number() const;
  /// As of the last `number`.
  [[nodiscard]] const Work* first_in(const Symbol& queue) const;

 private:
  Work& make_work(const void* subject, Time created);
  [[nodiscard]] Lane::Key key_of(const Work& work) const;
  void set_due(Lane& lane);
  void hint(Lane& lane, const NodeState& node);
  void unpark(Lane& lane);
  void on_new_head(Lane& lane);

  const Context& context_;
  std::unordered_map<const void*, std::unique_ptr<Work>> works_;
  std::map<Lane::Key, Lane> lanes_;
  std::map<Turn, Lane*> due_;
  std::set<Lane*> left_open_;
  std::set<Lane*> short_of_room_;
  std::map<Resources, std::set<Lane*>> by_request_;  ///< the same lanes
  std::unordered_map<Symbol, std::set<Lane*>> short_of_quota_;
  std::set<const Lane*> hopeless_;
  std::map<std::int64_t, Lane*> sweep_;
  std::uint64_t serial_ = 0;

  mutable std::optional<std::uint64_t> numbered_at_;
  mutable std::unordered_map<Symbol, const void*> first_by_queue_;
};

}  // namespace muster
