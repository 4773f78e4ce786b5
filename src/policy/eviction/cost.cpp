#include "cost.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <tuple>

#include "muster/cache/effort.hpp"
#include "muster/policy/time/time_rules.hpp"
#include "preemptor.hpp"
#include "shares.hpp"

namespace muster {

std::int64_t seniority_of(const Pod& pod) {
  return -std::chrono::floor<std::chrono::hours>(pod.created).time_since_epoch().count();
}

Loss loss_of(const Preemptor& preemptor, const Victim& victim, Time since) {
  const double weight = preemptor.measure() == Measure::LostWork
                            ? accelerators_of(preemptor.cache, *victim.task)
                            : age_factor(preemptor, *victim.task, victim.breaker != nullptr);
  return {.oldest = since, .newest = since, .amount = weight * hours_since(preemptor.cache, since)};
}

Cost cost_of(const Preemptor& preemptor, const VictimSet& victim_set, std::size_t from,
             const MustFree& must_free) {
  const Cache& cache = preemptor.cache;
  const std::vector<const Symbol*> resources = must_free.resources();
  cache.note_effort((victim_set.size() - from) * effort::kChange / 2);
  Cost cost;
  Cost::Harm& harm = cost.harm;
  harm.budget_violations = victim_set.budget_violations();
  Resources total;
  for (const Victim& victim : std::span{victim_set.victims()}.subspan(from)) {
    const Task& task = *victim.task;
    harm.highest_priority = std::max(harm.highest_priority, victim_priority(cache, task));
    harm.loss.add(preemptor.measure(), loss_of(preemptor, victim, task.timing.started));
    cost.unsaved.add(preemptor.measure(), loss_of(preemptor, victim, saved_until(cache, task)));
    if (std::ranges::count(cost.queues, task.account->queue) == 0) {
      cost.queues.push_back(task.account->queue);
    }
    ++harm.victims;
    harm.groups_broken += victim.breaker == &task && task.group != nullptr ? 1 : 0;
    harm.unneeded = std::max(harm.unneeded, unneeded_fraction(task, resources));
    harm.seniority = std::max(harm.seniority, seniority_of(task.pod));
    total += task.request();
    if (!is_overrun(cache, task)) {
      cost.drivers += is_driver(cache, task) ? 1 : 0;
      cost.opted_out += task.traits.opted_out ? 1 : 0;
    }
    if (std::ranges::count(cost.namespaces, task.pod.ns) == 0) {
      cost.namespaces.push_back(task.pod.ns);
    }
  }
  for (const Need& need : must_free.needs) {
    harm.size = std::max(harm.size, Ratio{total[need.resource], need.scale});
  }
  std::ranges::sort(cost.namespaces);
  std::ranges::sort(cost.queues);
  return cost;
}

bool Offers::WithinTenant::operator()(const Offer& a, const Offer& b) const {
  const auto keys = [](const Offer& offer) {
    const Cost& cost = offer.cost;
    return std::tie(cost.harm.budget_violations, cost.drivers, cost.opted_out, cost.harm,
                    offer.node->node.name);
  };
  return keys(a) < keys(b);
}

Offers::Era& Offers::era_of(const Cost& cost) {
  const Loss& loss = cost.harm.loss;
  return by_tenant_[cost.namespaces][{loss.oldest.time_since_epoch() / kSameAge,
                                      loss.newest.time_since_epoch() / kSameAge}];
}

void Offers::add(Offer offer) {
  has_checkpoints_ |= offer.cost.unsaved != offer.cost.harm.loss;
  era_of(offer.cost).insert(std::move(offer));
}

const Offers::Offer& Offers::by_checkpoints(const Offer& cheapest) const {
  const auto keys = [](const Cost& cost) {
    return std::tie(cost.queues, cost.harm.budget_violations, cost.drivers, cost.opted_out,
                    cost.harm.highest_priority);
  };
  const Offer* best = &cheapest;
  for (const Eras& eras : std::views::values(by_tenant_)) {
    for (const Offer& offer : std::views::values(eras) | std::views::join) {
      if (offer.cost.unsaved != offer.cost.harm.loss && keys(offer.cost) == keys(best->cost) &&
          offer.cost.unsaved < best->cost.unsaved) {
        best = &offer;
      }
    }
  }
  return *best;
}

std::optional<Offers::Offer> Offers::take_cheapest() {
  const auto anywhere = [](const Offer* offer) {
    return std::tie(offer->cost.harm, offer->node->node.name);
  };
  const Offer* cheapest = nullptr;
  for (const Eras& eras : std::views::values(by_tenant_)) {
    const Offer* own = nullptr;
    for (const Era& era : std::views::values(eras)) {
      if (!era.empty() && (own == nullptr || WithinTenant{}(*era.begin(), *own))) {
        own = &*era.begin();
      }
    }
    if (own != nullptr && (cheapest == nullptr || anywhere(own) < anywhere(cheapest))) {
      cheapest = own;
    }
  }
  if (cheapest == nullptr) {
    return std::nullopt;
  }
  const Offer& chosen = has_checkpoints_ ? by_checkpoints(*cheapest) : *cheapest;
  return std::move(era_of(chosen.cost).extract(chosen).value());
}

}  // namespace muster
