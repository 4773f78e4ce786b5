// Choosing the topology domains to clear.
//
// A full search of each domain would take too long in a large cluster. So every domain gets a quick
// estimate, and they are searched from the cheapest, until no other promises to beat the best plan.
#include <algorithm>
#include <map>
#include <set>

#include "clearing.hpp"
#include "cost.hpp"
#include "muster/cache/workloads/pod_set.hpp"
#include "searches.hpp"
#include "shares.hpp"

namespace muster {
namespace {

/// What one more member costs on some node, beyond the members before it there.
struct Opening {
  std::int64_t priority = INT64_MIN;
  Loss loss;
  std::int64_t victims = 0;
  /// The largest loss of the node's places up to this one, so that they stay in order.
  double rank = 0;

  friend bool operator<(const Opening& a, const Opening& b) {
    return std::tie(a.priority, a.rank, a.victims) < std::tie(b.priority, b.rank, b.victims);
  }
};

/// The places for like pods in each domain of one level, cheapest first.
class Openings {
 public:
  Openings(const Preemptor& preemptor, const Overlay& overlay, const Task& sample,
           const Domains& level, std::size_t most)
      : preemptor_(preemptor),
        overlay_(overlay),
        sample_(sample),
        most_(static_cast<std::int64_t>(most)),
        by_domain_(level.all().size()) {
    for_each_candidate(
        overlay, sample, Outlook::Empty, preemptor.ask.scope, [&](const NodeState& node) {
          const Domain* domain = level.of(node);
          if (domain != nullptr &&
              fit_on_any(overlay, sample, node, {.outlook = Outlook::Empty}).may_fit()) {
            add(node, by_domain_[domain->position]);
          }
          return true;
        });
    for (std::vector<Opening>& openings : by_domain_) {
      std::ranges::stable_sort(openings, std::less{});
    }
  }

  /// For `pods` more, where `taken` have their places. Absent if the domain cannot hold them.
  [[nodiscard]] std::optional<PlanHarm> estimate(const Domain& domain, std::size_t taken,
                                                 std::size_t pods) const {
    const std::vector<Opening>& openings = by_domain_[domain.position];
    if (taken + pods > openings.size()) {
      return std::nullopt;
    }
    PlanHarm harm;
    for (const Opening& opening : std::span{openings}.subspan(taken, pods)) {
      harm.highest_priority = std::max(harm.highest_priority, opening.priority);
      harm.loss.add(preemptor_.measure(), opening.loss);
      harm.victims += opening.victims;
    }
    return harm;
  }

 private:
  /// The node's pods that may go, lowest priority first, and then newest and largest.
  [[nodiscard]] Members takeable_on(const NodeState& node, const Symbol& tightest) const {
    Members pods;
    const Symbol* lacking = &tightest;
    for (const auto& occupant : node.occupancy.occupants) {
      const Task& task = *occupant.task;
      if (occupant.use == RoomUse::Firm && may_ever_take(preemptor_, task) &&
          (task.request()[tightest] == 0 ||
           queue_may_give(preemptor_, nobody_, task, {&lacking, 1}))) {
        pods.push_back(&task);
      }
    }
    std::ranges::sort(pods, {}, [&](const Task* task) {
      return std::tuple{victim_priority(preemptor_.cache, *task),
                        -(task->timing.started.time_since_epoch() / kSameAge),
                        -task->request()[tightest]};
    });
    return pods;
  }

  void add(const NodeState& node, std::vector<Opening>& openings) const {
    const Viewpoint view{
        .outlook = Outlook::Later, .precedence = Viewpoint::kAboveAll, .when = preemptor_.ask.when};
    const Resources& request = sample_.request();
    const Amount most = copies_on(overlay_, sample_, node, {.outlook = Outlook::Empty}, most_);
    Resources free;
    for (const auto& entry : request) {
      free.set(entry.name, free_on(overlay_, node, entry.name, view));
    }
    const auto by_room = [&](const Resources::Entry& entry) {
      return Ratio{free[entry.name], entry.amount};
    };
    const auto tightest = [&]() -> const Resources::Entry& {
      return *std::ranges::min_element(request, {}, by_room);
    };
    Amount places = 0;
    Opening next;
    const auto open = [&] {
      for (const Amount fitting = std::min(most, free[tightest().name] / tightest().amount);
           places < fitting; ++places) {
        openings.push_back(next);
        next.loss = {};
        next.victims = 0;
      }
    };
    open();
    if (places == most || !may_have_candidates(preemptor_, node) ||
        is_kept_for_starving(overlay_, preemptor_, node)) {
      return;
    }
    for (const Task* victim : takeable_on(node, tightest().name)) {
      const auto helps = [&](const Resources::Entry& entry) {
        return free[entry.name] < (places + 1) * entry.amount && victim->request()[entry.name] > 0;
      };
      if (places < most && std::ranges::any_of(request, helps)) {
        next.priority = victim_priority(preemptor_.cache, *victim);
        next.loss.add(preemptor_.measure(),
                      loss_of(preemptor_, {.task = victim}, victim->timing.started));
        next.rank = std::max(next.rank, next.loss.amount);
        ++next.victims;
        free += victim->request();
        open();
      }
    }
  }

