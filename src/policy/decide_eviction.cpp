#include "muster/policy/decide_eviction.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "eviction/bars.hpp"
#include "eviction/reclaimers.hpp"
#include "eviction/searches.hpp"
#include "eviction/shares.hpp"
#include "eviction/takeover.hpp"
#include "eviction/waiting.hpp"
#include "muster/policy/decide.hpp"
#include "muster/policy/fit/fit.hpp"
#include "muster/policy/quota/model_quota.hpp"

namespace muster {
namespace {

/// By slot. Empty if no pod is past its limit, or if the asking pods' own gang is.
std::vector<bool> nodes_with_overruns(const Cache& cache, const Ask& ask) {
  if (!has_overruns(cache) ||
      (ask.group != nullptr && ask.group->ends_at <= cache.certainly_past())) {
    return {};
  }
  std::vector<bool> nodes(cache.nodes().extent());
  std::for_each(cache.endings().running.begin(), cache.endings().after(cache.certainly_past()),
                [&](const JobEnd& job) {
                  job.for_each_pod([&](const Task& task) {
                    cache.note_effort(effort::kComparison);
                    nodes[task.node->slot] = true;
                  });
                });
  return nodes;
}

bool fits_anywhere(const Cache& cache, Ask ask) {
  ask.scope = {};
  return fits(decide(cache, ask, Detail::Verdict));
}

/// kube-scheduler starts preemption for a plain pod that lacks only room, and knows more about that
/// pod than a plan does. For anything else it cannot.
bool is_beyond_scheduler(const Cache& cache, const Ask& ask) {
  const Task& first = *ask.members.front();
  return ask.whole_group || ask.gated() || first.traits.priority != first.pod.priority ||
         cache.has_demoted() || first.traits.exclusivity != Exclusivity::None ||
         ClaimBook::needs_devices(first) ||
         shortage_in(decide(cache, ask,
                            cache.model_names().all().empty() ? Detail::Quota : Detail::Verdict)) !=
             nullptr;
}

Cause cause_of(const Preemptor& preemptor, const EvictionPlan& plan) {
  if (std::ranges::all_of(plan.victims, &Victim::overrun) && !plan.victims.empty()) {
    return Cause::Overrun;
  }
  if (preemptor.basis == Basis::Reclaim) {
    return Cause::Reclaim;
  }
  if (plan.for_quota) {
    return Cause::Quota;
  }
  if (preemptor.ask.whole_group) {
    return Cause::Group;
  }
  return preemptor.by_verb() || preemptor.task().traits.exclusivity == Exclusivity::None
             ? Cause::Priority
             : Cause::Exclusive;
}

/// Pods that would take any model first look where they have quota. Then they try each model on
/// which victims may give quota back, or on which a share or a guarantee may have spoiled the first
/// plan.
std::optional<EvictionPlan> search_any_model(const Preemptor& preemptor) {
  std::optional<EvictionPlan> plan = search_cluster(preemptor);
  if (plan) {
    return plan;
  }
  const Cache& cache = preemptor.cache;
  const QuotaAsk& quota = preemptor.quota();
  const std::vector<ModelQuota::Left> limited = model_quota_of(cache, preemptor.ask).limited;
  for (const ModelName& name : cache.model_names().all()) {
    const bool matters =
        std::ranges::count(limited, name, &ModelQuota::Left::name) > 0 ||
        cache.queues().cluster().guaranteed_below[name.name] > 0 ||
        (preemptor.basis == Basis::Reclaim && quota.queue->deserved.find(name.name));
    if (!plan && matters && quota.request[name.name] < quota.request[name.resource]) {
      const Ask ask = on_model(cache, preemptor.ask, name.model);
      preemptor.allowance.renew(preemptor.terms.max_effort / 4);
      plan = search_cluster(preemptor.asking(ask));
    }
  }
  return plan;
}

std::optional<EvictionPlan> search(const Preemptor& preemptor, bool beyond_scheduler) {
  const auto marked = [&](std::optional<EvictionPlan> plan) {
    for (Victim& victim : plan ? std::span{plan->victims} : std::span<Victim>{}) {
      victim.overrun = is_overrun(preemptor.cache, *victim.task);
      victim.by_priority =
          preemptor.with_priority && !victim.overrun && !crosses_queues(preemptor, *victim.task);
    }
    return plan;
  };
  if (preemptor.by_verb()) {
    return marked(search_one_node(preemptor, preemptor.ask.scope));
  }
  if (preemptor.basis != Basis::Priority || beyond_scheduler) {
    return marked(search_any_model(preemptor));
  }
  // kube-scheduler offers no node where a pod of no lower priority must go too, as an overrun may.
  if (auto plan =
          marked(preemptor.overrun_nodes.empty() ? std::nullopt
                                                 : search_one_node(preemptor, preemptor.ask.scope));
      plan && std::ranges::any_of(plan->victims, &Victim::overrun)) {
    return plan;
  }
  return marked(search_one_node(preemptor, Scope::among(preemptor.terms.history.vetoed_on)));
}

WhyNobody protection_of(const Cache& cache, const Task& task) {
  const Cache::CoveringBudgets budgets = cache.budgets_of(task.pod);
  WhyNobody why{.kind = WhyNobody::Kind::Budgeted,
                .pod = ref_of(task.pod),
                .disruptions = budgets.front()->disruptions_allowed};
  for (const Budget* budget : budgets) {
    why.budgets.push_back(budget->name.str());
  }
  return why;
}

/// One call of `decide_eviction`. It first counts only on pods that stop soon, and then on slower
/// ones.
class Attempts {
 public:
  Attempts(const Cache& cache, const Ask& ask, const EvictionTerms& terms, bool barred)
      : cache_(cache),
        ask_(ask),
        terms_(terms),
        allowance_(cache),
        overrun_nodes_(nodes_with_overruns(cache, ask)),
        owed_room_(terms.history.owed_room && !by_verb() && ask.quorum > 0),
        // kube-scheduler does not preempt again for a pod whose victims are still terminating.
        beyond_scheduler_(!by_verb() && (terms.history.awaits_victims || terms.foresees ||
                                         is_beyond_scheduler(cache, ask))) {
    for (const Basis basis : {Basis::Overrun, Basis::Reclaim, Basis::Priority}) {
      if (barred || (basis != Basis::Overrun && ask.terms.never_preempts)) {
        continue;
      }
      // The cluster's own pods take what a queue is owed only if they must, since the victim would
      // come straight back. One that is tied to its node goes by the order of victims alone.
      const Task& first = *ask.members.front();
      const bool privileged = basis == Basis::Priority && is_exempt(first);
      if (!privileged || !first.traits.node_bound) {
        add_right(basis, false);
      }
      if (privileged) {
        add_right(basis, true);
      }
    }
    add_both_rights();
  }

