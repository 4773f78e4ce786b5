#include "muster/policy/fit/device_fit.hpp"

#include <algorithm>
#include <tuple>

#include "muster/cache/effort.hpp"
#include "muster/policy/fit/room.hpp"
#include "muster/policy/time/time_rules.hpp"

namespace muster {
namespace {

/// In the order of a node's pods, the one that has no choice at all comes first.
constexpr std::size_t kBeforeAll = 0;
constexpr std::size_t kAfterAll = SIZE_MAX;

}  // namespace

bool needs_allocation(const Task& task, const NodeState& node) {
  // Where a plugin alone has the resource, and nobody counts less than it asks for, sums are exact.
  const auto is_plain_sum = [&](const PlainRequest& plain) {
    return node.devices[plain.resource] == 0 && node.node.allocatable[plain.resource] > 0 &&
           task.claimed->room[plain.resource] == 0;
  };
  return task.claimed &&
         (!task.claimed->wanted.empty() || !std::ranges::all_of(task.claimed->plain, is_plain_sum));
}

DeviceFit::DeviceFit(const Overlay& overlay, const Task& task, const NodeState& node,
                     const Viewpoint& view)
    : cache_(&overlay.cache()),
      task_(&task),
      idle_(cache_->claims().devices(), node),
      needs_(idle_.needs_of(*task.claimed)),
      is_offered_(view.outlook == Outlook::Offered),
      guess_(needs_.guess) {
  cache_->note_effort(effort::kChange);
  add_holders(overlay, node, view);
  // kube-scheduler takes the first devices that will do, so those with few choices must go first.
  std::ranges::stable_sort(holders_, {}, [](const Holder& holder) {
    return std::pair{!holder.is_decided, holder.needs.choices()};
  });
  const auto has = [&](RoomUse use) { return std::ranges::count(holders_, use, &Holder::use) > 0; };
  // A pod that awaits victims is never on the node at the same time as those victims.
  if (overlay.right_on(node) != Overlay::Right::None && has(RoomUse::Awaited)) {
    moments_ = {Moment::BeforeVictimsGo, Moment::AfterVictimsGo};
  } else {
    moments_ = {Moment::Now};
  }
  if (has(RoomUse::Starving)) {
    moments_.push_back(Moment::WhenStarvingStarts);
  }
}

void DeviceFit::add_holders(const Overlay& overlay, const NodeState& node, const Viewpoint& view) {
  for (const LooseClaim* claim : node.loose_claims) {
    const RoomUse use = claim->leaving ? RoomUse::Terminating : RoomUse::Firm;
    if (uses_against(view.outlook).has(use)) {
      holders_.push_back({.allocated = claim->allocated, .use = use});
    }
  }
  const auto counts = [&](const Occupancy::Occupant& occupant) {
    return occupant.task->claimed && counts_against(overlay, node, occupant, view);
  };
  const auto& occupants = overlay.at(node).occupants;
  Time starving_start = kNever;
  for (const auto& occupant : occupants) {
    if (occupant.use == RoomUse::Starving && counts(occupant)) {
      starving_start = std::min(starving_start, std::max(occupant.time, overlay.now()));
    }
  }
  for (const auto& occupant : occupants) {
    if (!counts(occupant)) {
      continue;
    }
    const Task& other = *occupant.task;
    cache_->note_effort(effort::kPod);
    DeviceNeeds needs = idle_.needs_of(*other.claimed);
    const bool contends =
        !(needs.requests.empty() && needs.from_plugins.empty()) && idle_.contend(needs_, needs);
    if (!contends && other.claimed->allocated.empty()) {
      continue;
    }
    guess_ |= contends && needs.guess && occupant.use != RoomUse::Starving;
    holders_.push_back(
        {.task = &other,
         .allocated = other.claimed->allocated,
         .needs = contends ? std::move(needs) : DeviceNeeds{},
         .use = occupant.use,
         .is_decided = other.state != TaskState::Pending && !(occupant.planned && other.waiting()),
         .ends_before_starving =
             starving_start != kNever && occupant.use != RoomUse::Starving &&
             (occupant.planned ? occupant.time : expected_end(*cache_, other)) <= starving_start});
  }
}

bool DeviceFit::is_there(const Holder& holder, Moment moment) {
  switch (moment) {
    case Moment::Now:
      break;
    case Moment::BeforeVictimsGo:
      return holder.use != RoomUse::Starving && holder.use != RoomUse::Awaited;
    case Moment::AfterVictimsGo:
      return holder.use != RoomUse::Starving && holder.use != RoomUse::Terminating;
    case Moment::WhenStarvingStarts:
      return !holder.ends_before_starving;
  }
  return holder.use != RoomUse::Starving;
}

DeviceFit::Outcome DeviceFit::allocate(Allocator& trial, Moment moment, const IsGone& is_gone,
                                       std::size_t choices) const {
  std::vector<const Holder*> present;
  for (const Holder& holder : holders_) {
    const bool has_gone = is_gone && holder.task != nullptr && is_gone(*holder.task);
    if (is_there(holder, moment) && !has_gone) {
      present.push_back(&holder);
      trial.take(holder.allocated);
    }
  }
  const auto turn = std::ranges::find_if(present, [&](const Holder* holder) {
    return !holder->is_decided && holder->needs.choices() > choices;
  });
  present.insert(turn, nullptr);
  Outcome all = Outcome::Fits;
  for (auto next = present.begin(); next != present.end() && all != Outcome::Fails; ++next) {
    const Outcome outcome = trial.allocate(*next == nullptr ? needs_ : (*next)->needs);
    all = outcome == Outcome::Fits ? all : outcome;
  }
  cache_->note_effort(effort::kNode + (trial.steps() / effort::kNode));
  return all;
}

DeviceFit::Outcome DeviceFit::outcome(const IsGone& is_gone) const {
  const auto in_turn = [&](std::size_t choices) {
    Outcome all = guess_ ? Outcome::MayFit : Outcome::Fits;
    for (auto moment = moments_.begin(); moment != moments_.end() && all != Outcome::Fails;
         ++moment) {
      Allocator trial = idle_;
      const Outcome outcome = allocate(trial, *moment, is_gone, choices);
      all = outcome == Outcome::Fits ? all : outcome;
    }
    return all;
  };
  // A pod that passes filter now gets its devices before those that only have a reservation.
  const bool goes_next = is_offered_ || task_->state == TaskState::Assumed;
  const Outcome outcome = in_turn(goes_next ? kBeforeAll : needs_.choices());
  return outcome == Outcome::Fails && task_->state == TaskState::Assumed ? in_turn(needs_.choices())
                                                                         : outcome;
}

Amount DeviceFit::copies(Amount most) const {
  for (auto moment = moments_.begin(); moment != moments_.end() && most > 0; ++moment) {
    Allocator trial = idle_;
    if (allocate(trial, *moment, {}, kAfterAll) == Outcome::Fails) {
      return outcome() == Outcome::Fails ? 0 : 1;
    }
    Amount copies = 1;
    Outcome next = Outcome::Fits;
    while (copies < most && (next = trial.allocate(needs_)) == Outcome::Fits) {
      cache_->note_effort(effort::kNode);
      ++copies;
    }
    most = next == Outcome::Fails ? copies : most;
  }
  return most;
}

bool DeviceFit::is_hindered_by(const Task& other) const {
  const auto holder = std::ranges::find(holders_, &other, &Holder::task);
  return holder != holders_.end() &&
         (idle_.contend(needs_, holder->needs) || idle_.contend(needs_, holder->allocated));
}

}  // namespace muster
