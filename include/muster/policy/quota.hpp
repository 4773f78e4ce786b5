#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "muster/policy/ratio.hpp"
#include "muster/policy/shape.hpp"

namespace muster {

/// What some pods of one queue, and their group if they have one, would add to that queue.
struct QuotaAsk {
  const QueueState* queue = nullptr;  ///< null: there is no quota
  Resources request;
  Usage mine;  ///< what they and their group's hold are charged now, which the ask replaces
  /// What the group holds anyway, and what the ask adds to that.
  EnumArray<Horizon, Resources> held;
  EnumArray<Horizon, Resources> extra;
  Resources alone;  ///< what they would use in an empty queue
  std::int32_t priority = 0;
  std::uint64_t seniority = 0;  ///< the serial of their own Keep, if they have one
  /// They hold quota already, and so need not wait for other work's victims.
  bool holds_quota = false;
};

/// With a group and no members, it asks for the group's minResources alone.
QuotaAsk ask_for(const Account& account, const Group* group, const Members& members);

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

struct QuotaTerms {
  Horizon horizon = Horizon::Now;
  const ResourcesByQueue* relief = nullptr;
  /// Ungated pods that wait count as used, and the cluster's size is no limit.
  bool for_gate = false;
  const ResourcesByQueue* hopeless =
      nullptr;  ///< the waiting pods that do not count against a gate
  /// What a queue is owed is not kept from it for the starving work of other queues.
  bool for_reclaim = false;
};

/// Every limit that the ask would pass. One that it can never meet comes first.
std::vector<QuotaShortage> shortages(const QuotaAsk& ask, const QuotaTerms& terms = {});
std::optional<QuotaShortage> first_shortage(const QuotaAsk& ask, const QuotaTerms& terms = {});

/// What `level` would use of the resource with the ask, once leaving pods are gone.
Amount used_after(const QuotaAsk& ask, const QueueState& level, const Symbol& resource);
/// Its priority; or above every priority while it is within its guarantee, which is never lent.
std::int64_t precedence_of(const QuotaAsk& ask);
/// The largest usage over deserved. Zero for no queue.
Ratio share_of(const QueueState* queue);
/// What the queue could still be given, for each resource that is limited here or above.
Resources headroom_of(const QueueState& queue);

}  // namespace muster
