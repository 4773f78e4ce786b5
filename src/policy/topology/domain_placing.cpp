// Placing a gang by its layout: each unit in one domain, or in few.
#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "allotment.hpp"
#include "fit/free_placing.hpp"
#include "gathering.hpp"
#include "muster/cache/effort.hpp"
#include "muster/cache/workloads/pod_set.hpp"
#include "muster/policy/fit/rank.hpp"

namespace muster {
namespace {

/// A unit, and those of its members that are being placed.
struct Part {
  const Unit* unit = nullptr;
  Members members;

  /// Members beyond the minimum, which will join these in their domain if they can.
  [[nodiscard]] std::int64_t followers() const {
    return std::ssize(unit->members) - std::ssize(members) + unit->coming;
  }
};

/// Gives like members their nodes anew, so that neighbouring ranks get neighbouring nodes.
void order_by_rank(std::span<Assignment> assignments, const Members& ranked) {
  Nodes nodes(assignments.size());
  std::ranges::transform(assignments, nodes.begin(), &Assignment::node);
  std::ranges::sort(nodes, comes_before,
                    [](const NodeState* node) { return node->node.name.view(); });
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    assignments[i] = {.task = ranked[i], .node = nodes[i]};
  }
}

class DomainPlanner {
 public:
  DomainPlanner(const Overlay& base, const PlacingTerms& terms)
      : cache_(base.cache()), plan_(base.layer()), terms_(terms) {
    for (const NodeState* node : terms.scope.nodes) {
      in_scope_.insert(node);
    }
  }

  [[nodiscard]] const Assignments& assignments() const { return assignments_; }

  /// Returns whether every member got a node.
  bool place_loose(const Members& members) {
    const Assignments found = place_freely(plan_, members, terms_);
    keep(found);
    return found.size() == members.size();
  }

  bool place_parts(const std::vector<Part>& parts) {
    count_room(parts);
    const std::vector<const Domain*> wishes = wishes_for(parts);
    bool complete = true;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      // Members that join those which run are worth placing even if others cannot be.
      const bool anchored = parts[i].unit->anchor != nullptr;
      const Assignments found = anchored ? join(parts[i])
                                : complete
                                    ? begin(parts[i], i < wishes.size() ? wishes[i] : nullptr)
                                    : Assignments{};
      keep(found);
      complete &= found.size() == parts[i].members.size();
    }
    return complete;
  }

 private:
  [[nodiscard]] bool is_empty_cluster() const { return terms_.view.outlook == Outlook::Empty; }

  void keep(const Assignments& found) {
    for (const auto& [task, node] : found) {
      plan_.assign(*task, *node, terms_.view.outlook);
      assignments_.push_back({.task = task, .node = node});
      if (sample_ != nullptr) {
        taken_[node->slot] += like_sample_.contains(task) ? 1 : 0;
        recount(*node);
      }
    }
  }

  [[nodiscard]] Nodes within_scope(const Nodes& nodes) const {
    Nodes found;
    std::ranges::copy_if(nodes, std::back_inserter(found), [&](const NodeState* node) {
      return terms_.scope.kind == Scope::Kind::Anywhere || in_scope_.contains(node);
    });
    return found;
  }

  /// Domains are chosen by their room for the commonest shape among the members.
  void count_room(const std::vector<Part>& parts) {
    Members members;
    for (const Part& part : parts) {
      if (part.unit->anchor == nullptr) {
        members.insert(members.end(), part.members.begin(), part.members.end());
        holder_ = part.unit->required != nullptr ? part.unit->required
                                                 : part.unit->close[part.unit->preferred];
      }
    }
    if (members.empty()) {
      return;
    }
    const PodSets shapes = pod_sets_of(cache_, members);
    const Members& commonest = commonest_of(shapes);
    sample_ = commonest.front();
    like_sample_.insert(commonest.begin(), commonest.end());
    capacities_.resize(cache_.nodes().extent());
    taken_.resize(capacities_.size());
    room_by_domain_.resize(holder_->all().size());
    for_each_candidate(plan_, *sample_, terms_.view.outlook, terms_.scope,
                       [&](const NodeState& node) {
                         recount(node);
                         with_room_.push_back(&node);
                         return true;
                       });
  }

