#include "muster/policy/topology/layout.hpp"

#include <map>
#include <unordered_set>

#include "muster/cache/effort.hpp"
#include "muster/model/names.hpp"
#include "muster/policy/ask.hpp"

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
    for (const auto& [topology, members] : group_.counts.topologies) {
      topology_ = topology;
      add_like_members();
    }
    if (group_.counts.topologies.empty()) {
      add_sharers();
      add_implied();
      add_like_members();
    }
    return std::move(layout_);
  }

 private:
  /// Those that have `topology_`.
  void add_like_members() {
    Members members = ask_.members;
    std::erase_if(members, [&](const Task* member) {
      return !is_bound_by_topology(*member) || layout_.positions.contains(member);
    });
    model_ = unit_for(cache_, topology_);
    if (members.empty() || (model_.required == nullptr && model_.close.empty())) {
      return;
    }
    const std::int32_t size = parse_min_member(topology_.segment_size.value_or(Symbol{}));
    if (size == 0) {
      model_.coming =
          group_.counts.topologies.size() > 1
              ? 0
              : std::max(0, group_.expectation.most.value_or(0) - group_.counts.members());

      add(model_, std::move(members), first_anchor());
    } else if (members.size() == 1 && ask_.scope.kind == Scope::Kind::Offered &&
               members.front()->has_reservation(HoldKind::Ready)) {
      // Filter asks for each member, and its reservation already tells its segment's domain.
      add(model_, members, anchor_by(*members.front()));
    } else {
      add_segments(size);
    }
  }

  [[nodiscard]] bool is_bound_by_topology(const Task& task) const {
    return *task.topology() == topology_;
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
      if (const NodeState* node = fixed_node(*task)) {
        return node;
      }
    }
    return nullptr;
  }

  struct Segment {
    Members asking;
    const NodeState* anchor = nullptr;
    std::int32_t placed = 0;
  };
  using Segments = std::map<std::int64_t, Segment>;

  [[nodiscard]] const NodeState* fixed_node(const Task& task) const {
    return asking_.contains(&task) ? nullptr : anchor_by(task);
  }

  [[nodiscard]] Segments cut_by_place(const Members& ranked,
                                      const std::vector<std::int64_t>& places,
                                      std::int32_t size) const {
    Segments segments;
    for (std::size_t i = 0; i < ranked.size(); ++i) {
      Segment& segment = segments[places[i] / size];
      if (asking_.contains(ranked[i])) {
        segment.asking.push_back(ranked[i]);
      } else if (const NodeState* node = fixed_node(*ranked[i])) {
        segment.anchor = node;
      }
    }
    return segments;
  }

  /// What each domain has beyond whole segments, the most first. Without a required domain a
  /// segment may be spread, so all count as one.
  [[nodiscard]] std::vector<Segment> begun_segments(const Members& ranked, std::int32_t size,
                                                    std::int64_t least) const {
    Segments by_domain;
    for (const Task* task : ranked) {
      if (const NodeState* node = fixed_node(*task)) {
        const std::size_t domain =
            model_.required == nullptr ? 0 : model_.required->of(*node)->position;
        Segment& segment = by_domain[static_cast<std::int64_t>(domain)];
        segment.placed = (segment.placed + 1) % size;
        segment.anchor = node;
      }
    }
    std::vector<Segment> begun;
    for (const auto& [domain, segment] : by_domain) {
      if (segment.placed > 0) {
        begun.push_back(segment);
      }
    }
    // The minimum may end in a short segment, which is then whole.
    if (const auto last = std::ranges::find(begun, least % size, &Segment::placed);
        last != begun.end() && std::ssize(ranked) <= least) {
      begun.erase(last);
    }
    std::ranges::stable_sort(begun, std::greater{}, &Segment::placed);
    return begun;
  }

  /// Pods with no numbers are all alike. New ones first fill the segments that are short.
  [[nodiscard]] Segments cut_by_count(Members ranked, std::int32_t size, std::int64_t least) const {
    // Pods that have room together stay together when others come.
    std::ranges::stable_partition(ranked, &Task::is_planned);
    Segments segments;
    for (const Segment& begun : begun_segments(ranked, size, least)) {
      segments[std::ssize(segments)] = begun;
    }
    const std::int64_t first_new = std::ssize(segments);
    std::int64_t filling = 0;
    std::int32_t fillers = 0;
    std::int64_t others = 0;
    for (const Task* task : ranked) {
      const bool asks = asking_.contains(task);
      if (filling < first_new && fixed_node(*task) == nullptr &&
          !group_.growth.pods.contains(task->id)) {
        Segment& segment = segments[filling];
        if (asks) {
          segment.asking.push_back(task);
        }
        fillers = (segment.placed + fillers + 1) % size == 0 ? 0 : fillers + 1;
        filling += fillers == 0 ? 1 : 0;
      } else if (asks) {
        segments[first_new + (others++ / size)].asking.push_back(task);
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
    const Roster roster = group_.roster && group_.has_member_on_node()
                              ? *group_.roster
                              : cache_.workloads().present_roster(group_);
    const std::int64_t least = group_.run.size - others;
    const auto places = roster.places_of(pods, least, others > 0);
    const Domains& holder =
        model_.required != nullptr ? *model_.required : *model_.close[model_.preferred];
    for (auto& [number, segment] :
         places ? cut_by_place(ranked, *places, size) : cut_by_count(ranked, size, least)) {
      if (!segment.asking.empty()) {
        add(model_, std::move(segment.asking), segment.anchor);
      }
    }
    layout_.around_segments.clear();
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
