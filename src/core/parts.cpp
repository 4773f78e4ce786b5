#include "parts.hpp"

#include <algorithm>
#include <unordered_set>

namespace muster {
namespace {

template <typename Item, typename Key>
void drop_repeats(std::vector<Item*>& items, Key key) {
  std::ranges::sort(items, {}, key);
  items.erase(std::ranges::unique(items).begin(), items.end());
}

}  // namespace

template <typename Item>
void Parts::show(const std::vector<Item*>& items, void (Part::*hook)(Item&)) const {
  for (Item* item : items) {
    for (Part* part : context.parts) {
      (part->*hook)(*item);
    }
  }
}

void Parts::review_queue(const Symbol& name) const {
  for (Part* part : context.parts) {
    part->review_queue(name);
  }
}

void Parts::advance(Step step) {
  for (Part* part : context.parts) {
    if (part->step() == step) {
      part->advance();
      absorb();
    }
  }
}

void Parts::absorb() {
  Cache& cache = context.cache;
  if (!context.synced) {
    cache.take_changes();
    cache.collect();
    return;
  }
  std::vector<NodeState*> freed;
  std::vector<NodeState*> room_shrank;
  std::vector<Account*> quota_freed;
  bool nodes = false;
  while (true) {
    for (const std::uint64_t round : evictor.take_abandoned()) {
      reservations.on_abandoned(round);
    }
    if (cache.has_changes()) {
      const Changes changes = cache.take_changes();
      context.nodes_epoch += changes.nodes ? 1 : 0;
      nodes |= changes.nodes;
      freed.insert(freed.end(), changes.room_grew.begin(), changes.room_grew.end());
      room_shrank.insert(room_shrank.end(), changes.room_shrank.begin(), changes.room_shrank.end());
      quota_freed.insert(quota_freed.end(), changes.quota_freed.begin(), changes.quota_freed.end());
      review(changes);
    } else if (!rules_changed_.empty()) {
      review_rules();
    } else if (!room_shrank.empty()) {
      drop_repeats(room_shrank, &NodeState::slot);
      for (const NodeState* node : std::exchange(room_shrank, {})) {
        reservations.check_reservations(*node);
      }
    } else if (!changed_groups_.empty()) {
      show(std::exchange(changed_groups_, {}), &Part::conclude);
    } else {
      break;
    }
  }
  offer(std::move(freed), std::move(quota_freed), nodes);
  for (const Symbol& name : cache.take_restated_queues()) {
    review_queue(name);
  }
  cache.collect();
}

void Parts::touch_where_rules_changed(const Changes& changes) {
  if (!changes.all_rules_changed && changes.rules_changed.empty() && changes.apps.empty()) {
    return;
  }
  const std::unordered_set accounts(changes.rules_changed.begin(), changes.rules_changed.end());
  const std::unordered_set apps(changes.apps.begin(), changes.apps.end());
  const auto has_new_rules = [&](const Task* task) {
    return accounts.contains(task->account) || apps.contains(task->traits.app);
  };
  for (Work* work : backlog.works()) {
    if (changes.all_rules_changed || accounts.contains(work->account) ||
        (work->whole_group ? std::ranges::any_of(work->group->tasks, has_new_rules)
                           : has_new_rules(work->members.front()))) {
      reservations.touch(*work);
      rules_changed_.push_back(work->id);
    }
  }
}

void Parts::review(const Changes& changes) {
  touch_where_rules_changed(changes);
  for (Part* part : context.parts) {
    part->review_changes(changes);
  }
  show(changes.tasks, &Part::review_task);
  show(changes.groups, &Part::review_group);
  changed_groups_.insert(changed_groups_.end(), changes.groups.begin(), changes.groups.end());
  show(changes.tasks, &Part::follow_up);
}

void Parts::review_rules() {
  for (const WorkloadId id : std::exchange(rules_changed_, {})) {
    if (Work* work = backlog.find_work(id)) {
      reservations.check_quota(*work);
      if (work->peers != nullptr) {
        work->peers->search_due = true;
        backlog.mark_due(*work->peers);
      }
    }
  }
}

/// Has the work that these nodes and this quota might let in looked at again.
void Parts::offer(std::vector<NodeState*> freed, std::vector<Account*> quota_freed, bool resized) {
  drop_repeats(freed, &NodeState::slot);
  for (const NodeState* node : freed) {
    for (const auto& occupant : node->occupancy.occupants) {
      const bool waits_here = occupant.use == RoomUse::Awaited || occupant.use == RoomUse::Starving;
      if (const Work* work = waits_here ? backlog.owner_of(*occupant.task) : nullptr;
          work != nullptr && work->peers != nullptr) {
        backlog.mark_due(*work->peers);
      }
    }
  }
  if (!freed.empty()) {
    backlog.on_freed(freed);
  }
  drop_repeats(quota_freed, std::identity{});
  for (const Account* account : quota_freed) {
    backlog.on_quota_freed(account->queue);
    backlog.on_share_freed(*account);
  }
  if (resized) {
    backlog.on_quota_freed(nullptr);
  }
}

void Parts::settle() {
  absorb();
  const Slice slice{context.cache};
  while (context.active() && !slice.is_spent()) {
    if (backlog.has_due()) {
      admitter.serve_next();
    } else {
      admitter.end_pass();
      if (!context.cache.has_changes() && !backlog.has_due()) {
        break;
      }
    }
    absorb();
  }
  behind_ = backlog.has_due();
}

void Parts::settle_for_verb() {
  context.last_verb = context.now;
  behind_ ? absorb() : settle();
}

std::string Parts::unavailable(bool dry_run) const {
  if (!context.synced) {
    return "muster: the cache has not synced yet";
  }
  if (!context.leading && !dry_run) {
    return "muster: this replica is a standby" +
           (context.leader.empty() ? "" : "; the leader is " + context.leader);
  }
  return "";
}

}  // namespace muster
