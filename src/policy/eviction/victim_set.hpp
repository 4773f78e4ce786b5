#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "muster/policy/eviction/eviction_plan.hpp"
#include "muster/policy/quota/quota.hpp"

namespace muster {

/// The victims of a plan in the making, in the order taken, and what their going would free.
class VictimSet {
 public:
  /// Whether the plan still works, now that this task has been put back.
  using Suffices = std::function<bool(const Task& spared)>;

  explicit VictimSet(const Cache& cache) : cache_(&cache) {}

  [[nodiscard]] const std::vector<Victim>& victims() const { return victims_; }
  [[nodiscard]] std::size_t size() const { return victims_.size(); }
  [[nodiscard]] bool has(const Task& task) const { return taken_.contains(&task); }
  [[nodiscard]] Amount freed(const NodeState& node, const Symbol& resource) const;
  /// The requests of the victims in this queue's subtree.
  [[nodiscard]] const Resources& taken(const QueueState& level) const {
    return taken_by_queue_.at(&level);
  }
  [[nodiscard]] Amount taken(const QueueState& level, const Symbol& resource) const;
  /// The quota that their queues get back. It is less than `taken` where a group goes on holding
  /// quota for a lost member.
  [[nodiscard]] const ResourcesByQueue& relief() const { return relief_; }
  /// How many more victims there are than disruption budgets allow.
  [[nodiscard]] std::int64_t budget_violations() const { return violations_; }

  /// Whether the API server would refuse to evict this victim along with the others.
  [[nodiscard]] bool is_past_budget(const Task& task) const;

  /// Whether taking this task too would add to `budget_violations`.
  [[nodiscard]] bool would_violate_budget(const Task& task) const {
    return std::ranges::any_of(cache_->budgets_of(task.pod),
                               [&](const Budget* budget) { return allowance_of(*budget) <= 0; });
  }
  /// Whether taking this task too would leave its group below its minimum.
  [[nodiscard]] bool would_break_group(const Task& task) const;

  /// Takes the task, and the rest of its job if that breaks it.
  void take(const Task& task);
  /// Undoes every `take` since the set had this size.
  void truncate(std::size_t size);
  /// Puts back, last taken first, each victim from position `from` on that is not needed.
  void put_back(std::size_t from, const Suffices& suffices);

 private:
  struct GroupLoss {
    std::int32_t members = 0;
    Resources request;
    std::map<Symbol, std::int32_t> by_role;
  };

  void count(const Task& task, int sign);
  void count_budgets(const Task& task, int sign);
  [[nodiscard]] Resources relief_from(const Group& group, const GroupLoss& loss) const;
  [[nodiscard]] bool is_below_minimum(const Task& member, std::int32_t further) const;
  [[nodiscard]] std::int64_t& allowance_of(const Budget& budget) const;
  bool try_sparing(const Task& task, const Suffices& suffices);
  bool try_mending(const Members& job, const Members& order, const Suffices& suffices);
  /// False if the job stays broken.
  bool put_back_job(std::size_t from, const Task* breaker, const Suffices& suffices);

  const Cache* cache_;
  std::vector<Victim> victims_;
  boost::unordered_flat_set<const Task*> taken_;
  std::unordered_map<const NodeState*, Resources> freed_;
  std::unordered_map<const Group*, GroupLoss> losses_;
  ResourcesByQueue taken_by_queue_;
  ResourcesByQueue relief_;
  mutable std::unordered_map<const Budget*, std::int64_t> allowances_;  ///< filled when first read
  std::int64_t violations_ = 0;
};

/// Whether the pod is labelled as its job's driver, or owns other pods. Its job cannot go on
/// without it.
bool is_driver(const Cache& cache, const Task& task);

/// The running pods that are of no use without this one, itself first.
Members job_of(const Cache& cache, const Task& first);

}  // namespace muster
