#include "muster/policy/quota/quota.hpp"

#include <algorithm>
#include <limits>

#include "muster/cache/node_state.hpp"
#include "muster/cache/workloads/workload.hpp"
#include "muster/policy/time/time_rules.hpp"

namespace muster {
namespace {

/// What everyone but the asker holds in these columns.
Amount others(const QuotaAsk& ask, const QueueState& level, const Symbol& resource,
              Charges charges) {
  return level.usage[resource].sum(charges) - level.out_of_service[resource].sum(charges) -
         ask.mine[resource].sum(charges);
}

const Resources& limits_of(const QueueState& level) {
  return level.is_cluster() ? level.size_in_service : level.queue.spec.capability;
}

/// Checks one resource against each limit, from the asker's queue up to the cluster.
class QuotaCheck {
 public:
  QuotaCheck(const QuotaAsk& ask, const QuotaTerms& terms, const Symbol& resource)
      : ask_(ask), terms_(terms), resource_(resource) {}

  void run(std::vector<QuotaShortage>& found) {
    const Horizon horizon = terms_.horizon;
    const Amount extra = ask_.extra[horizon][resource_];
    const QueueState* child = nullptr;
    for (const QueueState* level = ask_.first_level(); level != nullptr; level = level->parent) {
      idle_ += level->idle[horizon].below[resource_] -
               (child == nullptr ? 0 : child->idle[horizon].own[resource_]) +
               idled_below(*level, child);
      // A guarantee that only terminating pods use is about to be unused.
      soon_idle_ += level->idle[Horizon::Later].below[resource_] -
                    (child == nullptr ? 0 : child->idle[Horizon::Later].own[resource_]);
      guarantees_ += level->idle_when_empty.below[resource_] -
                     (child == nullptr ? 0 : child->idle_when_empty.own[resource_]);
      const Amount used = check(*level, found);
      const Amount guarantee = level->queue.spec.guarantee[resource_];
      guaranteed_ |= used + extra + idle_ <= guarantee;
      guaranteed_alone_ |= ask_.alone[resource_] + guarantees_ <= guarantee;
      child = level;
    }
  }

  /// One level by itself. Returns what it uses without the ask's `extra`.
  Amount check(const QueueState& level, std::vector<QuotaShortage>& found) const {
    const Amount used = used_by_others(level) + ask_.held[terms_.horizon][resource_];
    if (auto refusal = terms_.when_empty
                           ? judge_empty(level)
                           : judge(level, used, ask_.extra[terms_.horizon][resource_])) {
      const bool hopeless = ask_.alone[resource_] + guarantees() > refusal->limit;
      found.push_back({.level = &level, .refusal = std::move(*refusal), .hopeless = hopeless});
    }
    return used;
  }

 private:
  [[nodiscard]] Amount at(const QueueState& level, const ResourcesByQueue* amounts) const {
    return amounts == nullptr ? 0 : amount_in(*amounts, &level, resource_);
  }

  /// How much more of its children's guarantees is unused, once the relief has been given back.
  [[nodiscard]] Amount idled_below(const QueueState& level, const QueueState* but) const {
    if (terms_.relief == nullptr || level.guaranteed_below[resource_] == 0) {
      return 0;
    }
    Amount idled = 0;
    for (const QueueState* queue : level.guarding_children) {
      if (queue != but && terms_.relief->contains(queue)) {
        const QueueState::Idle& before = queue->idle[terms_.horizon];
        const Amount used =
            queue->usage[resource_].sum(used_at(terms_.horizon)) - at(*queue, terms_.relief);
        idled += std::max(queue->queue.spec.guarantee[resource_] - used,
                          before.below[resource_] + idled_below(*queue, nullptr)) -
                 before.own[resource_];
      }
    }
    return idled;
  }

  [[nodiscard]] Charges counted() const {
    const Charges charges = used_at(terms_.horizon);
    return ask_.holds_quota && terms_.horizon == Horizon::Now ? charges.without(Charge::Awaited)
                                                              : charges;
  }

  [[nodiscard]] Amount used_by_others(const QueueState& level) const {
    return others(ask_, level, resource_, counted()) - at(level, terms_.relief);
  }

  [[nodiscard]] Amount idle() const { return guaranteed_ ? 0 : idle_; }
  [[nodiscard]] Amount guarantees() const { return guaranteed_alone_ ? 0 : guarantees_; }

