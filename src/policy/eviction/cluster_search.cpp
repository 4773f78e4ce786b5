#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "clearing.hpp"
#include "muster/cache/workloads/pod_set.hpp"
#include "muster/policy/quota/model_quota.hpp"
#include "prospects.hpp"
#include "quota_clearing.hpp"
#include "searches.hpp"

namespace muster {
namespace {

/// Victims are compared on this many nodes, or on two for each member.
constexpr std::size_t kNodesCompared = 200;
/// With more shapes than this, they share one list of nodes, and one share of the comparisons.
constexpr std::size_t kFewShapes = 8;

/// Which is made first, when both quota and room are short.
enum class First : std::uint8_t { Quota, Room };

Overlay after_evictions(Overlay overlay, const VictimSet& victim_set) {
  for (const Victim& victim : victim_set.victims()) {
    if (victim_set.has(*victim.task)) {
      overlay.evict(*victim.task);
    }
  }
  return overlay;
}

bool reaches_beyond(const MustFree& must_free, const NodeState& node) {
  return std::ranges::any_of(must_free.conflicts,
                             [&](const Task* task) { return task->node != &node; });
}

/// One attempt to make room for some members: quota, and a node for each.
class Search {
 public:
  explicit Search(const Preemptor& preemptor)
      : cache_(preemptor.cache),
        preemptor_(preemptor),
        allowance_(preemptor.allowance),
        members_(preemptor.ask.first_members()),
        base_(preemptor.ask.overlay(cache_)),
        overlay_(base_),
        victim_set_(cache_) {}

  std::optional<EvictionPlan> run(First first) {
    const auto quota = quota_to_free(preemptor_, victim_set_);
    if (!quota || (first == First::Quota && !free_quota(preemptor_, victim_set_))) {
      return std::nullopt;
    }
    if (first == First::Room) {
      quota_too_ = quota->needs;
    }
    const Assignments free =
        place_members(after_evictions(base_, victim_set_), members_, terms(preemptor_.ask.scope));
    // Free room may have gone to the wrong members, if they differ. Then start without it.
    const std::size_t quota_victims = victim_set_.size();
    if (!place_all(free)) {
      victim_set_.truncate(quota_victims);
      const std::size_t shapes = pod_sets_of(cache_, members_).size();
      if (free.empty() || shapes == 1 || shapes > kVictimsReplanned || !place_all({})) {
        return std::nullopt;
      }
    }
    if (!free_quota(preemptor_.asking(on_nodes(cache_, preemptor_.ask, assignments_)),
                    victim_set_)) {
      return std::nullopt;
    }
    spare_the_unneeded();
    if (!may_start_on(preemptor_, victim_set_, assignments_) || !suits_neighbours() ||
        !has_devices()) {
      return std::nullopt;
    }
    const auto in_a_queue = [](const Need& need) { return !need.queue->is_cluster(); };
    return EvictionPlan{.assignments = assignments_,
                        .victims = victim_set_.victims(),
                        .for_quota = std::ranges::any_of(quota->needs, in_a_queue)};
  }

 private:
  [[nodiscard]] PlacingTerms terms(const Scope& scope) const {
    return {.view = preemptor_.ask.view(Outlook::Later), .scope = scope};
  }

  [[nodiscard]] Members candidates_for(const MustFree& must_free, const NodeState& node) const {
    Members candidates = candidates_on(preemptor_, node, must_free);
    std::erase_if(candidates, [&](const Task* task) {
      const auto gives = [&](const Need& need) {
        return may_give_quota(preemptor_, *task->account, need);
      };
      return !quota_too_.empty() && std::ranges::none_of(quota_too_, gives);
    });
    return candidates;
  }

  /// Victims in one domain can spoil the spread that the members in another were planned for.
  [[nodiscard]] bool suits_neighbours() const {
    if (std::ranges::none_of(members_, [&](const Task* member) {
          return overlay_.neighbours().may_matter(cache_, *member);
        })) {
      return true;
    }
    Overlay after = after_evictions(base_, victim_set_);
    const Viewpoint view = preemptor_.ask.view(Outlook::Later);
    const auto goes = [&](const Assignment& next) {
      const bool suits =
          !after.neighbours().broken_rule(after, *next.task, *next.node, view, false);
      if (suits) {
        after.assign(*next.task, *next.node, view.outlook);
      }
      return suits;
    };
    Assignments left = assignments_;
    while (std::erase_if(left, goes) > 0) {
    }
    return left.empty();
  }

