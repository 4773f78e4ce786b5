#include "effects/claim_keeper.hpp"

#include <algorithm>
#include <utility>

namespace muster {
namespace {

using Fate = ClaimBook::Fate;

/// kube-scheduler retries a failed bind sooner than this, and may still use the devices.
constexpr Duration kBeforeClearing = std::chrono::seconds{2};
constexpr Duration kForItsController = std::chrono::seconds{30};
/// By then the write has landed or failed.
constexpr Duration kWhileClearing = std::chrono::seconds{15};

Symbol claim_key(const ClaimBook::Name& name) {
  return Symbol{name.first.str() + "/" + name.second.str()};
}

}  // namespace

Time ClaimKeeper::due_time(const Watched& watched) const {
  if (watched.fate == Fate::Leaving) {
    return context_.now + kForItsController;
  }
  const ClaimBook& claims = context_.cache.claims();
  // kube-scheduler takes its reservation back when a bind fails. Until then one may be on its way.
  const bool reserved = !claims.find(watched.name)->reserved_for.empty();
  Time due = context_.now + (reserved ? kLongestPreBind : kBeforeClearing);
  for (const Task* user : claims.users_of(watched.name)) {
    due = std::max(due, lifetimes_.bind_expected_until(*user).value_or(due));
  }
  return due;
}

void ClaimKeeper::review_task(Task& task) {
  if (!task.pod.claims) {
    return;
  }
  if (task.gone || !task.pod.node.empty()) {
    cleared_.erase(&task);
  }
  // It may have stopped waiting for a bind.
  for (const DeviceClaimRef& ref : task.pod.claims->devices) {
    if (!watched_.empty() && watched_.contains(claim_key({task.pod.ns, ref.claim}))) {
      review({task.pod.ns, ref.claim});
    }
  }
}

void ClaimKeeper::review_changes(const Changes& changes) {
  for (const ClaimBook::Name& name : changes.claims) {
    review(name);
  }
}

void ClaimKeeper::review(const ClaimBook::Name& name) {
  const ClaimBook& claims = context_.cache.claims();
  const Symbol key = claim_key(name);
  const Fate fate = claims.fate_of(name);
  Watched& watched = watched_[key];
  watched.name = name;
  const bool is_news = std::exchange(watched.fate, fate) != fate;
  const ResourceClaim* claim = claims.find(name);
  const bool was_reserved =
      std::exchange(watched.reserved, claim != nullptr && !claim->reserved_for.empty());
  if (watched.clearing && claims.loose().contains(name)) {
    return;
  }
  if (fate == Fate::Kept) {
    watched_.erase(key);
    timers_.cancel(key);
  } else if (const Time due = due_time(watched);
             is_news || (fate == Fate::Abandoned &&
                         (due < timers_.when(key) || (!was_reserved && watched.reserved)))) {
    timers_.set(key, due);
  }
}

bool ClaimKeeper::may_have_cleared(const Task& task) const {
  const ClaimBook& claims = context_.cache.claims();
  if (!claims.devices().is_on()) {
    return false;
  }
  const auto cleared = cleared_.find(&task);
  return std::ranges::any_of(task.pod.claims->devices, [&](const DeviceClaimRef& ref) {
    const ResourceClaim* claim = claims.find({task.pod.ns, ref.claim});
    const bool is_allocated = claim != nullptr && claim->allocation;
    if (cleared != cleared_.end() && cleared->second.contains(ref.claim)) {
      return !is_allocated || claim->resource_version == cleared->second.at(ref.claim);
    }
    // After a pass nothing is cleared, so the watch need not have shown the allocation yet.
    return !is_allocated && !ref.backs_requests && !lifetimes_.bind_expected_until(task);
  });
}

bool ClaimKeeper::is_clearing(const Task& task) const {
  return !watched_.empty() &&
         std::ranges::any_of(task.pod.claims->devices, [&](const DeviceClaimRef& ref) {
           const auto found = watched_.find(claim_key({task.pod.ns, ref.claim}));
           return found != watched_.end() && found->second.clearing &&
                  !context_.cache.claims().find(found->second.name)->reserved_for.empty();
         });
}

void ClaimKeeper::clear(const Symbol& key, Watched& watched) {
  const ClaimBook& claims = context_.cache.claims();
  const ResourceClaim& claim = *claims.find(watched.name);
  context_.actions.emplace_back(
      ClearClaim{.ns = claim.ns, .name = claim.name, .resource_version = claim.resource_version});
  context_.note("freeing the devices of ResourceClaim " + key.str() + ", whose pod was not bound");
  // With no reservation, kube-scheduler must write to the claim before a bind, and so would notice.
  for (const Task* user : claims.users_of(watched.name)) {
    if (watched.reserved) {
      cleared_[user][claim.name] = claim.resource_version;
    }
  }
  watched.clearing = true;
  timers_.set(key, context_.now + kWhileClearing);
}

void ClaimKeeper::advance() {
  while (const auto key = timers_.take_due(context_.now)) {
    Watched& watched = watched_.at(*key);
    if (watched.fate == Fate::Kept) {
      watched_.erase(*key);
    } else if (std::exchange(watched.clearing, false) || context_.stale ||
               (watched.fate == Fate::Abandoned && !context_.active())) {
      timers_.set(*key, due_time(watched));
    } else if (watched.fate == Fate::Leaving) {
      context_.cache.set_claim_stuck(watched.name);
    } else {
      clear(*key, watched);
    }
  }
}

}  // namespace muster
