// The search of Muster's own loop, which has all nodes and the queues' quota to choose from.
#include "muster/policy/eviction_plan.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "clearing.hpp"
#include "quota_clearing.hpp"

namespace muster {
namespace {

/// Victims are chosen on this many nodes, or two for each member; those with the lowest priorities.
constexpr std::size_t kNodesCompared = 200;

/// Which is made first, when both quota and room are short.
enum class First : std::uint8_t { Quota, Room };

/// A node that may have victims. Reading its pods is dear, so a bound stands in for the lowest
/// priority among its candidates until the node comes up.
struct Prospect {
  std::int64_t priority = 0;
  std::size_t slot = 0;
  bool exact = false;
  friend std::strong_ordering operator<=>(const Prospect&, const Prospect&) = default;
};

Overlay after_evictions(Overlay overlay, const VictimSet& victim_set) {
  for (const Victim& victim : victim_set.victims()) {
    if (victim_set.has(*victim.task)) {
      overlay.evict(*victim.task);
    }
  }
  return overlay;
}

/// One attempt to make room for some members: quota, and a node for each.
class Search {
 public:
  Search(const Cache& cache, const Preemptor& preemptor, const Members& members)
      : cache_(cache),
        preemptor_(preemptor),
        members_(members),
        base_(without(cache, members)),
        overlay_(base_),
        victim_set_(cache) {}

  std::optional<EvictionPlan> run(First first) {
    const auto quota = quota_to_free(preemptor_, victim_set_);
    if (!quota || (first == First::Quota && !free_quota(cache_, preemptor_, victim_set_))) {
      return std::nullopt;
    }
    if (first == First::Room) {
      quota_too_ = quota->needs;
    }
    const Assignments free =
        place_members(after_evictions(base_, victim_set_), members_, terms({}));
    // Free room may have gone to the wrong members, if they differ. Then start without it.
    const std::size_t quota_victims = victim_set_.size();
    if (!place_all(free)) {
      victim_set_.truncate(quota_victims);
      if (free.empty() || group_by_shape(cache_, members_).size() == 1 || !place_all({})) {
        return std::nullopt;
      }
    }
    if (first == First::Room && !free_quota(cache_, preemptor_, victim_set_)) {
      return std::nullopt;
    }
    spare_the_unneeded();
    if (!has_quota(preemptor_, victim_set_)) {
      return std::nullopt;
    }
    const auto in_a_queue = [](const Need& need) { return !need.queue->is_cluster(); };
    return EvictionPlan{.assignments = assignments_,
                        .victims = victim_set_.victims(),
                        .for_quota = std::ranges::any_of(quota->needs, in_a_queue)};
  }

  /// What the plan costs, in the terms that do not depend on a node.
  [[nodiscard]] auto harm() const {
    const Cost::Harm harm = cost_of(cache_, victim_set_, 0, {}).harm;
    return std::tuple{harm.highest_priority, harm.victims, harm.groups_broken};
  }

 private:
  [[nodiscard]] PlacingTerms terms(std::span<const NodeState* const> nodes) const {
    return {
        .outlook = Outlook::Later, .precedence = precedence_of(*preemptor_.ask), .nodes = nodes};
  }

  [[nodiscard]] Members candidates_for(const MustFree& must_free, const NodeState& node) const {
    Members candidates = candidates_on(cache_, preemptor_, node, must_free);
    std::erase_if(candidates, [&](const Task* task) {
      const auto gives = [&](const Need& need) {
        return may_give_quota(preemptor_, *task->account, need);
      };
      return !quota_too_.empty() && std::ranges::none_of(quota_too_, gives);
    });
    return candidates;
  }

  bool place_all(const Assignments& free) {
    overlay_ = base_;
    assignments_.clear();
    must_free_by_node_.clear();
    std::unordered_set<const Task*> tasks;
    for (const Assignment& assignment : free) {
      place(*assignment.task, *assignment.node);
      tasks.insert(assignment.task);
    }
    Members rest = members_;
    std::erase_if(rest, [&](const Task* member) { return tasks.contains(member); });
    return std::ranges::all_of(hardest_first(rest),
                               [&](const Members& alike) { return place_alike(alike); });
  }

