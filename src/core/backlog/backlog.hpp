#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "backlog/work.hpp"
#include "context.hpp"

namespace muster {

/// Less goes first.
struct SortKey {
  enum class Tier : std::uint8_t { OwedRoom, Finishing, New };

  Tier tier = Tier::New;
  Ratio share;
  std::int64_t negated_priority = 0;  ///< minus the priority
  Time created;
  std::uint64_t serial = 0;
  friend std::weak_ordering operator<=>(const SortKey&, const SortKey&) = default;
};

/// Work that differs only in age. If the oldest is blocked so is the rest, so a backlog of
/// thousands costs as much as its few kinds.
struct EquivalenceClass {
  struct Key {
    SortKey::Tier tier = SortKey::Tier::New;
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

  std::optional<SortKey> due;
  /// Only these nodes can have changed its verdict; absent if anything may have.
  std::optional<std::vector<Symbol>> hints;
  std::optional<std::int64_t> sweep_position;

  [[nodiscard]] Work& head() const { return **works.begin(); }
  [[nodiscard]] SortKey sort_key() const { return sort_key_of(head()); }
  [[nodiscard]] SortKey sort_key_of(const Work& work) const;
};

/// All waiting work, and which of it is worth a look.
class Backlog {
 public:
  explicit Backlog(const Context& context) : context_(context) {}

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

  void mark_due(EquivalenceClass& peers);
  void mark_all_due();
  void on_freed(std::span<NodeState* const> nodes);
  /// Null for a change of the cluster alone.
  void on_relieved(const QueueState* queue);
  [[nodiscard]] bool has_due() const { return !due_.empty(); }
  bool has_due_owed_room() {
    return has_due() && first_due()->key->tier == SortKey::Tier::OwedRoom;
  }
  /// The first in line of those that are due. It stays due until it is parked.
  EquivalenceClass* first_due();
  /// With no verdict, its work fits and is left to kube-scheduler.
  void park(EquivalenceClass& peers, std::optional<Refusal> verdict, const QuotaShortage* shortage,
            bool short_of_room);

  /// A sweep looks again at every lane, in order, for what no single change points to.
  void start_sweep();
  void sweep_first(EquivalenceClass& peers);
  [[nodiscard]] bool is_sweeping() const { return !sweep_.empty(); }
  EquivalenceClass& take_swept();

  [[nodiscard]] const std::map<EquivalenceClass::Key, EquivalenceClass>& classes() const {
    return classes_;
  }
  [[nodiscard]] const std::set<EquivalenceClass*>& short_of_room() const { return short_of_room_; }
  /// The lanes whose work fits and is left to kube-scheduler.
  [[nodiscard]] const std::set<EquivalenceClass*>& left_open() const { return left_open_; }
  void have_open_classes_take_turns();
  /// The requests, by queue, of ungated pods that no quota could ever admit.
  [[nodiscard]] ResourcesByQueue hopeless_requests() const;
  /// By queue, the least that any of its work which may evict asks of each resource.
  [[nodiscard]] ResourcesByQueue least_waiting() const;
  /// Seats that are not taken up by a bind yet.
  [[nodiscard]] std::int64_t reservations_held() const;
  /// Sets `Work::place` for all work in line, unless that is up to date.
  void number() const;
  /// As of the last `number`.
  [[nodiscard]] const Work* first_in(const Symbol& queue) const;

 private:
  Work& make_work(const void* subject, Time created);
  [[nodiscard]] EquivalenceClass::Key key_of(const Work& work) const;
  void set_due(EquivalenceClass& peers);
  void hint(EquivalenceClass& peers, const NodeState& node);
  void unpark(EquivalenceClass& peers);
  void on_new_head(EquivalenceClass& peers);

  const Context& context_;
  std::unordered_map<const void*, std::unique_ptr<Work>> works_;
  std::map<EquivalenceClass::Key, EquivalenceClass> classes_;
  std::map<SortKey, EquivalenceClass*> due_;
  std::set<EquivalenceClass*> left_open_;
  std::set<EquivalenceClass*> short_of_room_;
  std::map<Resources, std::set<EquivalenceClass*>> by_request_;  ///< the same lanes
  std::unordered_map<Symbol, std::set<EquivalenceClass*>> short_of_quota_;
  std::set<const EquivalenceClass*> hopeless_;
  std::map<std::int64_t, EquivalenceClass*> sweep_;
  std::uint64_t serial_ = 0;

  mutable std::optional<std::uint64_t> numbered_at_;
  mutable std::unordered_map<Symbol, const void*> first_by_queue_;
};

}  // namespace muster
