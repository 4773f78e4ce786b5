#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "muster/cache/ledger.hpp"
#include "muster/cache/task.hpp"
#include "muster/model/accelerators.hpp"
#include "muster/model/queue.hpp"
#include "muster/model/refusal.hpp"

namespace muster {

/// The ways in which a queue is charged. A pod is in at most one of the first five columns.
enum class Charge : std::uint8_t {
  Staying,      ///< a pod that passed filter, is being bound, or runs
  Terminating,  ///< a pod that is terminating, or that is about to be evicted
  Promised,     ///< a waiting pod with a `Ready` reservation
  Awaited,      ///< a waiting pod with an `Awaited` reservation
  Exposed,      ///< any other waiting pod with no gate; it counts only against opening more gates
  Floor,        ///< what groups hold beyond their members
  FloorLater,   ///< the same, once terminating members are gone
  Count,
};

using Charges = Columns<Charge>;
using Usage = Ledger<Charge>;

/// `Later` is when every terminating pod is gone.
enum class Horizon : std::uint8_t { Now, Later, Count };

inline constexpr Charges kAllocated{Charge::Staying, Charge::Terminating};
inline constexpr Charges kInqueue{Charge::Promised, Charge::Awaited, Charge::Floor};

constexpr Charges used_at(Horizon horizon) {
  const Charges always{Charge::Staying, Charge::Promised, Charge::Awaited};
  return horizon == Horizon::Now ? always.with(Charge::Terminating).with(Charge::Floor)
                                 : always.with(Charge::FloorLater);
}

std::optional<Charge> charge_of(const Task& task);

/// Quota that is kept for work that has waited long. Work of higher priority may still use it.
struct QuotaReservation {
  /// Work that has a reservation of its own yields only to those with a lower serial.
  std::uint64_t serial = 0;
  std::int32_t priority = 0;
  Resources amount;
  Keep keep;
};

struct Account;

/// A queue, or one user's part of a queue. That has the queue as its parent, and the queue's limits
/// for each user as its capability.
struct QueueState {
  /// The part of guarantees that is unused.
  struct Idle {
    Resources below;  ///< summed over its children
    Resources own;    ///< its own, or `below` where that is more
    friend bool operator==(const Idle&, const Idle&) = default;
  };

  Queue queue;
  QueueState* parent = nullptr;        ///< the cluster for a top queue; null for the cluster
  QueueState* named_parent = nullptr;  ///< the same, before the tree has been checked
  std::string problem;                 ///< its own, or an ancestor's
  Resources deserved;                  ///< with the guarantee where the spec names nothing
  bool leaf = true;
  bool guards = false;  ///< it or a descendant has a guarantee
  std::vector<const QueueState*> guarding_children;
  Resources guaranteed_below;  ///< summed over its descendants
  Idle idle_when_empty;
  const Accelerators* accelerators = nullptr;

  Usage usage;  ///< of its whole subtree
  std::int64_t waiting_pods = 0;
  EnumArray<Horizon, Idle> idle;
  std::vector<QuotaReservation> quota_reservations;

  /// For each queue below it, present or not, how many of that queue's accounts have running pods.
  std::map<Symbol, std::int32_t> in_use_below;
  bool linked = false;  ///< until then, its status says what was in use below it
  /// A child with no name and no share, for the running pods of deleted queues that were below it.
  std::unique_ptr<QueueState> orphans;

  /// Where pods are charged to this queue itself, or it has limits for each user.
  std::map<Symbol, std::weak_ptr<QueueState>> users;

  // Only for a user's part.
  Symbol user;
  Symbol user_key;  ///< unique among all queues and their users

  // Only for the cluster, whose guarantees must be kept on nodes that are in service.
  Resources size_in_service;
  /// The part of `usage` that is on other nodes, less the room that stuck pods take on these.
  Usage out_of_service;

  [[nodiscard]] const Symbol& name() const { return queue.name; }
  [[nodiscard]] bool is_cluster() const { return parent == nullptr; }
  /// Whether `other` is this queue or lies below it.
  [[nodiscard]] bool contains(const QueueState* other) const;
  /// Whether the account's pods count in its usage.
  [[nodiscard]] bool counts(const Account& account) const;
};

/// The queue's highest ancestor, or itself. Null for no queue.
inline const QueueState* top_of(const QueueState* queue) {
  while (queue != nullptr && !queue->parent->is_cluster()) {
    queue = queue->parent;
  }
  return queue;
}

/// The pods of one namespace and user that name the same queue. Totals are kept here, so when the
/// name comes to mean another queue, no task has to be visited.
struct Account {
  struct Key {
    Symbol ns;
    Symbol named;  ///< empty for the Namespace's queue
    bool implicit = false;
    bool kept = false;  ///< its jobs started in `named`, and would now go to another queue
    Symbol user;        ///< empty if it is not known
    friend std::strong_ordering operator<=>(const Key&, const Key&) = default;
  };