  const Preemptor& preemptor_;
  const Overlay& overlay_;
  const Task& sample_;
  const std::int64_t most_;
  const VictimSet nobody_{preemptor_.cache};
  std::vector<std::vector<Opening>> by_domain_;
};

/// A domain for each unit that needs one.
struct Choice {
  Layout layout;
  PlanHarm estimate;
  const Domain* dearest = nullptr;
};

class DomainSearch {
 public:
  DomainSearch(const Preemptor& preemptor, const Overlay& overlay)
      : preemptor_(preemptor), layout_(*overlay.layout()) {
    const Members first = preemptor.ask.first_members();
    const std::set<const Task*> asking{first.begin(), first.end()};
    for (const Unit& unit : layout_.units) {
      for (const Task* member : unit.needs_domain() ? unit.members : Members{}) {
        if (asking.contains(member)) {
          levels_[unit.required].members.push_back(member);
        }
      }
    }
    for (auto& [domains, level] : levels_) {
      const PodSets shapes = pod_sets_of(preemptor.cache, level.members);
      const Members& commonest = commonest_of(shapes);
      level.like_sample.insert(commonest.begin(), commonest.end());
      level.openings.emplace(preemptor, overlay, *commonest.front(), *domains, commonest.size());
    }
  }

  std::optional<EvictionPlan> run() {
    const Cache& cache = preemptor_.cache;
    const std::size_t last_effort = cache.effort() + preemptor_.terms.max_effort;
    std::optional<EvictionPlan> best;
    while (std::optional<Choice> choice = cheapest_choice()) {
      if (best && choice->estimate >= harm_of(preemptor_, *best)) {
        break;
      }
      if (cache.effort() > last_effort) {
        preemptor_.allowance.note_cut_off();
        break;
      }
      Ask ask = preemptor_.ask;
      ask.layout = std::make_shared<const Layout>(std::move(choice->layout));
      preemptor_.allowance.renew(preemptor_.terms.max_effort);
      std::optional<EvictionPlan> plan = search_nodes(preemptor_.asking(ask));
      if (plan && (!best || harm_of(preemptor_, *plan) < harm_of(preemptor_, *best))) {
        best = std::move(plan);
      }
      if (choice->dearest == nullptr) {
        break;
      }
      tried_.insert(choice->dearest);
    }
    return best;
  }

 private:
  struct Level {
    Members members;
    std::set<const Task*> like_sample;
    std::optional<Openings> openings;
  };

  /// Each unit in turn takes the cheapest domain that has not been tried.
  [[nodiscard]] std::optional<Choice> cheapest_choice() const {
    Choice choice{.layout = layout_};
    std::map<const Domain*, std::size_t> taken;
    PlanHarm dearest;
    for (Unit& unit : choice.layout.units) {
      const auto level = unit.needs_domain() ? levels_.find(unit.required) : levels_.end();
      if (level == levels_.end()) {
        continue;
      }
      const auto pods =
          static_cast<std::size_t>(std::ranges::count_if(unit.members, [&](const Task* member) {
            return level->second.like_sample.contains(member);
          }));
      const auto [domain, harm] =
          cheapest_domain(*unit.required, *level->second.openings, taken, pods);
      if (domain == nullptr) {
        return std::nullopt;
      }
      taken[domain] += pods;
      unit.anchor = domain->nodes.front();
      unit.close.clear();
      choice.estimate.highest_priority =
          std::max(choice.estimate.highest_priority, harm.highest_priority);
      choice.estimate.loss.add(preemptor_.measure(), harm.loss);
      choice.estimate.victims += harm.victims;
      if (choice.dearest == nullptr || harm > dearest) {
        choice.dearest = domain;
        dearest = harm;
      }
    }
    return choice;
  }

  /// Among equals, a search that follows one that was cut off begins at other domains.
  [[nodiscard]] std::pair<const Domain*, PlanHarm> cheapest_domain(
      const Domains& level, const Openings& openings,
      const std::map<const Domain*, std::size_t>& taken, std::size_t pods) const {
    const std::vector<Domain>& all = level.all();
    const std::size_t first = starting_point(preemptor_.terms.history.cut_offs, all.size());
    preemptor_.cache.note_effort(all.size());
    std::pair<const Domain*, PlanHarm> cheapest;
    for (std::size_t step = 0; step < all.size(); ++step) {
      const Domain& domain = all[(first + step) % all.size()];
      const auto before = taken.find(&domain);
      const auto harm =
          tried_.contains(&domain)
              ? std::nullopt
              : openings.estimate(domain, before == taken.end() ? 0 : before->second, pods);
      if (harm && (cheapest.first == nullptr || *harm < cheapest.second)) {
        cheapest = {&domain, *harm};
      }
    }
    return cheapest;
  }

  const Preemptor& preemptor_;
  const Layout& layout_;
  std::map<const Domains*, Level> levels_;
  std::set<const Domain*> tried_;
};

}  // namespace

std::optional<EvictionPlan> search_cluster(const Preemptor& preemptor) {
  const std::shared_ptr<const Layout> layout = layout_of(preemptor.cache, preemptor.ask);
  if (layout == nullptr || !layout->needs_domains()) {
    return search_nodes(preemptor);
  }
  const Overlay overlay = preemptor.ask.overlay(preemptor.cache);
  return DomainSearch{preemptor, overlay}.run();
}

}  // namespace muster
