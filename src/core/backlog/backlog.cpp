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
  constexpr Stakes kTaken{Stake::Pinned, Stake::Firm};
  return std::ranges::all_of(request, [&](const Resources::Entry& asked) {
    const auto& row = node.occupancy.ledger[asked.name];
    return row.sum(kTaken) + asked.amount <= row[Stake::Allocatable];
  });
}

/// Whether work that holds nothing is still past the limit that stopped it.
bool is_plainly_over(const Lane& lane, const QueueState& level) {
  const Refusal& verdict = *lane.verdict;
  return verdict.rule == Rule::Quota && lane.key->solo == 0 && lane.key->within.empty() &&
         level.usage[verdict.resource].sum(used_at(Horizon::Now)) + verdict.request > verdict.limit;
}

}  // namespace

Turn Lane::turn_of(const Work& work) const {
  const bool by_share = key->tier == Turn::Tier::New;
  return {.tier = key->tier,
          .share = by_share ? share_of(work.account().queue) : Ratio{},
          .lowliness = -std::int64_t{key->priority},
          .created = work.created,
          .serial = work.serial};
}

Work& Line::make_work(const void* subject, Time created) {
  auto& work = works_[subject];
  if (!work) {
    work = std::make_unique<Work>(
        Work{.serial = ++serial_, .created = created, .since = context_.now});
  }
  return *work;
}

Work& Line::work_of(Task& task) {
  Work& work = make_work(&task, task.pod.created);
  work.task = &task;
  work.members = {&task};
  work.needed = 1;
  return work;
}

Work& Line::work_of(Group& group) {
  Work& work = make_work(&group, {});
  work.group = &group;
  return work;
}

Work* Line::find_work(const void* subject) const {
  const auto found = works_.find(subject);
  return found == works_.end() ? nullptr : found->second.get();
}

const Work* Line::owner_of(const Task& task) const {
  const Work* own = find(task);
  return own != nullptr || task.group == nullptr ? own : find(*task.group);
}

Work* Line::owner_of(const Task& task) {
  Work* own = find(task);
  return own != nullptr || task.group == nullptr ? own : find(*task.group);
}

std::vector<Work*> Line::works() {
  std::vector<Work*> all;
  all.reserve(works_.size());
  for (const auto& [subject, work] : works_) {
    all.push_back(work.get());
  }
  std::ranges::sort(all, {}, &Work::serial);
  return all;
}

void Line::erase(Work& work) {
  leave(work);
  works_.erase(subject_of(work));
}