  /// By how few nodes could hold one of them, were the cluster empty.
  [[nodiscard]] std::vector<Members> hardest_first(const Members& members) const {
    std::vector<Members> sets = group_by_shape(cache_, members);
    if (sets.size() < 2) {
      return sets;
    }
    std::unordered_map<const Task*, std::size_t> homes;
    for (const Members& alike : sets) {
      for_each_node(cache_, *alike.front(), [&](const NodeState& node) {
        homes[alike.front()] += could_host(*alike.front(), node) ? 1U : 0U;
        return true;
      });
    }
    std::ranges::stable_sort(sets, [&](const Members& a, const Members& b) {
      return std::tie(homes[a.front()], b.front()->pod.request) <
             std::tie(homes[b.front()], a.front()->pod.request);
    });
    return sets;
  }

  [[nodiscard]] bool could_host(const Task& task, const NodeState& node) const {
    return !fit_on_any(base_, {.task = &task, .outlook = Outlook::Empty}, node);
  }

  bool place_alike(const Members& alike) {
    const Task& sample = *alike.front();
    Offers offers;
    offer_promising(offers, sample, std::max(kNodesCompared, 2 * alike.size()));
    for (auto member = alike.begin(); member != alike.end();) {
      const auto cheapest = offers.take_cheapest();
      if (!cheapest) {
        return false;
      }
      // Victims taken for earlier members may have changed what this node costs.
      const std::size_t before = victim_set_.size();
      const auto cost = clear(sample, *cheapest->node);
      if (cost != cheapest->cost) {
        victim_set_.truncate(before);
        offer(offers, sample, *cheapest->node);
        continue;
      }
      place(**member++, *cheapest->node);
      for (const NodeState* node : nodes_of(before, {cheapest->node})) {
        if (member != alike.end() && could_host(sample, *node)) {
          offer(offers, sample, *node);
        }
      }
    }
    return true;
  }

  /// Offers up to `wanted` nodes, those whose candidates have the lowest priority first.
  void offer_promising(Offers& offers, const Task& task, std::size_t wanted) {
    std::priority_queue<Prospect, std::vector<Prospect>, std::greater<>> prospects;
    for_each_node(cache_, task, [&](const NodeState& node) {
      if (could_host(task, node)) {
        const bool clear =
            must_free_on(overlay_, task, node, Clearing::Exclusivity).is_met(victim_set_);
        prospects.push({.priority = clear ? INT64_MIN : lowest_priority_on(node),
                        .slot = node.slot,
                        .exact = clear});
      }
      return true;
    });
    while (wanted > 0 && !prospects.empty()) {
      const Prospect next = prospects.top();
      prospects.pop();
      const NodeState& node = *cache_.nodes().at(next.slot);
      if (next.exact) {
        wanted -= offer(offers, task, node) ? 1U : 0U;
      } else if (const auto priority = lowest_candidate_on(task, node)) {
        prospects.push({.priority = *priority, .slot = next.slot, .exact = true});
      }
    }
  }

  /// That one's priority; nothing if the candidates there cannot make room.
  [[nodiscard]] std::optional<std::int32_t> lowest_candidate_on(const Task& task,
                                                                const NodeState& node) const {
    const MustFree must_free = must_free_on(overlay_, task, node, Clearing::Exclusivity);
    Members candidates = candidates_for(must_free, node);
    std::erase_if(candidates, [&](const Task* candidate) {
      return must_free.conflicts.empty() && !victim_set_.has(*candidate) &&
             !may_give(preemptor_, victim_set_, *candidate, must_free);
    });
    if (candidates.empty() || !must_free.might_be_met_by(candidates)) {
      return std::nullopt;
    }
    const auto priority = [](const Task* candidate) { return candidate->pod.priority; };
    return priority(std::ranges::min(candidates, {}, priority));
  }

  /// Adds the victims that the task needs on the node to the toll.
  std::optional<Cost> clear(const Task& task, const NodeState& node) {
    const MustFree must_free = must_free_on(overlay_, task, node, Clearing::Exclusivity);
    const Asker asker{
        .task = &task, .outlook = Outlook::Later, .precedence = precedence_of(*preemptor_.ask)};
    const bool kept_for_starving = must_free.needs.empty() && must_free.conflicts.empty()
                                       ? fit_on_offered(overlay_, asker, node).has_value()
                                       : is_kept_for_starving(overlay_, preemptor_, node);
    const std::size_t before = victim_set_.size();
    if (kept_for_starving || !choose_victims(cache_, preemptor_, must_free,
                                             candidates_for(must_free, node), victim_set_)) {
      return std::nullopt;
    }
    return cost_of(cache_, victim_set_, before, must_free);
  }

