#include "backlog/order.hpp"

#include "backlog/equivalence_class.hpp"

namespace muster {
namespace {

/// All work with no limit counts as this long, so among itself it goes by age.
constexpr Duration kUnlimitedCountsAs = std::chrono::days{7};

/// Overdue work comes just after the work of a higher priority, and before all the rest.
std::int64_t band_of(std::int32_t overdue_priority, bool is_overdue) {
  return -(2 * (std::int64_t{overdue_priority} - INT32_MIN)) - (is_overdue ? 1 : 2);
}

}  // namespace

const std::vector<std::int64_t>& Order::past_use_of(const QueueState& queue) const {
  constexpr double kScale = 1e15;
  constexpr double kLargest = 1e18;
  const auto [entry, added] = past_use_.try_emplace(queue.name());
  std::vector<std::int64_t>& path = entry->second;
  for (const QueueState* level = &queue; added && !level->is_cluster(); level = level->parent) {
    path.insert(path.begin(), static_cast<std::int64_t>(std::min(
                                  meter_->weighted_past_use(*level, now_) * kScale, kLargest)));
  }
  // Two queues that have used nothing tie, however deep each is.
  while (path.size() > 1 && path.back() == 0) {
    path.pop_back();
  }
  return path;
}

SortKey Order::key_of(const Work& work) const {
  return key_of(work, {.overdue = work.overdue, .kept_firmly = work.is_kept_firmly()}, {});
}

SortKey Order::key_of(const Work& work, Standing standing, const ResourcesByQueue& relief) const {
  const EquivalenceClass::Key& facts = *work.peers->key;
  SortKey key{.tier = facts.tier,
              .negated_priority = -std::int64_t{facts.priority},
              .created = work.created,
              .serial = work.serial};
  if (facts.tier != SortKey::Tier::New) {
    return key;
  }
  if (standing.kept_firmly) {
    key.negated_urgency = {-1, 0};
  } else if (!standing.overdue) {
    key.negated_urgency = {std::min(work.created - now_, Duration{}).count(),
                           (facts.limit == kNoLimit ? kUnlimitedCountsAs : facts.limit).count()};
  }
  if (standing.overdue) {
    key.band = band_of(facts.priority, true);
    return key;
  }
  if (const auto above = overdue_.lower_bound(facts.priority); above != overdue_.begin()) {
    key.band = band_of(*std::prev(above), false);
  }
  const QueueState* queue = work.account().queue;
  const Resources& request = work.peers->request;
  const auto used_after = [&](const Symbol& resource) {
    return queue->usage[resource].sum(used_at(Horizon::Now)) - amount_in(relief, queue, resource) +
           request[resource];
  };
  if (by_past_use_ && queue != nullptr && !is_within_share(*queue, request, used_after)) {
    key.past_use = past_use_of(*queue);
  } else {
    key.share = share_of(queue, relief);
  }
  return key;
}

}  // namespace muster
