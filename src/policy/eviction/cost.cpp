#include "cost.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>

#include "muster/cache/effort.hpp"
#include "muster/policy/time/time_rules.hpp"
#include "preemptor.hpp"

namespace muster {

std::int64_t seniority_of(const Pod& pod) {
  return -std::chrono::floor<std::chrono::hours>(pod.created).time_since_epoch().count();
}

Cost cost_of(const Cache& cache, const VictimSet& victim_set, std::size_t from,
             const MustFree& must_free) {
  const std::vector<const Symbol*> resources = must_free.resources();
  cache.note_effort((victim_set.size() - from) * effort::kChange / 2);
  Cost cost;
  Cost::Harm& harm = cost.harm;
  harm.budget_violations = victim_set.budget_violations();
  Resources total;
  for (const Victim& victim : std::span{victim_set.victims()}.subspan(from)) {
    const Task& task = *victim.task;
    harm.highest_priority = std::max(harm.highest_priority, victim_priority(cache, task));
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

void Offers::add(Offer offer) {
  auto& offers = by_tenant_[offer.cost.namespaces];
  offers.insert(std::move(offer));
}

std::optional<Offers::Offer> Offers::take_cheapest() {
  const auto cheapest = std::ranges::min_element(by_tenant_, {}, [](const auto& entry) {
    const Offer& next = *entry.second.begin();
    return std::tie(next.cost.harm, next.node->node.name);
  });
  if (cheapest == by_tenant_.end()) {
    return std::nullopt;
  }
  Offer offer = std::move(cheapest->second.extract(cheapest->second.begin()).value());
  if (cheapest->second.empty()) {
    by_tenant_.erase(cheapest);
  }
  return offer;
}

}  // namespace muster
