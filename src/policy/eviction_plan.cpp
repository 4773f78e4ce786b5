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

Overlay after_evictions(Overlay overlay, const Toll& toll) {
  for (const Victim& victim : toll.victims()) {
    if (toll.has(*victim.task)) {
      overlay.evict(*victim.task);
    }
  }
  return overlay;
}

/// One attempt to make room for some members: quota, and a node for each.
class Search {
 public:
  Search(const Cache& cache, const Entitlement& right, const Members& members)
      : cache_(cache),
        right_(right),
        members_(members),
        base_(without(cache, members)),
        overlay_(base_),
        toll_(cache) {}

  std::optional<Displacement> run(First first) {
    const auto quota = quota_shortfall(right_, toll_);
    if (!quota || (first == First::Quota && !free_quota(cache_, right_, toll_))) {
      return std::nullopt;
    }
    if (first == First::Room) {
      quota_too_ = quota->needs;
    }
    const PlannedSeats free = plan_seats(after_evictions(base_, toll_), members_, terms({}));
    // Free room may have gone to the wrong members, if they differ. Then start without it.
    const std::size_t quota_victims = toll_.size();
    if (!seat_all(free)) {
      toll_.truncate(quota_victims);
      if (free.empty() || group_by_shape(cache_, members_).size() == 1 || !seat_all({})) {
        return std::nullopt;
      }
    }
    if (first == First::Room && !free_quota(cache_, right_, toll_)) {
      return std::nullopt;
    }
    spare_the_unneeded();
    if (!has_quota(right_, toll_)) {
      return std::nullopt;
    }
    const auto in_a_queue = [](const Need& need) { return !need.queue->is_cluster(); };
    return Displacement{.seats = seats_,
                        .victims = toll_.victims(),
                        .for_quota = std::ranges::any_of(quota->needs, in_a_queue)};
  }

  /// What the plan costs, in the terms that do not depend on a node.
  [[nodiscard]] auto harm() const {
    const Cost::Harm harm = cost_of(cache_, toll_, 0, {}).harm;
    return std::tuple{harm.highest_priority, harm.victims, harm.groups_broken};
  }

 private:
  [[nodiscard]] SeatingTerms terms(std::span<const NodeState* const> nodes) const {
    return {.outlook = Outlook::Later, .precedence = precedence_of(*right_.ask), .nodes = nodes};
  }

  [[nodiscard]] Members candidates_for(const Shortfall& shortfall, const NodeState& node) const {
    Members candidates = candidates_on(cache_, right_, node, shortfall);
    std::erase_if(candidates, [&](const Task* task) {
      const auto gives = [&](const Need& need) {
        return may_give_quota(right_, *task->account, need);
      };
      return !quota_too_.empty() && std::ranges::none_of(quota_too_, gives);
    });
    return candidates;
  }

  bool seat_all(const PlannedSeats& free) {
    overlay_ = base_;
    seats_.clear();
    shortfalls_.clear();
    std::unordered_set<const Task*> seated;
    for (const PlannedSeat& seat : free) {
      place(*seat.task, *seat.node);
      seated.insert(seat.task);
    }
    Members rest = members_;
    std::erase_if(rest, [&](const Task* member) { return seated.contains(member); });
    return std::ranges::all_of(hardest_first(rest),
                               [&](const Members& alike) { return seat_alike(alike); });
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
    return !check_seat(base_, {.task = &task, .outlook = Outlook::Empty}, node);
  }

