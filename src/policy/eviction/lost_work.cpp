#include "muster/policy/eviction/lost_work.hpp"

#include <algorithm>

namespace muster {

double hours_since(const Cache& cache, Time time) {
  return std::chrono::duration<double, std::ratio<3600>>{cache.now() - std::min(time, cache.now())}
      .count();
}

double accelerators_of(const Cache& cache, const Task& task) {
  return task.traits.accelerated ? cache.accelerators().count_in(task.charged()) : 0;
}

Time saved_until(const Cache& cache, const Task& task) {
  Time saved = task.timing.started;
  for (const Time stated : {task.pod.checkpointed_at, task.inherited->marks.checkpointed_at}) {
    saved = stated <= cache.now() ? std::max(saved, stated) : saved;
  }
  return saved;
}

double lost_hours_of(const Cache& cache, const Task& victim) {
  return accelerators_of(cache, victim) * hours_since(cache, saved_until(cache, victim));
}

double lost_hours_of(const Cache& cache, const std::vector<Victim>& victims) {
  double hours = 0;
  for (const Victim& victim : victims) {
    hours += lost_hours_of(cache, *victim.task);
  }
  return hours;
}

void Loss::add(Measure measure, const Loss& other) {
  if (measure == Measure::Nothing || other.oldest == Time{}) {
    return;
  }
  oldest = oldest == Time{} ? other.oldest : std::min(oldest, other.oldest);
  newest = measure == Measure::Age ? oldest : std::max(newest, other.newest);
  amount = measure == Measure::Age ? std::max(amount, other.amount) : amount + other.amount;
}

std::weak_ordering operator<=>(const Loss& a, const Loss& b) {
  const bool same_ages = std::chrono::abs(a.oldest - b.oldest) <= kSameAge &&
                         std::chrono::abs(a.newest - b.newest) <= kSameAge;
  return same_ages ? std::weak_ordering::equivalent : std::weak_order(a.amount, b.amount);
}

}  // namespace muster