  std::optional<EvictionDecision> run() {
    constexpr std::size_t kLaterAttempts = 3;
    constexpr int kTimesLonger = 4;
    constexpr Duration kWorthMoreVictims = std::chrono::minutes{15};
    if (!rights_.empty()) {
      displaceable_ = displaceable_by(rights_);
    }
    ask_.when = terms_.now + kWorthMoreVictims;
    if (auto wait = terms_.history.awaits_victims ? wait_for_terminating() : std::nullopt) {
      return std::move(*wait);
    }
    ask_.when = terms_.now + terms_.patience;
    std::optional<EvictionDecision> decision = attempt(terms_.max_effort);
    for (std::size_t left = terms_.history.awaits_victims ? 0 : kLaterAttempts;
         !decision && left > 0; --left) {
      const auto late = cache_.terminating().upper_bound({ask_.when, SIZE_MAX});
      const Time next = std::min(std::exchange(notes_.next_leave, kNever),
                                 late == cache_.terminating().end() ? kNever : late->first);
      if (next == kNever) {
        break;
      }
      if (is_quicker_by_verb()) {
        return Nobody{.why = {WhyNobody::Kind::QuickerByVerb}, .may_pass = true};
      }
      ask_.when = left == 1
                      ? kNever
                      : std::max(next, terms_.now + ((ask_.when - terms_.now) * kTimesLonger));
      decision = attempt(terms_.max_effort / kLaterAttempts);
    }
    return decision;
  }

  [[nodiscard]] Nobody why_none_found() const {
    return {.why = what_stopped_the_search(),
            .may_pass = true,
            .cut_off = cut_off_,
            .retry_at = notes_.young_until};
  }

