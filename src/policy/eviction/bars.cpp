#include "bars.hpp"

#include <algorithm>
#include <utility>

#include "muster/policy/eligibility.hpp"
#include "preemptor.hpp"

namespace muster {
namespace {

/// Why kube-scheduler must not preempt for this pod.
std::optional<Nobody> verb_barred(const Cache& cache, const Task& task) {
  std::optional<Refusal> refusal = needs_no_node(task);
  refusal = refusal ? refusal : obstacle_of(cache, task);
  refusal = refusal || task.group == nullptr ? refusal : obstacle_of(*task.group);
  if (refusal) {
    return Nobody{.why = describe(*refusal)};
  }
  if (!task.traits.group.empty() &&
      (task.group == nullptr || !task.group->run.running || task.group->is_growing())) {
    return Nobody{.why =
                      "its group is not running, and Muster makes room for a whole group itself"};
  }
  if (task.gated()) {
    return Nobody{.why = "it has a scheduling gate, so Muster makes room for it itself"};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Nobody> search_barred(const Cache& cache, const Ask& ask,
                                    const EvictionTerms& terms) {
  if (cache.settings().evictions == Evictions::Off) {
    return Nobody{.why = "evictions are off"};
  }
  if (terms.stale) {
    return Nobody{.why = "the cache is known to be stale", .may_pass = true};
  }
  if (ask.quorum == 0) {
    return Nobody{.why = "a group evicts nobody before its pods exist"};
  }
  if (terms.history.overran) {
    return Nobody{.why = "its job was evicted for passing its time limit, so it evicts nobody"};
  }
  if (ask.terms.never_preempts && (terms.actor == Actor::Verb || !has_overruns(cache))) {
    return Nobody{.why = std::string{kNeverPreempts}};
  }
  if (auto nobody =
          terms.actor == Actor::Verb ? verb_barred(cache, *ask.members.front()) : std::nullopt) {
    return nobody;
  }
  if (ask.whole_group && std::cmp_less(ask.quorum, ask.group->missing())) {
    return Nobody{.why = "too few members exist to complete its group"};
  }
  if (std::ranges::any_of(ask.members, [](const Task* member) { return member->claimed->guess; })) {
    return Nobody{
        .why =
            "Muster cannot tell which devices would meet its claim, and evicts nobody on a guess"};
  }
  if (terms.history.futile) {
    return Nobody{.why =
                      "room made or kept for it went unused, so it evicts nobody until its pods "
                      "change or a node that it can use is added"};
  }
  if (terms.history.has_room) {
    return Nobody{.why = "room is already reserved for it"};
  }
  return std::nullopt;
}

}  // namespace muster
