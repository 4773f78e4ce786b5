#include "prospects.hpp"

#include <algorithm>

#include "clearing.hpp"

namespace muster {
namespace {

constexpr std::size_t kNodesListed = 5'000;
constexpr std::size_t kMissesBeforeLast = 8;

}  // namespace

Prospects::Prospects(const Preemptor& preemptor, const Overlay& overlay, const Task* task,
                     std::size_t members, const Scope& scope) {
  const Cache& cache = preemptor.cache;
  const std::size_t most = std::max(kNodesListed, 4 * members);
  std::vector<Prospect> found;
  const auto list = [&](const NodeState& node) {
    cache.note_effort(effort::kComparison);
    if (!may_have_candidates(preemptor, node) ||
        (task != nullptr && !fit_to_constraints(*task, node).fits())) {
      return true;
    }
    if (found.size() == most) {
      preemptor.allowance.note_cut_off();
      return false;
    }
    found.push_back({.priority = lowest_priority_on(preemptor, node),
                     .age = least_age_on(preemptor, node),
                     .place = found.size(),
                     .node = &node});
    return true;
  };
  Task any_pod;
  set_request(any_pod.pod, pods_resource(), 1);
  for_each_candidate(overlay, task != nullptr ? *task : any_pod, Outlook::Empty, scope, list,
                     starting_point(preemptor.terms.history.cut_offs, cache.nodes().extent()));
  cache.note_effort(found.size() * effort::kNode);
  std::ranges::sort(found);
  order_.insert(found.begin(), found.end());
}

void Prospects::note_miss(Position position) {
  if (position->often_missed) {
    return;
  }
  auto entry = order_.extract(position);
  entry.value().often_missed = ++entry.value().misses == kMissesBeforeLast;
  order_.insert(std::move(entry));
}

}  // namespace muster
