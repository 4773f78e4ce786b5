#include "backlog/work.hpp"

#include <algorithm>
#include <functional>
#include <span>

#include "muster/model/overloaded.hpp"

namespace muster {

bool Work::belongs_in_backlog() const {
  if (is<state::AwaitingVictims>() || is<state::Finishing>()) {
    return needed > 0 && !obstacle && std::ranges::none_of(members, &Task::awaits_gang);
  }
  return is<state::Queued>() || is<state::Starving>();
}

const ReservationSet* Work::reserved() const {
  using Found = const ReservationSet*;
  return std::visit(Overloaded{[](const state::Starving& s) -> Found {
                                 return s.reserved ? &*s.reserved : nullptr;
                               },
                               [](const state::AwaitingVictims& s) -> Found { return &s.reserved; },
                               [](const state::Reserved& s) -> Found { return &s.reserved; },
                               [](const state::Finishing& s) -> Found { return &s.reserved; },
                               [](const auto&) -> Found { return nullptr; }},
                    state_);
}

const StarvingTurn* Work::starving() const {
  const auto* starving = std::get_if<state::Starving>(&state_);
  return starving == nullptr ? nullptr : &starving->turn;
}

Time Work::backs_off_until() const {
  const auto* backing_off = std::get_if<state::BackingOff>(&state_);
  return backing_off == nullptr ? kNever : backing_off->until;
}

Time Work::deadline() const {
  return std::min(
      {reserved() == nullptr ? kNever : reserved()->deadline, quota_until_, backs_off_until()});
}

void Work::queue() {
  if (is<state::Blocked>() || is<state::QuotaOnly>()) {
    state_ = state::Queued{};
  }
}

void Work::block() {
  if (is<state::Queued>() && quota_until_ != kNever) {
    state_ = state::QuotaOnly{};
  } else if (is<state::Queued>()) {
    state_ = state::Blocked{};
  }
}

void Work::starve(StarvingTurn turn, std::optional<ReservationSet> nodes) {
  state_ = state::Starving{.turn = std::move(turn), .reserved = std::move(nodes)};
}

void Work::await_victims(ReservationSet set) {
  state_ = state::AwaitingVictims{std::move(set)};
  quota_until_ = kNever;
}

void Work::reserve(ReservationSet set) {
  state_ = state::Reserved{std::move(set)};
  quota_until_ = kNever;
  follow(stage_);
}

void Work::release() { state_ = state::Queued{}; }

void Work::hold_quota(Time until) {
  state_ = state::QuotaOnly{};
  quota_until_ = until;
}

void Work::give_up_quota() {
  quota_until_ = kNever;
  if (is<state::QuotaOnly>()) {
    state_ = state::Blocked{};
  }
}

void Work::back_off(Time until) { state_ = state::BackingOff{until}; }

void Work::end_back_off() {
  if (is<state::BackingOff>()) {
    state_ = state::Queued{};
  }
}

void Work::roll_back() { state_ = state::RollingBack{}; }

void Work::follow(Stage stage) {
  stage_ = stage;
  if (is_ready() && is<state::Finishing>() != (stage == Stage::Finishing)) {
    ReservationSet set = std::move(edit_reserved());
    if (stage == Stage::Finishing) {
      state_ = state::Finishing{std::move(set)};
    } else {
      state_ = state::Reserved{std::move(set)};
    }
  }
}

bool Work::forget_unreserved() {
  return std::erase_if(edit_reserved().tasks,
                       [](const Task* member) { return !member->reservation; }) > 0;
}

std::uint64_t Work::quota_seniority() const {
  // Starving work with reserved nodes ignores quota reserved for others. Otherwise each could wait
  // for what the other holds.
  if (starves_for_nodes()) {
    return 1;
  }
  return starving() == nullptr ? 0 : starving()->quota_serial;
}

bool Work::has_firm_reservations() const {
  return reserved() != nullptr && !is<state::Starving>() &&
         (group != nullptr || reserved()->displaced);
}

bool Work::gated() const {
  return std::ranges::any_of(std::span{members}.first(needed), &Task::gated);
}

std::string Work::title() const {
  return group != nullptr ? "group " + group->full_name.str() : "pod " + full_name(task->pod);
}

}  // namespace muster
