#include "muster/policy/fit/overlay.hpp"

#include <algorithm>
#include <utility>

namespace muster {

bool ModelQuota::allows(const Task& task, const NodeState& node) const {
  return (only.empty() || only == node.model || !task.traits.accelerated) &&
         std::ranges::none_of(limited, [&](const Left& left) {
           return left.name.model == node.model && task.charged()[left.name.resource] > left.amount;
         });
}

const Overlay::Scratch* Overlay::find_in_layers(const NodeState& node) const {
  const Overlay* layer = this;
  while (layer != nullptr && !layer->has_changed(node)) {
    layer = layer->base_;
  }
  return layer == nullptr ? nullptr : &layer->changed_.find(&node)->second;
}

Overlay Overlay::layer() const {
  Overlay above{*cache_};
  above.base_ = this;
  above.now_ = now_;
  above.is_roomier_ = is_roomier_;
  above.roomier_ = roomier_;
  above.neighbours_ = neighbours_;
  above.layout_ = layout_;
  above.model_quota_ = model_quota_;
  return above;
}

Overlay::Scratch& Overlay::edit(const NodeState& node) {
  is_changed_.resize(cache_->nodes().extent());
  is_changed_[node.slot] = true;
  const auto [entry, added] = changed_.try_emplace(&node);
  if (added) {
    entry->second.occupancy = base_ == nullptr ? node.occupancy : base_->at(node);
    entry->second.right = base_ == nullptr ? Right::None : base_->right_on(node);
  }
  neighbours_.note_edit(node);
  return entry->second;
}

std::optional<Footprint> Overlay::home_of(const Task& task) const {
  const auto found = moved_.find(&task);
  if (found == moved_.end()) {
    return base_ == nullptr ? footprint_of(task) : base_->home_of(task);
  }
  if (found->second == nullptr) {
    return std::nullopt;
  }
  return Footprint{.node = const_cast<NodeState*>(found->second), .use = RoomUse::Starving};
}

void Overlay::note_roomier(const NodeState& node) {
  if (!is_roomier(node)) {
    is_roomier_.resize(cache_->nodes().extent());
    is_roomier_[node.slot] = true;
    roomier_.push_back(&node);
  }
}

void Overlay::give_right(const NodeState& node, Right right) {
  Right& held = edit(node).right;
  held = std::max(held, right);
  note_roomier(node);
}

void Overlay::lift(const Task& task) {
  if (const auto footprint = home_of(task)) {
    unplace(task, *footprint->node);
    if (footprint->use != RoomUse::Provisional && footprint->use != RoomUse::Starving) {
      give_right(*footprint->node, Right::Owned);
    }
  }
}

void Overlay::place(const Task& task, const NodeState& node, RoomUse use, Keep keep) {
  edit(node).occupancy.add_planned(task, use, keep);
  neighbours_.note_placed(task);
}

void Overlay::unplace(const Task& task, const NodeState& node) {
  edit(node).occupancy.remove(task);
}

void Overlay::spend_model_quota(const Task& task, const NodeState& node, int sign) {
  for (ModelQuota::Left& left : model_quota_.limited) {
    left.amount -= left.name.model == node.model ? task.charged()[left.name.resource] * sign : 0;
  }
}

void Overlay::assign(const Task& task, const NodeState& node, Outlook outlook) {
  place(task, node, outlook == Outlook::Empty ? RoomUse::NodeBound : RoomUse::Reserved);
  spend_model_quota(task, node, 1);
}

void Overlay::unassign(const Task& task, const NodeState& node) {
  unplace(task, node);
  spend_model_quota(task, node, -1);
}

void Overlay::evict(const Task& task) {
  unplace(task, *task.node);
  place(task, *task.node, RoomUse::Terminating);
  give_right(*task.node, Right::Passed);
}

void Overlay::vacate(const Task& task, const NodeState& node) {
  unplace(task, node);
  note_roomier(node);
}

void Overlay::move(const Task& task, const NodeState* node, Keep keep) {
  if (const auto home = home_of(task)) {
    vacate(task, *home->node);
  }
  moved_[&task] = node;
  if (node != nullptr) {
    place(task, *node, RoomUse::Starving, keep);
  }
}

Overlay without(const Cache& cache, const Members& members) {
  Overlay overlay{cache};
  for (const Task* member : members) {
    overlay.lift(*member);
  }
  return overlay;
}

}  // namespace muster
