// What the backlog as a whole asks for, and the place of each piece of work in it.
#include <algorithm>

#include "backlog/backlog.hpp"
#include "backlog/quota_ahead.hpp"

namespace muster {

ResourcesByQueue Backlog::hopeless_requests() const {
  ResourcesByQueue requests;
  for (const EquivalenceClass* peers : hopeless_) {
    const Account& account = *peers->head().account;
    if (!peers->key->gated && account.queue != nullptr) {
      Resources asked;
      for (const auto& [shape, count, minimum] : peers->key->sets) {
        asked.add(shape.request, Amount{count} * peers->works.size());
      }
      add_relief(requests, account, nullptr, asked);
    }
  }
  return requests;
}

const ResourcesByQueue& Backlog::least_waiting() const {
  if (least_waiting_) {
    return *least_waiting_;
  }
  ResourcesByQueue& least = least_waiting_.emplace();
  for (const auto& [key, peers] : classes_) {
    const Work& work = peers.head();
    const QueueState* queue = work.account->queue;
    if (queue == nullptr || queue->deserved.empty() || key.terms.never_preempts ||
        !peers.could_run() || work.retry.overran ||
        (peers.verdict && !peers.verdict->user.empty())) {
      continue;
    }
    for (const auto& [resource, deserved] : queue->deserved) {
      Amount asked = 0;
      for (const Task* member : std::span{work.members}.first(work.quorum)) {
        // A pod that would take any model could reclaim each.
        asked += member->charged()[member->traits.model.empty()
                                       ? context_.cache.model_names().plain(resource)
                                       : resource];
      }
      if (asked > 0) {
        least[queue].set(resource, std::min(asked, least[queue].find(resource).value_or(asked)));
      }
    }
  }
  return least;
}

std::int64_t Backlog::reservations_held() const {
  std::int64_t assignments = 0;
  for (const auto& [id, work] : works_) {
    for (const Hold* hold = work->reserved(); hold != nullptr; hold = hold->followers.get()) {
      assignments += std::ranges::count_if(
          hold->pods, [](const Task* task) { return task->state != TaskState::Binding; });
    }
  }
  return assignments;
}

void Backlog::number(Time now) const {
  if (std::exchange(numbered_at_, context_.version()) == context_.version() &&
      now < numbered_when_ + kOrderHolds) {
    return;
  }
  numbered_when_ = now;
  const Order present = order_at(now);
  std::vector<std::pair<SortKey, const Work*>> order;
  QuotaAhead quota;
  for (const auto& [key, peers] : classes_) {
    quota.watch(peers);
    for (const Work* work : peers.works) {
      order.emplace_back(present.key_of(*work), work);
    }
  }
  std::ranges::sort(order, {}, &std::pair<SortKey, const Work*>::first);
  first_by_queue_.clear();
  front_.clear();
  std::size_t place = 0;
  for (const auto& [key, work] : order) {
    work->place = ++place;
    work->ahead = quota.pass(*work);
    if (place <= kFront) {
      front_.push_back(work->id);
    }
    if (const QueueState* queue = work->account->queue) {
      first_by_queue_.try_emplace(queue->name(), work->id);
    }
  }
}

const Work* Backlog::first_in(const Symbol& queue) const {
  const auto found = first_by_queue_.find(queue);
  return found == first_by_queue_.end() ? nullptr : find_work(found->second);
}

}  // namespace muster
