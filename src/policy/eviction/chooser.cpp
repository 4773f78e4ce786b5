#include "chooser.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>
#include <unordered_set>

#include "candidate_order.hpp"
#include "cost.hpp"
#include "shares.hpp"

namespace muster {
namespace {

/// How often the order is run again with other candidates first, and on how many candidates in all.
constexpr std::size_t kMostRetries = 16;
constexpr std::size_t kCandidatesRetried = 4'096;
/// Up to this many candidates are weighed again after each victim, by what is then still short.
constexpr std::size_t kFewCandidates = 64;

/// One run through the candidates.
class Chooser {
 public:
  Chooser(const Preemptor& preemptor, const MustFree& must_free, VictimSet& victim_set)
      : cache_(preemptor.cache),
        preemptor_(preemptor),
        must_free_(must_free),
        victim_set_(victim_set),
        order_(cache_) {}

  /// Takes `opening` and then the candidates in order, setting aside those that a budget protects.
  bool take_within_budgets(const Members& candidates, const Members& opening) {
    note_what_is_short();
    if (!take_conflicts() || !take_opening(opening)) {
      return false;
    }
    std::vector<Candidate> open;
    open.reserve(candidates.size());
    for (const Task* task : candidates) {
      const bool in_time = !is_overrun(cache_, *task);
      open.push_back({.task = task,
                      .driver = in_time && is_driver(cache_, *task),
                      .opted_out = in_time && task->traits.opted_out,
                      .priority = victim_priority(cache_, *task),
                      .seniority = seniority_of(task->pod)});
    }
    return take_in_order(std::move(open), true);
  }

  /// Goes on with those that were set aside. Only kube-scheduler can delete them.
  bool take_protected() {
    return preemptor_.by_verb() && !protected_.empty() &&
           take_in_order(std::move(protected_), false);
  }

  /// One of each kind of candidate that may have been refused only because of other victims.
  [[nodiscard]] const Members& crowded_out() const { return crowded_out_; }

 private:
  /// Returns true if fewer resources are short than before.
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

  bool take_conflicts() {
    return std::ranges::all_of(must_free_.conflicts, [&](const Task* task) {
      return victim_set_.has(*task) || (may_ever_take(preemptor_, *task) && try_taking(*task));
    });
  }

  bool take_opening(const Members& opening) {
    const std::int64_t violations = victim_set_.budget_violations();
    return std::ranges::all_of(opening, [&](const Task* task) {
      note_what_is_short();
      return !victim_set_.has(*task) && try_taking(*task) &&
             victim_set_.budget_violations() == violations;
    });
  }

  [[nodiscard]] bool are_alike(const Task& a, const Task& b) const {
    return a.request() == b.request() && a.account == b.account && a.group == b.group &&
           cache_.budgets_of(a.pod) == cache_.budgets_of(b.pod);
  }

  void note_refused(const Task& task) {
    const auto is_alike = [&](const Task* other) { return are_alike(task, *other); };
    cache_.note_effort(effort::kPod);
    // Taking it in place of a pod just like it would change nothing.
    if (crowded_out_.size() < kMostRetries && std::ranges::none_of(crowded_out_, is_alike) &&
        first_taken_ != nullptr && !(taken_are_alike_ && is_alike(first_taken_))) {
      crowded_out_.push_back(&task);
    }
  }

  bool try_taking(const Task& task) {
    if (!queue_may_give(preemptor_, victim_set_, task, short_)) {
      return false;
    }
    const std::size_t before = victim_set_.size();
    victim_set_.take(task);
    if (!may_have_taken(preemptor_, victim_set_, before)) {
      victim_set_.truncate(before);
    }
    return victim_set_.size() > before;
  }

