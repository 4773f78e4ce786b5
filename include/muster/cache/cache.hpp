#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <climits>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "muster/cache/devices/claim_book.hpp"
#include "muster/cache/domains.hpp"
#include "muster/cache/endings.hpp"
#include "muster/cache/models.hpp"
#include "muster/cache/node_state.hpp"
#include "muster/cache/node_values.hpp"
#include "muster/cache/queue_tree.hpp"
#include "muster/cache/recent.hpp"
#include "muster/cache/room_index.hpp"
#include "muster/cache/slots.hpp"
#include "muster/cache/workloads/families.hpp"
#include "muster/cache/workloads/group.hpp"
#include "muster/cache/workloads/roles.hpp"
#include "muster/cache/workloads/workloads.hpp"
#include "muster/model/object.hpp"

namespace muster {

/// What has changed since the core last looked. The pointers are valid until `Cache::collect`.
struct Changes {
  /// A pod that has left its node, as things stood just before.
  struct Ended {
    const Task* task = nullptr;
    const Group* group = nullptr;
    std::int32_t members_on_nodes = 0;
    bool evicted = false;
    Resources used;  ///< without devices that other pods go on sharing
  };

  std::vector<Ended> ended;
  std::vector<Task*> tasks;
  std::vector<Group*> groups;
  std::vector<Symbol> jobs;  ///< the keys of families whose object or stand-ins may have changed
  /// Each has taken over a stand-in with a reservation. True if it asks for other quota.
  std::vector<std::pair<Task*, bool>> arrived;
  std::vector<NodeState*> room_grew;          ///< something may fit here that did not
  std::vector<NodeState*> room_shrank;        ///< a reservation here may no longer fit
  std::vector<Account*> quota_freed;          ///< it holds less quota
  std::vector<const Account*> rules_changed;  ///< its waiting pods may have a new queue or limit
  std::vector<Symbol> apps;                   ///< this application's pods may have a new shape
  std::vector<ClaimBook::Name> claims;        ///< it is or was loose
  std::vector<Symbol> reservations;           ///< the names of those that came, went or changed
  bool windows = false;                       ///< a `Window` did
  bool orders = false;                        ///< an `OrderPart` came, went or changed
  bool nodes = false;                         ///< a Node came, went or changed
  bool queues = false;  ///< the queues were linked anew, which drops their quota reservations
  bool all_rules_changed = false;  ///< any waiting pod may have a new queue, limit or shape

  [[nodiscard]] bool empty() const {
    return tasks.empty() && groups.empty() && jobs.empty() && room_grew.empty() &&
           room_shrank.empty() && quota_freed.empty() && apps.empty() && claims.empty() &&
           reservations.empty() && !windows && !orders && !nodes && !queues && !all_rules_changed;
  }
};

/// The cluster as the watch shows it, plus what Muster has decided and the watch does not show yet.
/// Every change to a task takes it out of all totals, changes it, and puts it back. So no pod is
/// counted twice.
class Cache {
 public:
  using CoveringBudgets = boost::container::small_vector<const Budget*, 2>;
  /// For each term, how many pods have it on each node, by slot.
  using TermIndex = std::map<PodTerm, std::map<std::size_t, std::int32_t>>;

  /// The owner keeps `clock` at the present.
  explicit Cache(Settings settings, const Time& clock = kStoppedClock)
      : settings_(std::move(settings)), clock_(&clock) {}
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache() = default;

  // The watch.

  void apply(std::vector<Event> events);
  void begin_list(Kind kind) { objects_.begin_list(kind); }
  void end_list(Kind kind);
  /// Whether the API server shows this kind to Muster. Call `end_list` next.
  void set_watched(Kind kind, bool watched) {
    served_[kind] = watched;
    claims_.devices().set_watched(kind, watched);
  }
  void set_server_version(int minor) { server_version_ = minor; }
  /// Every kind has been listed. Before that a group's pods may be only partly known, so the cache
  /// does not decide whether the group runs.
  void set_synced();

  // Transitions.

