#pragma once

#include <doctest/doctest.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "builders.hpp"
#include "muster/views/read.hpp"

namespace muster::testing {

using Names = std::vector<std::string>;

/// A core, and an API server that does at once what it is asked unless a test says otherwise.
/// The test plays kube-scheduler. A scene ends with the audit.
class Scene {
 public:
  Scene() = default;
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  ~Scene();

  /// Objects added before the first other call are there when the core first syncs.
  template <typename... Objects>
  void add(const Objects&... objects) {
    (put(objects), ...);
    settle();
  }
  void remove(const std::string& pod);
  void remove(Kind kind, const std::string& name);
  void end(const std::string& pod, PodPhase phase = PodPhase::Succeeded);
  /// Removes every terminating pod.
  void finish_terminations();
  void wait(Duration time);
  /// A new process, which lists the cluster.
  void restart();

  Core& core();
  [[nodiscard]] Time now() const { return now_; }
  /// As the API server has it.
  [[nodiscard]] Pod pod(const std::string& name) const { return pods_.at(name); }
  [[nodiscard]] std::vector<Pod> pods() const;
  [[nodiscard]] std::vector<OrderPart> order_parts(Kind kind) const;
  /// Performs the core's actions, and lets it work, until it is idle.
  void settle();

  /// Offers these nodes, or all. Returns those that passed, best first.
  Names filter(const Pod& pod, Names nodes = {}, Mode mode = Mode::Real);
  Names filter(const std::string& name, Names nodes = {}) {
    return filter(pod(name), std::move(nodes));
  }
  Scores prioritize(const Pod& pod, const Names& nodes);
  CallId bind(const std::string& name, const std::string& node);
  /// Filter, then bind to the first node. Returns that node, or nothing.
  std::string place(const std::string& name);
  /// Tries every pod that has no node and no gate, in name order.
  void place_all();
  /// The victims by name, with `node` set; offers every node unless told which.
  Victims preempt(const std::string& name, const Names& nodes = {}, Mode mode = Mode::Real);

  /// The pods with this prefix that have a node and are not terminating.
  [[nodiscard]] Names placed(std::string_view prefix = "") const;
  PodView explain(const std::string& name);
  /// The text of `explain`'s reason; empty if nothing holds the pod.
  std::string why(const std::string& name);
  std::string why_nobody(const std::string& name);
  GroupView group(std::string_view name);
  QueueView queue(std::string_view name);
  NodeView node(std::string_view name);
  std::vector<std::string> audit();

  template <typename Kind>
  [[nodiscard]] std::vector<Kind> seen() const {
    std::vector<Kind> found;
    for (const Action& action : actions) {
      if (const auto* wanted = std::get_if<Kind>(&action)) {
        found.push_back(*wanted);
      }
    }
    return found;
  }
  [[nodiscard]] Names woken() const;
  /// The messages of the pod's Events, joined.
  [[nodiscard]] std::string events_of(const std::string& pod) const;

  Settings settings;
  /// By pod name. Absent is success; `nullopt` is no answer at all.
  std::map<std::string, std::optional<BindingResult>> binding_results;
  std::map<std::string, EvictionResult> dry_run_results;
  std::map<std::string, EvictionResult> eviction_results;
  bool writes_fail = false;
  std::vector<Kind> served;      ///< of the APIs that a cluster may lack
  Resources added_at_admission;  ///< to each pod of a job, as by a LimitRange

  std::vector<Action> actions;
  std::map<CallId, std::string> answers;
  std::string last_reason;  ///< of the last filter's first refusal, or the last veto
  Names evicted;            ///< in name order

 private:
  void put(const Object& object);
  void put(const std::vector<Pod>& pods);
  void perform(const Action& action);
  void bind_pod(const BindPod& binding);
  void evict_pod(const EvictPod& eviction);
  void patch(const Action& action);
  void change_job(const Action& action);
  void change_order(const Action& action);
  [[nodiscard]] Names all_nodes() const;

  std::unique_ptr<Core> core_;
  Time now_ = kStart;
  std::map<std::string, Pod> pods_;
  std::map<std::pair<Kind, std::string>, Object> others_;
  CallId last_call_ = 0;
};

inline bool says(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

}  // namespace muster::testing

template <>
struct doctest::StringMaker<muster::testing::Names> {
  static String convert(const muster::testing::Names& names) {
    std::string text;
    for (const std::string& name : names) {
      text += name + " ";
    }
    return ("[ " + text + "]").c_str();
  }
};
