#include "muster/policy/ask.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <unordered_set>

#include "muster/cache/effort.hpp"
#include "muster/policy/quota/model_quota.hpp"
#include "muster/policy/time/timeline.hpp"

namespace muster {

Ask::Ask(Workload workload, std::uint64_t seniority)
    : AskWhat{std::move(workload), {.seniority = seniority}} {
  quota = quota_of(first_members());
  precedence = precedence_of(quota);
}

Overlay Ask::overlay(const Cache& cache) const {
  Overlay seen = future == nullptr ? Overlay{cache} : future->nodes().layer();
  for (const Task* member : members) {
    seen.lift(*member);
  }
  for (const Task* other : displaced) {
    seen.lift(*other);
  }
  seen.set_layout(layout ? layout : layout_of(cache, *this));
  seen.set_model_quota(model_quota_of(cache, *this));
  if (outlook != Outlook::Empty || members.empty()) {
    return seen;
  }
  // Its own job cannot end before it starts, so those pods stay even in an empty cluster.
  const auto pin = [&](const Task* own) {
    if (own != nullptr && own->state == TaskState::Bound && !own->evicting) {
      seen.unplace(*own, *own->node);
      seen.place(*own, *own->node, RoomUse::NodeBound);
    }
  };
  pin(cache.find_task(members.front()->pod.owner_pod.view()));
  if (whole_group && group->counts.bound > 0) {
    std::ranges::for_each(group->tasks, pin);
  }
  return seen;
}

ResourcesByQueue Ask::relief(const Cache& cache) const {
  ResourcesByQueue amounts;
  const auto add = [&](const Task& task, const Resources& held, int sign) {
    cache.note_effort(effort::kPod);
    add_relief(amounts, *task.account, task.node, held, sign);
  };
  if (quota.first_level() == nullptr) {
    return amounts;
  }
  std::unordered_set<const Group*> groups;
  for (const Task* other : displaced) {
    // A group that is partly on nodes goes on holding quota for its missing members.
    if (other->group == nullptr || !other->group->has_member_on_node()) {
      add(*other, other->charged(), 1);
    }
    if (other->group != nullptr && groups.insert(other->group).second) {
      const Charges held{Charge::Awaited};
      add(*other,
          other->group->extra_quota.total(
              other->group->has_member_on_node() ? held : held.with(Charge::FloorLater)),
          1);
    }
  }
  const auto& terminating = cache.terminating();
  for (auto late = terminating.upper_bound({when, SIZE_MAX}); late != terminating.end(); ++late) {
    const Task& task = *cache.tasks().at(late->second);
    add(task, task.charged(), -1);
  }
  return amounts;
}

std::optional<QuotaShortage> Ask::shortage(const Cache& cache, const QuotaAsk& amounts) const {
  if (amounts.first_level() == nullptr) {
    return std::nullopt;
  }
  if (outlook == Outlook::Empty) {
    return first_shortage(amounts, {.when_empty = true});
  }
  if (outlook == Outlook::Later) {
    const ResourcesByQueue given_back = relief(cache);
    return first_shortage(amounts, {.horizon = Horizon::Later, .relief = &given_back});
  }
  QuotaTerms how{.for_gate = for_gate != nullptr, .hopeless = for_gate, .now = cache.now()};
  how.released_by = [&](const QueueState& level, const Symbol& resource, Time time) {
    return future != nullptr ? future->released_by(level, resource, time)
                             : Timeline{cache}.released_by(level, resource, time);
  };
  if (future != nullptr) {
    how.relief = &future->relief();
    how.now = future->now();
    how.kept = future->kept_quota();
  }
  return first_shortage(amounts, how);
}

QuotaAsk Ask::quota_of(const Members& some) const {
  QuotaAsk other = quota_for(*account, group, some);
  other.seniority = quota.seniority;
  return other;
}

}  // namespace muster
