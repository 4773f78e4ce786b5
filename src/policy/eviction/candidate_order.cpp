#include "candidate_order.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <tuple>
#include <utility>

#include "muster/cache/effort.hpp"
#include "muster/policy/eviction/lost_work.hpp"

namespace muster {
namespace {

bool is_later_anywhere(const Candidate& a, const Candidate& b) {
  const auto keys = [](const Candidate& c) {
    return std::tie(c.priority, c.loss, c.breaks_group, c.unneeded, c.seniority, c.shares);
  };
  const auto order = keys(a) <=> keys(b);
  return std::is_eq(order) ? a.task->pod.uid > b.task->pod.uid : std::is_gt(order);
}

double loss_since(const Cache& cache, const Candidate& candidate, Time since) {
  return candidate.weight *
         static_cast<double>((cache.now() - std::min(since, cache.now())).count());
}

}  // namespace

bool rank_by_loss(const Cache& cache, std::vector<Candidate>& candidates) {
  const auto start = [](const Candidate& each) { return each.task->timing.started; };
  if (candidates.empty()) {
    return false;
  }
  if (const auto [oldest, newest] = std::ranges::minmax_element(candidates, {}, start);
      start(*newest) - start(*oldest) <= kSameAge) {
    std::ranges::for_each(candidates, [](Candidate& each) { each.loss = 0; });
    return false;
  }
  cache.note_effort(candidates.size() * 4 * effort::kComparison);
  // A pod that loses nothing must not pull those of its age ahead.
  const auto tier = [](const Candidate& each) {
    return std::tuple{each.priority, each.driver, each.opted_out, each.weight > 0};
  };
  std::ranges::sort(candidates, std::greater{},
                    [&](const Candidate& each) { return std::pair{tier(each), start(each)}; });
  for (auto first = candidates.begin(); first != candidates.end();) {
    const auto last = std::find_if(first, candidates.end(), [&](const Candidate& each) {
      return tier(each) != tier(*first) || start(*first) - start(each) > kSameAge;
    });
    double least = loss_since(cache, *first, start(*first));
    std::for_each(first, last, [&](const Candidate& each) {
      least = std::min(least, loss_since(cache, each, start(each)));
    });
    for (; first != last; ++first) {
      first->loss = least;
    }
  }
  return true;
}

void prefer_checkpointed(const Cache& cache, Candidate& first, std::vector<Candidate>& others) {
  const auto keys = [](const Candidate& each) {
    return std::tie(each.task->account->queue, each.priority, each.driver, each.opted_out);
  };
  const auto saved = [&](const Candidate& each) { return saved_until(cache, *each.task); };
  for (Candidate& other : others) {
    if (keys(other) == keys(first) && saved(other) > other.task->timing.started &&
        std::chrono::abs(saved(other) - saved(first)) > kSameAge &&
        loss_since(cache, other, saved(other)) < loss_since(cache, first, saved(first))) {
      std::swap(first, other);
    }
  }
}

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
