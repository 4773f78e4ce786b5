#include "backlog/user_meter.hpp"

#include <algorithm>
#include <cmath>

#include "muster/model/names.hpp"
#include "muster/policy/quota/quota.hpp"

namespace muster {

double UserMeter::past_of(const Meter& meter, Time now) const {
  const std::optional<Duration> half_life = context_.settings().usage_half_life;
  if (!half_life) {
    return 0;
  }
  const std::chrono::duration<double> passed = std::max(now - meter.at, Duration{});
  return meter.held + ((meter.past - meter.held) * std::exp2(-(passed / *half_life)));
}

void UserMeter::set_held(Meter& meter, double held) const {
  if (held != meter.held) {
    meter = {.past = past_of(meter, context_.now), .held = held, .at = context_.now};
  }
}

void UserMeter::measure(const Account& account) {
  if (!account.users.empty()) {
    const QueueState& user = *account.users.front();
    set_held(meters_[user.user_key], fraction_of_cluster(user, *account.cluster, kAllocated));
  }
}

void UserMeter::review_changes(const Changes& changes) {
  for (const Task* task : changes.tasks) {
    measure(*task->account);
  }
  for (const Account* account : changes.quota_freed) {
    measure(*account);
  }
  if (changes.queues) {
    // Accounts may have moved to other queues.
    for (auto& [key, meter] : meters_) {
      set_held(meter, 0);
    }
    for (const auto& [key, account] : context_.cache.accounts()) {
      measure(account);
    }
  }
}

void UserMeter::recall(const StoredUsage& stored) {
  const std::optional<Duration> half_life = context_.settings().usage_half_life;
  if (!half_life || stored.empty() || std::exchange(has_recalled_, true)) {
    return;
  }
  using Hours = std::chrono::duration<double, std::ratio<3'600>>;
  const Time now = context_.now;
  const auto left_of = [&](Time time) { return std::exp2(-(Hours{now - time} / *half_life)); };
  std::unordered_map<Symbol, ResourceHours> averages;
  for_each_row(stored, Day{}, [&](Day day, const UsageKey& key, const ResourceHours& hours) {
    // The records do not say when in the day, so its use counts as even.
    const Time end = std::min(midnight_after(day), now);
    const double weight = end > day ? (left_of(end) - left_of(day)) / Hours{end - day}.count() : 0;
    const Symbol user = key.user.view() == names::kUnknownUser ? Symbol{} : key.user;
    ResourceHours& average = averages[user_key_of(key.queue, {.ns = key.ns, .user = user})];
    for (const auto& [resource, used] : hours.used) {
      average.add(resource, used * weight);
    }
  });
  const Resources& cluster = context_.cache.queues().cluster().queue.spec.capability;
  for (const auto& [key, average] : averages) {
    Meter& meter = meters_[key];
    meter = {.past = past_of(meter, now), .held = meter.held, .at = now};
    for (const auto& [resource, amount] : average.used) {
      if (cluster[resource] > 0) {
        meter.past = std::max(meter.past, amount / in_usage_units(resource, cluster[resource]));
      }
    }
  }
}

double UserMeter::past_fraction(const QueueState& user, Time now) const {
  const auto found = meters_.find(user.user_key);
  return found == meters_.end() ? 0 : past_of(found->second, now);
}

}  // namespace muster
