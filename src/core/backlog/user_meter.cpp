#include "backlog/user_meter.hpp"

#include <algorithm>
#include <cmath>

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

double UserMeter::past_fraction(const QueueState& user, Time now) const {
  const auto found = meters_.find(user.user_key);
  return found == meters_.end() ? 0 : past_of(found->second, now);
}

}  // namespace muster