  Key key;
  const QueueState* cluster = nullptr;
  QueueState* queue = nullptr;             ///< the queue that is charged; null for none
  Symbol queue_name;                       ///< its name, also where it has been deleted
  std::optional<Refusal> problem;          ///< why its pods are refused
  const QueueState* stopped_by = nullptr;  ///< the least open queue from there up, unless all are
  /// Its user's part of that queue, and of those above it that limit each user.
  std::vector<std::shared_ptr<QueueState>> users;
  QueueTimes times;
  Usage usage;
  std::int64_t waiting_pods = 0;
  std::int64_t waiting_as_pods = 0;  ///< see `Task::waits_as_pod`
  std::int64_t suspended_pods = 0;
  TaskList<&Task::account_position> tasks;
  std::size_t groups = 0;
  std::size_t loose_claims = 0;
};

/// What tells the account's user from all others: each namespace has its own unknown one.
Symbol identity_of(const Account::Key& key);
/// See `QueueState::user_key`.
Symbol user_key_of(const Symbol& queue, const Account::Key& key);

/// The cluster's own pods, which no queue's rules restrain. A team cannot make its pod one of them.
inline bool is_exempt(const Task& task) {
  return task.account->queue == nullptr && (task.traits.node_bound || is_system_critical(task.pod));
}

/// The queues, linked and checked, with the usage of each subtree.
class QueueTree {
 public:
  static constexpr std::size_t kDeepest = 32;

  explicit QueueTree(const Accelerators& accelerators);

  /// The root. Its usage includes pods with no queue, and its capability is the cluster's size.
  [[nodiscard]] const QueueState& cluster() const { return cluster_; }
  [[nodiscard]] const std::map<Symbol, QueueState>& all() const { return queues_; }
  [[nodiscard]] const QueueState* find(const Symbol& name) const;

  /// True if the spec is new or differs, and so `relink` is due.
  bool put(Queue queue);
  void erase(const Symbol& name);
  /// Links and checks the queues, and zeroes their usage: resolve and `post` every account next.
  void relink();
  /// Sets whom the account's pods are charged to, and whether they are refused.
  void resolve(Account& account, const Symbol& namespace_queue) const;
  /// Lets later accounts of the same user share this one's parts of queues.
  static void enrol(const Account& account);
  /// Adds a change of the account's totals to its queue and every ancestor.
  void post(const Account& account, const Usage& change, std::int64_t waiting_pods);
  void resize_cluster(const Resources& allocatable, bool in_service, int sign);
  /// Counts the task in the cluster's `out_of_service`.
  void count_in_service(const Task& task, int sign);

  static void reserve_quota(std::span<const QueueState* const> levels,
                            const QuotaReservation& reservation);
  /// From `leaf` up, and for the user with this identity. An empty name is the cluster.
  void drop_quota_reservation(const Symbol& leaf, const Symbol& user, std::uint64_t serial);

  /// The queues whose status may have changed since the last call.
  std::set<Symbol> take_restated();
  /// The cluster's size has changed, which every queue's warnings depend on.
  void restate_all() { all_restated_ = true; }

 private:
  /// Sets the queue's problem. Returns false if its ancestry is unsound.
  static bool check_ancestry(QueueState& state);
  void remember_below(const QueueState& state);
  void link();
  /// `sound` must be in order of depth.
  void find_homes(const std::vector<QueueState*>& sound);
  void sum_guarantees();
  QueueState* level_named(const Symbol& name);
  [[nodiscard]] const QueueState* charged_for(const Account& account, const Symbol& name,
                                              const Symbol& namespace_queue) const;
  static void update_idle(QueueState& state);

  QueueState cluster_;
  std::map<Symbol, QueueState> queues_;
  /// For each queue that had running pods, the nearest queue above it that is still sound.
  std::map<Symbol, QueueState*> homes_;
  /// For each deleted or unsound queue, those that were in use below it, in case it comes back.
  std::map<Symbol, std::set<Symbol>> left_behind_;
  std::set<Symbol> restated_;
  bool all_restated_ = false;
};

/// What the task adds to the cluster's `out_of_service`.
Usage out_of_service_of(const Task& task);
/// The part of an account's usage that counts in its queue. Pods that may not use the queue hold no
/// quota while they wait. A group with no queue holds none beyond its members.
Usage borne_usage(const Account& account, const Usage& usage);
/// Whether the account's waiting pods wait in its queue, rather than for a right to use it.
bool waits_in_queue(const Account& account);

}  // namespace muster