  bool take_in_order(std::vector<Candidate> open, bool within_budgets) {
    note_what_is_short();
    put_in_order(std::move(open));
    while (!unmet_.empty()) {
      if (order_.empty() || preemptor_.allowance.is_spent()) {
        return false;
      }
      Candidate candidate = order_.first();
      const Task& task = *candidate.task;
      if (!victim_set_.has(task) && candidate.breaks_group != victim_set_.would_break_group(task)) {
        judge(candidate);  // earlier victims have used up its group's spare members
        order_.pop(candidate);
        continue;
      }
      order_.pop();
      if (has_checkpoints_) {
        std::vector<Candidate> others = order_.take_all();
        prefer_checkpointed(cache_, candidate, others);
        put_in_order(std::move(others));
      }
      if (!victim_set_.has(*candidate.task) && take(candidate, within_budgets) &&
          (note_what_is_short() || weighs_again_)) {
        put_in_order(order_.take_all());
      }
    }
    return true;
  }

  void note_protected_from(std::size_t position) const {
    for (const Victim& victim : std::span{victim_set_.victims()}.subspan(position)) {
      if (victim_set_.is_past_budget(*victim.task)) {
        preemptor_.notes.note_protected(*victim.task);
      }
    }
  }

  bool take(const Candidate& candidate, bool within_budgets) {
    const Task& task = *candidate.task;
    const Group* whole = candidate.breaks_group ? task.group : nullptr;
    const std::size_t size = victim_set_.size();
    const std::int64_t violations = victim_set_.budget_violations();
    bool is_protected = within_budgets && (victim_set_.would_violate_budget(task) ||
                                           protected_groups_.contains(whole));
    if (!is_protected && !refused_groups_.contains(whole) && try_taking(task)) {
      is_protected = within_budgets && victim_set_.budget_violations() > violations;
      if (!is_protected) {
        first_taken_ = first_taken_ == nullptr ? &task : first_taken_;
        taken_are_alike_ = taken_are_alike_ && are_alike(task, *first_taken_);
        preemptor_.allowance.add_for(on_nodes() ? 0 : victim_set_.size() - size);
        return true;
      }
      note_protected_from(size);
      victim_set_.truncate(size);
    } else if (is_protected) {
      preemptor_.notes.note_protected(task);
    }
    if (is_protected) {
      protected_.push_back(candidate);
    }
    // Each of its other members would take the same pods with it, and get the same answer.
    if (whole != nullptr &&
        (is_protected || queue_may_give(preemptor_, victim_set_, task, short_))) {
      (is_protected ? protected_groups_ : refused_groups_).insert(whole);
    }
    note_refused(task);
    return false;
  }

  /// Nodes are compared, and their search knows which victims count. Quota is freed only once.
  [[nodiscard]] bool on_nodes() const { return must_free_.needs.front().node != nullptr; }

  /// Drops the candidates that hold nothing that is still short, and orders the rest afresh.
  void put_in_order(std::vector<Candidate> open) {
    std::erase_if(open, [&](const Candidate& candidate) {
      return std::ranges::none_of(
          unmet_, [&](const Need* need) { return need->is_relieved_by(*candidate.task); });
    });
    for (Candidate& candidate : open) {
      judge(candidate);
    }
    if (preemptor_.measure() != Measure::Nothing) {
      weighs_again_ = rank_by_loss(cache_, open) && open.size() <= kFewCandidates &&
                      preemptor_.measure() == Measure::LostWork;
      has_checkpoints_ = std::ranges::any_of(open, [&](const Candidate& each) {
        return saved_until(cache_, *each.task) > each.task->timing.started;
      });
    }
    order_.assign(open);
    refused_groups_.clear();
  }

  [[nodiscard]] double weight_of(const Candidate& candidate) const {
    const Task& task = *candidate.task;
    const Accelerators& accelerators = cache_.accelerators();
    double lost = 0;
    if (candidate.breaks_group) {
      for (const Usage::Row& row : task.group->counts.usage.rows()) {
        lost +=
            accelerators.has(row.resource) ? in_base_units(row.resource, row[Charge::Staying]) : 0;
      }
    } else if (task.traits.accelerated) {
      lost = accelerators.count_in(task.charged());
    }
    double met = 0;
    for (const Need* need : lost > 0 ? unmet_ : std::vector<const Need*>{}) {
      const Amount lacking = need->lacking(victim_set_);
      met += Ratio{std::min(given_by(candidate, *need), lacking), lacking}.approximate();
    }
    return lost / std::max(met, std::numeric_limits<double>::epsilon());
  }

