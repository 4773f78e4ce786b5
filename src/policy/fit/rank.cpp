#include "muster/policy/fit/rank.hpp"

#include <algorithm>

#include "muster/cache/effort.hpp"
#include "muster/policy/time/window_rules.hpp"

namespace muster {

namespace {

/// What is free, or less where pods that the task cannot share the node with must end first.
Amount nearness(const Overlay& overlay, const Task& task, const NodeState& node,
                const Resources::Entry& request, Amount free) {
  const Occupancy& occupancy = overlay.at(node);
  Amount in_the_way = 0;
  for (std::size_t i = 0; may_conflict(task, occupancy) && i < occupancy.occupants.size(); ++i) {
    const Task& other = *occupancy.occupants[i].task;
    if (conflict(overlay.cache(), task, other, node)) {
      in_the_way +=
          std::max(other.request()[request.name], is_extended(request.name) ? kDevice : 1);
    }
  }
  return in_the_way == 0 ? free : std::min(free, 0 - in_the_way);
}

/// Before any accelerator pod has been seen, each idle accelerator is taken to need its even share
/// of the node. Returns the fraction of the node that the pod would take from them.
float share_stranded(const Overlay& overlay, const Task& task, const NodeState& node,
                     const Viewpoint& view) {
  const Resources& size = node.node.allocatable;
  const auto free_share = [&](const Symbol& resource, Amount taken) {
    return rough(free_on(overlay, node, resource, view) - taken) / rough(size[resource]);
  };
  float idle = 0;
  for (const auto& entry : size) {
    idle = overlay.cache().accelerators().has(entry.name)
               ? std::max(idle, free_share(entry.name, 0))
               : idle;
  }
  float before = idle;
  float after = idle;
  for (const auto& [resource, amount] : task.request()) {
    if (resource != pods_resource() && size[resource] > 0) {
      before = std::min(before, free_share(resource, 0));
      after = std::min(after, free_share(resource, amount));
    }
  }
  return std::max(before, 0.0F) - std::max(after, 0.0F);
}

/// Whether kube-scheduler's own scores help to choose the pod's node.
bool spreads(const Task& task, const Cache& cache) {
  const Placement placement = placement_of(task, cache);
  return placement == Placement::Spread ||
         (placement == Placement::Auto && !task.traits.accelerated);
}

}  // namespace

Ranker::Ranker(const Overlay& overlay, const Task& task, Outlook outlook)
    : overlay_(overlay),
      task_(task),
      outlook_(outlook),
      view_{.outlook = outlook == Outlook::Offered || outlook == Outlook::Plan ? Outlook::Plan
                                                                               : Outlook::Later,
            .precedence = Viewpoint::kAboveAll},
      placement_(outlook == Outlook::Empty ? Placement::Spread
                                           : placement_of(task, overlay.cache())),
      unit_(overlay.unit_of(task)) {
  if (placement_ != Placement::Auto) {
    return;
  }
  values_ = &overlay.cache().node_values();
  for (const Symbol& resource : values_->resources()) {
    const Amount asked = task.request()[resource];
    columns_.push_back({.asked = asked,
                        .is_cpu_key = task.traits.accelerated && resource == cpu_resource(),
                        .is_accelerator_key = task.traits.accelerated && asked > 0 &&
                                              values_->is_accelerator_at(columns_.size())});
  }
}

Rank Ranker::rank(const NodeState& node) const {
  const Occupancy& occupancy = overlay_.at(node);
  const FreeRoom free_room{overlay_, node, view_};
  overlay_.cache().note_effort(effort::kNode);

  Rank rank{.node = &node,
            .jobs = occupancy.jobs,
            .pods = static_cast<std::int32_t>(occupancy.occupants.size())};
  for (const Resources::Entry& request : task_.request()) {
    if (request.name == pods_) {
      continue;
    }
    const Amount free = free_room.of(request.name);
    const Ratio room{
        outlook_ == Outlook::Empty ? nearness(overlay_, task_, node, request, free) : free,
        request.amount};
    if (room < rank.room) {
      rank.room = room;
      rank.tightest = &request.name;
    }
  }
  if (outlook_ != Outlook::Empty) {
    rank.soft_taints = soft_taints_against(*task_.pod.constraints, node.node);
  }
  if (placement_ == Placement::Auto) {
    add_auto_keys(rank, free_room);
  }
  if (unit_ != nullptr) {
    rank.closeness = unit_->closeness_of(node);
  }
  rank.is_reserved = !node.windows.empty() && is_reserved_for(task_, node, overlay_.now());
  rank.holds_app = task_.traits.exclusivity == Exclusivity::App &&
                   std::ranges::any_of(occupancy.occupants, [&](const auto& occupant) {
                     return occupant.task->traits.app == task_.traits.app;
                   });
  return rank;
}

void Ranker::add_auto_keys(Rank& rank, const FreeRoom& free) const {
  overlay_.cache().note_effort(effort::kNode);
  NodeValues::Room before{};
  NodeValues::Room after{};
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const Amount amount = free.of(values_->resources()[column]);
    before[column] = rough(amount);
    after[column] = rough(amount - columns_[column].asked);
    rank.cpu = columns_[column].is_cpu_key ? before[column] : rank.cpu;
    rank.accelerators += columns_[column].is_accelerator_key ? before[column] : 0;
  }
  rank.loss = columns_.empty() ? share_stranded(overlay_, task_, *rank.node, view_)
                               : values_->loss(rank.node->slot, before, after);
}

