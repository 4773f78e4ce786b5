#include "victim_set.hpp"

#include <algorithm>
#include <unordered_set>

#include "muster/cache/effort.hpp"

namespace muster {
namespace {

/// A scan of this many victims costs about as much as one comparison.
constexpr std::size_t kVictimsScanned = 32;

}  // namespace

Members job_of(const Cache& cache, const Task& first) {
  Members job{&first};
  std::unordered_set<const Task*> seen{&first};
  std::unordered_set<const Group*> groups;
  const auto add = [&](const auto& tasks) {
    for (const Task* task : tasks) {
      if (task->state == TaskState::Bound && !task->evicting && seen.insert(task).second) {
        job.push_back(task);
      }
    }
  };
  if (const auto* siblings = cache.workloads().job_tasks(first.traits.job)) {
    add(*siblings);
  }
  // The list grows meanwhile: an owned pod may be in a group, or own pods itself.
  for (std::size_t next = 0; next < job.size();) {
    const Task& task = *job[next++];
    if (task.group != nullptr && groups.insert(task.group).second) {
      add(task.group->tasks);
    }
    if (const auto* owned = cache.workloads().dependents(task)) {
      add(*owned);
    }
  }
  cache.note_effort(job.size() * effort::kPod);
  return job;
}

bool is_driver(const Cache& cache, const Task& task) {
  return task.traits.labelled_driver || cache.workloads().dependents(task) != nullptr;
}

Amount VictimSet::freed(const NodeState& node, const Symbol& resource) const {
  return amount_in(freed_, &node, resource);
}

Amount VictimSet::taken(const QueueState& level, const Symbol& resource) const {
  return amount_in(taken_by_queue_, &level, resource);
}

bool VictimSet::is_below_minimum(const Task& member, std::int32_t further) const {
  const Group& group = *member.group;
  const Symbol& role = member.inherited->role;
  std::int32_t lost = further;
  std::int32_t lost_of_role = further;
  if (const auto loss = losses_.find(&group); loss != losses_.end()) {
    lost += loss->second.members;
    lost_of_role += loss->second.by_role.contains(role) ? loss->second.by_role.at(role) : 0;
  }
  return group.standing() - lost < std::max(group.quorum(), group.run.size) ||
         (group.is_job() && group.margin_of(role) < lost_of_role);
}

bool VictimSet::would_break_group(const Task& task) const {
  return task.group != nullptr && is_below_minimum(task, 1);
}

bool VictimSet::is_past_budget(const Task& task) const {
  return cache_->budgets_protect(task.pod,
                                 [&](const Budget& budget) { return allowance_of(budget) + 1; });
}

void VictimSet::take(const Task& task) {
  if (!would_break_group(task) && !is_driver(*cache_, task)) {
    victims_.push_back({.task = &task});
    count(task, 1);
    return;
  }
  for (const Task* member : job_of(*cache_, task)) {
    if (!has(*member)) {
      victims_.push_back({.task = member, .breaker = &task, .chosen = member == &task});
      count(*member, 1);
    } else if (Victim& earlier = *std::ranges::find(victims_, member, &Victim::task);
               earlier.breaker == nullptr) {
      earlier.breaker = &task;
    }
  }
}

void VictimSet::truncate(std::size_t size) {
  while (victims_.size() > size) {
    const Victim last = victims_.back();
    victims_.pop_back();
    count(*last.task, -1);
    if (last.breaker == last.task) {
      cache_->note_effort(victims_.size() / kVictimsScanned);
      for (Victim& earlier : victims_) {
        earlier.breaker = earlier.breaker == last.task ? nullptr : earlier.breaker;
      }
    }
  }
}

void VictimSet::put_back(std::size_t from, const Suffices& suffices) {
  // A group that was broken by itself may belong to a driver that was taken later.
  std::unordered_set<const Task*> driverless;
  for (std::size_t position = victims_.size(); position-- > from;) {
    const Victim victim = victims_[position];
    if (victim.breaker == victim.task) {
      if (!driverless.contains(victim.task) && !put_back_job(from, victim.breaker, suffices)) {
        const Members job = job_of(*cache_, *victim.task);
        driverless.insert(job.begin(), job.end());
      }
    } else if (victim.breaker == nullptr && has(*victim.task)) {
      try_sparing(*victim.task, suffices);
    }
  }
  const auto spared = std::ranges::remove_if(
      std::span{victims_}.subspan(from), [&](const Victim& victim) { return !has(*victim.task); });
  victims_.resize(victims_.size() - spared.size());
}

bool VictimSet::try_sparing(const Task& task, const Suffices& suffices) {
  count(task, -1);
  const bool spared = suffices(task);
  if (!spared) {
    count(task, 1);
  }
  return spared;
}

/// Spares these members in turn, and keeps that only if the ones still needed leave the job whole.
bool VictimSet::try_mending(const Members& job, const Members& order, const Suffices& suffices) {
  Members spared;
  for (const Task* task : order) {
    if (try_sparing(*task, suffices)) {
      spared.push_back(task);
    }
  }
  const bool whole = std::ranges::none_of(job, [&](const Task* task) {
    return has(*task) &&
           (is_driver(*cache_, *task) || (task->group != nullptr && is_below_minimum(*task, 0)));
  });
  if (!whole) {
    for (const Task* task : spared) {
      count(*task, 1);
    }
  }
  return whole;
}

bool VictimSet::put_back_job(std::size_t from, const Task* breaker, const Suffices& suffices) {
  cache_->note_effort(victims_.size() / kVictimsScanned);
  Members job;
  Members order;
  for (std::size_t position = victims_.size(); position-- > 0;) {
    if (const Victim& victim = victims_[position]; victim.breaker == breaker) {
      job.push_back(victim.task);
      if (position >= from) {
        order.push_back(victim.task);
      }
    }
  }
  // Sparing small members first leaves the fewest needed, which the job may be able to lose.
  const auto mends_by_size = [&](const Resources::Entry& resource) {
    const auto keys = [&](const Task* task) {
      return std::pair{!is_driver(*cache_, *task), task->request()[resource.name]};
    };
    if (std::ranges::is_sorted(order, {}, keys)) {
      return false;
    }
    std::ranges::stable_sort(order, {}, keys);
    return try_mending(job, order, suffices);
  };
  if (!try_mending(job, order, suffices) &&
      std::ranges::none_of(breaker->request(), mends_by_size)) {
    return false;
  }
  for (Victim& victim : victims_) {
    if (victim.breaker == breaker) {
      victim = {.task = victim.task};
    }
  }
  return true;
}

void VictimSet::count(const Task& task, int sign) {
  cache_->note_effort(effort::kChange);
  const Resources& request = task.charged();
  if (sign > 0) {
    taken_.insert(&task);
  } else {
    taken_.erase(&task);
  }
  freed_[task.node].add(task.request(), sign);
  count_budgets(task, sign);

  Resources relief;
  if (task.group == nullptr) {
    relief.add(request, sign);
  } else {
    GroupLoss& loss = losses_[task.group];
    relief -= relief_from(*task.group, loss);
    loss.members += sign;
    loss.by_role[task.inherited->role] += sign;
    loss.request.add(request, sign);
    relief += relief_from(*task.group, loss);
  }
  const QueueState* queue = task.account->queue;
  for (const QueueState* level = queue == nullptr ? &cache_->queues().cluster() : queue;
       level != nullptr; level = level->parent) {
    taken_by_queue_[level].add(request, sign);
  }
  add_relief(relief_, *task.account, task.node, relief);
}

Resources VictimSet::relief_from(const Group& group, const GroupLoss& loss) const {
  if (loss.members == 0) {
    return {};
  }
  const MemberCounts& counts = group.counts;
  if (counts.staying() == loss.members) {
    return loss.request + group.extra_quota.total({Charge::FloorLater});
  }
  const Resources above_floor = excess(counts.usage.total(used_at(Horizon::Later)), group.floor());
  return loss.request - excess(loss.request, above_floor);
}

std::int64_t& VictimSet::allowance_of(const Budget& budget) const {
  const auto [entry, added] = allowances_.try_emplace(&budget, budget.disruptions_allowed);
  if (added) {
    // Evictions that are under way are not in its status yet.
    cache_->note_effort(cache_->evicting().size() * effort::kComparison);
    const auto under_way = std::ranges::count_if(cache_->evicting(), [&](const Task* task) {
      return std::ranges::count(cache_->budgets_of(task->pod), &budget) > 0;
    });
    entry->second = std::max<std::int64_t>(entry->second - under_way, 0);
  }
  return entry->second;
}

void VictimSet::count_budgets(const Task& task, int sign) {
  for (const Budget* budget : cache_->budgets_of(task.pod)) {
    std::int64_t& allowance = allowance_of(*budget);
    violations_ -= std::max<std::int64_t>(0, -allowance);
    allowance -= sign;
    violations_ += std::max<std::int64_t>(0, -allowance);
  }
}

}  // namespace muster
