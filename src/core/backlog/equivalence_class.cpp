#include "backlog/equivalence_class.hpp"

#include <algorithm>

namespace muster {

EquivalenceClass::Key class_key_of(const Cache& cache, const Work& work) {
  const Members first = work.first_members();
  EquivalenceClass::Key key{.account = work.account().key,
                            .group = work.group != nullptr,
                            .gated = work.gated(),
                            .needed = work.needed};
  if (work.retry.owed_room || work.is<state::AwaitingVictims>()) {
    key.tier = SortKey::Tier::OwedRoom;
  } else if (work.stage() == Stage::Finishing) {
    key.tier = SortKey::Tier::Finishing;
  }
  key.priority = first.empty() ? work.group->priority : first.front()->traits.priority;
  key.overdue = work.overdue;
  key.limit = first.empty() ? kNoLimit : Duration{};
  for (const Task* member : first) {
    key.limit = std::max(key.limit, limit_of(*member));
    key.priority = std::min(key.priority, member->traits.priority);
    key.never_preempts |= member->traits.never_preempts;
  }
  const Group* group = work.any_group();
  if (group != nullptr && (group->has_member_on_node() || group->admission != Admission::None)) {
    key.within = group->full_name;
  } else if (group != nullptr) {
    key.floor = group->floor();
  }
  if (key.tier != SortKey::Tier::New || work.reserved() != nullptr || work.is<state::Starving>() ||
      work.retry.ban || !work.retry.vetoed_on.empty() || work.retry.starved_at != Time::min() ||
      (work.task != nullptr && work.task->pod.topology->segment_size)) {
    key.solo = work.serial;
  }
  key.restrained = work.retry.restrained ? work.members.front()->traits.job : Symbol{};
  key.owner_pod = first.empty() ? Symbol{} : first.front()->pod.owner_pod;
  key.missing = work.group == nullptr ? 0 : work.group->missing();
  const std::span all{work.members};
  for (const auto some : {all.first(work.needed), all.subspan(work.needed)}) {
    for (const Members& alike :
         some.empty() ? std::vector<Members>{} : group_by_shape(cache, some)) {
      key.shapes.emplace_back(shape_of(cache, *alike.front()), alike.size());
    }
  }
  return key;
}

}  // namespace muster
