#include "muster/policy/victims.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <tuple>

#include "muster/policy/cost.hpp"

namespace muster {
namespace {

using ResourceList = std::vector<const Symbol*>;

/// How often the order is run again with other candidates first, and on how many candidates in all.
constexpr std::size_t kMostRetries = 16;
constexpr std::size_t kCandidatesRetried = 4'096;

/// A possible victim and its eight keys. In each, less goes first.
struct Candidate {
  const Task* task = nullptr;
  bool driver = false;
  bool breaks_group = false;
  Ratio unneeded;
  std::int64_t seniority = 0;
  std::vector<Ratio> shares;  ///< largest first

  [[nodiscard]] auto own_keys() const { return std::tie(driver, task->traits.opted_out); }
  [[nodiscard]] auto common_keys() const {
    return std::tie(task->pod.priority, breaks_group, unneeded, seniority, shares, task->pod.uid);
  }
};

class Chooser {
 public:
  Chooser(const Cache& cache, const Preemptor& preemptor, const MustFree& must_free,
          VictimSet& victim_set)
      : cache_(cache), preemptor_(preemptor), must_free_(must_free), victim_set_(victim_set) {}

  /// Takes `opening` and then the candidates in order, setting aside those that a budget protects.
  bool take_within_budgets(const Members& candidates, const Members& opening) {
    note_what_is_short();
    if (!may_claim(preemptor_, judged_resources(preemptor_.ask->queue)) || !take_conflicts() ||
        !take_opening(opening)) {
      return false;
    }
    for (const Task* task : candidates) {
      open_.push_back(
          {.task = task, .driver = is_driver(cache_, *task), .seniority = seniority_of(task->pod)});
    }
    return take_in_order(true);
  }

  /// Goes on with those that were set aside.
  bool take_protected() {
    open_ = std::move(protected_);
    return !open_.empty() && take_in_order(false);
  }

  /// One of each kind of candidate that may have been refused only because of other victims.
  [[nodiscard]] const Members& crowded_out() const { return crowded_out_; }

 private:
  /// True if that has changed.
  bool note_what_is_short() {
    const std::size_t before = unmet_.size();
    unmet_.clear();
    short_.clear();
    for (const Need& need : must_free_.needs) {
      if (!need.is_met(victim_set_)) {
        unmet_.push_back(&need);
        short_.push_back(&need.resource);
      }
    }
    return unmet_.size() != before;
  }

  /// A node that is only to be cleared has nothing short. A queue's share is then judged on the
  /// requested resources that it names, or on all of them if it names none.
  [[nodiscard]] ResourceList judged_resources(const QueueState* queue) const {
    if (!short_.empty()) {
      return short_;
    }
    ResourceList requested;
    ResourceList named;
    for (const auto& [resource, amount] : preemptor_.task->pod.request) {
      if (resource != pods_resource()) {
        (queue != nullptr && queue->deserved.find(resource) ? named : requested)
            .push_back(&resource);
      }
    }
    return named.empty() ? requested : named;
  }

  bool take_conflicts() {
    return std::ranges::all_of(must_free_.conflicts, [&](const Task* task) {
      const QueueState* judged =
          preemptor_.basis == Basis::Reclaim ? preemptor_.ask->queue : task->account->queue;
      return victim_set_.has(*task) || (may_ever_take(cache_, preemptor_, *task) &&
                                        try_taking(*task, judged_resources(judged)));
    });
  }

  bool take_opening(const Members& opening) {
    const std::int64_t violations = victim_set_.budget_violations();
    return std::ranges::all_of(opening, [&](const Task* task) {
      note_what_is_short();
      return !victim_set_.has(*task) && try_taking(*task, short_) &&
             victim_set_.budget_violations() == violations;
    });
  }

  void note_refused(const Task& task) {
    const auto is_alike = [&](const Task* other) {
      return other->pod.request == task.pod.request && other->account == task.account &&
             other->group == task.group &&
             budgets_of(cache_, other->pod) == budgets_of(cache_, task.pod);
    };
    // To take it in place of its like would change nothing.
    if (crowded_out_.size() < kMostRetries && !std::ranges::all_of(taken_, is_alike) &&
        std::ranges::none_of(crowded_out_, is_alike)) {
      crowded_out_.push_back(&task);
    }
  }

  bool try_taking(const Task& task, const ResourceList& resources) {
    if (!queue_may_give(preemptor_, victim_set_, task, resources)) {
      return false;
    }
    const std::size_t before = victim_set_.size();
    victim_set_.take(task);
    if (!may_have_taken(cache_, preemptor_, victim_set_, before, resources)) {
      victim_set_.truncate(before);
    }
    return victim_set_.size() > before;
  }