  void recount(const NodeState& node) {
    const Fit fit = fit_in(terms_.scope, plan_, *sample_, node, terms_.view);
    const bool counts = fit.may_fit() && fit.broken_rule != Rule::AntiAffinity;
    const Amount most = terms_.wanted_by_slot.empty()
                            ? INT32_MAX
                            : terms_.wanted_by_slot[node.slot] - taken_[node.slot];
    const auto capacity = static_cast<std::int64_t>(
        counts && most > 0 ? copies_on(plan_, *sample_, node, terms_.view, most) : 0);
    const std::int64_t change = capacity - std::exchange(capacities_[node.slot], capacity);
    if (const Domain* domain = holder_->of(node)) {
      room_by_domain_[domain->position] += change;
    }
  }

  [[nodiscard]] std::int64_t like_sample_in(const Part& part) const {
    return std::ranges::count_if(part.members,
                                 [&](const Task* member) { return like_sample_.contains(member); });
  }

  /// A domain for each segment, so that the segments are close to each other too.
  [[nodiscard]] std::vector<const Domain*> wishes_for(const std::vector<Part>& parts) const {
    const std::vector<const Domains*>& levels = plan_.layout()->around_segments;
    std::vector<const Domain*> wishes;
    if (levels.empty() || parts.size() < 2 || sample_ == nullptr || terms_.any_nodes ||
        is_empty_cluster()) {
      return wishes;
    }
    // One node stands for each domain, with room for so many segments.
    Nodes delegates;
    Capacities segments(capacities_.size());
    const std::int64_t size = std::max<std::int64_t>(like_sample_in(parts.front()), 1);
    for (const Domain& domain : holder_->all()) {
      delegates.push_back(domain.nodes.front());
      segments[delegates.back()->slot] = room_by_domain_[domain.position] / size;
    }
    for (const Allotment::Share& share :
         allot(delegates, levels, std::ssize(parts), segments).shares) {
      wishes.insert(wishes.end(), static_cast<std::size_t>(share.pods),
                    holder_->of(*share.nodes.front()));
    }
    return wishes;
  }

  Assignments join(const Part& part) const {
    const Domain* domain = part.unit->domain();
    const Nodes nodes = domain == nullptr ? Nodes{} : within_scope(domain->nodes);
    PlacingTerms terms = terms_;
    terms.scope = domain == nullptr ? terms_.scope : Scope::among(nodes);
    Assignments found = place_freely(plan_, part.members, terms);
    if (domain != nullptr && found.size() < part.members.size()) {
      explain("must join " + domain->name + ", where its group runs, and that lacks room", part,
              std::ssize(found));
    }
    return found;
  }

  Assignments begin(const Part& part, const Domain* wish) const {
    const Unit& unit = *part.unit;
    const bool is_segment = plan_.layout()->units.size() > 1 && !unit.implied;
    if (unit.required != nullptr ||
        ((is_segment || part.followers() > 0) && !terms_.any_nodes && !is_empty_cluster())) {
      Assignments found = in_one_domain(part, wish);
      if (!found.empty() || (unit.required != nullptr && !unit.implied)) {
        return found;
      }
    }
    return close_together(part, with_room_, terms_.scope);
  }

