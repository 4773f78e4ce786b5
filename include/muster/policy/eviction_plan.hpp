#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "muster/policy/cost.hpp"
#include "muster/policy/placing.hpp"
#include "muster/policy/victims.hpp"

namespace muster {

/// A complete plan: with these victims and the leaving pods gone, every member has its seat and
/// the queue has room. It may need no victims.
struct EvictionPlan {
  Assignments assignments;
  std::vector<Victim> victims;
  std::int64_t budget_violations = 0;
  bool for_quota = false;  ///< a queue is full, and not only the cluster
};

/// For Muster's own loop: room and quota for all the members, anywhere.
std::optional<EvictionPlan> plan_evictions(const Cache& cache, const Preemptor& preemptor,
                                           const Members& members);

/// The plan that only waits for pods which are leaving anyway.
std::optional<EvictionPlan> plan_wait(const Cache& cache, const QuotaAsk& ask,
                                      const Members& members);

/// For the preempt verb: the cheapest of these nodes where victims for the pod's shortfall leave
/// nothing for filter to refuse.
std::optional<EvictionPlan> plan_preemption(const Cache& cache, const Preemptor& preemptor,
                                            std::span<const NodeState* const> nodes);

/// What the verb would answer, were it offered the most promising nodes.
std::optional<EvictionPlan> foresee_preemption(const Cache& cache, const Preemptor& preemptor);

}  // namespace muster
