#include "candidate_order.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <tuple>
#include <utility>

#include "muster/cache/effort.hpp"

namespace muster {
namespace {

bool is_later_anywhere(const Candidate& a, const Candidate& b) {
  const auto keys = [](const Candidate& c) {
    return std::tie(c.priority, c.breaks_group, c.unneeded, c.seniority, c.shares);
  };
  const auto order = keys(a) <=> keys(b);
  return std::is_eq(order) ? a.task->pod.uid > b.task->pod.uid : std::is_gt(order);
}

}  // namespace

auto CandidateOrder::later_in_namespace() const {
  return [this](const Candidate& a, const Candidate& b) {
    cache_.note_effort(effort::kComparison);
    const auto own = std::tie(a.driver, a.opted_out) <=> std::tie(b.driver, b.opted_out);
    return std::is_eq(own) ? is_later_anywhere(a, b) : std::is_gt(own);
  };
}

auto CandidateOrder::later_namespace() const {
  return [this](const Heap& a, const Heap& b) {
    cache_.note_effort(effort::kComparison);
    return is_later_anywhere(a.front(), b.front());
  };
}

void CandidateOrder::assign(const std::vector<Candidate>& candidates) {
  heaps_.clear();
  boost::unordered_flat_map<const void*, std::size_t> positions;
  for (const Candidate& candidate : candidates) {
    const auto [entry, added] =
        positions.try_emplace(candidate.task->pod.ns.identity(), heaps_.size());
    (added ? heaps_.emplace_back() : heaps_[entry->second]).push_back(candidate);
  }
  for (Heap& heap : heaps_) {
    std::ranges::make_heap(heap, later_in_namespace());
  }
  std::ranges::make_heap(heaps_, later_namespace());
}

std::vector<Candidate> CandidateOrder::take_all() {
  std::vector<Candidate> all;
  for (Heap& heap : std::exchange(heaps_, {})) {
    std::ranges::move(heap, std::back_inserter(all));
  }
  return all;
}

void CandidateOrder::pop(std::optional<Candidate> replacement) {
  std::ranges::pop_heap(heaps_, later_namespace());
  Heap& heap = heaps_.back();
  std::ranges::pop_heap(heap, later_in_namespace());
  heap.pop_back();
  if (replacement) {
    heap.push_back(*replacement);
    std::ranges::push_heap(heap, later_in_namespace());
  }
  if (heap.empty()) {
    heaps_.pop_back();
  } else {
    std::ranges::push_heap(heaps_, later_namespace());
  }
}

}  // namespace muster