  /// How much of what the members need is free in the domain now. Starving work waits where it is
  /// most.
  [[nodiscard]] double readiness_of(const Domain& domain, std::int64_t pods) const {
    std::vector<double> places;
    for (const NodeState* node : domain.nodes) {
      const double room = capacities_[node->slot] == 0
                              ? 0
                              : rank_of(plan_, *sample_, *node, Outlook::Empty).room.approximate();
      for (std::int64_t place = 0; place < std::min(capacities_[node->slot], pods); ++place) {
        places.push_back(std::clamp(room - static_cast<double>(place), 0.0, 1.0));
      }
    }
    std::ranges::sort(places, std::greater{});
    return std::accumulate(
        places.begin(), places.begin() + std::min<std::ptrdiff_t>(pods, std::ssize(places)), 0.0);
  }

  /// The domains that may hold the part, in the order to try them: the fullest first, of those that
  /// hold the most followers too.
  [[nodiscard]] std::vector<const Domain*> domains_for(const Part& part, const Domain* wish) const {
    const Domains& level = part.unit->required != nullptr ? *part.unit->required : *holder_;
    const std::int64_t pods = like_sample_in(part);
    using Key = std::tuple<bool, double, std::int64_t, std::int64_t, std::ptrdiff_t, std::size_t>;
    std::vector<Key> keys;
    cache_.note_effort(level.all().size() / 4);
    for (const Domain& domain : level.all()) {
      const std::int64_t room = &level == holder_ ? room_by_domain_[domain.position] : pods;
      if (room >= pods) {
        const bool by_readiness = is_empty_cluster() && !terms_.any_nodes;
        keys.emplace_back(&domain != wish, by_readiness ? -known_readiness(domain, room, pods) : 0,
                          -std::min(room, pods + part.followers()), room, -std::ssize(domain.nodes),
                          domain.position);
      }
    }
    std::ranges::sort(keys);
    std::vector<const Domain*> domains(keys.size());
    std::ranges::transform(keys, domains.begin(),
                           [&](const Key& key) { return &level.all()[std::get<5>(key)]; });
    return domains;
  }

  /// It is worked out again only for a domain whose room has changed.
  [[nodiscard]] double known_readiness(const Domain& domain, std::int64_t room,
                                       std::int64_t pods) const {
    auto& [at_room, readiness] = readiness_.try_emplace(&domain, -1, 0.0).first->second;
    if (std::exchange(at_room, room) != room) {
      readiness = readiness_of(domain, pods);
    }
    return readiness;
  }

  Assignments in_one_domain(const Part& part, const Domain* wish) const {
    const std::size_t last_effort = cache_.effort() + effort::kSearch;
    for (const Domain* domain : domains_for(part, wish)) {
      const Nodes nodes = within_scope(domain->nodes);
      Assignments found = close_together(part, nodes, Scope::among(nodes));
      if (found.size() == part.members.size()) {
        return found;
      }
      if (cache_.effort() > last_effort) {
        break;
      }
    }
    if (part.unit->required == holder_ && !part.unit->implied && !room_by_domain_.empty()) {
      explain_lack_of_domain(part);
    }
    return {};
  }

  void explain_lack_of_domain(const Part& part) const {
    const Task& first = *part.members.front();
    const Domain* kept = first.reservation ? holder_->of(*first.reservation->node) : nullptr;
    const Domain& named =
        kept != nullptr ? *kept
                        : holder_->all()[static_cast<std::size_t>(
                              std::ranges::max_element(room_by_domain_) - room_by_domain_.begin())];
    const std::int64_t room = room_by_domain_[named.position];
    std::string detail = "does not fit in one " + holder_->key() + " now";
    if (kept != nullptr) {
      detail += "; Muster keeps " + named.name + " for it";
    } else {
      detail += room > 0 ? "; the nearest is " + named.name : ", and each is full";
    }
    explain(std::move(detail), part, room);
  }