  /// The task with the pod's UID, made now if a verb is the first to tell of it.
  Task& learn(Pod pod);
  void forget(Task& task);
  void assume(Task& task, NodeState& node);
  void bind(Task& task, NodeState& node);
  void issue(Task& task);
  /// Moves the task back to Pending. It keeps its reservation.
  void release(Task& task);
  void reserve(Task& task, const Reservation& reservation);
  void unreserve(Task& task);
  void set_evicting(Task& task, Time now);
  void spare(Task& task);
  void set_stuck(Task& task);
  void set_claim_stuck(const ClaimBook::Name& name);
  void set_gate_opened(Task& task, bool opened);
  /// The group stops counting on pods that do not exist, until another arrives.
  void give_up_on_missing(Group& group);
  void set_admission(const Group& group, Admission admission);
  void drop_quota_reservation(const Symbol& leaf, const Symbol& user, std::uint64_t serial);
  /// Puts a Reservation in force, or with none ends that.
  void set_window(const Symbol& name, std::optional<Window> window);
  /// Muster has decided to resume this job, or no longer has.
  void set_resuming(Family& top, bool resuming);
  /// The pods of this stand-in's job did not come, so none is planned until it is next resumed.
  void give_up_on(const Task& stand_in);
  /// `pod` is what a dry run made of the role's template.
  void set_tried(Family& body, const Symbol& role, const Pod& pod);
  void set_absent(Family& family, const Symbol& uid);

  /// By how much this process's clock is ahead of the API server's, which stamps the pods.
  void set_earmark(const NodeState& node, Earmark earmark) {
    edit(node).earmark = std::move(earmark);
    ++version_;
  }
  /// The jobs for which nodes have been ordered, each with its `Earmark::pickiness`.
  void set_ordering_jobs(std::map<Symbol, std::int32_t> jobs) { ordering_jobs_ = std::move(jobs); }
  [[nodiscard]] const std::map<Symbol, std::int32_t>& ordering_jobs() const {
    return ordering_jobs_;
  }
  void set_clock_lead(Duration lead) { clock_lead_ = lead; }

  /// Reports a task or group as changed, so that the core looks at it again.
  void touch(const Task& task);
  void touch(const Group& group);
  void touch(const Family& family) { changed_jobs_.insert(family.key); }
  [[nodiscard]] bool has_changes() const {
    return !changes_.empty() || (synced_ && !changed_jobs_.empty());
  }
  Changes take_changes();
  std::set<Symbol> take_restated_queues() { return queues_.take_restated(); }
  /// Frees what is gone. Every change must have been taken and dealt with.
  void collect();

  // Reading.

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Time now() const { return *clock_; }
  /// A time that is read from a pod has certainly passed if it is no later than this. Timestamps
  /// have whole seconds, and come from another clock.
  [[nodiscard]] Time certainly_past() const {
    return now() - clock_lead_ - std::chrono::seconds{1};
  }
  [[nodiscard]] const Endings& endings() const { return endings_; }
  [[nodiscard]] bool has_time_limits() const { return endings_.limited_pods > 0; }
  /// Grows with every change.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// Grows when what an empty cluster could hold may have changed: a Node, a Queue, a window, or a
  /// node-bound pod.
  [[nodiscard]] std::uint64_t capacity_version() const { return capacity_version_; }
  /// Counts the nodes and pods that decisions have looked at. Searches are bounded by this count
  /// and not by time, so that they give the same answer in every run.
  [[nodiscard]] std::size_t effort() const { return effort_; }
  void note_effort(std::size_t looks = 1) const { effort_ += looks; }
  [[nodiscard]] const Slots<Task>& tasks() const { return tasks_; }
  [[nodiscard]] const Slots<NodeState>& nodes() const { return nodes_; }
  [[nodiscard]] const Slots<Group>& groups() const { return workloads_.groups(); }
  /// Each node's size, less the uses in `kAlwaysTaken`.
  [[nodiscard]] const RoomIndex& free_room() const { return free_room_; }
  /// Each node's size, less its DaemonSet and mirror pods.
  [[nodiscard]] const RoomIndex& empty_room() const { return empty_room_; }
  [[nodiscard]] const NodeValues& node_values() const {
    node_values_.refresh(nodes_, queues_.cluster().queue.spec.capability);
    return node_values_;
  }
  [[nodiscard]] const Accelerators& accelerators() const {
    return claims_.devices().sorts().accelerators();
  }
  [[nodiscard]] bool has_accelerators() const { return accelerator_nodes_ > 0; }
  [[nodiscard]] const QueueTree& queues() const { return queues_; }
  [[nodiscard]] const std::map<Account::Key, Account>& accounts() const { return accounts_; }
  [[nodiscard]] const std::map<Symbol, Window>& windows() const { return windows_; }
  [[nodiscard]] const Objects& objects() const { return objects_; }
  [[nodiscard]] const Workloads& workloads() const { return workloads_; }

  [[nodiscard]] const Families& families() const { return families_; }