  /// Nodes may be added, so the cluster's size only protects other queues' guarantees. It never
  /// takes back quota that was given, because other schedulers' pods fill it without asking.
  [[nodiscard]] std::optional<Amount> limit_at(const QueueState& level) const {
    const auto limit = limits_of(level).find(resource_);
    const bool exempt = ask_.request[resource_] > limit ||
                        (terms_.when_empty ? guarantees() == 0
                                           : guaranteed_ || idle_ + soon_idle_ == 0 ||
                                                 terms_.for_gate || ask_.holds_quota);
    return level.is_cluster() && exempt ? std::nullopt : limit;
  }

  [[nodiscard]] Refusal refuse(const QueueState& level, Rule rule, Amount spoken_for,
                               Amount request) const {
    Refusal refusal{.rule = rule,
                    .queue = level.name(),
                    .user = level.user,
                    .resource = resource_,
                    .request = request,
                    .limit = limits_of(level)[resource_],
                    .used = spoken_for};
    if (rule == Rule::Guarantee || level.is_cluster()) {
      refusal.queue = ask_.first_level()->name();
      refusal.detail = level.is_cluster() ? "the cluster" : level.name().str();
    }
    return refusal;
  }

  [[nodiscard]] std::optional<Refusal> judge_empty(const QueueState& level) const {
    const auto limit = limit_at(level);
    const Amount alone = ask_.alone[resource_];
    if (!limit || alone + guarantees() <= *limit) {
      return std::nullopt;
    }
    return alone > *limit ? refuse(level, Rule::NeverFitsQuota, 0, alone)
                          : refuse(level, Rule::Guarantee, guarantees(), alone);
  }

  /// The quota that its group holds covers the ask. But users can raise minResources at any time,
  /// so the pods alone must fit as well.
  [[nodiscard]] std::optional<Refusal> judge_covered(const QueueState& level, Amount limit) const {
    const Charges pods = counted().without(Charge::Floor).without(Charge::FloorLater);
    const Amount real = others(ask_, level, resource_, pods) - at(level, terms_.relief);
    const Amount request = ask_.request[resource_];
    if (request == 0 || real + idle() + request <= limit) {
      return std::nullopt;
    }
    return refuse(level, idle() > 0 ? Rule::Guarantee : Rule::Quota, real + idle(), request);
  }

  /// The quota that must be left for starving work, where `spare` is what the ask would leave.
  [[nodiscard]] Amount kept_at(const QueueState& level, Amount spare) const {
    static const std::vector<QuotaReservation> none;
    const auto* reservations = &level.quota_reservations;
    if (terms_.kept != nullptr) {
      const auto found = terms_.kept->find(&level);
      reservations = found == terms_.kept->end() ? &none : &found->second;
    }
    const bool passes_most =
        terms_.for_reclaim && (level.user.empty() ? &level : level.parent) != ask_.queue;
    Amount kept = 0;
    Time start = kNever;
    for (const QuotaReservation& other : *reservations) {
      const bool older = ask_.seniority == 0 || other.serial < ask_.seniority;
      if (older && (other.keep.stops_reclaim || !passes_most) &&
          is_kept_from(other.keep, other.priority, ask_.priority,
                       end_after(terms_.now, ask_.limit))) {
        kept += other.amount[resource_];
        start = std::min(start, other.keep.start);
      }
    }
    if (kept <= spare || start == kNever || !terms_.released_by) {
      return kept;
    }
    return std::max<Amount>(0, kept - terms_.released_by(level, resource_, start));
  }

  [[nodiscard]] std::optional<Refusal> judge(const QueueState& level, Amount used,
                                             Amount extra) const {
    const auto limit = limit_at(level);
    if (!limit) {
      return std::nullopt;
    }
    if (const Amount alone = ask_.alone[resource_]; alone > *limit) {
      return refuse(level, Rule::NeverFitsQuota, 0, alone);
    }
    if (extra == 0) {
      return judge_covered(level, *limit);
    }
    if (used + extra > *limit && !level.is_cluster()) {
      return refuse(level, Rule::Quota, used, extra);
    }
    if (used + idle() + extra > *limit) {
      return refuse(level, Rule::Guarantee, used + idle(), extra);
    }
    const bool first_served = ask_.holds_quota || guaranteed_;
    const Amount kept =
        used + idle() + (first_served ? 0 : kept_at(level, *limit - used - idle() - extra));
    if (kept + extra > *limit) {
      return refuse(level, Rule::QuotaKept, kept, extra);
    }
    if (terms_.for_gate) {
      const Amount exposed =
          kept + others(ask_, level, resource_, {Charge::Exposed}) - at(level, terms_.hopeless);
      if (exposed + extra > *limit) {
        return refuse(level, Rule::QuotaUngated, exposed, extra);
      }
    }
    return std::nullopt;
  }

