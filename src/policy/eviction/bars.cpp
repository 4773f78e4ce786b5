#include "bars.hpp"

#include <algorithm>
#include <utility>

#include "muster/policy/eligibility.hpp"
#include "preemptor.hpp"

namespace muster {
namespace {

/// Why kube-scheduler must not preempt for this pod.
std::optional<Nobody> verb_barred(const Cache& cache, const Task& task) {
  using enum WhyNobody::Kind;
  std::optional<Refusal> refusal = needs_no_node(task);
  refusal = refusal ? refusal : obstacle_of(cache, task);
  refusal = refusal || stage_of(task) == Stage::Open ? refusal : obstacle_of(*task.group);
  if (refusal) {
    return Nobody{.why = {.kind = Refused, .refusal = *refusal}};
  }
  if (!task.traits.group.empty() &&
      (task.group == nullptr || !task.group->run.running || stage_of(task) == Stage::Quorum ||
       stage_of(task) == Stage::Starting)) {
    return Nobody{.why = {GroupNotRunning}};
  }
  if (task.gated()) {
    return Nobody{.why = {Gated}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Nobody> search_barred(const Cache& cache, const Ask& ask,
                                    const EvictionTerms& terms) {
  using enum WhyNobody::Kind;
  if (cache.settings().evictions == Evictions::Off) {
    return Nobody{.why = {EvictionsOff}};
  }
  if (terms.stale) {
    return Nobody{.why = {StaleCache}, .may_pass = true};
  }
  if (ask.quorum == 0) {
    return Nobody{.why = {NoPods}};
  }
  if (terms.history.overran) {
    return Nobody{.why = {Overran}};
  }
  if (ask.terms.never_preempts && (terms.actor == Actor::Verb || !has_overruns(cache))) {
    return Nobody{.why = {NeverPreempts}};
  }
  if (auto nobody =
          terms.actor == Actor::Verb ? verb_barred(cache, *ask.members.front()) : std::nullopt) {
    return nobody;
  }
  if (ask.whole_group && std::cmp_less(ask.quorum, ask.group->missing())) {
    return Nobody{.why = {TooFewMembers}};
  }
  if (std::ranges::any_of(ask.members,
                          [](const Task* member) { return member->claimed->faulty; })) {
    return Nobody{.why = {GuessedDevices}};
  }
  if (terms.history.futile) {
    return Nobody{.why = {Futile}};
  }
  if (terms.history.has_room) {
    return Nobody{.why = {HasRoom}};
  }
  return std::nullopt;
}

}  // namespace muster
