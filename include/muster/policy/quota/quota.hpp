#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "muster/cache/workloads/pod_set.hpp"
#include "muster/policy/ratio.hpp"

namespace muster {

/// What some pods, and their group if they have one, would add to their queue.
struct QuotaAsk {
  const QueueState* queue = nullptr;
  /// Set for pods with no queue, while they must keep off guaranteed accelerators.
  const QueueState* cluster = nullptr;
  std::span<const std::shared_ptr<QueueState>> users;  ///< see `Account::users`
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

  /// Where their limits begin. Null if there are none.
  [[nodiscard]] const QueueState* first_level() const { return queue != nullptr ? queue : cluster; }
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
  bool hopeless = false;  ///< it would be short even if nothing else ran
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

/// Counts quota as given back, or with `sign` -1 as taken. Room on a node that is out of service is
/// of no use to the cluster. `node` is null for quota that is on no node.
void add_relief(ResourcesByQueue& relief, const Account& account, const NodeState* node,
                const Resources& amounts, int sign = 1);

using KeptQuota = std::unordered_map<const QueueState*, std::vector<QuotaReservation>>;

struct QuotaTerms {
  Horizon horizon = Horizon::Now;
  bool when_empty = false;                   ///< nothing else runs, so every guarantee is unused
  const ResourcesByQueue* relief = nullptr;  ///< counted as given back
  /// The question is whether to open a gate. Then pods that wait with no gate count as used, and
  /// the cluster's size is no limit.
  bool for_gate = false;
  const ResourcesByQueue* hopeless =
      nullptr;  ///< the waiting pods that do not count against a gate
  /// The queue takes back what it deserves. Quota that is kept for other queues' work does not
  /// stop that, but see `Keep::stops_reclaim`.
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

/// The largest fraction of the cluster among the resources that the queue holds in these ways.
double fraction_of_cluster(const QueueState& queue, const QueueState& cluster, Charges charges,
                           const ResourcesByQueue& relief = {});

/// By its plain name, or by model.
inline bool is_accelerator(const QueueState& queue, const Symbol& name) {
  return is_by_model(name) || queue.accelerators->has(name);
}

/// Whether `limits`, the queue's share or its guarantee, cover a job with this request. They must
/// name something that it requests, and all its accelerators. `used` gives the queue's use with
/// the job.
template <typename Used>
bool is_covered(const QueueState& queue, const Resources& limits, const Resources& request,
                Used used) {
  const auto asked = [&](const Resources::Entry& limit) { return request[limit.name] > 0; };
  const auto within = [&](const Resources::Entry& limit) {
    return !asked(limit) || used(limit.name) <= limit.amount;
  };
  const auto named_if_need_be = [&](const Resources::Entry& entry) {
    Amount named = 0;
    for (const Resources::Entry& limit : limits) {
      named += is_name_of(limit.name, entry.name) ? request[limit.name] : 0;
    }
    return named >= entry.amount || !queue.accelerators->has(entry.name);
  };
  return std::ranges::any_of(limits, asked) && std::ranges::all_of(limits, within) &&
         std::ranges::all_of(request, named_if_need_be);
}

template <typename Used>
bool is_within_share(const QueueState& queue, const Resources& request, Used used) {
  return is_covered(queue, queue.deserved, request, used);
}

/// Whether the pods keep their queue within its `deserved`, once terminating pods are gone.
bool stays_within_share(const QuotaAsk& ask, const ResourcesByQueue& relief = {});
/// Whether `lender`, with a share, could reclaim the pods as soon as they ran. Null is every queue.
bool would_be_on_loan(const QuotaAsk& ask, const Account& account,
                      const QueueState* lender = nullptr);

/// Up to where quota is kept for work that has nodes kept. Under the cluster's idle guarantees that
/// idles other nodes too, so it is done only for overdue work. Null if it has no limits.
inline const QueueState* top_of_kept_quota(const QuotaAsk& ask, bool overdue) {
  const QueueState* top = top_of(ask.queue);
  return !overdue ? top : top != nullptr ? top->parent : ask.cluster;
}

/// Where quota is kept for the ask: under its user's limits, and in each queue up to `top` if that
/// is one.
std::vector<const QueueState*> levels_kept_for(const QuotaAsk& ask, const QueueState* top);

/// What the queue could still be given, for each resource that is limited here or above.
Resources headroom_of(const QueueState& queue);

}  // namespace muster
