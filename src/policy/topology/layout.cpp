#include "muster/policy/topology/layout.hpp"

#include <map>
#include <unordered_set>

#include "muster/cache/effort.hpp"
#include "muster/model/names.hpp"
#include "muster/policy/ask.hpp"
#include "muster/policy/eligibility.hpp"

namespace muster {
namespace {

/// Where a member runs, is being bound, or has room reserved. Null if it has no place yet.
const NodeState* settled_node(const Task& task) {
  const auto footprint = is_member(task) && !task.evicting ? footprint_of(task) : std::nullopt;
  return footprint && footprint->use != RoomUse::Starving && footprint->node->present
             ? footprint->node
             : nullptr;
}

Unit unit_for(const Cache& cache, const Topology& topology) {
  const std::vector<Symbol>& levels = cache.settings().topology_levels;
  Unit unit{.required = topology.required ? &cache.domains_of(*topology.required) : nullptr};
  const auto required = std::ranges::find(levels, topology.required);
  for (auto level = required == levels.end() ? levels.begin() : required + 1; level != levels.end();
       ++level) {
    unit.close.push_back(&cache.domains_of(*level));
  }
  if (topology.preferred) {
    const Domains* preferred = &cache.domains_of(*topology.preferred);
    if (std::ranges::count(unit.close, preferred) == 0) {
      unit.close.insert(unit.close.begin(), preferred);
    }
    unit.preferred =
        static_cast<std::size_t>(std::ranges::find(unit.close, preferred) - unit.close.begin());
  }
  return unit;
}

class LayoutMaker {
 public:
  LayoutMaker(const Cache& cache, const Ask& ask)
      : cache_(cache),
        ask_(ask),
        group_(*ask.group),
        asking_(ask.members.begin(), ask.members.end()) {}

  Layout make() && {
    const bool annotated = !group_.counts.topologies.empty();
    if (annotated) {
      topology_ = group_.counts.topologies.begin()->first;
    } else {
      add_sharers();
      add_implied();
    }
    Members members = ask_.members;
    std::erase_if(members, [&](const Task* member) {
      return !is_bound_by_topology(*member) || layout_.positions.contains(member);
    });
    model_ = unit_for(cache_, topology_);
    if (members.empty() || (model_.required == nullptr && model_.close.empty())) {
      return std::move(layout_);
    }
    const std::int32_t size = parse_min_member(topology_.segment_size.value_or(Symbol{}));
    if (size == 0) {
      model_.coming = std::max(0, group_.expectation.most.value_or(0) - group_.counts.members());

      add(model_, std::move(members), first_anchor());
    } else if (members.size() == 1 && ask_.scope.kind == Scope::Kind::Offered &&
               members.front()->has_reservation(HoldKind::Ready)) {
      // Filter asks for each member, and its reservation already tells its segment's domain.
      add(model_, members, anchor_by(*members.front()));
    } else {
      add_segments(size);
    }
    return std::move(layout_);
  }

 private:
  [[nodiscard]] bool is_bound_by_topology(const Task& task) const {
    return *task.pod.topology == topology_;
  }

  void add(Unit unit, Members members, const NodeState* anchor) {
    sort_by_rank(members);
    for (const Task* member : members) {
      layout_.positions[member] = layout_.units.size();
    }
    unit.members = std::move(members);
    unit.anchor = anchor;
    layout_.units.push_back(std::move(unit));
  }

  [[nodiscard]] const NodeState* anchor_by(const Task& task) const {
    const NodeState* node = is_bound_by_topology(task) ? settled_node(task) : nullptr;
    return node != nullptr && (model_.required == nullptr || model_.required->of(*node) != nullptr)
               ? node
               : nullptr;
  }

  [[nodiscard]] const NodeState* first_anchor() const {
    for (const Task* task : group_.tasks) {
      if (const NodeState* node = asking_.contains(task) ? nullptr : anchor_by(*task)) {
        return node;
      }
    }
    return nullptr;
  }

  struct Segment {
    Members asking;
    const NodeState* anchor = nullptr;
  };
  using Segments = std::map<std::int64_t, Segment>;

  [[nodiscard]] Segments cut_by_place(const Members& ranked,
                                      const std::vector<std::int64_t>& places,
                                      std::int32_t size) const {
    Segments segments;
    for (std::size_t i = 0; i < ranked.size(); ++i) {
      Segment& segment = segments[places[i] / size];
      if (asking_.contains(ranked[i])) {
        segment.asking.push_back(ranked[i]);
      } else if (const NodeState* node = anchor_by(*ranked[i])) {
        segment.anchor = node;
      }
    }
    return segments;
  }