  [[nodiscard]] const Task* find_task(std::string_view uid) const;
  /// The newest, where a name has been reused. It reads the whole namespace, since only people ask
  /// by name.
  [[nodiscard]] const Task* find_task(std::string_view ns, std::string_view name) const;
  /// Null unless the Node is present.
  [[nodiscard]] const NodeState* find_node(std::string_view name) const;
  [[nodiscard]] std::vector<const NodeState*> find_nodes(
      std::span<const std::string_view> names) const;

  /// The disruption budgets that the Eviction API would consult for the pod.
  [[nodiscard]] CoveringBudgets budgets_of(const Pod& pod) const;
  /// The API server refuses to evict a pod that two budgets cover, or whose budget is used up.
  /// `allowed` gives what a budget has left before this pod goes.
  [[nodiscard]] bool budgets_protect(const Pod& pod,
                                     const std::function<std::int64_t(const Budget&)>& allowed =
                                         &Budget::disruptions_allowed) const;
  [[nodiscard]] const Labels& namespace_labels(const Symbol& ns) const;
  /// Whether a watch feeds this kind, so that the cache may be behind others. A snapshot has none.
  [[nodiscard]] bool is_watched(Kind kind) const { return objects_.lists(kind) > 0; }
  /// The API server has the kind. A snapshot has none.
  [[nodiscard]] bool is_served(Kind kind) const { return served_[kind]; }
  /// The watch has not shown the pod's Namespace yet, and that Namespace may name a queue.
  [[nodiscard]] bool awaits_namespace(const Pod& pod) const;
  /// The watch has not shown one of its owners yet, which may name a queue or make it a gang.
  [[nodiscard]] bool awaits_owner(const Lineage& lineage) const {
    return lineage.unread != nullptr && is_watched(lineage.unread->kind);
  }
  /// The stand-in that this new pod would take over. Null if there is none.
  [[nodiscard]] const Task* stand_in_for(const Pod& pod) const;
  /// The scheduler that the webhook gives a new pod; empty if it keeps its own.
  [[nodiscard]] Symbol scheduler_given_to(const Pod& pod) const;
  /// The pod that the role would make, as far as its template tells.
  [[nodiscard]] Pod likely_pod(const Job& job, const Role& role) const;
  /// Makes a task that is in no total, for a question about a pod that the cache must not keep. The
  /// task points at `account`, which this fills in. `family` stands for that of its owner.
  [[nodiscard]] Task sketch(Pod pod, Account& account, Family* family = nullptr) const;

  /// What `Task::charged` should be now.
  [[nodiscard]] Resources due_charge(const Task& task) const;
  /// The same, without the names by model.
  [[nodiscard]] static Resources plain_charge(const Task& task);
  /// The same, with the devices that it shares, if it is the one pod that stands for them.
  [[nodiscard]] static Resources used_by(const Task& task) {
    return plain_charge(task) + task.claimed->held;
  }
  [[nodiscard]] const ModelNames& model_names() const { return model_names_; }
  [[nodiscard]] const ClaimBook& claims() const { return claims_; }

  /// The reference is valid until the cache next changes.
  [[nodiscard]] const Domains& domains(const std::vector<Symbol>& path) const;
  /// The same for one label, with the levels of `--topology-levels` that are above it.
  [[nodiscard]] const Domains& domains_of(const Symbol& key) const;
  [[nodiscard]] bool is_among(const PodTerm& term, const Pod& pod) const;
  /// The nodes on which such a pod takes room.
  [[nodiscard]] const std::vector<const NodeState*>& nodes_with(const PodTerm& term) const;
  /// The terms of `DomainRules::apart`.
  [[nodiscard]] const TermIndex& repellers() const { return repellers_; }
  /// The terms of `PodPreferences::affinity`.
  [[nodiscard]] const TermIndex& preferrers() const { return preferrers_; }
  [[nodiscard]] const std::set<Task*, ByAge>& evicting() const { return evicting_; }
  /// The pods that wait for victims with a reservation.
  [[nodiscard]] const std::set<Task*, ByAge>& awaiting() const { return awaiting_; }
  /// The pods whose room is free and reserved, and that filter has not passed yet.
  [[nodiscard]] const std::set<Task*, ByPriority>& promised() const { return promised_; }
  /// The pods that are terminating or about to be evicted, by when they will be gone, then by slot.
  [[nodiscard]] const std::set<std::pair<Time, std::size_t>>& terminating() const {
    return terminating_;
  }
  [[nodiscard]] bool has_terminating() const {
    return !terminating_.empty() || leaving_claims_ > 0;
  }
  [[nodiscard]] bool has_bound_below(std::int32_t priority) const {
    return !priorities_.empty() && priorities_.begin()->first < priority;
  }
  /// Whether some running pod has a lower priority in Muster than kube-scheduler knows.
  [[nodiscard]] bool has_demoted() const { return demoted_ > 0; }
  /// Whether this label key or application decides where some pod may go. A term about other pods
  /// makes a label key matter, and an exclusive pod makes its application matter.
  [[nodiscard]] bool affects_placement(const Symbol& symbol) const {
    return placement_uses_.contains(symbol);
  }
  [[nodiscard]] bool nothing_affects_placement() const { return placement_uses_.empty(); }