  [[nodiscard]] Allotment allotment_for(const Part& part, const Nodes& pool) const {
    const Unit& unit = *part.unit;
    const std::int64_t pods = like_sample_in(part);
    cache_.note_effort(pool.size() * unit.close.size());
    Allotment by_levels = allot(pool, unit.close, pods, capacities_);
    if (unit.preferred == 0) {
      return by_levels;
    }
    // What the annotation asks for goes before the wider levels.
    Allotment as_asked =
        allot(pool, std::span{unit.close}.subspan(unit.preferred), pods, capacities_);
    return as_asked.used.front() < by_levels.used[unit.preferred] ? as_asked : by_levels;
  }

  /// The commonest shape takes as few domains as it can, and the other members go near it.
  Assignments close_together(const Part& part, const Nodes& pool, const Scope& scope) const {
    const PlacingTerms anywhere{.view = terms_.view,
                                .scope = scope,
                                .any_nodes = terms_.any_nodes,
                                .keeps_places = false,
                                .preferences_until = terms_.preferences_until};
    if (terms_.any_nodes || is_empty_cluster()) {
      return place_freely(plan_, part.members, anywhere);
    }
    Overlay trial = plan_.layer();
    Assignments found;
    const auto place_among = [&](const Members& members, const Scope& some) {
      PlacingTerms terms = anywhere;
      terms.scope = some;
      return place_freely(trial, members, terms);
    };
    const auto take = [&](const Assignments& more, Members& from) {
      std::unordered_set<const Task*> placed;
      for (const Assignment& assignment : more) {
        trial.assign(*assignment.task, *assignment.node, terms_.view.outlook);
        found.push_back(assignment);
        placed.insert(assignment.task);
      }
      std::erase_if(from, [&](const Task* member) { return placed.contains(member); });
    };
    Members alike;
    Members others;
    for (const Task* member : part.members) {
      (like_sample_.contains(member) ? alike : others).push_back(member);
    }
    for (const Allotment::Share& share : allotment_for(part, pool).shares) {
      const Members slice{alike.begin(),
                          alike.begin() + std::min<std::ptrdiff_t>(share.pods, std::ssize(alike))};
      Assignments placed = place_among(slice, Scope::among(share.nodes));
      order_by_rank(placed, slice);
      take(placed, alike);
    }
    const bool is_mixed = !others.empty();
    others.insert(others.end(), alike.begin(), alike.end());
    for (auto level = part.unit->close.rbegin();
         level != part.unit->close.rend() && !others.empty(); ++level) {
      const Nodes near = nodes_near(found, **level, part.unit->required);
      take(place_among(others, Scope::among(near)), others);
    }
    // A launcher that found room beside its workers is no reason to look further.
    const bool spills = is_mixed && !part.unit->close.empty() &&
                        (!others.empty() || like_sample_in(part) + 1 < std::ssize(part.members));
    take(place_among(others, scope), others);
    if (!others.empty()) {
      found = place_freely(plan_, part.members, anywhere);
    }
    if (spills && found.size() == part.members.size()) {
      found = gather(plan_, std::move(found), *part.unit->close[part.unit->preferred], anywhere);
    }
    return in_rank_order(part, std::move(found), spills || !others.empty());
  }

  [[nodiscard]] Assignments in_rank_order(const Part& part, Assignments found, bool moved) const {
    if (!moved || found.size() < part.members.size()) {
      return found;
    }
    Members ranked;
    std::ranges::copy_if(part.members, std::back_inserter(ranked),
                         [&](const Task* member) { return like_sample_.contains(member); });
    const auto rest = std::ranges::stable_partition(
        found, [&](const Assignment& one) { return like_sample_.contains(one.task); });
    order_by_rank(std::span{found.begin(), rest.begin()}, ranked);
    return found;
  }

  /// The nodes of the domains that these members have, within their required domain.
  [[nodiscard]] Nodes nodes_near(const Assignments& placed, const Domains& level,
                                 const Domains* required) const {
    std::unordered_set<const Domain*> seen{nullptr};
    Nodes nodes;
    for (const Assignment& assignment : placed) {
      if (const Domain* domain = level.of(*assignment.node); seen.insert(domain).second) {
        std::ranges::copy_if(domain->nodes, std::back_inserter(nodes), [&](const NodeState* node) {
          return required == nullptr || required->of(*node) == required->of(*assignment.node);
        });
      }
    }
    return within_scope(nodes);
  }