  /// Some members were placed in free room, where a guess passes for a fit.
  [[nodiscard]] bool has_devices() const {
    const auto needs_some = [](const Assignment& each) {
      return needs_allocation(*each.task, *each.node);
    };
    if (std::ranges::none_of(assignments_, needs_some)) {
      return true;
    }
    Overlay after = after_evictions(base_, victim_set_);
    Viewpoint view = preemptor_.ask.view(Outlook::Later);
    view.precedence = Viewpoint::kAboveAll;
    return std::ranges::all_of(assignments_, [&](const Assignment& next) {
      const auto outcome = needs_some(next)
                               ? DeviceFit{after, *next.task, *next.node, view}.outcome()
                               : DeviceFit::Outcome::Fits;
      preemptor_.notes.guessed_devices |= outcome == DeviceFit::Outcome::MayFit;
      after.assign(*next.task, *next.node, view.outlook);
      return outcome == DeviceFit::Outcome::Fits;
    });
  }

  /// Parts like members by the domain that they must join.
  [[nodiscard]] std::vector<Members> by_domain(const std::vector<Members>& sets) const {
    std::vector<Members> parted;
    for (const Members& alike : sets) {
      std::unordered_map<const Domain*, std::size_t> positions;
      for (const Task* member : alike) {
        const auto [entry, added] = positions.try_emplace(domain_of(*member), parted.size());
        (added ? parted.emplace_back() : parted[entry->second]).push_back(member);
      }
    }
    return parted;
  }

  [[nodiscard]] const Domain* domain_of(const Task& member) const {
    const Unit* unit = base_.unit_of(member);
    return unit == nullptr ? nullptr : unit->domain();
  }

  [[nodiscard]] Scope scope_of(const Task& member) const {
    const Domain* domain = domain_of(member);
    return domain == nullptr ? preemptor_.ask.scope : Scope::among(domain->nodes);
  }

  bool place_all(const Assignments& free) {
    overlay_ = base_;
    assignments_.clear();
    must_free_by_node_.clear();
    across_nodes_.clear();
    std::unordered_set<const Task*> placed;
    for (const Assignment& assignment : free) {
      place(*assignment.task, *assignment.node);
      placed.insert(assignment.task);
    }
    Members rest = members_;
    std::erase_if(rest, [&](const Task* member) { return placed.contains(member); });
    const std::vector<Members> sets = by_domain(most_constrained_first(
        base_, rest, {.view = {.outlook = Outlook::Empty}, .scope = preemptor_.ask.scope}));
    const bool few = sets.size() <= kFewShapes;
    std::optional<Prospects> shared;
    return std::ranges::all_of(sets, [&](Members alike) {
      const Task& sample = *alike.front();
      std::optional<Prospects> own;
      if (few || domain_of(sample) != nullptr) {
        own.emplace(preemptor_, base_, &sample, rest.size(), scope_of(sample));
      } else if (!shared) {
        shared.emplace(preemptor_, base_, nullptr, rest.size(), preemptor_.ask.scope);
      }
      const std::size_t compared = own ? kNodesCompared : kNodesCompared * kFewShapes / sets.size();
      // With spread, a node that was no use may do once other domains have had their members.
      std::size_t before = 0;
      do {
        before = alike.size();
        place_alike(alike,
                    offers_for(alike, own ? *own : *shared, std::max(compared, 2 * alike.size())));
      } while (!alike.empty() && alike.size() < before && sample.pod.constraints->domain_rules);
      return alike.empty();
    });
  }

  [[nodiscard]] bool could_host(const Task& task, const NodeState& node) const {
    return fit_on_any(base_, task, node, {.outlook = Outlook::Empty}).may_fit();
  }

  /// Leaves in `alike` the members that it could not place.
  void place_alike(Members& alike, Offers offers) {
    const Task& sample = *alike.front();
    auto member = alike.begin();
    while (member != alike.end()) {
      const auto cheapest = offers.take_cheapest();
      if (!cheapest || allowance_.is_spent()) {
        break;
      }
      // Victims taken for earlier members may have changed what this node costs.
      const std::size_t before = victim_set_.size();
      std::optional<Cost> cost = clear(sample, *cheapest->node);
      if (cost != cheapest->cost) {
        victim_set_.truncate(before);
        if (cost) {
          offers.add({.node = cheapest->node, .cost = std::move(*cost)});
        }
        continue;
      }
      place(**member++, *cheapest->node);
      allowance_.add_for(victim_set_.size() - before);
      for (const NodeState* node :
           member == alike.end() ? Nodes{} : nodes_of(before, {cheapest->node})) {
        if (could_host(sample, *node)) {
          offer(offers, sample, *node);
        }
      }
    }
    alike.erase(alike.begin(), member);
  }