  bool offer(Offers& offers, const Task& task, const NodeState& node) {
    const std::size_t before = victim_set_.size();
    std::optional<Cost> cost = clear(task, node);
    victim_set_.truncate(before);
    if (cost) {
      offers.add({.node = &node, .cost = std::move(*cost)});
    }
    return cost.has_value();
  }

  void place(const Task& task, const NodeState& node) {
    must_free_by_node_[&node].push_back(must_free_on(overlay_, task, node, Clearing::Exclusivity));
    overlay_.place(task, node, RoomUse::Reserved);
    assignments_.push_back({.task = &task, .node = &node});
  }

  /// `nodes`, and those of the victims from position `from` on, each once.
  [[nodiscard]] std::vector<const NodeState*> nodes_of(std::size_t from,
                                                       std::vector<const NodeState*> nodes) const {
    for (const Victim& victim : std::span{victim_set_.victims()}.subspan(from)) {
      nodes.push_back(victim.task->node);
    }
    std::ranges::sort(nodes, {}, &NodeState::slot);
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
    return nodes;
  }

  void spare_the_unneeded() {
    victim_set_.put_back(0, [&](const Task& spared) {
      const auto met = [&](const MustFree& must_free) { return must_free.is_met(victim_set_); };
      return std::ranges::all_of(must_free_by_node_[spared.node], met) &&
             has_quota(preemptor_, victim_set_);
    });
    if (victim_set_.size() < 2 || victim_set_.size() > kVictimsReplanned) {
      return;
    }
    // A job that was broken for a later member may have room for the earlier ones too.
    std::vector<const NodeState*> used_nodes;
    for (const Assignment& assignment : assignments_) {
      used_nodes.push_back(assignment.node);
    }
    const std::vector<const NodeState*> nodes = nodes_of(0, std::move(used_nodes));
    victim_set_.put_back(0, [&](const Task&) {
      if (!has_quota(preemptor_, victim_set_)) {
        return false;
      }
      Assignments assignments =
          place_members(after_evictions(base_, victim_set_), members_, terms(nodes));
      const bool complete = assignments.size() == members_.size();
      if (complete) {
        assignments_ = std::move(assignments);
      }
      return complete;
    });
  }

  const Cache& cache_;
  const Preemptor& preemptor_;
  const Members& members_;
  const Overlay base_;
  Overlay overlay_;  ///< with the seats so far, and with the victims still in place
  VictimSet victim_set_;
  std::vector<Need> quota_too_;  ///< if any, room is made only by pods that give this quota as well
  Assignments assignments_;
  std::unordered_map<const NodeState*, std::vector<MustFree>> must_free_by_node_;
};

}  // namespace

std::optional<EvictionPlan> plan_evictions(const Cache& cache, const Preemptor& preemptor,
                                           const Members& members) {
  Search quota_first{cache, preemptor, members};
  std::optional<EvictionPlan> plan = quota_first.run(First::Quota);
  if (!plan || plan->victims.size() < 2 || has_quota(preemptor, VictimSet{cache})) {
    return plan;
  }
  // Victims that were chosen apart for quota and for room may be more than one set for both.
  Search room_first{cache, preemptor, members};
  if (auto other = room_first.run(First::Room); other && room_first.harm() < quota_first.harm()) {
    return other;
  }
  return plan;
}

std::optional<EvictionPlan> plan_wait(const Cache& cache, const QuotaAsk& ask,
                                      const Members& members) {
  if (first_shortage(ask, {.horizon = Horizon::Later})) {
    return std::nullopt;
  }
  Assignments assignments =
      place_members(without(cache, members), members,
                    {.outlook = Outlook::Later, .precedence = precedence_of(ask)});
  if (assignments.size() < members.size()) {
    return std::nullopt;
  }
  return EvictionPlan{.assignments = std::move(assignments)};
}

}  // namespace muster