Lane::Key Line::key_of(const Work& work) const {
  const Members first = work.first_members();
  Lane::Key key{.account = work.account().key,
                .group = work.group != nullptr,
                .gated = work.gated(),
                .needed = work.needed};
  if (work.heir || work.has(SeatKind::Awaited)) {
    key.tier = Turn::Tier::Heir;
  } else if (work.stage == Stage::Finishing) {
    key.tier = Turn::Tier::Finishing;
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
  if (key.tier != Turn::Tier::New || work.reservation || work.starving ||
      work.setbacks.barred_at_epoch || work.setbacks.starved_at != Time::min()) {
    key.solo = work.serial;
  }
  for (const Members& alike : group_by_shape(context_.cache, work.members)) {
    key.shapes.emplace_back(shape_of(context_.cache, *alike.front()), alike.size());
  }
  return key;
}

void Line::join(Work& work) {
  Lane::Key key = key_of(work);
  Time created = work.created;
  if (const Group* group = work.group) {
    created = group->object() != nullptr ? group->object()->created
                                         : (*group->tasks.begin())->pod.created;
  }
  if (work.lane == nullptr || *work.lane->key != key || created != work.created) {
    const bool took_turns = work.lane != nullptr && work.lane->takes_turns;
    leave(work);
    work.created = created;
    const auto entry = lanes_.try_emplace(std::move(key)).first;
    work.lane = &entry->second;
    work.lane->key = &entry->first;
    work.lane->works.insert(&work);
    work.lane->takes_turns |= took_turns;
    numbered_at_.reset();
  }
  if (&work.lane->head() == &work) {
    on_new_head(*work.lane);
  }
}

void Line::on_new_head(Lane& lane) {
  lane.samples.clear();
  for (const Members& alike : group_by_shape(context_.cache, lane.head().members)) {
    lane.samples.push_back(alike.front());
  }
  if (lane.key->solo != 0 || !lane.key->within.empty()) {
    lane.hints.reset();
  }
  set_due(lane);
}

void Line::leave(Work& work) {
  Lane* lane = std::exchange(work.lane, nullptr);
  if (lane == nullptr) {
    return;
  }
  numbered_at_.reset();
  lane->works.erase(&work);
  if (lane->due) {
    due_.erase(*std::exchange(lane->due, std::nullopt));
  }
  if (!lane->works.empty()) {
    // Its new head may be gone too, and not reviewed yet, so that is read when it is served.
    lane->samples.clear();
    lane->due =
        Turn{.tier = Turn::Tier::Heir, .lowliness = INT64_MIN, .serial = lane->head().serial};
    due_.emplace(*lane->due, lane);
    return;
  }
  unpark(*lane);
  if (lane->sweep_position) {
    sweep_.erase(*lane->sweep_position);
  }
  lanes_.erase(lanes_.find(*lane->key));
}

void Line::set_due(Lane& lane) {
  if (lane.due) {
    due_.erase(*lane.due);
  }
  lane.due = lane.turn();
  due_.emplace(*lane.due, &lane);
}

void Line::mark_due(Lane& lane) {
  lane.hints.reset();
  set_due(lane);
}

void Line::mark_all_due() {
  for (auto& [key, lane] : lanes_) {
    lane.search_due = true;
    mark_due(lane);
  }
}

void Line::on_freed(std::span<NodeState* const> nodes) {
  for (const auto& [request, lanes] : by_request_) {
    for (const NodeState* node : nodes) {
      if (!has_free_room(*node, request)) {
        continue;
      }
      for (Lane* lane : lanes) {
        hint(*lane, *node);
      }
    }
  }
}

void Line::hint(Lane& lane, const NodeState& node) {
  if (!lane.hints) {
    return;  // it is due, and will look at every node
  }
  const Overlay as_is{context_.cache};
  const auto fits = [&](const Task* sample) {
    return !check_seat(
        as_is, {.task = sample, .outlook = Outlook::Plan, .precedence = lane.precedence}, node);
  };
  if (lane.hints->size() == kMostHints || lane.samples.empty()) {
    mark_due(lane);
  } else if (std::ranges::any_of(lane.samples, fits)) {
    lane.hints->push_back(node.node.name);
    set_due(lane);
  }
}

void Line::on_relieved(const QueueState* queue) {
  for (const QueueState* level = queue == nullptr ? &context_.cache.queues().cluster() : queue;
       level != nullptr; level = level->parent) {
    const auto parked = short_of_quota_.find(level->name());
    if (parked == short_of_quota_.end()) {
      continue;
    }
    for (Lane* lane : parked->second) {
      if (!is_plainly_over(*lane, *level)) {
        set_due(*lane);
      }
    }
  }
}

Lane* Line::first_due() {
  // Serving work raises its queue's share, so a lane's turn may have moved back since it was set.
  while (!due_.empty()) {
    Lane& lane = *due_.begin()->second;
    if (lane.samples.empty() && !lane.head().members.empty()) {
      on_new_head(lane);
    } else if (lane.turn() != *lane.due) {
      set_due(lane);
    } else {
      return &lane;
    }
  }
  return nullptr;
}

void Line::unpark(Lane& lane) {
  if (short_of_room_.erase(&lane) > 0) {
    for (const auto& [shape, count] : lane.key->shapes) {
      const auto alike = by_request_.find(shape.request);
      if (alike != by_request_.end() && alike->second.erase(&lane) > 0 && alike->second.empty()) {
        by_request_.erase(alike);
      }
    }
  }
  left_open_.erase(&lane);
  hopeless_.erase(&lane);
  if (lane.short_queue) {
    auto& parked = short_of_quota_[*lane.short_queue];
    parked.erase(&lane);
    if (parked.empty()) {
      short_of_quota_.erase(*lane.short_queue);
    }
  }
}

void Line::park(Lane& lane, std::optional<Refusal> verdict, const Shortage* shortage,
                bool short_of_room) {
  unpark(lane);
  if (lane.due) {
    due_.erase(*std::exchange(lane.due, std::nullopt));
  }
  lane.verdict = std::move(verdict);
  lane.takes_turns |= lane.verdict.has_value();
  if (!lane.takes_turns) {
    left_open_.insert(&lane);
  }
  lane.short_of_room = short_of_room;
  lane.short_queue.reset();
  lane.hints.reset();
  if (short_of_room) {
    short_of_room_.insert(&lane);
    for (const auto& [shape, count] : lane.key->shapes) {
      by_request_[shape.request].insert(&lane);
    }
    lane.hints.emplace();
  }
  if (shortage == nullptr) {
    return;
  }
  lane.short_queue = shortage->level->name();
  short_of_quota_[*lane.short_queue].insert(&lane);
  if (shortage->hopeless && !shortage->level->is_cluster()) {  // the cluster may grow
    hopeless_.insert(&lane);
  }
}

void Line::have_open_lanes_take_turns() {
  for (Lane* lane : std::exchange(left_open_, {})) {
    lane->takes_turns = true;
    mark_due(*lane);
  }
}

void Line::start_sweep() {
  std::vector<std::pair<Turn, Lane*>> order;
  order.reserve(lanes_.size());
  for (auto& [key, lane] : lanes_) {
    order.emplace_back(lane.turn(), &lane);
  }
  std::ranges::sort(order, {}, [](const auto& entry) { return entry.first; });
  for (const auto& [turn, lane] : order) {
    lane->sweep_position = std::ssize(sweep_);
    sweep_.emplace(*lane->sweep_position, lane);
  }
}

void Line::sweep_first(Lane& lane) {
  if (lane.sweep_position) {
    sweep_.erase(*lane.sweep_position);
  }
  // Ahead of the sweep proper, by priority and then by arrival.
  constexpr std::int64_t kStep = std::int64_t{1} << 28;
  constexpr std::int64_t kBelowEveryPriority = std::int64_t{1} << 32;
  std::int64_t position = -(lane.key->priority + kBelowEveryPriority) * kStep;
  const auto after = sweep_.lower_bound(position + kStep);
  position = after == sweep_.begin() ? position : std::max(position, std::prev(after)->first + 1);
  lane.sweep_position = position;
  sweep_.emplace(position, &lane);
}

Lane& Line::take_swept() {
  Lane& lane = *sweep_.extract(sweep_.begin()).mapped();
  lane.sweep_position.reset();
  return lane;
}

Relief Line::hopeless_requests() const {
  Relief requests;
  for (const Lane* lane : hopeless_) {
    const QueueState* queue = lane->key->gated ? nullptr : lane->head().account().queue;
    for (const QueueState* level = queue; level != nullptr; level = level->parent) {
      for (const auto& [shape, count] : lane->key->shapes) {
        requests[level].add(shape.request, Amount{count} * lane->works.size());
      }
    }
  }
  return requests;
}

Relief Line::least_waiting() const {
  Relief least;
  for (const auto& [key, lane] : lanes_) {
    const Work& work = lane.head();
    const QueueState* queue = work.account().queue;
    if (queue == nullptr || queue->deserved.empty() || key.never_preempts || lane.never_fits) {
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

std::int64_t Line::seats_reserved() const {
  std::int64_t seats = 0;
  for (const auto& [subject, work] : works_) {
    if (work->reservation) {
      seats += std::ranges::count_if(work->reservation->seated, [](const Task* task) {
        return task->state != TaskState::Binding;
      });
    }
  }
  return seats;
}

void Line::number() const {
  if (std::exchange(numbered_at_, context_.version()) == context_.version()) {
    return;
  }
  std::vector<std::pair<Turn, const Work*>> order;
  for (const auto& [key, lane] : lanes_) {
    Turn turn = lane.turn();
    for (const Work* work : lane.works) {
      turn.created = work->created;
      turn.serial = work->serial;
      order.emplace_back(turn, work);
    }
  }
  std::ranges::sort(order, {}, [](const auto& entry) { return entry.first; });
  first_by_queue_.clear();
  std::size_t place = 0;
  for (const auto& [turn, work] : order) {
    work->place = ++place;
    if (const QueueState* queue = work->account().queue) {
      first_by_queue_.try_emplace(queue->name(), subject_of(*work));
    }
  }
}

const Work* Line::first_in(const Symbol& queue) const {
  const auto found = first_by_queue_.find(queue);
  return found == first_by_queue_.end() ? nullptr : find_work(found->second);
}

}  // namespace muster