  /// The costs of up to `wanted` nodes. First come those that need no further victim, and then
  /// those whose candidates have the lowest priority.
  Offers offers_for(const Members& alike, Prospects& prospects, std::size_t wanted) {
    const Task& task = *alike.front();
    Offers offers;
    std::unordered_set<const NodeState*> offered;
    const auto is_enough = [&] {
      return offered.size() >= wanted || allowance_.is_spent() ||
             (offered.size() >= alike.size() && allowance_.is_low());
    };
    const auto try_node = [&](const NodeState& node) {
      if (const auto victims = offered.contains(&node) ? std::nullopt : offer(offers, task, node)) {
        offered.insert(&node);
        allowance_.add_for(offered.size() <= alike.size() ? *victims : 0);
      }
    };
    const auto try_if_clear = [&](const NodeState& node) {
      // Pods on other nodes may be all that keeps it from this one.
      const auto is_met = [&](const Need& need) { return need.is_met(victim_set_); };
      const auto is_clear = [&](const MustFree& must_free) {
        return must_free.is_met(victim_set_) ||
               (reaches_beyond(must_free, node) && std::ranges::all_of(must_free.needs, is_met));
      };
      if (could_host(task, node) && is_clear(must_free_on(overlay_, preemptor_, task, node))) {
        try_node(node);
      }
      return !is_enough();
    };
    for (const NodeState* node :
         nodes_of(victim_set_.size() - std::min(victim_set_.size(), kVictimsReplanned), {})) {
      try_if_clear(*node);
    }
    for_each_candidate(overlay_, task, Outlook::Later, scope_of(task), try_if_clear);

    std::priority_queue<Prospects::Prospect, std::vector<Prospects::Prospect>, std::greater<>> read;
    for (auto next = prospects.begin();
         !is_enough() && (next != prospects.end() || !read.empty());) {
      if (!read.empty() && (next == prospects.end() || read.top() <= *next)) {
        try_node(*read.top().node);
        read.pop();
      } else if (const auto unread = next++;
                 const auto priority = lowest_candidate_on(task, *unread->node)) {
        read.push({.priority = *priority,
                   .age = unread->age,
                   .place = unread->place,
                   .node = unread->node});
      } else {
        prospects.note_miss(unread);
      }
    }
    return offers;
  }

  /// The lowest priority among the node's candidates. Absent if they cannot make room for the task.
  [[nodiscard]] std::optional<std::int64_t> lowest_candidate_on(const Task& task,
                                                                const NodeState& node) const {
    if (!could_host(task, node)) {
      return std::nullopt;
    }
    const MustFree must_free = must_free_on(overlay_, preemptor_, task, node);
    if (must_free.is_met(victim_set_)) {
      return INT64_MIN;
    }
    Members candidates = candidates_for(must_free, node);
    std::erase_if(candidates, [&](const Task* candidate) {
      return must_free.conflicts.empty() && !victim_set_.has(*candidate) &&
             !may_give(preemptor_, victim_set_, *candidate, must_free);
    });
    if (must_free.hopeless || candidates.empty() || !must_free.might_be_met_by(candidates)) {
      return std::nullopt;
    }
    const auto priority = [&](const Task* candidate) {
      return victim_priority(cache_, *candidate);
    };
    return priority(std::ranges::min(candidates, {}, priority));
  }

  [[nodiscard]] bool may_have_as_it_is(const Task& task, const NodeState& node) const {
    Viewpoint view = preemptor_.ask.view(Outlook::Later);
    if (!is_kept_for_starving(overlay_, preemptor_, node, false)) {
      view.precedence = Viewpoint::kAboveAll;
    }
    return fit_on_offered(overlay_, task, node, view).fits();
  }