  /// Pods with no numbers are all alike. They first fill the domains that are short of a segment.
  [[nodiscard]] Segments cut_by_count(Members ranked, std::int32_t size,
                                      const Domains& holder) const {
    // Pods that have room together stay together when others come.
    std::ranges::stable_partition(ranked,
                                  [](const Task* task) { return task->reservation.has_value(); });
    std::map<std::size_t, std::pair<std::int32_t, const NodeState*>> placed;
    for (const Task* task : ranked) {
      const NodeState* node = asking_.contains(task) ? nullptr : anchor_by(*task);
      if (const Domain* domain = node == nullptr ? nullptr : holder.of(*node)) {
        auto& [count, anchor] = placed[domain->position];
        count = (count + 1) % size;
        anchor = node;
      }
    }
    std::vector<std::pair<std::int32_t, const NodeState*>> begun;
    for (const auto& [position, segment] : placed) {
      if (segment.first > 0) {
        begun.push_back(segment);
      }
    }
    std::ranges::stable_sort(begun, std::greater{}, [](const auto& entry) { return entry.first; });
    Segments segments;
    std::size_t number = 0;
    for (const Task* task : ranked) {
      if (asking_.contains(task)) {
        const auto [count, anchor] = number < begun.size()
                                         ? begun[number]
                                         : std::pair{0, static_cast<const NodeState*>(nullptr)};
        Segment& segment = segments[static_cast<std::int64_t>(number)];
        segment.asking.push_back(task);
        segment.anchor = anchor;
        number += count + std::ssize(segment.asking) == size ? 1U : 0U;
      }
    }
    return segments;
  }

  void add_segments(std::int32_t size) {
    Members ranked;
    std::ranges::copy_if(group_.tasks, std::back_inserter(ranked), [&](const Task* task) {
      return is_member(*task) && is_bound_by_topology(*task);
    });
    cache_.note_effort(ranked.size() * 2 * effort::kPod);
    sort_by_rank(ranked);
    std::vector<const Pod*> pods(ranked.size());
    std::ranges::transform(ranked, pods.begin(), [](const Task* task) { return &task->pod; });
    const std::int64_t others = group_.counts.members() - std::ssize(ranked);
    const auto places = group_.roster.places_of(pods, group_.run.size - others, others > 0);
    const Domains& holder =
        model_.required != nullptr ? *model_.required : *model_.close[model_.preferred];
    for (auto& [number, segment] :
         places ? cut_by_place(ranked, *places, size) : cut_by_count(ranked, size, holder)) {
      if (!segment.asking.empty()) {
        add(model_, std::move(segment.asking), segment.anchor);
      }
    }
    for (const Symbol& level : cache_.settings().topology_levels) {
      layout_.around_segments.push_back(&cache_.domains_of(level));
      if (layout_.around_segments.back() == &holder) {
        return;
      }
    }
    layout_.around_segments.clear();
  }

  /// Members that share a claim to one node's devices must all go to one node.
  void add_sharers() {
    std::map<Symbol, Members> by_claim;
    for (const Task* member : ask_.members) {
      if (!member->claimed->shared.empty()) {
        by_claim[member->claimed->shared].push_back(member);
      }
    }
    for (auto& [claim, members] : by_claim) {
      if (members.size() > 1) {
        add({.required = &cache_.domains({})}, std::move(members), nullptr);
      }
    }
  }

  /// Members whose affinity only their siblings can meet need a domain that holds them all.
  void add_implied() {
    const PodTerm* last = nullptr;
    for (const Task* member : ask_.members) {
      const std::vector<PodTerm>& together = member->pod.constraints->domain_rules->together;
      if (together.empty() || layout_.positions.contains(member) ||
          (last != nullptr && *last == together.front())) {
        continue;
      }
      last = &together.front();
      Members members;
      std::ranges::copy_if(ask_.members, std::back_inserter(members), [&](const Task* other) {
        return !layout_.positions.contains(other) &&
               (other->pod.constraints->domain_rules->together == together ||
                is_wanted_by(cache_, member->pod, other->pod));
      });
      cache_.note_effort(ask_.members.size());
      if (members.size() > 1 && !is_met_outside(*member)) {
        add({.required = &cache_.domains({last->topology_key}), .implied = true},
            std::move(members), nullptr);
      }
    }
  }