  const QuotaAsk& ask_;
  const QuotaTerms& terms_;
  const Symbol& resource_;
  Amount idle_ = 0;                ///< other queues' unused guarantees under this level
  Amount soon_idle_ = 0;           ///< the same, once terminating pods are gone
  Amount guarantees_ = 0;          ///< the same, if nothing else ran
  bool guaranteed_ = false;        ///< a guarantee below this level covers the ask
  bool guaranteed_alone_ = false;  ///< the same, if nothing else ran
};

void add_shortages(const QuotaAsk& ask, const QuotaTerms& terms,
                   std::vector<QuotaShortage>& found) {
  // These come first, so that work which its user's limit holds back keeps nothing from others.
  for (const auto& user : ask.users) {
    for (const auto& limit : limits_of(*user)) {
      if (ask.alone[limit.name] > 0) {
        QuotaCheck{ask, terms, limit.name}.check(*user, found);
      }
    }
  }
  for (const auto& entry : ask.alone) {
    if (ask.queue != nullptr || is_accelerator(*ask.cluster, entry.name)) {
      QuotaCheck{ask, terms, entry.name}.run(found);
    }
  }
}

}  // namespace

Resources asked_of_queue(const Task& task) {
  return task.traits.model.empty() && task.billed ? Cache::plain_charge(task) : task.charged();
}

void add_relief(ResourcesByQueue& relief, const Account& account, const NodeState* node,
                const Resources& amounts, int sign) {
  for (const QueueState* level = account.queue; level != nullptr && !level->is_cluster();
       level = level->parent) {
    relief[level].add(amounts, sign);
  }
  for (const auto& user : account.users) {
    relief[user.get()].add(amounts, sign);
  }
  if (node == nullptr || node->in_service) {
    relief[account.cluster].add(amounts, sign);
  }
}

QuotaAsk quota_for(const Account& account, const Group* group, const Members& members) {
  QuotaAsk ask{.queue = account.queue, .users = account.users};
  const auto is_restrained = [](const Task* task) {
    return task->traits.accelerated && !is_exempt(*task);
  };
  if (ask.queue == nullptr && !account.cluster->guarding_children.empty() &&
      std::ranges::any_of(members, is_restrained)) {
    ask.cluster = account.cluster;
  }
  const JobTerms terms = terms_of(members, group);
  ask.priority = terms.priority;
  ask.limit = terms.limit;
  for (const Task* member :
       std::span{members}.first(ask.first_level() == nullptr ? 0 : members.size())) {
    ask.request += asked_of_queue(*member);
    // Devices that a failed bind left allocated are charged already, and must still fit the queue.
    ask.request += member->claimed->held;
    ask.mine.add(Charge::Staying, member->claimed->held, 1);
    if (const auto charge = charge_of(*member)) {
      ask.mine.add(*charge, member->charged(), 1);
      ask.holds_quota |= charge != Charge::Exposed;
    }
  }
  ask.alone = ask.request;
  ask.extra.fill(ask.request);
  if (group == nullptr || ask.queue == nullptr) {
    return ask;
  }

  const Resources floor = group->floor();
  const bool holds = group->has_member_on_node() || group->admission == Admission::Admitted;
  for (const Horizon horizon : kAll<Horizon>) {
    const Charges charges = used_at(horizon);
    Resources uncovered =
        excess(floor, group->counts.usage.total(charges) - ask.mine.total(charges));
    Resources& extra = ask.extra[horizon];
    if (holds) {
      extra = excess(extra, uncovered);
      ask.held[horizon] = std::move(uncovered);
    } else {
      extra += excess(uncovered, extra);
    }
  }
  if (!holds) {
    ask.alone += excess(floor, ask.alone);
  }
  if (members.empty()) {
    // minResources seldom names pods, and a queue that allows too few must still refuse it.
    ask.alone +=
        excess({{.name = pods_resource(), .amount = group->min_member().value_or(0)}}, ask.alone);
  }
  if (group->charged != nullptr && !group->extra_quota.rows().empty() &&
      group->charged->queue == ask.queue) {
    ask.mine.add(group->extra_quota, 1);
  }
  return ask;
}

std::vector<QuotaShortage> shortages(const QuotaAsk& ask, const QuotaTerms& terms) {
  std::vector<QuotaShortage> found;
  add_shortages(ask, terms, found);
  if (found.empty() && ask.holds_quota && !terms.when_empty && terms.horizon == Horizon::Now) {
    // That left out work which awaits victims. It must fit too, once the victims are gone.
    QuotaTerms later = terms;
    later.horizon = Horizon::Later;
    add_shortages(ask, later, found);
  }
  std::ranges::stable_partition(found, &QuotaShortage::hopeless);
  return found;
}

std::optional<QuotaShortage> first_shortage(const QuotaAsk& ask, const QuotaTerms& terms) {
  std::vector<QuotaShortage> found = shortages(ask, terms);
  return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
}

Amount used_after(const QuotaAsk& ask, const QueueState& level, const Symbol& resource) {
  constexpr Horizon kLater = Horizon::Later;
  return others(ask, level, resource, used_at(Horizon::Later)) + ask.held[kLater][resource] +
         ask.extra[kLater][resource];
}

std::int64_t precedence_of(const QuotaAsk& ask, const ResourcesByQueue& relief) {
  const auto used = [&](const Symbol& resource) {
    return used_after(ask, *ask.queue, resource) - amount_in(relief, ask.queue, resource);
  };
  const bool guaranteed =
      ask.queue != nullptr &&
      is_covered(*ask.queue, ask.queue->queue.spec.guarantee, ask.request, used);
  return guaranteed ? std::numeric_limits<std::int64_t>::max() : ask.priority;
}

bool stays_within_share(const QuotaAsk& ask, const ResourcesByQueue& relief) {
  return ask.queue != nullptr && is_within_share(*ask.queue, ask.request, [&](const Symbol& name) {
           return used_after(ask, *ask.queue, name) - amount_in(relief, ask.queue, name);
         });
}

bool would_be_on_loan(const QuotaAsk& ask, const Account& account, const QueueState* lender) {
  for (const QueueState* level = ask.queue;
       level != nullptr && (lender == nullptr || !level->contains(lender)); level = level->parent) {
    const auto used = [&](const Symbol& name) { return used_after(ask, *level, name); };
    if (!level->queue.spec.reclaimable || is_within_share(*level, ask.request, used)) {
      return false;
    }
  }
  return ask.queue != nullptr && account.times.min_run == Duration{};
}

Ratio share_of(const QueueState* queue, const ResourcesByQueue& relief) {
  if (queue == nullptr) {
    return {};
  }
  const auto used = [&](const Symbol& resource) {
    return queue->usage[resource].sum(used_at(Horizon::Now)) - amount_in(relief, queue, resource);
  };
  Ratio share;
  for (const auto& [resource, amount] : queue->deserved) {
    share = std::max(share, Ratio{used(resource), amount});
  }
  const auto in_use = [&](const Usage::Row& row) { return used(row.resource) > 0; };
  const bool goes_last =
      queue->deserved.empty() && std::ranges::any_of(queue->usage.rows(), in_use);
  return goes_last ? Ratio::infinite() : share;
}

double fraction_of_cluster(const QueueState& queue, const QueueState& cluster, Charges charges,
                           const ResourcesByQueue& relief) {
  double largest = 0;
  for (const Usage::Row& row : queue.usage.rows()) {
    if (const Amount all = cluster.queue.spec.capability[row.resource];
        all > 0 && !is_by_model(row.resource)) {
      const Amount used = row.sum(charges) - amount_in(relief, &queue, row.resource);
      largest = std::max(largest, Ratio{used, all}.approximate());
    }
  }
  return largest;
}

std::vector<const QueueState*> levels_kept_for(const QuotaAsk& ask, const QueueState* top) {
  std::vector<const QueueState*> levels;
  for (const auto& user : ask.users) {
    if (!limits_of(*user).empty()) {
      levels.push_back(user.get());
    }
  }
  for (const QueueState* level = ask.first_level();
       top != nullptr && top->user.empty() && level != top->parent; level = level->parent) {
    levels.push_back(level);
  }
  return levels;
}

Resources headroom_of(const QueueState& queue) {
  Resources limited;
  for (const QueueState* level = &queue; level != nullptr; level = level->parent) {
    for (const auto& [resource, amount] : level->queue.spec.capability) {
      if (!level->is_cluster() || level->idle[Horizon::Now].below[resource] > 0) {
        limited.set(resource, std::min(amount, limited.find(resource).value_or(amount)));
      }
    }
  }
  // The largest ask that passes, found by halving, so that it cannot disagree with admission.
  Resources headroom;
  for (const auto& [resource, most] : limited) {
    Amount low = 0;
    for (Amount high = most, probe = most; low < high;) {
      const Resources request{{.name = resource, .amount = probe}};
      QuotaAsk ask{.queue = &queue,
                   .request = request,
                   .alone = request,
                   .priority = std::numeric_limits<std::int32_t>::max()};
      ask.extra.fill(request);
      const auto shortage = first_shortage(ask);
      if (!shortage) {
        low = probe;
        probe = low + ((high - low + 1) / 2);
        continue;
      }
      high = probe - 1;
      probe = std::clamp(probe - shortage->amount(), std::min(low + 1, high), high);
    }
    headroom.set(resource, low);
  }
  return headroom;
}

}  // namespace muster
