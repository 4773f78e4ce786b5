#include "backlog/work.hpp"

#include <algorithm>

namespace muster {

bool Work::belongs_in_backlog() const {
  if (is(WorkState::AwaitingVictims) || is(WorkState::Finishing)) {
    return quorum > 0 && !obstacle && std::ranges::none_of(members, &Task::awaits_gang);
  }
  return is(WorkState::Queued) || is(WorkState::Starving);
}

void Work::queue() {
  if (is(WorkState::Blocked) || is(WorkState::QuotaOnly)) {
    state_ = WorkState::Queued;
  }
}

void Work::block() {
  if (is(WorkState::Queued)) {
    state_ = quota_until_ != kNever ? WorkState::QuotaOnly : WorkState::Blocked;
  }
}

Hold& Work::take(Hold hold) {
  hold.owner = id;
  hold_ = std::make_unique<Hold>(std::move(hold));
  if (hold_->kind == HoldKind::Starving) {
    state_ = WorkState::Starving;
    return *hold_;
  }
  state_ = hold_->kind == HoldKind::Awaited ? WorkState::AwaitingVictims : WorkState::Reserved;
  quota_until_ = kNever;
  follow(stage_);
  return *hold_;
}

void Work::release() {
  state_ = WorkState::Queued;
  hold_.reset();
}

void Work::hold_quota(Time until) {
  state_ = WorkState::QuotaOnly;
  quota_until_ = until;
}

void Work::give_up_quota() {
  quota_until_ = kNever;
  if (is(WorkState::QuotaOnly)) {
    state_ = WorkState::Blocked;
  }
}

void Work::back_off(Time until) {
  state_ = WorkState::BackingOff;
  backs_off_until_ = until;
}

void Work::end_back_off() {
  if (is(WorkState::BackingOff)) {
    state_ = WorkState::Queued;
  }
}

void Work::follow(Stage stage) {
  stage_ = stage;
  if (is_ready()) {
    state_ = stage == Stage::Finishing ? WorkState::Finishing : WorkState::Reserved;
  }
}

std::uint64_t Work::quota_seniority() const {
  // Starving work with reserved nodes ignores quota reserved for others. Otherwise each could wait
  // for what the other holds.
  if (starves_for_nodes()) {
    return 1;
  }
  return starving() == nullptr ? 0 : starving()->quota.serial;
}

bool Work::has_firm_reservations() const {
  return reserved() != nullptr && !is(WorkState::Starving) &&
         (whole_group || reserved()->displaced);
}

Time Work::waiting_since() const {
  const auto or_since = [&](Time time) { return time == Time{} ? since : time; };
  if (quorum == 0 && whole_group && may_admit_without_pods(*group)) {
    return group->had_pods ? since : or_since(submitted);
  }
  Time oldest = kNever;
  for (const Task* member : std::span{members}.first(quorum)) {
    const Job* job = lineage_of(*member).job();
    const bool is_first_try = job != nullptr && job->succeeded == 0 && !job->has_failed_pods &&
                              (group == nullptr || !group->has_member_on_node());
    oldest = std::min({oldest, or_since(member->pod.created),
                       is_first_try ? std::max(job_submitted(*member), retry.evicted_at) : kNever});
  }
  return oldest;
}

}  // namespace muster