  /// Adds the victims that the task needs on the node to the set, and returns their cost.
  std::optional<Cost> clear(const Task& task, const NodeState& node) {
    const MustFree must_free = must_free_on(overlay_, preemptor_, task, node);
    const bool kept_for_starving = must_free.needs.empty() && must_free.conflicts.empty()
                                       ? !may_have_as_it_is(task, node)
                                       : is_kept_for_starving(overlay_, preemptor_, node);
    const std::size_t before = victim_set_.size();
    if (kept_for_starving ||
        !choose_victims(preemptor_, must_free, candidates_for(must_free, node), victim_set_)) {
      return std::nullopt;
    }
    return cost_of(preemptor_, victim_set_, before, must_free);
  }

  /// Returns how many victims the node would cost, if it can be cleared.
  std::optional<std::size_t> offer(Offers& offers, const Task& task, const NodeState& node) {
    const std::size_t before = victim_set_.size();
    std::optional<Cost> cost = clear(task, node);
    const std::size_t victims = victim_set_.size() - before;
    victim_set_.truncate(before);
    if (!cost) {
      return std::nullopt;
    }
    offers.add({.node = &node, .cost = std::move(*cost)});
    return victims;
  }

  void place(const Task& task, const NodeState& node) {
    MustFree must_free = must_free_on(overlay_, preemptor_, task, node);
    (reaches_beyond(must_free, node) ? across_nodes_ : must_free_by_node_[&node])
        .push_back(std::move(must_free));
    overlay_.assign(task, node, Outlook::Later);
    assignments_.push_back({.task = &task, .node = &node});
  }

  /// `nodes`, and those of the victims from position `from` on, each once.
  [[nodiscard]] Nodes nodes_of(std::size_t from, Nodes nodes) const {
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
             std::ranges::all_of(across_nodes_, met) &&
             may_start_on(preemptor_, victim_set_, assignments_);
    });
    if (victim_set_.size() < 2 || victim_set_.size() > kVictimsReplanned) {
      return;
    }
    // A job that was broken for a later member may have room for the earlier ones too.
    Nodes used_nodes;
    for (const Assignment& assignment : assignments_) {
      used_nodes.push_back(assignment.node);
    }
    const Nodes nodes = nodes_of(0, std::move(used_nodes));
    victim_set_.put_back(0, [&](const Task&) {
      if (allowance_.is_spent() || !has_quota(preemptor_, victim_set_)) {
        return false;
      }
      Assignments assignments =
          place_members(after_evictions(base_, victim_set_), members_, terms(Scope::among(nodes)));
      const bool complete = assignments.size() == members_.size() &&
                            may_start_on(preemptor_, victim_set_, assignments);
      if (complete) {
        assignments_ = std::move(assignments);
      }
      return complete;
    });
  }

  const Cache& cache_;
  const Preemptor& preemptor_;
  Allowance& allowance_;
  const Members members_;
  const Overlay base_;
  Overlay overlay_;  ///< with the members placed so far, and with the victims still there
  VictimSet victim_set_;
  std::vector<Need> quota_too_;  ///< if any, room is made only by pods that give this quota as well
  Assignments assignments_;
  std::unordered_map<const NodeState*, std::vector<MustFree>> must_free_by_node_;
  std::vector<MustFree> across_nodes_;
};

}  // namespace

PlanHarm harm_of(const Preemptor& preemptor, const EvictionPlan& plan) {
  const Cache& cache = preemptor.cache;
  PlanHarm harm{.victims = std::ssize(plan.victims)};
  for (const Victim& victim : plan.victims) {
    harm.highest_priority = std::max(harm.highest_priority, victim_priority(cache, *victim.task));
    harm.loss.add(preemptor.measure(), loss_of(preemptor, victim, victim.task->timing.started));
    harm.groups_broken += victim.breaker == victim.task && victim.task->group != nullptr ? 1 : 0;
  }
  return harm;
}

std::optional<EvictionPlan> search_nodes(const Preemptor& preemptor) {
  const Cache& cache = preemptor.cache;
  std::optional<EvictionPlan> plan = Search{preemptor}.run(First::Quota);
  if ((plan && plan->victims.size() < 2) || has_quota(preemptor, VictimSet{cache})) {
    return plan;
  }
  // Victims that were chosen apart for quota and for room may be more than one set for both, or
  // more than their queue has to give.
  if (auto other = Search{preemptor}.run(First::Room);
      other && (!plan || harm_of(preemptor, *other) < harm_of(preemptor, *plan))) {
    return other;
  }
  return plan;
}

}  // namespace muster
