#include "backlog/equivalence_class.hpp"

#include <algorithm>

namespace muster {

namespace {

Presence presence_of(const Work& work) {
  Presence presence = work.lacks_pods() ? Presence::Coming : Presence::Real;
  for (const Task* member : work.members) {
    if (member->suspended) {
      presence =
          std::max(presence, lineage_of(*member).job()->deadline ? Presence::SuspendedUntilStart
                                                                 : Presence::Suspended);
    }
  }
  return presence;
}

}  // namespace

EquivalenceClass::Key class_key_of(const Cache& cache, const Work& work) {
  EquivalenceClass::Key key{.account = work.account->key,
                            .terms = work.terms,
                            .overdue = work.overdue,
                            .group = work.whole_group,
                            .gated = work.gated(),
                            .presence = presence_of(work),
                            .guessed = work.is_guessed(),
                            .quorum = work.quorum};
  if (work.retry.owed_room || work.is(WorkState::AwaitingVictims)) {
    key.tier = SortKey::Tier::OwedRoom;
  } else if (work.stage() == Stage::Finishing ||
             (work.whole_group && work.group->growth.size > 0 && work.group->is_broken())) {
    key.tier = SortKey::Tier::Finishing;
  }
  const Group* group = work.group;
  if (group != nullptr && (group->has_member_on_node() || group->admission != Admission::None)) {
    key.within = group->full_name;
  } else if (group != nullptr) {
    key.floor = group->floor();
  }
  if (key.tier != SortKey::Tier::New || work.reserved() != nullptr ||
      work.is(WorkState::Starving) || work.retry.ban || !work.retry.vetoed_on.empty() ||
      work.retry.starved_at != Time::min() ||
      (!work.whole_group && work.members.front()->topology()->segment_size)) {
    key.solo = work.serial;
  }
  key.restrained = work.retry.restrained ? work.members.front()->traits.job : Symbol{};
  key.owner_pod = work.quorum == 0 ? Symbol{} : work.members.front()->pod.owner_pod;
  key.missing = !work.whole_group ? 0 : work.group->missing();
  for (const PodSet& set : work.pod_sets) {
    key.sets.push_back(
        {.shape = shape_of(cache, set.model()), .count = set.pods.size(), .minimum = set.minimum});
  }
  return key;
}

bool outranks_promised(const Cache& cache, const EquivalenceClass& peers) {
  return !cache.promised().empty() &&
         (*cache.promised().begin())->traits.priority < peers.key->terms.priority;
}

}  // namespace muster