  void explain(std::string detail, const Part& part, std::int64_t room) const {
    if (terms_.why_not != nullptr && !*terms_.why_not) {
      const std::int64_t pods = std::ssize(part.members);
      *terms_.why_not = Refusal{.rule = Rule::DomainRoom,
                                .resource = pods_resource(),
                                .request = pods,
                                .limit = std::min(room, pods - 1),
                                .detail = std::move(detail)};
    }
  }

  const Cache& cache_;
  Overlay plan_;
  const PlacingTerms& terms_;
  std::unordered_set<const NodeState*> in_scope_;
  Assignments assignments_;
  const Task* sample_ = nullptr;
  std::unordered_set<const Task*> like_sample_;
  const Domains* holder_ = nullptr;  ///< the level at which one domain should hold a unit
  Capacities capacities_;
  Capacities taken_;                          ///< by members like the sample
  std::vector<std::int64_t> room_by_domain_;  ///< of `holder_`
  Nodes with_room_;
  mutable std::unordered_map<const Domain*, std::pair<std::int64_t, double>> readiness_;
};

/// The nodes that all the members have reserved or are nominated for, if those still do.
Assignments former_places(const Overlay& overlay, const Members& members,
                          const PlacingTerms& terms) {
  const auto has_place = [&](const Task* member) {
    const auto home = overlay.home_of(*member);
    return home ? home->use != RoomUse::Starving : !member->pod.nominated_node.empty();
  };
  if (!terms.keeps_places || !std::ranges::all_of(members, has_place)) {
    return {};
  }
  const Assignments kept =
      place_freely(overlay, members, {.view = terms.view, .scope = Scope::among({})});
  std::vector<const Domain*> domains(overlay.layout()->units.size());
  const auto stays_whole = [&](const Assignment& assignment) {
    const Unit* unit = overlay.unit_of(*assignment.task);
    if (unit == nullptr || unit->required == nullptr || unit->implied) {
      return true;
    }
    const Domain* here = unit->required->of(*assignment.node);
    const Domain* before =
        std::exchange(domains[overlay.layout()->positions.at(assignment.task)], here);
    return before == nullptr || before == here;
  };
  return kept.size() == members.size() && std::ranges::all_of(kept, stays_whole) ? kept
                                                                                 : Assignments{};
}

}  // namespace

Assignments place_by_layout(const Overlay& overlay, const Members& members,
                            const PlacingTerms& terms) {
  if (overlay.layout() == nullptr) {
    return place_freely(overlay, members, terms);
  }
  std::unordered_set<const Task*> wanted{members.begin(), members.end()};
  std::vector<Part> parts;
  for (const Unit& unit : overlay.layout()->units) {
    Part part{.unit = &unit};
    std::ranges::copy_if(unit.members, std::back_inserter(part.members),
                         [&](const Task* member) { return wanted.erase(member) > 0; });
    if (!part.members.empty()) {
      parts.push_back(std::move(part));
    }
  }
  if (Assignments kept = former_places(overlay, members, terms); !kept.empty()) {
    return kept;
  }
  Members loose = members;
  std::erase_if(loose, [&](const Task* member) { return !wanted.contains(member); });
  DomainPlanner planner{overlay, terms};
  const bool units_fit = planner.place_parts(parts);
  if (planner.place_loose(loose) || !units_fit) {
    return planner.assignments();
  }
  // The units may have taken the only nodes that the other members can use.
  DomainPlanner again{overlay, terms};
  return again.place_loose(loose) && again.place_parts(parts) ? again.assignments()
                                                              : planner.assignments();
}

}  // namespace muster
