#include "backlog/backlog.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "muster/cache/effort.hpp"

namespace muster {

namespace {

Resources lesser_of(const Resources& a, const Resources& b) {
  Resources lesser;
  for (const auto& [name, amount] : a) {
    lesser.add(name, std::min(amount, b[name]));
  }
  return lesser;
}

}  // namespace

Work& Backlog::work_of(Workload workload) {
  auto& work = works_[workload.id];
  if (!work) {
    work = std::make_unique<Work>(std::move(workload), ++serial_, context_.now);
  }
  return *work;
}

Work* Backlog::find_work(WorkloadId id) const {
  const auto found = works_.find(id);
  return found == works_.end() ? nullptr : found->second.get();
}

Work* Backlog::owner_of(const Task& task) const {
  Work* own = find(task);
  return own != nullptr || task.group == nullptr ? own : find(*task.group);
}

std::vector<Work*> Backlog::works() {
  std::vector<Work*> all;
  all.reserve(works_.size());
  for (const auto& [id, work] : works_) {
    all.push_back(work.get());
  }
  std::ranges::sort(all, {}, &Work::serial);
  return all;
}

void Backlog::erase(Work& work) {
  leave(work);
  works_.erase(WorkloadId{work.id});
}

void Backlog::join(Work& work) {
  least_waiting_.reset();
  EquivalenceClass::Key key = class_key_of(context_.cache, work);
  if (work.peers == nullptr || *work.peers->key != key || work.submitted != work.created) {
    const bool took_turns = work.peers != nullptr && work.peers->takes_turns;
    leave(work);
    work.created = work.submitted;
    const auto [entry, added] = classes_.try_emplace(std::move(key));
    work.peers = &entry->second;
    work.peers->key = &entry->first;
    work.peers->works.insert(&work);
    work.peers->takes_turns |= took_turns;
    for (const Task* member : added ? work.first_members() : Members{}) {
      work.peers->request += asked_of_queue(*member);
    }
    if (added) {
      count_overdue(*work.peers, true);
    }
    numbered_at_.reset();
  }
  if (&work.peers->head() == &work) {
    on_new_head(*work.peers);
  }
}

void Backlog::on_new_head(EquivalenceClass& peers) {
  peers.samples.clear();
  for (const PodSet& set : peers.head().pod_sets) {
    peers.samples.push_back(&set.model());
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
  least_waiting_.reset();
  peers->works.erase(&work);
  if (peers->due) {
    due_.erase(*std::exchange(peers->due, std::nullopt));
  }
  note_served(*peers);
  must_promote_ = true;  // its queue may have moved in the order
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
  count_overdue(*peers, false);

  classes_.erase(classes_.find(*peers->key));
}

void Backlog::count_overdue(const EquivalenceClass& peers, bool counts) {
  if (!peers.key->overdue) {
    return;
  }
  const std::size_t priorities = overdue_.size();
  auto& alike = overdue_[peers.key->terms.priority];
  counts ? void(alike.insert(&peers)) : void(alike.erase(&peers));
  if (alike.empty()) {
    overdue_.erase(peers.key->terms.priority);
  }
  bands_changed_ |= overdue_.size() != priorities;
}

Order Backlog::order_at(Time now) const {
  const auto priorities = std::views::keys(overdue_);
  return {meter_, context_.settings(), now, {priorities.begin(), priorities.end()}};
}

const Order& Backlog::order() const {
  if (!order_ || (due_.empty() && (order_->now() != context_.now || bands_changed_))) {
    order_ = order_at(context_.now);
    bands_changed_ = false;
  }
  return *order_;
}

void Backlog::follow_order() {
  const bool changes_with_time =
      context_.cache.has_time_limits() || context_.settings().usage_half_life;
  if (!bands_changed_ && (!changes_with_time || context_.now < order().now() + kOrderHolds)) {
    return;
  }
  for (const auto& [key, peers] : std::exchange(due_, {})) {
    context_.cache.note_effort(effort::kNode);
    peers->due.reset();
    set_due(*peers);
  }
}

void Backlog::set_due(EquivalenceClass& peers) {
  unstir(peers);
  if (peers.due) {
    due_.erase(*peers.due);
  }
  peers.due = sort_key(peers);
  due_.emplace(*peers.due, &peers);
}

void Backlog::mark_due(EquivalenceClass& peers) {
  peers.only_rechecked = false;
  peers.hints.reset();
  set_due(peers);
}

void Backlog::recheck(EquivalenceClass& peers) {
  const bool has_no_news = !peers.due || peers.only_rechecked;
  mark_due(peers);
  peers.only_rechecked = has_no_news;
}

void Backlog::recheck_above(std::int64_t precedence) {
  constexpr std::size_t kMostRechecked = 8;
  for (EquivalenceClass* peers :
       std::views::values(by_precedence_) | std::views::take(kMostRechecked)) {
    if (peers->precedence > precedence && !peers->due) {
      peers->only_rechecked = true;
      set_due(*peers);
    }
  }
}

void Backlog::mark_all_due() {
  for (auto& [key, peers] : classes_) {
    peers.search_due = true;
    mark_due(peers);
  }
}

EquivalenceClass* Backlog::first_due() {
  follow_order();
  promote();
  // Serving work raises its queue's share, so a class may have moved back since it became due.
  while (!due_.empty()) {
    EquivalenceClass& peers = *due_.begin()->second;
    if (peers.samples.empty() && !peers.head().members.empty()) {
      on_new_head(peers);
    } else if (sort_key(peers) != *peers.due) {
      set_due(peers);
    } else {
      return &peers;
    }
  }
  return nullptr;
}

EquivalenceClass* Backlog::first_ungated(const QueueState& level, std::int32_t priority) const {
  const auto counts = [&](const EquivalenceClass* peers) {
    context_.cache.note_effort(effort::kComparison);
    return !peers->key->gated && peers->key->terms.priority >= priority && peers->key->quorum > 0 &&
           level.contains(peers->head().account->queue);
  };
  EquivalenceClass* oldest = nullptr;
  for (EquivalenceClass* peers : left_open_) {
    if (counts(peers) &&
        (oldest == nullptr || EquivalenceClass::ByAge{}(&peers->head(), &oldest->head()))) {
      oldest = peers;
    }
  }
  for (auto due = due_.begin(); oldest == nullptr && due != due_.end(); ++due) {
    oldest = counts(due->second) ? due->second : nullptr;
  }
  for (auto other = stirred_.begin(); oldest == nullptr && other != stirred_.end(); ++other) {
    oldest = counts(*other) ? *other : nullptr;
  }
  return oldest;
}

const EquivalenceClass* Backlog::first_with_news() {
  if (first_due() == nullptr) {
    return nullptr;
  }
  const auto classes = std::views::values(due_);
  const auto found = std::ranges::find(classes, false, &EquivalenceClass::only_rechecked);
  return found == classes.end() ? nullptr : *found;
}

void Backlog::unpark(EquivalenceClass& peers) {
  peers.only_rechecked = false;
  if (const auto position = std::exchange(peers.short_of_room_at, std::nullopt)) {
    std::swap(short_of_room_[*position], short_of_room_.back());
    short_of_room_.pop_back();
    if (*position < short_of_room_.size()) {
      short_of_room_[*position].peers->short_of_room_at = position;
    }
  }
  left_open_.erase(&peers);
  by_precedence_.erase(std::exchange(peers.parked_at, {}));
  hopeless_.erase(&peers);
  count_claimant(peers, false);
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

  unstir(peers);
  if (peers.due) {
    due_.erase(*std::exchange(peers.due, std::nullopt));
  }
  const auto never_fits = [](const std::optional<Refusal>& refusal) {
    return refusal &&
           (refusal->rule == Rule::NeverFitsCluster || refusal->rule == Rule::NodeReserved);
  };
  if (never_fits(peers.verdict) != never_fits(verdict)) {
    least_waiting_.reset();
  }
  const bool could_start =
      (!verdict || peers.could_run()) && (shortage == nullptr || !shortage->hopeless);
  count_overdue(peers, could_start);
  if (verdict && could_start) {
    peers.parked_at = {peers.precedence, UINT64_MAX - ++parkings_};
    by_precedence_[peers.parked_at] = &peers;
  }
  peers.head().retry.not_lent.set_running(verdict && verdict->rule == Rule::NotLent, context_.now);
  peers.verdict = std::move(verdict);

  peers.takes_turns |= peers.verdict.has_value();
  if (!peers.takes_turns) {
    left_open_.insert(&peers);
  }
  peers.short_of_room = short_of_room;
  peers.short_queue.reset();
  peers.hints.reset();
  if (short_of_room) {
    const auto& sets = peers.key->sets;
    Resources least = sets.empty() ? Resources{} : sets.front().shape.request;
    for (const EquivalenceClass::Key::Set& set : sets) {
      least = lesser_of(least, set.shape.request);
    }
    least_request_ = short_of_room_.empty() ? least : lesser_of(least_request_, least);
    peers.short_of_room_at = short_of_room_.size();
    short_of_room_.push_back({.peers = &peers, .least = std::move(least)});
    peers.hints.emplace();
  }
  if (shortage != nullptr) {
    peers.short_queue = shortage->level->name();
    short_of_quota_[*peers.short_queue].insert(&peers);
    if (shortage->hopeless && !shortage->level->is_cluster()) {  // the cluster may grow
      hopeless_.insert(&peers);
    }
  }
  count_claimant(peers, peers.verdict && could_start);
  unstir_weaker_than(peers);
  note_served(peers);
}

void Backlog::have_open_classes_take_turns() {
  for (EquivalenceClass* peers : std::exchange(left_open_, {})) {
    peers->takes_turns = true;
    mark_due(*peers);
  }
}

}  // namespace muster
