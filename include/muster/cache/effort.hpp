#pragma once

#include <cstddef>

/// What each step of a decision adds to `Cache::effort`. The weights follow measured times, so that
/// a bound on effort is a bound on time that gives the same answer in every run.
namespace muster::effort {

inline constexpr std::size_t kComparison = 1;
/// Reading one node's totals, or one pod.
inline constexpr std::size_t kNode = 4;
inline constexpr std::size_t kPod = 3;
/// Adding a pod to a plan or to a set of victims, or taking it out again.
inline constexpr std::size_t kChange = 30;

/// About a millisecond on a slow core.
inline constexpr std::size_t kMillisecond = 20'000;
/// The most that one search for victims may spend in vain. No verb is answered meanwhile.
inline constexpr std::size_t kSearch = 20 * kMillisecond;

}  // namespace muster::effort