bool RankOrder::operator()(const Rank& a, const Rank& b) const {
  // Pods that passed filter may have filled a node that still passes. It comes last, even for Pack.
  const bool a_fits = a.room >= Ratio{1, 1};
  const bool b_fits = b.room >= Ratio{1, 1};
  if (a_fits != b_fits) {
    return a_fits;
  }
  if (a.holds_app != b.holds_app) {
    return a.holds_app;
  }
  if (a.closeness != b.closeness) {
    return a.closeness > b.closeness;
  }
  if (a.is_reserved != b.is_reserved) {
    return a.is_reserved;
  }
  if (a.soft_taints != b.soft_taints) {
    return a.soft_taints < b.soft_taints;
  }
  if (a.preference != b.preference) {
    return a.preference > b.preference;
  }
  const auto auto_keys = [](const Rank& rank) {
    return std::tuple{rank.loss.value_or(0), rank.accelerators, rank.cpu};
  };
  if (placement == Placement::Auto && a_fits && auto_keys(a) != auto_keys(b)) {
    return auto_keys(a) < auto_keys(b);
  }
  if (const auto room = a.room <=> b.room; std::is_neq(room)) {
    return placement == Placement::Pack && a_fits ? std::is_lt(room) : std::is_gt(room);
  }
  return std::tie(a.jobs, a.pods, a.node->node.name) < std::tie(b.jobs, b.pods, b.node->node.name);
}

Placement placement_of(const Task& task, const Cache& cache) {
  const QueueState* queue = task.account->queue;
  const Placement chosen = queue == nullptr || !queue->queue.spec.placement
                               ? cache.settings().placement
                               : *queue->queue.spec.placement;
  return chosen == Placement::Auto && !cache.has_accelerators() ? Placement::Spread : chosen;
}

bool has_scored_preference(const Task& task, const Cache& cache) {
  if (!spreads(task, cache)) {
    return false;
  }
  // kube-scheduler spreads these controllers' pods by default, which only Spread agrees with.
  const std::string_view controller = task.pod.controller.kind.view();
  return states_preferences(*task.pod.constraints) || controller == "ReplicaSet" ||
         controller == "StatefulSet" || controller == "ReplicationController";
}

std::size_t nodes_to_pass(const Task& task, const Cache& cache) {
  if (task.traits.exclusivity != Exclusivity::None) {
    return 1;
  }
  if (cache.settings().shortlist == 0 || has_scored_preference(task, cache)) {
    return SIZE_MAX;
  }
  // Given a choice, kube-scheduler's default spreading and image locality would outvote packing.
  return spreads(task, cache) ? cache.settings().shortlist : 1;
}

bool may_stand_in(const Rank& best, const Rank& other, const Cache& cache) {
  return other.closeness >= best.closeness && (other.is_reserved || !best.is_reserved) &&
         (cache.settings().shortlist == 0 || other.loss <= best.loss);
}

}  // namespace muster
