#include "backlog/order.hpp"

#include "backlog/equivalence_class.hpp"

namespace muster {
namespace {

/// What a queue holds now counts for this much beside its past use, as if it were held for about a
/// seventh of the half-life. So each job that starts moves its queue back at once.
constexpr double kWeightOfPresent = 0.1;

constexpr double kScale = 1e15;

/// Overdue work comes just after the work of a higher priority, and before all the rest.
std::int64_t band_of(std::int32_t overdue_priority, bool is_overdue) {
  return -(2 * (std::int64_t{overdue_priority} - INT32_MIN)) - (is_overdue ? 1 : 2);
}

}  // namespace

std::vector<std::int64_t> Order::past_use_of(const QueueState& queue, const Account& account,
                                             const ResourcesByQueue& relief) const {
  constexpr double kLargest = 1e18;
  const Resources& size = account.cluster->queue.spec.capability;
  // Every queue is charged for its next step too, or no weight would count beside a use of zero.
  if (!step_) {
    const double accelerators = queue.accelerators->count_in(size);
    step_ = kWeightOfPresent /
            std::max(1.0, accelerators > 0 ? accelerators
                                           : in_base_units(cpu_resource(), size[cpu_resource()]));
  }
  std::vector<std::int64_t> path;
  for (const QueueState* level = &queue; !level->is_cluster(); level = level->parent) {
    const auto [past, added] = past_fractions_.try_emplace(level->name());
    past->second = added && by_past_use_ ? meter_->past_fraction(*level, now_) : past->second;
    const double use =
        past->second + (kWeightOfPresent * fraction_of_cluster(*level, *account.cluster,
                                                               used_at(Horizon::Now), relief));
    const double weighted = ((use + *step_) / level->queue.spec.weight) - *step_;
    path.insert(path.begin(), static_cast<std::int64_t>(std::min(weighted * kScale, kLargest)));
  }
  // Two queues that have used nothing tie, however deep each is.
  while (path.size() > 1 && path.back() == 0) {
    path.pop_back();
  }
  return path;
}

std::int64_t Order::use_by_user(const Account& account, const ResourcesByQueue& relief) const {
  if (account.users.empty() || account.queue->users.size() < 2) {
    return 0;
  }
  const QueueState& user = *account.users.front();
  const auto [past, added] = past_fractions_.try_emplace(user.user_key);
  past->second = added ? meter_->users().past_fraction(user, now_) : past->second;
  const double present = fraction_of_cluster(user, *account.cluster, used_at(Horizon::Now), relief);
  return static_cast<std::int64_t>(std::min(past->second + (kWeightOfPresent * present), 1e3) *
                                   kScale);
}

SortKey Order::key_of(const Work& work) const {
  return key_of(work, {.overdue = work.overdue, .kept_firmly = work.is_kept_firmly()}, {});
}

SortKey Order::key_of(const Work& work, Standing standing, const ResourcesByQueue& relief) const {
  const EquivalenceClass::Key& facts = *work.peers->key;
  SortKey key{.tier = facts.tier,
              .negated_priority = -std::int64_t{facts.terms.priority},
              .created = work.created,
              .serial = work.serial};
  if (facts.tier != SortKey::Tier::New) {
    return key;
  }
  if (standing.kept_firmly) {
    key.negated_urgency = {-1, 0};
  } else if (!standing.overdue) {
    key.use_by_user = use_by_user(*work.account, relief);
    key.negated_urgency = {
        std::min(work.created - now_, Duration{}).count(),
        (facts.terms.limit == kNoLimit ? kUnlimitedCountsAs : facts.terms.limit).count()};
  }
  if (standing.overdue) {
    key.band = band_of(facts.terms.priority, true);
    return key;
  }
  if (const auto above = overdue_.lower_bound(facts.terms.priority); above != overdue_.begin()) {
    key.band = band_of(*std::prev(above), false);
  }
  const QueueState* queue = work.account->queue;
  const Resources& request = work.peers->request;
  const auto used_after = [&](const Symbol& resource) {
    return queue->usage[resource].sum(used_at(Horizon::Now)) - amount_in(relief, queue, resource) +
           request[resource];
  };
  if (by_past_use_ && queue != nullptr && !is_within_share(*queue, request, used_after)) {
    key.past_use = past_use_of(*queue, *work.account, relief);
  } else {
    key.share = share_of(queue, relief);
    if (queue != nullptr && key.share == Ratio::infinite()) {
      key.present_use = past_use_of(*queue, *work.account, relief);
    }
  }
  return key;
}

}  // namespace muster
