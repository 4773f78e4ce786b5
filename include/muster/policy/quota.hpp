#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "muster/policy/ratio.hpp"
#include "muster/policy/shape.hpp"

namespace muster {

/// What some pods, and their group if they have one, would add to their queue.
struct QuotaAsk {
  const QueueState* queue = nullptr;  ///< null: there is no quota
  Resources request;
  /// What the pods and their group are charged already. The ask replaces this.
  Usage mine;
  /// The quota that their group holds anyway, and what the ask adds to that.
  EnumArray<Horizon, Resources> held;
  EnumArray<Horizon, Resources> extra;
  Resources alone;  ///< what they would use in an empty queue
  std::int32_t priority = 0;
  Duration limit = kNoLimit;  ///< the time limit of their job
  /// They yield only to quota reservations with a lower serial than this. With 0, they yield to
  /// all.
  std::uint64_t seniority = 0;
  /// They are charged already, so they need not wait for other work's victims to go.
  bool holds_quota = false;
};

/// What the pod needs of its queue wherever it goes. A model is part of that only if it needs that
/// model.
Resources asked_of_queue(const Task& task);
/// With a group and no members, it asks for the group's minResources alone.
QuotaAsk quota_for(const Account& account, const Group* group, const Members& members);

/// One limit that an ask would pass.
struct QuotaShortage {
  const QueueState* level = nullptr;
  Refusal refusal;
  bool hopeless = false;  ///< it would be short even if the queue were empty
  [[nodiscard]] Amount amount() const { return refusal.used + refusal.request - refusal.limit; }
};

/// Amounts by queue, such as the quota that planned evictions would give back.
using ResourcesByQueue = std::unordered_map<const QueueState*, Resources>;

template <typename Key>
Amount amount_in(const std::unordered_map<const Key*, Resources>& amounts, const Key* key,
                 const Symbol& resource) {
  const auto found = amounts.find(key);
  return found == amounts.end() ? 0 : found->second[resource];
}

using KeptQuota = std::unordered_map<const QueueState*, std::vector<QuotaReservation>>;

struct QuotaTerms {
  Horizon horizon = Horizon::Now;
  const ResourcesByQueue* relief = nullptr;  ///< counted as given back
  /// The question is whether to open a gate. Then pods that wait with no gate count as used, and
  /// the cluster's size is no limit.
  bool for_gate = false;
  const ResourcesByQueue* hopeless =
      nullptr;  ///< the waiting pods that do not count against a gate
  /// The queue takes back what it deserves. Quota reserved for other queues' work does not stop
  /// that.
  bool for_reclaim = false;
  /// When the pods would start. Without it, they may not backfill kept quota.
  Time now = kNever;
  /// Gives how much of a resource a queue gets back by some time. Without it, none is counted on.
  std::function<Amount(const QueueState&, const Symbol&, Time)> released_by;
  const KeptQuota* kept = nullptr;  ///< if set, it stands for the queues' own reservations
};

/// Every limit that the ask would pass. One that it can never meet comes first.
std::vector<QuotaShortage> shortages(const QuotaAsk& ask, const QuotaTerms& terms = {});
std::optional<QuotaShortage> first_shortage(const QuotaAsk& ask, const QuotaTerms& terms = {});

/// What `level` would use of the resource with the ask, once terminating pods are gone.
Amount used_after(const QuotaAsk& ask, const QueueState& level, const Symbol& resource);
/// The ask's priority. While it is within its queue's guarantee it outranks every priority, because
/// a guarantee is never lent.
std::int64_t precedence_of(const QuotaAsk& ask, const ResourcesByQueue& relief = {});
/// The queue's largest usage over what it deserves. Zero for no queue.
Ratio share_of(const QueueState* queue, const ResourcesByQueue& relief = {});

/// Whether the queue deserves something of the request, and uses no more of that than it deserves.
template <typename Used>
bool is_within_share(const QueueState& queue, const Resources& request, Used used) {
  const auto asked = [&](const Resources::Entry& deserved) { return request[deserved.name] > 0; };
  return std::ranges::any_of(queue.deserved, asked) &&
         std::ranges::all_of(queue.deserved, [&](const Resources::Entry& deserved) {
           return !asked(deserved) || used(deserved.name) <= deserved.amount;
         });
}
/// What the queue could still be given, for each resource that is limited here or above.
Resources headroom_of(const QueueState& queue);

}  // namespace muster
