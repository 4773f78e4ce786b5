#pragma once

#include "backlog/backlog.hpp"
#include "effects/eviction_memory.hpp"

namespace muster {

/// Puts the core's state into the question that `decide_eviction` answers. It changes nothing.
class EvictionJudge {
 public:
  EvictionJudge(const Context& context, const Backlog& backlog, const EvictionMemory& memory)
      : context_(context), backlog_(backlog), memory_(memory) {}

  /// What Muster's own loop may do for work that does not fit.
  [[nodiscard]] EvictionDecision for_loop(const Work& work) const;
  /// What the preempt verb may do for a pod, on the nodes of the scope.
  [[nodiscard]] EvictionDecision for_verb(const Task& task, const Scope& scope,
                                          bool refused_by_filter) const;

  /// Other work that is about to evict too, and whose victims leave room for some of this plan's.
  struct Foresight {
    WorkloadId next{};
    Evict eviction;
    Members spared;
  };
  /// The work must have the plan's room already.
  [[nodiscard]] std::optional<Foresight> foresee(const Work& work, const EvictionPlan& plan) const;

 private:
  [[nodiscard]] EvictionTerms terms_for(Actor actor, const Ask& ask, const Work* work) const;

  [[nodiscard]] std::vector<Ask> reclaimers(const ResourcesByQueue& relief,
                                            const Members& displaced) const;

  const Context& context_;
  const Backlog& backlog_;
  const EvictionMemory& memory_;
};

}  // namespace muster