  bool seat_alike(const Members& alike) {
    const Task& sample = *alike.front();
    Offers offers;
    offer_promising(offers, sample, std::max(kNodesCompared, 2 * alike.size()));
    for (auto member = alike.begin(); member != alike.end();) {
      const auto cheapest = offers.take_cheapest();
      if (!cheapest) {
        return false;
      }
      // Victims taken for earlier members may have changed what this node costs.
      const std::size_t before = toll_.size();
      const auto cost = clear(sample, *cheapest->node);
      if (cost != cheapest->cost) {
        toll_.truncate(before);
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
        const bool clear = shortfall_on(overlay_, task, node, Clearing::Exclusivity).is_met(toll_);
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
    const Shortfall shortfall = shortfall_on(overlay_, task, node, Clearing::Exclusivity);
    Members candidates = candidates_for(shortfall, node);
    std::erase_if(candidates, [&](const Task* candidate) {
      return shortfall.conflicts.empty() && !toll_.has(*candidate) &&
             !may_give(right_, toll_, *candidate, shortfall);
    });
    if (candidates.empty() || !shortfall.might_be_met_by(candidates)) {
      return std::nullopt;
    }
    const auto priority = [](const Task* candidate) { return candidate->pod.priority; };
    return priority(std::ranges::min(candidates, {}, priority));
  }

  /// Adds the victims that the task needs on the node to the toll.
  std::optional<Cost> clear(const Task& task, const NodeState& node) {
    const Shortfall shortfall = shortfall_on(overlay_, task, node, Clearing::Exclusivity);
    const Asker asker{
        .task = &task, .outlook = Outlook::Later, .precedence = precedence_of(*right_.ask)};
    const bool kept_for_starving = shortfall.needs.empty() && shortfall.conflicts.empty()
                                       ? check_fit(overlay_, asker, node).has_value()
                                       : is_kept_for_starving(overlay_, right_, node);
    const std::size_t before = toll_.size();
    if (kept_for_starving ||
        !choose_victims(cache_, right_, shortfall, candidates_for(shortfall, node), toll_)) {
      return std::nullopt;
    }
    return cost_of(cache_, toll_, before, shortfall);
  }

  bool offer(Offers& offers, const Task& task, const NodeState& node) {
    const std::size_t before = toll_.size();
    std::optional<Cost> cost = clear(task, node);
    toll_.truncate(before);
    if (cost) {
      offers.add({.node = &node, .cost = std::move(*cost)});
    }
    return cost.has_value();
  }

  void place(const Task& task, const NodeState& node) {
    shortfalls_[&node].push_back(shortfall_on(overlay_, task, node, Clearing::Exclusivity));
    overlay_.place(task, node, Stake::Reserved);
    seats_.push_back({.task = &task, .node = &node});
  }

  /// `nodes`, and those of the victims from position `from` on, each once.
  [[nodiscard]] std::vector<const NodeState*> nodes_of(std::size_t from,
                                                       std::vector<const NodeState*> nodes) const {
    for (const Victim& victim : std::span{toll_.victims()}.subspan(from)) {
      nodes.push_back(victim.task->node);
    }
    std::ranges::sort(nodes, {}, &NodeState::slot);
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
    return nodes;
  }

  void spare_the_unneeded() {
    toll_.put_back(0, [&](const Task& spared) {
      const auto met = [&](const Shortfall& shortfall) { return shortfall.is_met(toll_); };
      return std::ranges::all_of(shortfalls_[spared.node], met) && has_quota(right_, toll_);
    });
    if (toll_.size() < 2 || toll_.size() > kVictimsReseated) {
      return;
    }
    // A job that was broken for a later member may have room for the earlier ones too.
    std::vector<const NodeState*> seat_nodes;
    for (const PlannedSeat& seat : seats_) {
      seat_nodes.push_back(seat.node);
    }
    const std::vector<const NodeState*> nodes = nodes_of(0, std::move(seat_nodes));
    toll_.put_back(0, [&](const Task&) {
      if (!has_quota(right_, toll_)) {
        return false;
      }
      PlannedSeats seats = plan_seats(after_evictions(base_, toll_), members_, terms(nodes));
      const bool complete = seats.size() == members_.size();
      if (complete) {
        seats_ = std::move(seats);
      }
      return complete;
    });
  }

  const Cache& cache_;
  const Entitlement& right_;
  const Members& members_;
  const Overlay base_;
  Overlay overlay_;  ///< with the seats so far, and with the victims still in place
  Toll toll_;
  std::vector<Need> quota_too_;  ///< if any, room is made only by pods that give this quota as well
  PlannedSeats seats_;
  std::unordered_map<const NodeState*, std::vector<Shortfall>> shortfalls_;
};

}  // namespace

std::optional<Displacement> plan_displacement(const Cache& cache, const Entitlement& right,
                                              const Members& members) {
  Search quota_first{cache, right, members};
  std::optional<Displacement> plan = quota_first.run(First::Quota);
  if (!plan || plan->victims.size() < 2 || has_quota(right, Toll{cache})) {
    return plan;
  }
  // Victims that were chosen apart for quota and for room may be more than one set for both.
  Search room_first{cache, right, members};
  if (auto other = room_first.run(First::Room); other && room_first.harm() < quota_first.harm()) {
    return other;
  }
  return plan;
}

std::optional<Displacement> plan_wait(const Cache& cache, const QuotaAsk& ask,
                                      const Members& members) {
  if (first_shortage(ask, {.horizon = Horizon::Later})) {
    return std::nullopt;
  }
  PlannedSeats seats = plan_seats(without(cache, members), members,
                                  {.outlook = Outlook::Later, .precedence = precedence_of(ask)});
  if (seats.size() < members.size()) {
    return std::nullopt;
  }
  return Displacement{.seats = std::move(seats)};
}

}  // namespace muster