  // Decisions return pointers to const. These turn them back for the transitions above.

  Task& edit(const Task& task) { return *tasks_.at(task.slot); }
  NodeState& edit(const NodeState& node) { return *nodes_.at(node.slot); }
  Group& edit(const Group& group) { return *workloads_.groups().at(group.slot); }

 private:
  static constexpr std::size_t kMostCountedResources = 64;
  static constexpr Time kStoppedClock{};
  struct Stake;
  /// Hashes and compares, with no copy of the key.
  struct ByUid {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    static std::string_view uid_of(std::string_view uid) { return uid; }
    static std::string_view uid_of(const Task* task) { return task->pod.uid; }
    std::size_t operator()(const auto& key) const {
      return std::hash<std::string_view>{}(uid_of(key));
    }
    bool operator()(const auto& a, const auto& b) const { return uid_of(a) == uid_of(b); }
  };

  // cache.cpp: what a change of `objects_` means.
  void follow(const Node* before, const Node* after);
  void follow(const Namespace* before, const Namespace* after);
  void follow(const Queue* before, const Queue* after);
  void follow(const Budget* /*before*/, const Budget* /*after*/) { ++version_; }
  void follow(const OrderPart* /*before*/, const OrderPart* /*after*/) { changes_.orders = true; }
  /// The kinds that `ClaimBook` follows. One that nothing follows does not compile.
  template <typename Value>
  void follow(const Value* before, const Value* after);
  void settle_queues();
  NodeState& node_named(const Symbol& name);

  // cache_windows.cpp: Reservations.
  void follow(const NodeReservation* before, const NodeReservation* after);
  void list_windows_on(NodeState& state) const;

  // cache_groups.cpp: gangs.
  void follow(const PodGroup* before, const PodGroup* after);
  void follow(const PriorityClass* before, const PriorityClass* after);

  Group& group_named(const Symbol& ns, const Symbol& name);
  void readopt_members(Group& group);
  /// Moves the pods of changed groups to the group and the queue that they now belong in.
  void regroup();
  /// Gives each Job that has come late a group of its own.
  void split_latecomers(Group& group);
  void refresh(Group& group);

  // cache_jobs.cpp: owners.
  void follow(const Job* before, const Job* after);
  void count_pod_group(const PodGroup* object, int sign);
  [[nodiscard]] Rare<Inherited> inheritance_of(const Pod& pod, const Rare<Inherited>& so_far) const;
  void reconsider_pods(const Family& family);
  void note_job_of(const Task& task);
  /// Brings the gangs and stand-ins of changed jobs up to date.
  void settle_jobs();
  void settle_gang(Group& group);

  // cache_stand_ins.cpp: pods that do not exist yet.
  class StandIns;
  /// The task whose place the new pod takes. Null if there is none.
  Task* take_stand_in_for(const Pod& pod);
  /// `gang` is a job's gang that may have later stages, or null.
  void plan_pods(const Lineage& lineage, const Group* gang);
  void drop_stand_ins(Family& body);

  // cache_tasks.cpp: pods and transitions.
  void put(Pod pod);
  Task& admit(Pod pod, bool watched);
  /// `task` has only its pod and its flags.
  Task& insert(Task made);
  void take_over(Task& stand_in, Pod pod, bool watched);
  void adopt(Task& task, Pod pod);
  void set_suspended(Task& stand_in, bool suspended);
  void restall(Task& task);
  void share_parts(Pod& pod);
  void attach(Task& task);
  /// Sets `Task::counted`.
  void measure(Task& task) const;
  [[nodiscard]] Resources known_part_of(const Resources& request) const;
  /// Null unless its PodGroup names a class that it may use.
  [[nodiscard]] const PriorityClass* class_of(const Group& group) const;
  void take_priority_of_job(Task& task) const;
  static void take_times_of_queue(Task& task);
  void note_start(Task& task, bool just_bound) const;
  void remeasure(Task& task);
  void recharge(Task& task);
  void retime(const Account& account);
  void detach(Task& task);
  void move_to(Task& task, Account& account);
  template <typename Mutation>
  void change(Task& task, Mutation mutation);
  void note_release(const Stake& before, const Stake& after);
  void count_placement_use(const Pod& pod, const Traits& traits, int sign);
  bool count_placement_use(const Symbol& symbol, int sign);