  [[nodiscard]] static Amount given_by(const Candidate& candidate, const Need& need) {
    const Group* group = candidate.task->group;
    if (need.devices && need.amount == 0) {
      return need.is_relieved_by(*candidate.task) ? kDevice : 0;
    }
    if (!candidate.breaks_group) {
      return amount_of(*candidate.task, need.resource);
    }
    if (need.node == nullptr) {
      return group->counts.usage[need.resource][Charge::Staying];
    }
    Amount given = 0;
    for (const auto& occupant : need.node->occupancy.occupants) {
      given += occupant.task->group == group ? occupant.task->request()[need.resource] : 0;
    }
    return given;
  }

  void judge(Candidate& candidate) const {
    const Task& task = *candidate.task;
    cache_.note_effort(effort::kPod);
    candidate.breaks_group = victim_set_.would_break_group(task);
    candidate.unneeded = unneeded_fraction(task, short_);
    candidate.weight = preemptor_.measure() == Measure::LostWork
                           ? weight_of(candidate)
                           : age_factor(preemptor_, task, candidate.breaks_group);
    candidate.shares = {};
    for (const Need* need : unmet_) {
      // A pod that takes its group with it is as large as the group.
      const Amount size = candidate.breaks_group
                              ? task.group->counts.usage[need->resource][Charge::Staying]
                              : amount_of(task, need->resource);
      Ratio share{size, need->scale};
      for (Ratio& larger : candidate.shares) {
        if (share > larger) {
          std::swap(share, larger);
        }
      }
    }
  }

  const Cache& cache_;
  const Preemptor& preemptor_;
  const MustFree& must_free_;
  VictimSet& victim_set_;
  std::vector<const Need*> unmet_;
  std::vector<const Symbol*> short_;
  CandidateOrder order_;
  std::unordered_set<const Group*> protected_groups_;
  std::unordered_set<const Group*> refused_groups_;
  std::vector<Candidate> protected_;
  const Task* first_taken_ = nullptr;  ///< by the order
  bool taken_are_alike_ = true;
  bool weighs_again_ = false;
  bool has_checkpoints_ = false;
  Members crowded_out_;
};

/// Early victims can use up a budget, or what a queue has to give, that a later one needed. So the
/// order is run again with those later ones first.
bool retry_within_budgets(const Preemptor& preemptor, const MustFree& must_free,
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
  for (; retries > 0 && !openings.empty() && !preemptor.allowance.is_spent();
       --retries, openings.pop_front()) {
    Chooser chooser{preemptor, must_free, victim_set};
    if (chooser.take_within_budgets(candidates, openings.front())) {
      return true;
    }
    victim_set.truncate(before);
    extend(openings.front(), chooser.crowded_out());
  }
  return false;
}

}  // namespace

bool choose_victims(const Preemptor& preemptor, const MustFree& must_free,
                    const Members& candidates, VictimSet& victim_set) {
  if (must_free.hopeless || must_free.is_met(victim_set)) {
    return !must_free.hopeless;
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
  Chooser first{preemptor, must_free, victim_set};
  bool met = by_the_order(first);
  if ((!met || victim_set.budget_violations() > 0) && !first.crowded_out().empty() &&
      must_free.might_be_met_by(candidates)) {
    victim_set.truncate(before);
    Chooser again{preemptor, must_free, victim_set};
    met = settle(retry_within_budgets(preemptor, must_free, candidates, first.crowded_out(),
                                      victim_set)) ||
          (met && preemptor.by_verb() && by_the_order(again));
  }
  if (met && !preemptor.by_verb() && victim_set.budget_violations() > 0) {
    victim_set.truncate(before);
    return false;
  }
  return met;
}

}  // namespace muster
