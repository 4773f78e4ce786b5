#include "effects/claim_keeper.hpp"

#include <algorithm>
#include <utility>

namespace muster {
namespace {

using Fate = ClaimBook::Fate;

/// kube-scheduler retries a failed bind sooner than this, and may still use the devices.
constexpr Duration kBeforeClearing = std::chrono::seconds{2};
/// The claim is still reserved for a pod, so a bind call may be on its way.
constexpr Duration kBeforeClearingReserved = std::chrono::minutes{1};
constexpr Duration kForItsController = std::chrono::seconds{30};
/// By then the write has landed or failed.
constexpr Duration kWhileClearing = std::chrono::seconds{15};

Symbol claim_key(const ClaimBook::Name& name) {
  return Symbol{name.first.str() + "/" + name.second.str()};
}

}  // namespace

void ClaimKeeper::wait(const Symbol& key, const Watched& watched) {
  const bool reserved = !context_.cache.claims().find(watched.name)->reserved_for.empty();
  const Duration before_clearing = reserved ? kBeforeClearingReserved : kBeforeClearing;
  timers_.set(key,
              context_.now + (watched.fate == Fate::Leaving ? kForItsController : before_clearing));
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
  if (watched.clearing && claims.loose().contains(name)) {
    return;
  }
  if (fate == Fate::Kept) {
    watched_.erase(key);
    timers_.cancel(key);
  } else if (is_news || (fate == Fate::Abandoned && claims.find(name)->reserved_for.empty() &&
                         timers_.when(key) > context_.now + kBeforeClearing)) {
    wait(key, watched);
  }
}

bool ClaimKeeper::is_clearing(const Task& task) const {
  return !watched_.empty() &&
         std::ranges::any_of(task.pod.claims->devices, [&](const DeviceClaimRef& ref) {
           const auto found = watched_.find(claim_key({task.pod.ns, ref.claim}));
           return found != watched_.end() && found->second.clearing &&
                  !context_.cache.claims().find(found->second.name)->reserved_for.empty();
         });
}

void ClaimKeeper::advance() {
  while (const auto key = timers_.take_due(context_.now)) {
    Watched& watched = watched_.at(*key);
    if (watched.fate == Fate::Kept) {
      watched_.erase(*key);
    } else if (std::exchange(watched.clearing, false) || context_.stale ||
               (watched.fate == Fate::Abandoned && !context_.active())) {
      wait(*key, watched);
    } else if (watched.fate == Fate::Leaving) {
      context_.cache.set_claim_stuck(watched.name);
    } else {
      const auto& [ns, name] = watched.name;
      context_.actions.emplace_back(ClearClaim{
          .ns = ns,
          .name = name,
          .resource_version = context_.cache.claims().find(watched.name)->resource_version});
      context_.note("freeing the devices of ResourceClaim " + key->str() +
                    ", whose pod was not bound");
      watched.clearing = true;
      timers_.set(*key, context_.now + kWhileClearing);
    }
  }
}

}  // namespace muster
