#include "backlog/backlog.hpp"

#include <algorithm>
#include <utility>

#include "muster/policy/fit.hpp"

namespace muster {
namespace {

/// With more freed nodes than this, a lane is simply planned again.
constexpr std::size_t kMostHints = 32;

/// A bound that no pod with this request can beat, whoever it is.
bool has_free_room(const NodeState& node, const Resources& request) {
  constexpr RoomUses kTaken{RoomUse::NodeBound, RoomUse::Firm};
  return std::ranges::all_of(request, [&](const Resources::Entry& asked) {
    const auto& row = node.occupancy.ledger[asked.name];
    return row.sum(kTaken) + asked.amount <= row[RoomUse::Allocatable];
  });
}

/// Whether work that holds nothing is still past the limit that stopped it.
bool is_plainly_over(const EquivalenceClass& peers, const QueueState& level) {
  const Refusal& verdict = *peers.verdict;
  return verdict.rule == Rule::Quota && peers.key->solo == 0 && peers.key->within.empty() &&
         level.usage[verdict.resource].sum(used_at(Horizon::Now)) + verdict.request > verdict.limit;
}

}  // namespace

SortKey EquivalenceClass::sort_key_of(const Work& work) const {
  const bool by_share = key->tier == SortKey::Tier::New;
  return {.tier = key->tier,
          .share = by_share ? share_of(work.account().queue) : Ratio{},
          .negated_priority = -std::int64_t{key->priority},
          .created = work.created,
          .serial = work.serial};
}

Work& Backlog::make_work(const void* subject, Time created) {
  auto& work = works_[subject];
  if (!work) {
    work = std::make_unique<Work>(
        Work{.serial = ++serial_, .created = created, .since = context_.now});
  }
  return *work;
}

Work& Backlog::work_of(Task& task) {
  Work& work = make_work(&task, task.pod.created);
  work.task = &task;
  work.members = {&task};
  work.needed = 1;
  return work;
}

Work& Backlog::work_of(Group& group) {
  Work& work = make_work(&group, {});
  work.group = &group;
  return work;
}

Work* Backlog::find_work(const void* subject) const {
  const auto found = works_.find(subject);
  return found == works_.end() ? nullptr : found->second.get();
}

const Work* Backlog::owner_of(const Task& task) const {
  const Work* own = find(task);
  return own != nullptr || task.group == nullptr ? own : find(*task.group);
}

Work* Backlog::owner_of(const Task& task) {
  Work* own = find(task);
  return own != nullptr || task.group == nullptr ? own : find(*task.group);
}

std::vector<Work*> Backlog::works() {
  std::vector<Work*> all;
  all.reserve(works_.size());
  for (const auto& [subject, work] : works_) {
    all.push_back(work.get());
  }
  std::ranges::sort(all, {}, &Work::serial);
  return all;
}

void Backlog::erase(Work& work) {
  leave(work);
  works_.erase(subject_of(work));
}

EquivalenceClass::Key Backlog::key_of(const Work& work) const {
  const Members first = work.first_members();
  EquivalenceClass::Key key{.account = work.account().key,
                            .group = work.group != nullptr,
                            .gated = work.gated(),
                            .needed = work.needed};
  if (work.owed_room || work.has(ReservationKind::Awaited)) {
    key.tier = SortKey::Tier::OwedRoom;
  } else if (work.stage == Stage::Finishing) {
    key.tier = SortKey::Tier::Finishing;
  }
  key.priority = first.empty() ? 0 : first.front()->pod.priority;
  for (const Task* member : first) {
    key.priority = std::min(key.priority, member->pod.priority);
    key.never_preempts |= member->pod.never_preempts;
  }
  const Group* group = work.any_group();
  if (group != nullptr && (group->has_member_on_node() || group->admission != Admission::None)) {
    key.within = group->full_name;
  } else if (group != nullptr) {
    key.floor = group->floor();
  }
  if (key.tier != SortKey::Tier::New || work.reserved || work.starving ||
      work.retry.barred_at_epoch || work.retry.starved_at != Time::min()) {
    key.solo = work.serial;
  }
  for (const Members& alike : group_by_shape(context_.cache, work.members)) {
    key.shapes.emplace_back(shape_of(context_.cache, *alike.front()), alike.size());
  }
  return key;
}

void Backlog::join(Work& work) {
  EquivalenceClass::Key key = key_of(work);
  Time created = work.created;
  if (const Group* group = work.group) {
    created = group->object() != nullptr ? group->object()->created
                                         : (*group->tasks.begin())->pod.created;
  }
  if (work.peers == nullptr || *work.peers->key != key || created != work.created) {
    const bool took_turns = work.peers != nullptr && work.peers->takes_turns;
    leave(work);
    work.created = created;
    const auto entry = classes_.try_emplace(std::move(key)).first;
    work.peers = &entry->second;
    work.peers->key = &entry->first;
    work.peers->works.insert(&work);
    work.peers->takes_turns |= took_turns;
    numbered_at_.reset();
  }
  if (&work.peers->head() == &work) {
    on_new_head(*work.peers);
  }
}

void Backlog::on_new_head(EquivalenceClass& peers) {
  peers.samples.clear();
  for (const Members& alike : group_by_shape(context_.cache, peers.head().members)) {
    peers.samples.push_back(alike.front());
  }
  if (peers.key->solo != 0 || !peers.key->within.empty()) {
    peers.hints.reset();
  }
  set_due(peers);
}

void Backlog::leave(Work& work) {
  EquivalenceClass* peers = std::exchange(work.peers, nullptr);
  if (peers == nullptr) {
    return;
  }
  numbered_at_.reset();
  peers->works.erase(&work);
  if (peers->due) {
    due_.erase(*std::exchange(peers->due, std::nullopt));
  }
  if (!peers->works.empty()) {
    // Its new head may be gone too, and not reviewed yet, so that is read when it is served.
    peers->samples.clear();
    peers->due = SortKey{.tier = SortKey::Tier::OwedRoom,
                         .negated_priority = INT64_MIN,
                         .serial = peers->head().serial};
    due_.emplace(*peers->due, peers);
    return;
  }
  unpark(*peers);
  if (peers->sweep_position) {
    sweep_.erase(*peers->sweep_position);
  }
  classes_.erase(classes_.find(*peers->key));
}

void Backlog::set_due(EquivalenceClass& peers) {
  if (peers.due) {
    due_.erase(*peers.due);
  }
  peers.due = peers.sort_key();
  due_.emplace(*peers.due, &peers);
}

void Backlog::mark_due(EquivalenceClass& peers) {
  peers.hints.reset();
  set_due(peers);
}

void Backlog::mark_all_due() {
  for (auto& [key, peers] : classes_) {
    peers.search_due = true;
    mark_due(peers);
  }
}

void Backlog::on_freed(std::span<NodeState* const> nodes) {
  for (const auto& [request, classes] : by_request_) {
    for (const NodeState* node : nodes) {
      if (!has_free_room(*node, request)) {
        continue;
      }
      for (EquivalenceClass* peers : classes) {
        hint(*peers, *node);
      }
    }
  }
}

void Backlog::hint(EquivalenceClass& peers, const NodeState& node) {
  if (!peers.hints) {
    return;  // it is due, and will look at every node
  }
  const Overlay as_is{context_.cache};
  const auto fits = [&](const Task* sample) {
    return !fit_on_any(
        as_is, {.task = sample, .outlook = Outlook::Plan, .precedence = peers.precedence}, node);
  };
  if (peers.hints->size() == kMostHints || peers.samples.empty()) {
    mark_due(peers);
  } else if (std::ranges::any_of(peers.samples, fits)) {
    peers.hints->push_back(node.node.name);
    set_due(peers);
  }
}

void Backlog::on_relieved(const QueueState* queue) {
  for (const QueueState* level = queue == nullptr ? &context_.cache.queues().cluster() : queue;
       level != nullptr; level = level->parent) {
    const auto parked = short_of_quota_.find(level->name());
    if (parked == short_of_quota_.end()) {
      continue;
    }
    for (EquivalenceClass* peers : parked->second) {
      if (!is_plainly_over(*peers, *level)) {
        set_due(*peers);
      }
    }
  }
}

EquivalenceClass* Backlog::first_due() {
  // Serving work raises its queue's share, so a lane's turn may have moved back since it was set.
  while (!due_.empty()) {
    EquivalenceClass& peers = *due_.begin()->second;
    if (peers.samples.empty() && !peers.head().members.empty()) {
      on_new_head(peers);
    } else if (peers.sort_key() != *peers.due) {
      set_due(peers);
    } else {
      return &peers;
    }
  }
  return nullptr;
}

void Backlog::unpark(EquivalenceClass& peers) {
  if (short_of_room_.erase(&peers) > 0) {
    for (const auto& [shape, count] : peers.key->shapes) {
      const auto alike = by_request_.find(shape.request);
      if (alike != by_request_.end() && alike->second.erase(&peers) > 0 && alike->second.empty()) {
        by_request_.erase(alike);
      }
    }
  }
  left_open_.erase(&peers);
  hopeless_.erase(&peers);
  if (peers.short_queue) {
    auto& parked = short_of_quota_[*peers.short_queue];
    parked.erase(&peers);
    if (parked.empty()) {
      short_of_quota_.erase(*peers.short_queue);
    }
  }
}

void Backlog::park(EquivalenceClass& peers, std::optional<Refusal> verdict,
                   const QuotaShortage* shortage, bool short_of_room) {
  unpark(peers);
  if (peers.due) {
    due_.erase(*std::exchange(peers.due, std::nullopt));
  }
  peers.verdict = std::move(verdict);
  peers.takes_turns |= peers.verdict.has_value();
  if (!peers.takes_turns) {
    left_open_.insert(&peers);
  }
  peers.short_of_room = short_of_room;
  peers.short_queue.reset();
  peers.hints.reset();
  if (short_of_room) {
    short_of_room_.insert(&peers);
    for (const auto& [shape, count] : peers.key->shapes) {
      by_request_[shape.request].insert(&peers);
    }
    peers.hints.emplace();
  }
  if (shortage == nullptr) {
    return;
  }
  peers.short_queue = shortage->level->name();
  short_of_quota_[*peers.short_queue].insert(&peers);
  if (shortage->hopeless && !shortage->level->is_cluster()) {  // the cluster may grow
    hopeless_.insert(&peers);
  }
}

void Backlog::have_open_classes_take_turns() {
  for (EquivalenceClass* peers : std::exchange(left_open_, {})) {
    peers->takes_turns = true;
    mark_due(*peers);
  }
}

void Backlog::start_sweep() {
  std::vector<std::pair<SortKey, EquivalenceClass*>> order;
  order.reserve(classes_.size());
  for (auto& [key, peers] : classes_) {
    order.emplace_back(peers.sort_key(), &peers);
  }
  std::ranges::sort(order, {}, [](const auto& entry) { return entry.first; });
  for (const auto& [sort_key, peers] : order) {
    peers->sweep_position = std::ssize(sweep_);
    sweep_.emplace(*peers->sweep_position, peers);
  }
}

void Backlog::sweep_first(EquivalenceClass& peers) {
  if (peers.sweep_position) {
    sweep_.erase(*peers.sweep_position);
  }
  // Ahead of the sweep proper, by priority and then by arrival.
  constexpr std::int64_t kStep = std::int64_t{1} << 28;
  constexpr std::int64_t kBelowEveryPriority = std::int64_t{1} << 32;
  std::int64_t position = -(peers.key->priority + kBelowEveryPriority) * kStep;
  const auto after = sweep_.lower_bound(position + kStep);
  position = after == sweep_.begin() ? position : std::max(position, std::prev(after)->first + 1);
  peers.sweep_position = position;
  sweep_.emplace(position, &peers);
}

EquivalenceClass& Backlog::take_swept() {
  EquivalenceClass& peers = *sweep_.extract(sweep_.begin()).mapped();
  peers.sweep_position.reset();
  return peers;
}

ResourcesByQueue Backlog::hopeless_requests() const {
  ResourcesByQueue requests;
  for (const EquivalenceClass* peers : hopeless_) {
    const QueueState* queue = peers->key->gated ? nullptr : peers->head().account().queue;
    for (const QueueState* level = queue; level != nullptr; level = level->parent) {
      for (const auto& [shape, count] : peers->key->shapes) {
        requests[level].add(shape.request, Amount{count} * peers->works.size());
      }
    }
  }
  return requests;
}

ResourcesByQueue Backlog::least_waiting() const {
  ResourcesByQueue least;
  for (const auto& [key, peers] : classes_) {
    const Work& work = peers.head();
    const QueueState* queue = work.account().queue;
    if (queue == nullptr || queue->deserved.empty() || key.never_preempts || peers.never_fits) {
      continue;
    }
    for (const auto& [resource, deserved] : queue->deserved) {
      Amount asked = 0;
      for (const Task* member : std::span{work.members}.first(work.needed)) {
        asked += member->pod.request[resource];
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
  for (const auto& [subject, work] : works_) {
    if (work->reserved) {
      assignments += std::ranges::count_if(work->reserved->tasks, [](const Task* task) {
        return task->state != TaskState::Binding;
      });
    }
  }
  return assignments;
}

void Backlog::number() const {
  if (std::exchange(numbered_at_, context_.version()) == context_.version()) {
    return;
  }
  std::vector<std::pair<SortKey, const Work*>> order;
  for (const auto& [key, peers] : classes_) {
    SortKey sort_key = peers.sort_key();
    for (const Work* work : peers.works) {
      sort_key.created = work->created;
      sort_key.serial = work->serial;
      order.emplace_back(sort_key, work);
    }
  }
  std::ranges::sort(order, {}, [](const auto& entry) { return entry.first; });
  first_by_queue_.clear();
  std::size_t place = 0;
  for (const auto& [sort_key, work] : order) {
    work->place = ++place;
    if (const QueueState* queue = work->account().queue) {
      first_by_queue_.try_emplace(queue->name(), subject_of(*work));
    }
  }
}

const Work* Backlog::first_in(const Symbol& queue) const {
  const auto found = first_by_queue_.find(queue);
  return found == first_by_queue_.end() ? nullptr : find_work(found->second);
}

}  // namespace muster
