#include "quota_clearing.hpp"

#include <algorithm>
#include <tuple>

#include "clearing.hpp"

namespace muster {
namespace {

/// Any pod may give the cluster's quota. This many are compared, or four for each pod that asks.
constexpr std::ptrdiff_t kPodsCompared = 2'000;

void keep_lowest(const Cache& cache, Members& candidates, std::ptrdiff_t most) {
  if (std::ssize(candidates) <= most) {
    return;
  }
  const auto keys = [&](const Task* task) {
    return std::tuple{victim_priority(cache, *task),
                      -task->timing.started.time_since_epoch().count(),
                      std::string_view{task->pod.uid}};
  };
  std::ranges::nth_element(candidates, candidates.begin() + most, {}, keys);
  candidates.erase(candidates.begin() + most, candidates.end());
}

/// The pods are charged the most that their devices can cost, and may not lack this quota at all.
bool may_cost_less(const Preemptor& preemptor, const Symbol& resource) {
  const Symbol& plain = preemptor.cache.model_names().plain(resource);
  return preemptor.cache.claims().devices().sorts().class_behind(plain) != nullptr &&
         std::ranges::any_of(preemptor.ask.members, [&](const Task* member) {
           return member->claimed->rough_quota && member->charged()[plain] > 0;
         });
}

Members candidates_for_quota(const Preemptor& preemptor, const VictimSet& victim_set,
                             const MustFree& must_free) {
  const Cache& cache = preemptor.cache;
  cache.note_effort(cache.accounts().size() * effort::kComparison);
  Members candidates;
  std::vector<const Account*> givers;
  for (const auto& entry : cache.accounts()) {
    const auto gives = [&](const Need& need) {
      return may_give_quota(preemptor, entry.second, need);
    };
    if (std::ranges::any_of(must_free.needs, gives)) {
      givers.push_back(&entry.second);
    }
  }
  const std::size_t first = starting_point(preemptor.terms.history.cut_offs, givers.size());
  std::ranges::rotate(givers, givers.begin() + static_cast<std::ptrdiff_t>(first));
  for (const Account* account : givers) {
    for (auto task = account->tasks.begin();
         task != account->tasks.end() && !preemptor.allowance.is_low(); ++task) {
      if (may_ever_take(preemptor, **task) && may_give(preemptor, victim_set, **task, must_free)) {
        candidates.push_back(*task);
      }
    }
  }
  if (preemptor.allowance.is_low()) {
    preemptor.allowance.note_cut_off();
  }
  if (std::ranges::all_of(must_free.needs,
                          [](const Need& need) { return need.queue->is_cluster(); })) {
    const auto asking = static_cast<std::ptrdiff_t>(preemptor.quota().request[pods_resource()]);
    keep_lowest(cache, candidates, std::max(kPodsCompared, 4 * asking));
  }
  return candidates;
}

}  // namespace

std::optional<MustFree> quota_to_free(const Preemptor& preemptor, const VictimSet& victim_set) {
  MustFree must_free;
  for (const QuotaShortage& shortage : shortages_after(preemptor, victim_set)) {
    const Refusal& refusal = shortage.refusal;
    if (refusal.rule != Rule::Quota && refusal.rule != Rule::Guarantee) {
      return std::nullopt;
    }
    if (may_cost_less(preemptor, refusal.resource)) {
      preemptor.notes.guessed_devices = true;
      return std::nullopt;
    }
    const Amount freed = amount_in(victim_set.relief(), shortage.level, refusal.resource);
    must_free.needs.push_back({.queue = shortage.level,
                               .resource = refusal.resource,
                               .amount = freed + shortage.amount(),
                               .scale = refusal.limit});
  }
  return must_free;
}

bool may_give_quota(const Preemptor& preemptor, const Account& account, const Need& need) {
  const bool own = account.queue == preemptor.quota().queue;
  const bool anyones = need.queue->is_cluster() || preemptor.basis == Basis::Overrun;
  return need.queue->counts(account) &&
         (preemptor.basis == Basis::Reclaim ? !own || preemptor.with_priority : own || anyones);
}

bool free_quota(const Preemptor& preemptor, VictimSet& victim_set) {
  // Victims can leave their queue's guarantee unused. That is kept too, so more may have to go.
  constexpr int kMostPasses = 4;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    const std::optional<MustFree> must_free = quota_to_free(preemptor, victim_set);
    if (!must_free || must_free->needs.empty()) {
      return must_free.has_value();
    }
    if (!choose_victims(preemptor, *must_free,
                        candidates_for_quota(preemptor, victim_set, *must_free), victim_set)) {
      return false;
    }
  }
  return has_quota(preemptor, victim_set);
}

}  // namespace muster
