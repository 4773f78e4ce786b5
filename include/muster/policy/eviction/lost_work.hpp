#pragma once

#include <compare>
#include <vector>

#include "muster/policy/eviction/eviction_plan.hpp"

// What an eviction destroys: a victim's accelerators, times the time since it started.
namespace muster {

/// Victims that started this close together count as equally old.
inline constexpr Duration kSameAge = std::chrono::minutes{10};

/// The pod's checkpoint if it has one that can be believed, else its start.
Time saved_until(const Cache& cache, const Task& task);
double hours_since(const Cache& cache, Time time);
double accelerators_of(const Cache& cache, const Task& task);
double lost_hours_of(const Cache& cache, const Task& victim);
double lost_hours_of(const Cache& cache, const std::vector<Victim>& victims);

/// What decides between victims of one priority.
enum class Measure : std::uint8_t { Nothing, Age, LostWork };

/// That measure, for some victims. Less is better, and victims of the same ages tie.
struct Loss {
  Time oldest;
  Time newest;
  double amount = 0;

  void add(Measure measure, const Loss& other);

  friend bool operator==(const Loss&, const Loss&) = default;
  /// It is transitive only among losses that all tie, or of which none do.
  friend std::weak_ordering operator<=>(const Loss& a, const Loss& b);
};

}  // namespace muster
