#pragma once

#include <doctest/doctest.h>

#include <map>
#include <string>
#include <vector>

#include "muster/cache/audit.hpp"
#include "muster/policy/decide.hpp"
#include "muster/policy/decide_eviction.hpp"
#include "unit/core/builders.hpp"

namespace muster::testing {

using Names = std::vector<std::string>;
using NodeByPod = std::map<std::string, std::string>;

/// A cache, and questions about its pods. No question may change the cache.
class Given {
 public:
  explicit Given(Settings settings = {}) : cache(std::move(settings)) { cache.set_synced(); }
  Given(const Given&) = delete;
  Given& operator=(const Given&) = delete;
  ~Given() {
    Names differences;
    for (std::optional<std::size_t> cursor = 0; cursor;) {
      cursor = audit(cache, *cursor, differences);
    }
    CHECK(differences.empty());
  }

  template <typename... Objects>
  void add(const Objects&... objects) {
    (put(objects), ...);
  }

  [[nodiscard]] const Task& task(std::string_view name) const { return *cache.find_task(name); }
  [[nodiscard]] const NodeState* node(std::string_view name) const { return cache.find_node(name); }

  /// For a pod, or for all the waiting pods of the group with this name.
  [[nodiscard]] Ask ask(const std::string& name) const {
    const Group* group = cache.workloads().find_group(Symbol{"default"}, Symbol{name});
    if (group == nullptr) {
      return ask_for(task(name));
    }
    Members members;
    std::ranges::copy_if(group->tasks, std::back_inserter(members), &Task::waiting);
    return Ask{workload_of(*group).with(
        cache, members, std::min(members.size(), static_cast<std::size_t>(group->missing())))};
  }

  [[nodiscard]] Decision decision(const Ask& question, Detail detail = Detail::BestNodes) const {
    const std::uint64_t version = cache.version();
    Decision answer = decide(cache, question, detail);
    CHECK(cache.version() == version);
    return answer;
  }
  /// Empty if the pods do not fit.
  [[nodiscard]] NodeByPod nodes_for(const Ask& question) const {
    const Decision answer = decision(question);
    CHECK(fits(answer) == fits(decision(question, Detail::Verdict)));
    return fits(answer) ? by_pod(std::get<Fits>(answer).assignments) : NodeByPod{};
  }
  [[nodiscard]] NodeByPod nodes_for(const std::string& name) const { return nodes_for(ask(name)); }
  /// The name of the rule that refuses them, or `fits`.
  [[nodiscard]] std::string rule_for(const Ask& question, Detail detail = Detail::Verdict) const {
    const auto refusal = refusal_in(decision(question, detail), question);
    return refusal ? std::string{name_of(refusal->rule)} : "fits";
  }

  [[nodiscard]] EvictionDecision eviction(const std::string& name, EvictionTerms terms = {}) const {
    terms.now = kStart;
    const std::uint64_t version = cache.version();
    EvictionDecision answer = decide_eviction(cache, ask(name), terms);
    CHECK(cache.version() == version);
    return answer;
  }
  /// In name order.
  [[nodiscard]] Names victims(const std::string& name, const EvictionTerms& terms = {}) const {
    const EvictionDecision answer = eviction(name, terms);
    Names names;
    if (const auto* evict = std::get_if<Evict>(&answer)) {
      for (const Victim& victim : evict->plan.victims) {
        names.push_back(victim.task->pod.name);
      }
    }
    std::ranges::sort(names);
    return names;
  }
  [[nodiscard]] std::string why_nobody(const std::string& name,
                                       const EvictionTerms& terms = {}) const {
    return describe_in_full(std::get<Nobody>(eviction(name, terms)).why);
  }

  static NodeByPod by_pod(const Assignments& assignments) {
    NodeByPod nodes;
    for (const Assignment& assignment : assignments) {
      nodes[assignment.task->pod.name] = assignment.node->node.name.str();
    }
    return nodes;
  }

  Cache cache;

 private:
  void put(const Object& object) { cache.apply({object}); }
  void put(const std::vector<Pod>& pods) {
    for (const Pod& pod : pods) {
      put(pod);
    }
  }
};

inline EvictionTerms by_verb() { return {.actor = Actor::Verb}; }

}  // namespace muster::testing
