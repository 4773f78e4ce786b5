#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "backlog/equivalence_class.hpp"
#include "context.hpp"

namespace muster {

/// All work that waits, and which of it is worth trying again.
///
/// A class is *due* until admission has tried it. If it cannot start, it is *parked* on what it
/// lacks. When that queue's usage falls, or a node that it could use gains room, it is *stirred*.
/// Only the first of the stirred classes become due, since what they take leaves nothing for most
/// of the others.
class Backlog {
  /// Every freed node is compared with all of these, so they lie side by side.
  struct ShortOfRoom {
    EquivalenceClass* peers = nullptr;
    Resources least;  ///< that any of its pods requests
  };

 public:
  Backlog(const Context& context, const UsageMeter& meter) : context_(context), meter_(meter) {}

  /// It is made now if there is none.
  Work& work_of(Workload workload);
  [[nodiscard]] Work* find_work(WorkloadId id) const;
  [[nodiscard]] Work* find(const Task& task) const { return find_work(task.id); }
  [[nodiscard]] Work* find(const Group& group) const { return find_work(group.id); }
  /// The work that has, or would have, the task's reservation: its own, or else its group's.
  [[nodiscard]] Work* owner_of(const Task& task) const;
  /// In the order they were made.
  std::vector<Work*> works();
  void erase(Work& work);

  /// Puts the work in the class that fits it now.
  void join(Work& work);
  void leave(Work& work);

  void mark_due(EquivalenceClass& peers);
  /// The same, although nothing is known to have come free for it.
  void recheck(EquivalenceClass& peers);
  /// The first class that is due for more than a recheck.
  [[nodiscard]] const EquivalenceClass* first_with_news();
  /// Makes due the first few classes that might evict work of this precedence.
  void recheck_above(std::int64_t precedence);
  void mark_all_due();
  /// Makes due the classes that lack room and could use one of these nodes.
  void on_freed(std::span<const NodeState* const> nodes);
  /// Makes due the classes that lack quota in this queue or above it. Null is the cluster alone.
  /// With `turn_is_free`, even those that still lack it are due, since the first may have it kept.
  void on_quota_freed(const QueueState* queue, bool turn_is_free = false);
  /// Makes due the account's classes that its queue's share may cover now, so that they can
  /// reclaim.
  void on_share_freed(const Account& account);
  /// Room on this node is no longer kept. The next `offer_what_was_kept` offers it.
  void note_unkept(const NodeState& node) { unkept_.insert(node.slot); }
  void offer_what_was_kept();

  /// Two queues can each wait for the other's sake while GPUs stand idle. That ends after this
  /// long.
  static constexpr Duration kLongestStandOff = std::chrono::days{3};
  /// Why the work may not borrow now: what is free is owed to another queue, whose work has waited.
  [[nodiscard]] std::optional<Refusal> refusal_to_lend(const Work& work) const;

  /// The class's place in the order that `first_due` follows.
  [[nodiscard]] SortKey sort_key(const EquivalenceClass& peers) const {
    return order().key_of(peers.head());
  }
  [[nodiscard]] bool has_due() const { return !due_.empty() || !stirred_.empty(); }
  bool has_due_owed_room() {
    const EquivalenceClass* first = has_due() ? first_due() : nullptr;
    return first != nullptr && first->key->tier == SortKey::Tier::OwedRoom;
  }
  /// The first in order of the classes that are due. It stays due until it is parked. It may be
  /// null although `has_due`.
  EquivalenceClass* first_due();
  /// The first class that is left to kube-scheduler or due, has no gate, is under this queue, and
  /// has at least this priority.
  [[nodiscard]] EquivalenceClass* first_ungated(const QueueState& level,
                                                std::int32_t priority) const;
  /// With no verdict, its work fits and is left to kube-scheduler.
  void park(EquivalenceClass& peers, std::optional<Refusal> verdict, const QuotaShortage* shortage,
            bool short_of_room);