 private:
  [[nodiscard]] WhyNobody what_stopped_the_search() const {
    using enum WhyNobody::Kind;
    if (notes_.protected_pod != nullptr) {
      return protection_of(cache_, *notes_.protected_pod);
    }
    if (const Task* young = notes_.young_pod) {
      return {.kind = TooYoung, .pod = ref_of(young->pod), .min_run = young->timing.min_run};
    }
    if (notes_.reclaimer != nullptr) {
      return {.kind = WouldBeReclaimed, .queue = notes_.reclaimer->account->queue->name()};
    }
    if (ask_.terms.never_preempts || notes_.guessed_devices) {
      return {ask_.terms.never_preempts ? NeverPreempts : GuessedDevices};
    }
    if (cut_off_ || ask_.scope.kind == Scope::Kind::Offered) {
      return {cut_off_ ? CutOff : NoOfferedNode};
    }
    if (searchers_.empty()) {
      return {NobodyBelow};
    }
    const std::vector<Symbol>& spared = searchers_.back().spared_jobs();
    return spared.empty() ? WhyNobody{FreesTooLittle}
                          : WhyNobody{.kind = Circle, .job = spared.back()};
  }

  [[nodiscard]] bool by_verb() const { return terms_.actor == Actor::Verb; }

  void add_right(Basis basis, bool privileged) {
    const Preemptor& right = rights_.emplace_back(Preemptor{.cache = cache_,
                                                            .ask = ask_,
                                                            .terms = terms_,
                                                            .basis = basis,
                                                            .allowance = allowance_,
                                                            .notes = notes_,
                                                            .privileged = privileged,
                                                            .overrun_nodes = overrun_nodes_});
    const bool applies = basis != Basis::Priority || by_verb() || beyond_scheduler_ ||
                         !terms_.history.vetoed_on.empty() || !overrun_nodes_.empty();
    if (applies && could_have_victims(right)) {
      searchers_.push_back(right);
    }
  }

  /// Only where neither right does by itself.
  void add_both_rights() {
    const auto reclaim = std::ranges::find(rights_, Basis::Reclaim, &Preemptor::basis);
    if (by_verb() || reclaim == rights_.end() || ask_.quota.queue == nullptr) {
      return;
    }
    Preemptor both = *reclaim;
    both.with_priority = beyond_share(ask_.quota);
    if (could_have_victims(both)) {
      searchers_.push_back(std::move(both));
    }
  }

  /// A job that went only to bring its queue within its share would start again in the same place.
  [[nodiscard]] bool needs_room_of_each(const EvictionPlan& plan) const {
    Overlay after{cache_};
    for (const Victim& victim : plan.victims) {
      after.evict(*victim.task);
    }
    for (const auto& [task, node] : plan.assignments) {
      after.lift(*task);
      after.assign(*task, *node, Outlook::Later);
    }
    const Viewpoint view{.outlook = Outlook::Later, .precedence = Viewpoint::kAboveAll};
    return std::ranges::none_of(plan.victims, [&](const Victim& victim) {
      return victim.by_priority && victim.chosen &&
             fit_on_offered(after, *victim.task, *victim.task->node, view).fits();
    });
  }

  bool needs_both_rights(const EvictionPlan& plan) {
    const auto is_reclaimed = [](const Victim& victim) {
      return !victim.by_priority && !victim.overrun;
    };
    return std::ranges::any_of(plan.victims, &Victim::by_priority) &&
           std::ranges::any_of(plan.victims, is_reclaimed) && needs_room_of_each(plan) &&
           !is_quicker_by_verb();
  }

  /// The gentlest way comes first: to wait, to take a reservation, to evict, and then to do both.
  std::optional<EvictionDecision> attempt(std::size_t max_effort) {
    displace({});
    if (auto wait = wait_for_terminating()) {
      return std::move(*wait);
    }
    if (terms_.history.saw_only_a_sample && fits_anywhere(cache_, ask_)) {
      return Nobody{.why = {WhyNobody::Kind::FitsUnoffered}};
    }
    if (by_verb() && may_reclaim_kept_room()) {
      return Nobody{.why = {WhyNobody::Kind::ReclaimsKeptRoom}, .may_pass = true};
    }
    if (displaceable_.empty()) {
      return evict(max_effort);
    }
    displace(displaceable_);
    if (auto wait = wait_as_loop(cache_, ask_, true)) {
      EvictionPlan plan{.assignments = wait->assignments};
      plan.displaced = wait->displaced = displaced_by(plan, rights_.back());
      if (!would_be_reclaimed(rights_.back(), plan)) {
        return std::move(*wait);
      }
    }
    displace({});
    if (auto decision = evict(max_effort / 2)) {
      return decision;
    }
    displace(displaceable_);
    return evict(max_effort / 2);
  }

  /// kube-scheduler does not offer such a node for preemption, so only the loop can take it.
  [[nodiscard]] bool may_reclaim_kept_room() const {
    if (std::ranges::count(searchers_, Basis::Reclaim, &Preemptor::basis) == 0) {
      return false;
    }
    Ask ahead = ask_;
    ahead.precedence = Viewpoint::kAboveAll;
    return fits_anywhere(cache_, ahead) && !fits_anywhere(cache_, ask_);
  }