  bool take_in_order(bool within_budgets) {
    std::ranges::stable_sort(open_, std::less{},
                             [](const Candidate& c) { return c.task->pod.ns.identity(); });
    note_what_is_short();
    judge_again(nullptr);
    while (!unmet_.empty()) {
      if (open_.empty()) {
        return false;
      }
      const auto next = next_candidate();
      const Candidate candidate = std::move(*next);
      open_.erase(next);
      const Task& task = *candidate.task;
      const std::size_t size = victim_set_.size();
      const std::int64_t violations = victim_set_.budget_violations();
      if (victim_set_.has(task)) {
        continue;
      }
      if (try_taking(task, short_) && within_budgets &&
          victim_set_.budget_violations() > violations) {
        victim_set_.truncate(size);
        protected_.push_back(candidate);
      }
      if (victim_set_.size() == size) {
        note_refused(task);
        continue;
      }
      taken_.push_back(&task);
      if (note_what_is_short()) {
        judge_again(nullptr);
      } else if (task.group != nullptr) {
        judge_again(task.group);
      }
    }
    return true;
  }

  /// Renews the keys of one group's candidates, or of all, and drops those that would not help.
  void judge_again(const Group* only) {
    if (only == nullptr) {
      std::erase_if(open_, [&](const Candidate& candidate) {
        return std::ranges::none_of(
            unmet_, [&](const Need* need) { return need->is_relieved_by(*candidate.task); });
      });
    }
    for (Candidate& candidate : open_) {
      if (only == nullptr || candidate.task->group == only) {
        judge(candidate);
      }
    }
  }

  void judge(Candidate& candidate) const {
    const Task& task = *candidate.task;
    candidate.breaks_group = victim_set_.would_break_group(task);
    candidate.unneeded = unneeded_fraction(task.pod, short_);
    candidate.shares.clear();
    for (const Need* need : unmet_) {
      // A pod that takes its group with it is as large as the group.
      const Amount size = candidate.breaks_group
                              ? task.group->counts.usage[need->resource][Charge::Staying]
                              : task.pod.request[need->resource];
      candidate.shares.emplace_back(size, need->scale);
    }
    std::ranges::sort(candidate.shares, std::greater{});
  }

  /// Each namespace's next by all the keys; among those, the first by the common keys.
  std::vector<Candidate>::iterator next_candidate() {
    auto best = open_.end();
    for (auto current = open_.begin(); current != open_.end();) {
      auto next = current;
      for (++current; current != open_.end() && current->task->pod.ns == next->task->pod.ns;
           ++current) {
        const auto own = current->own_keys() <=> next->own_keys();
        if (std::is_lt(own) || (std::is_eq(own) && current->common_keys() < next->common_keys())) {
          next = current;
        }
      }
      if (best == open_.end() || next->common_keys() < best->common_keys()) {
        best = next;
      }
    }
    return best;
  }

  const Cache& cache_;
  const Preemptor& preemptor_;
  const MustFree& must_free_;
  VictimSet& victim_set_;
  std::vector<const Need*> unmet_;
  ResourceList short_;
  std::vector<Candidate> open_;  ///< each namespace's together
  std::vector<Candidate> protected_;
  Members taken_;  ///< by the order
  Members crowded_out_;
};

/// Early victims can use up a budget, or what a queue has to give, that a later one needed. So the
/// order is run again with those later ones first.
bool retry_within_budgets(const Cache& cache, const Preemptor& preemptor, const MustFree& must_free,
                          const Members& candidates, const Members& crowded_out,
                          VictimSet& victim_set) {
  std::deque<Members> openings;
  const auto extend = [&](const Members& opening, const Members& next) {
    for (const Task* task : next) {
      openings.emplace_back(opening).push_back(task);
    }
  };
  extend({}, crowded_out);
  const std::size_t before = victim_set.size();
  std::size_t retries =
      std::clamp<std::size_t>(kCandidatesRetried / candidates.size(), 1, kMostRetries);
  for (; retries > 0 && !openings.empty(); --retries, openings.pop_front()) {
    Chooser chooser{cache, preemptor, must_free, victim_set};
    if (chooser.take_within_budgets(candidates, openings.front())) {
      return true;
    }
    victim_set.truncate(before);
    extend(openings.front(), chooser.crowded_out());
  }
  return false;
}

}  // namespace

bool choose_victims(const Cache& cache, const Preemptor& preemptor, const MustFree& must_free,
                    const Members& candidates, VictimSet& victim_set) {
  if (must_free.is_met(victim_set)) {
    return true;
  }
  const std::size_t before = victim_set.size();
  const auto settle = [&](bool met) {
    if (met) {
      victim_set.put_back(before, [&](const Task&) { return must_free.is_met(victim_set); });
    } else {
      victim_set.truncate(before);
    }
    return met;
  };
  const auto by_the_order = [&](Chooser& chooser) {
    return settle(chooser.take_within_budgets(candidates, {}) || chooser.take_protected());
  };
  Chooser first{cache, preemptor, must_free, victim_set};
  bool met = by_the_order(first);
  if ((!met || victim_set.budget_violations() > 0) && !first.crowded_out().empty() &&
      must_free.might_be_met_by(candidates)) {
    victim_set.truncate(before);
    Chooser again{cache, preemptor, must_free, victim_set};
    met = settle(retry_within_budgets(cache, preemptor, must_free, candidates, first.crowded_out(),
                                      victim_set)) ||
          (met && preemptor.by_verb && by_the_order(again));
  }
  if (met && !preemptor.by_verb && victim_set.budget_violations() > 0) {
    victim_set.truncate(before);
    return false;
  }
  return met;
}

}  // namespace muster
