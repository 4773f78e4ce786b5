#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "muster/views/read.hpp"
#include "truth.hpp"

namespace muster::testing {

/// A core between a model of the API server and a model of kube-scheduler. Every message waits in
/// a list until a step delivers it, so any order that reality allows can come about.
class World {
 public:
  struct Eviction {
    Pod victim;
    std::string grounds;   ///< the text of its Event
    int members_left = 0;  ///< of its group, on nodes and not terminating
  };

  World(Truth cluster, Settings settings, Dice& dice);

  // What users and machines do.

  void create(const Pods& pods);
  void finish(const std::string& pod);
  /// At once if it has no node, else gracefully. Its controller makes another.
  void disrupt(const std::string& pod);
  void delete_pod_group(const std::string& name);
  void toggle_cordon(const std::string& node);
  /// Deletes the node and then its pods, or brings it back if it was deleted.
  void toggle_node(const std::string& node);
  void restart();
  /// The standby and its kube-scheduler take over.
  void change_leader();
  void relist();
  void hang_up();

  /// Delivers one random message, or lets a little time pass. Checks every invariant.
  void step();
  /// Delivers every message promptly, with no fault, while this much time passes.
  void run(Duration time);

  [[nodiscard]] const Truth& truth() const { return truth_; }
  [[nodiscard]] Core& core() const { return *core_; }
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] bool has_orders() const { return !orders_.empty(); }
  /// Fails the property, with the message and the whole state.
  void require(bool holds, const std::string& message) const;

  bool writes_fail = false;
  bool recreates_victims = true;
  bool scheduler_runs = true;
  int order_parts_made = 0;
  std::vector<Eviction> evictions;
  std::set<std::string> ever_bound;
  std::string displaced;  ///< the notes about work that lost its room to work that outranks it

 private:
  /// kube-scheduler's queue entry for a pod that has no node.
  struct Attempt {
    Time not_before;
    bool parked = false;       ///< unschedulable, until an event
    bool by_extender = false;  ///< so a patch wakes it
    Symbol assumed;
  };
  using Message = std::function<void()>;

  // world.cpp: the watch and the cores.
  std::unique_ptr<Core> start_core(bool leading);
  void list_pods(Core& core);
  void cut_connections();
  void collect_actions();
  void check_quorums(const std::vector<Action>& actions);
  void note_fault(const Pod& pod) { faulted_.insert(group_of(pod)); }
  bool deliver_watch(std::deque<Event>& watch);
  bool deliver(std::vector<Message>& messages);
  bool advance_core();
  void check() const;
  void trace(std::string line);

  // api_server.cpp: the API server, the kubelets and the controllers.
  void store(const Pod& pod);
  void erase(const std::string& name);
  void terminate(const std::string& name);
  void evict(const std::string& name);
  void publish_budget_of(const Pod& pod);
  void write_binding(const BindPod& binding);
  void write_eviction(const EvictPod& eviction);
  void write_patch(const Action& action);
  void answer_read(const ReadPod& read, bool fails);
  bool end_a_termination();

  // devices.cpp: GPUs as DRA devices.
  [[nodiscard]] Pod shown(Pod pod) const;
  [[nodiscard]] Node shown(Node node) const;
  void list_devices(Core& core) const;
  void publish(ResourceClaim claim);
  void follow_claim_of(const Pod& pod, bool gone);
  [[nodiscard]] std::vector<int> free_devices(const Node& node) const;
  [[nodiscard]] bool has_devices(const Pod& pod, const Node& node) const;
  void allocate(const Pod& pod, const Node& node);
  void unreserve_claim(const std::string& pod);
  void clear_claim(const ClearClaim& action);

  // autoscaler.cpp: it answers orders, and adds no node.
  void list_orders(Core& core) const;
  void write_order(const Action& action);
  void show_order(const OrderPart& part);
  void refuse_orders();

  // scheduler.cpp: kube-scheduler.
  bool schedule_one();
  void try_pod(const Pod& pod);
  [[nodiscard]] bool has_room(const Pod& pod, const Node& node, std::int32_t ignored_below) const;
  void try_preemption(const Pod& pod);
  void bind_answered(CallId call, const std::string& error);
  void retry_parked(bool all);

  Truth truth_;
  Settings settings_;
  Dice& dice_;
  Time now_ = kStart;
  std::unique_ptr<Core> core_;
  std::unique_ptr<Core> standby_;
  std::map<std::string, Node> deleted_nodes_;

  std::deque<Event> pod_watch_;
  std::deque<Event> claim_watch_;
  int claim_versions_ = 0;
  std::map<std::pair<Kind, Symbol>, OrderPart> orders_;
  std::deque<Event> node_watch_;   ///< and every other kind but pods
  std::vector<Message> requests_;  ///< to the API server
  std::vector<Message> replies_;   ///< to the core, bind calls included
  std::map<std::string, Attempt> attempts_;
  std::map<CallId, std::string> calls_;
  CallId last_call_ = 0;
  int recreated_ = 0;

  std::deque<std::string> trail_;  ///< the latest distinct filters, wakes and notes
  std::set<std::string> being_bound_;
  std::set<Symbol>
      faulted_;  ///< groups that may be below their minimum through no fault of the core
};

/// A cluster with as much random work running as fits.
Truth busy_cluster(Dice& dice, Settings& settings, bool as_devices = false);

}  // namespace muster::testing