  /// The loop leaves a plain pod's priority to kube-scheduler. It must not reclaim slow pods
  /// meanwhile.
  bool is_quicker_by_verb() {
    if (by_verb() || beyond_scheduler_ || searchers_.empty() || !terms_.history.vetoed_on.empty() ||
        ask_.terms.never_preempts || !could_have_victims(rights_.back())) {
      return false;
    }
    Ask alone = ask_;
    alone.displaced.clear();
    allowance_.renew(terms_.max_effort / 4);
    return search_one_node(rights_.back().asking(alone), ask_.scope).has_value();
  }

  void displace(const Members& waiting) {
    ask_.displaced = waiting;
    for (Preemptor& preemptor : searchers_) {
      preemptor.relief = ask_.relief(cache_);
    }
  }

  /// Nobody is evicted for pods that will fit anyway.
  [[nodiscard]] std::optional<WaitForTermination> wait_for_terminating() const {
    if (by_verb()) {
      return wait_as_verb(cache_, ask_);
    }
    const bool worth_asking = owed_room_ || !searchers_.empty() || terms_.history.awaits_victims;
    return cache_.has_terminating() && worth_asking
               ? wait_as_loop(cache_, ask_, owed_room_ || terms_.history.awaits_victims)
               : std::nullopt;
  }

  /// Nobody is evicted for pods that a window would keep out by the time that the victims are gone.
  std::optional<EvictionDecision> evict(std::size_t max_effort) {
    constexpr Duration kToStart = std::chrono::minutes{1};
    constexpr Duration kSlowestVictim = std::chrono::days{1};
    ask_.delay = (ask_.when == kNever ? kSlowestVictim : ask_.when - terms_.now) + kToStart;
    std::optional<EvictionDecision> decision = search_by_each_right(max_effort);
    ask_.delay = {};
    return decision;
  }

  std::optional<EvictionDecision> search_by_each_right(std::size_t max_effort) {
    for (Preemptor preemptor : searchers_) {
      notes_.resorts = {Resort::First};
      for (const Resort resort : {Resort::First, Resort::Deeper, Resort::Sparing}) {
        if (!notes_.resorts.contains(resort)) {
          continue;
        }
        preemptor.resort = resort;
        allowance_.renew(max_effort / searchers_.size());
        std::optional<EvictionPlan> plan = search(preemptor, beyond_scheduler_);
        if (plan) {
          plan->displaced = displaced_by(*plan, preemptor);
        }
        if (plan && !would_be_reclaimed(preemptor, *plan) &&
            (!preemptor.with_priority || needs_both_rights(*plan))) {
          const Cause cause = cause_of(preemptor, *plan);
          return Evict{.plan = std::move(*plan), .cause = cause};
        }
        cut_off_ |= allowance_.was_cut_off();
      }
    }
    return std::nullopt;
  }

  const Cache& cache_;
  Ask ask_;
  const EvictionTerms& terms_;
  Allowance allowance_;
  SearchNotes notes_;
  const std::vector<bool> overrun_nodes_;
  const bool owed_room_;
  const bool beyond_scheduler_;
  std::vector<Preemptor> rights_;     ///< one for each basis
  std::vector<Preemptor> searchers_;  ///< those of them that may find victims
  Members displaceable_;
  bool cut_off_ = false;
};

}  // namespace

bool has_share(const Cache& cache, const Ask& ask, const ResourcesByQueue& relief) {
  const auto has_it_on = [&](const ModelName& name) {
    return ask.quota.queue->deserved.find(name.name) &&
           stays_within_share(on_model(cache, ask, name.model).quota, relief);
  };
  return stays_within_share(ask.quota, relief) ||
         (ask.quota.queue != nullptr && std::ranges::any_of(cache.model_names().all(), has_it_on));
}

EvictionDecision decide_eviction(const Cache& cache, const Ask& ask, const EvictionTerms& terms) {
  std::optional<Nobody> barred = search_barred(cache, ask, terms);
  // Work that is owed room may still wait for pods that are terminating.
  if (barred && (!terms.history.owed_room || terms.actor == Actor::Verb || ask.quorum == 0)) {
    return std::move(*barred);
  }
  Attempts attempts{cache, ask, terms, barred.has_value()};
  if (auto decision = attempts.run()) {
    return std::move(*decision);
  }
  return barred.value_or(attempts.why_none_found());
}

}  // namespace muster