  // cache_topology.cpp: domains, models and terms about other pods.
  /// Sets `Task::billed`.
  void assess(Task& task) const;
  [[nodiscard]] bool covers_namespace(const PodTerm& term, const Symbol& ns) const;
  void follow_model_names();
  void reassess_pods_on(const NodeState& node);
  void index_terms(const Task& task, const NodeState& node, int sign);

  // cache_claims.cpp: what pods claim.
  void settle_devices();
  void settle_claims();
  void settle_claim(const ClaimBook::Name& name);
  void count_loose(const LooseClaim& charge, int sign);

  // cache_accounts.cpp: which queue a pod is charged to.
  Account& account_for(const Account::Key& key);
  void resolve(Account& account) const;
  static Account::Key account_key(const Task& task);
  static Account::Key account_key(const Symbol& ns, const Symbol& own, const Group* group);
  /// `was_in` is the queue that it has been charged to so far.
  Account& due_account(const Task& task, const Symbol& was_in);
  void reconsider_account(Task& task, const Symbol& was_in);
  void reconsider_accounts(const Group& group);

  // cache_totals.cpp: sums and indexes.
  void count(Task& task, int sign);
  void index_room(const NodeState& node, const Resources& resources);

  void post(Account& account, const Usage& change, std::int64_t waiting_pods);

  Settings settings_;
  const Time* clock_;
  EnumArray<Kind, bool> served_;
  std::map<Symbol, std::int32_t> ordering_jobs_;
  int server_version_ = INT_MAX;
  Duration clock_lead_{};
  Objects objects_;
  Workloads workloads_;
  Families families_;
  std::int64_t stand_ins_ = 0;
  Slots<Task> tasks_;
  Slots<NodeState> nodes_;

  std::map<Symbol, Window> windows_;

  RoomIndex free_room_;
  RoomIndex empty_room_;

  std::int64_t accelerator_nodes_ = 0;

  std::map<Account::Key, Account> accounts_;
  Recent<Labels> recent_labels_;
  Recent<Resources> recent_requests_;
  Recent<Constraints> recent_constraints_;

  boost::unordered_flat_set<Task*, ByUid, ByUid> task_by_uid_;
  boost::unordered_flat_map<std::string_view, NodeState*> node_by_name_;

  std::set<Task*, ByAge> evicting_;
  std::set<Task*, ByAge> awaiting_;
  std::set<Task*, ByPriority> promised_;
  std::set<std::pair<Time, std::size_t>> terminating_;
  Endings endings_;
  std::map<std::int32_t, std::int32_t> priorities_;
  std::int64_t demoted_ = 0;
  std::unordered_map<Symbol, std::int64_t> placement_uses_;

  ClaimBook claims_{settings_, objects_};
  QueueTree queues_{accelerators()};
  mutable NodeValues node_values_{accelerators()};
  bool claims_deferred_ = false;  ///< a batch of changes is under way
  std::int64_t leaving_claims_ = 0;
  ModelNames model_names_;
  TermIndex repellers_;
  TermIndex preferrers_;
  // These two are filled when they are read.
  mutable std::map<std::vector<Symbol>, Domains> domains_;
  mutable std::map<PodTerm, std::vector<const NodeState*>> nodes_with_;
  mutable std::uint64_t nodes_with_version_ = 0;

  Changes changes_;
  // What `settle_jobs` looks at.
  std::set<Symbol> changed_jobs_;
  std::set<std::size_t> changed_gangs_;

  // What `collect` looks at.
  std::vector<Task*> gone_tasks_;
  std::set<std::size_t> doubtful_nodes_;
  std::set<std::size_t> doubtful_groups_;
  std::set<Account::Key> doubtful_accounts_;

  std::uint64_t version_ = 0;
  std::uint64_t capacity_version_ = 1;
  mutable std::size_t effort_ = 0;
  bool relink_due_ = false;
  std::set<Symbol> edited_queues_;
  std::set<Symbol> deleted_queues_;
  bool synced_ = false;
};

}  // namespace muster