  [[nodiscard]] const std::map<EquivalenceClass::Key, EquivalenceClass>& classes() const {
    return classes_;
  }
  [[nodiscard]] auto short_of_room() const {
    return short_of_room_ | std::views::transform(&ShortOfRoom::peers);
  }
  /// Those of new work in this account, and perhaps in those that differ only by their user.
  [[nodiscard]] auto classes_of(const Account& account, bool of_any_user = false) const {
    const auto masked = [of_any_user](Account::Key key) {
      key.user = of_any_user ? Symbol{} : key.user;
      return key;
    };
    const auto first = classes_.lower_bound(
        {.account = masked(account.key), .terms = {.priority = INT32_MIN, .limit = {}}});
    const auto is_its = [masked, key = masked(account.key)](const auto& entry) {
      return masked(entry.first.account) == key;
    };
    return std::ranges::subrange{first, classes_.end()} | std::views::take_while(is_its);
  }
  /// The classes that have been refused and could fit one day, the most important first.
  [[nodiscard]] auto blocked() const { return std::views::values(by_precedence_); }
  /// The classes whose work fits and is left to kube-scheduler.
  [[nodiscard]] const std::set<EquivalenceClass*>& left_open() const { return left_open_; }
  void have_open_classes_take_turns();
  /// The requests, by queue, of ungated pods that no quota could ever admit.
  [[nodiscard]] ResourcesByQueue hopeless_requests() const;
  /// By queue, the least that any of its work which may evict asks of each resource.
  [[nodiscard]] const ResourcesByQueue& least_waiting() const;
  /// Reservations whose pods have not come to bind yet.
  [[nodiscard]] std::int64_t reservations_held() const;
  /// Sets `Work::place` for all work in the backlog, unless that is up to date.
  void number(Time now) const;
  /// The IDs of the first work in line, as of the last `number`.
  [[nodiscard]] const std::vector<WorkloadId>& front() const { return front_; }
  static constexpr std::size_t kFront = 100;
  /// The queue's first work, as of the last `number`.
  [[nodiscard]] const Work* first_in(const Symbol& queue) const;

 private:
  /// The order changes with time alone, and is worked out again after this long.
  static constexpr Duration kOrderHolds = std::chrono::seconds{1};

  struct ByKey {
    bool operator()(const EquivalenceClass* a, const EquivalenceClass* b) const {
      return *a->key < *b->key;
    }
  };
  using Claimants = std::set<const EquivalenceClass*, ByKey>;

  void count_claimant(const EquivalenceClass& peers, bool counts);
  [[nodiscard]] const EquivalenceClass* claimant_among(const Claimants& classes,
                                                       const Symbol& resource,
                                                       const Work& borrower) const;
  void stir(EquivalenceClass& peers);
  void unstir(EquivalenceClass& peers);
  template <typename Predicate>
  void unstir_if(Predicate predicate);
  /// Work that differs only by a longer time limit would be refused too. So would all like work, if
  /// the shortest is.
  void unstir_weaker_than(const EquivalenceClass& refused);
  [[nodiscard]] bool has_quota_news(const EquivalenceClass& peers) const;
  /// Makes the first few of the stirred classes due, and lets those rest for which nothing is left.
  void promote();
  void note_served(EquivalenceClass& peers);
  void set_due(EquivalenceClass& peers);
  void hint(EquivalenceClass& peers, const NodeState& node);
  void unpark(EquivalenceClass& peers);
  void on_new_head(EquivalenceClass& peers);
  void count_overdue(const EquivalenceClass& peers, bool counts);
  [[nodiscard]] Order order_at(Time now) const;
  [[nodiscard]] const Order& order() const;
  void follow_order();

  const Context& context_;
  const UsageMeter& meter_;
  std::unordered_map<WorkloadId, std::unique_ptr<Work>> works_;
  std::map<EquivalenceClass::Key, EquivalenceClass> classes_;
  std::map<SortKey, EquivalenceClass*> due_;
  std::vector<EquivalenceClass*> stirred_;
  bool must_promote_ = false;  ///< the first of those may have changed
  std::size_t promoted_ = 0;   ///< how many that were stirred are due
  std::size_t promoted_at_once_ = 1;
  std::size_t stirred_before_ = 0;
  std::set<std::size_t> unkept_;  ///< slots of nodes
  /// The classes that are parked with a verdict and could fit, highest `precedence` first.
  std::map<std::pair<std::int64_t, std::uint64_t>, EquivalenceClass*, std::greater<>>
      by_precedence_;
  std::set<EquivalenceClass*> left_open_;
  std::vector<ShortOfRoom> short_of_room_;
  Resources least_request_;  ///< none of those asks for less
  std::unordered_map<Symbol, std::set<EquivalenceClass*>> short_of_quota_;
  std::set<const EquivalenceClass*> hopeless_;
  /// The parked classes that will reclaim once their own queues use less.
  std::map<Account::Key, Claimants> claimants_;
  /// By priority, the overdue classes that could start one day.
  std::map<std::int32_t, std::set<const EquivalenceClass*>> overdue_;
  /// It stays the same while classes are due, so that their keys compare.
  mutable std::optional<Order> order_;
  mutable bool bands_changed_ = false;
  std::uint64_t serial_ = 0;
  std::uint64_t parkings_ = 0;

  mutable std::optional<ResourcesByQueue> least_waiting_;
  mutable std::optional<std::uint64_t> numbered_at_;
  mutable Time numbered_when_;
  mutable std::vector<WorkloadId> front_;
  mutable std::unordered_map<Symbol, WorkloadId> first_by_queue_;
};

}  // namespace muster
