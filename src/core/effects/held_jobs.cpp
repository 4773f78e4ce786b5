#include "effects/held_jobs.hpp"

namespace muster {

std::vector<Victim> HeldJobs::running_pods_of(const Symbol& key) const {
  const Family* top = context_.cache.families().find(key);
  std::vector<Victim> victims;
  if (top == nullptr || top->job == nullptr || top->job->hold.empty() || top->job->suspended ||
      context_.settings().evictions != Evictions::On) {
    return victims;
  }
  for (const Task* task : pods_below(*top)) {
    if (task->state == TaskState::Bound && task->traits.served && !task->inherited->hold.empty()) {
      victims.push_back({.task = task});
    }
  }
  return victims;
}

void HeldJobs::review_changes(const Changes& changes) {
  for (const Symbol& key : changes.jobs) {
    if (context_.active() && !tries_.has(key) && !running_pods_of(key).empty()) {
      tries_.set(key, context_.now);
    }
  }
}

void HeldJobs::advance() {
  constexpr Duration kBetweenTries = std::chrono::seconds{10};
  while (const auto key = tries_.take_due(context_.now)) {
    std::vector<Victim> victims = running_pods_of(*key);
    if (victims.empty()) {
      continue;
    }
    tries_.set(*key, context_.now + kBetweenTries);  // a budget may refuse
    std::erase_if(victims, [](const Victim& victim) { return victim.task->evicting; });
    if (!victims.empty() && !context_.stale) {
      evictor_.begin(victims, {.cause = Cause::Hold,
                               .beneficiary = "its job's hold",
                               .ns = victims.front().task->pod.ns});
    }
  }
}

}  // namespace muster