  [[nodiscard]] bool is_met_outside(const Task& member) const {
    return std::ranges::any_of(
        cache_.nodes_with(member.pod.constraints->domain_rules->together.front()),
        [&](const NodeState* node) {
          return std::ranges::any_of(node->occupancy.occupants, [&](const auto& occupant) {
            return occupant.use != RoomUse::Starving && !asking_.contains(occupant.task) &&
                   is_wanted_by(cache_, member.pod, occupant.task->pod);
          });
        });
  }

  const Cache& cache_;
  const Ask& ask_;
  const Group& group_;
  const std::unordered_set<const Task*> asking_;
  Topology topology_;
  Unit model_;
  Layout layout_;
};

}  // namespace

std::int32_t Unit::closeness_of(const NodeState& node) const {
  return static_cast<std::int32_t>(std::ranges::count_if(close, [&](const Domains* domains) {
    return anchor != nullptr && domains->of(node) != nullptr &&
           domains->of(node) == domains->of(*anchor);
  }));
}

std::shared_ptr<const Layout> layout_of(const Cache& cache, const Ask& ask) {
  const auto needs_siblings = [](const Task* member) {
    return member->pod.constraints->domain_rules || member->claimed;
  };
  if (ask.group == nullptr ||
      (ask.group->counts.topologies.empty() && cache.settings().topology_levels.empty() &&
       std::ranges::none_of(ask.members, needs_siblings))) {
    return nullptr;
  }
  Layout layout = LayoutMaker{cache, ask}.make();
  return layout.units.empty() ? nullptr : std::make_shared<const Layout>(std::move(layout));
}

Growth growth_of(const Cache& cache, const Group& group) {
  const auto& topologies = group.counts.topologies;
  const std::int32_t size =
      topologies.size() == 1
          ? parse_min_member(topologies.begin()->first.segment_size.value_or(Symbol{}))
          : 0;
  if (size < 2 || !group.run.running || group.standing() < group.quorum() ||
      group.counts.waiting + group.counts.held == 0) {
    return {};
  }
  Ask ask{workload_of(group)};
  std::ranges::copy_if(group.tasks, std::back_inserter(ask.members),
                       [](const Task* task) { return task->waiting() || task->awaits_gang(); });
  // A short segment waits for the rest of its pods, unless none will come.
  const bool all_exist =
      group.run.succeeded > 0 ||
      (group.expectation.certain && group.counts.members() >= group.expectation.most);
  const auto needed = [&](const Unit& unit) {
    return all_exist ? static_cast<std::int32_t>(unit.members.size()) : size;
  };
  const auto readiness = [&](const Unit& unit) {
    const auto can_start = [&](const Task* task) { return !obstacle_of(cache, *task); };
    return std::pair{std::ranges::count_if(unit.members, can_start) >= needed(unit),
                     unit.members.front()->reservation.has_value()};
  };
  Growth growth;
  const Unit* next = nullptr;
  const Layout layout = LayoutMaker{cache, ask}.make();
  for (const Unit& unit : layout.units) {
    if (unit.anchor == nullptr) {
      std::ranges::transform(unit.members, std::inserter(growth.pods, growth.pods.end()),
                             &Task::id);
      next = next == nullptr || readiness(unit) > readiness(*next) ? &unit : next;
    }
  }
  if (next != nullptr) {
    std::ranges::transform(next->members, std::inserter(growth.next, growth.next.end()), &Task::id);
    growth.size = needed(*next);
  }
  return growth;
}

void sort_by_rank(Members& members) {
  std::vector<std::pair<PodRank, const Task*>> keyed;
  keyed.reserve(members.size());
  for (const Task* member : members) {
    keyed.emplace_back(pod_rank_of(member->pod), member);
  }
  std::ranges::stable_sort(keyed, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first
                              : comes_before(a.second->pod.name, b.second->pod.name);
  });
  std::ranges::transform(keyed, members.begin(), [](const auto& entry) { return entry.second; });
}

std::string topology_problem(const Topology& topology) {
  for (const auto& [name, key] : {std::pair{names::kRequiredTopology, &topology.required},
                                  std::pair{names::kPreferredTopology, &topology.preferred}}) {
    if (*key == Symbol{}) {
      return std::string{name} + " is empty, and must be the key of a node label";
    }
  }
  const std::string size{names::kSegmentSize};
  if (topology.segment_size && parse_min_member(*topology.segment_size) == 0) {
    return size + " is \"" + topology.segment_size->str() +
           "\", and must be a whole number from 1 up";
  }
  return topology.segment_size && !topology.required && !topology.preferred
             ? size + " needs a required-topology or a preferred-topology"
             : "";
}

}  // namespace muster
