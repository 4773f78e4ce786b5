#include "muster/cache/claim_book.hpp"

#include <algorithm>

namespace muster {
namespace {

template <typename Value>
const Value* find_in(const std::map<ClaimBook::Name, Listed<Value>>& objects,
                     const ClaimBook::Name& name) {
  const auto found = objects.find(name);
  return found == objects.end() ? nullptr : &found->second.value;
}

/// Returns whether the object is new or has changed.
template <typename Value>
bool store(std::map<ClaimBook::Name, Listed<Value>>& objects, const ClaimBook::Name& name,
           Value value, std::uint32_t listed) {
  const auto [entry, added] = objects.try_emplace(name);
  const bool changed = added || entry->second.value != value;
  entry->second = {.value = std::move(value), .listed = listed};
  return changed;
}

template <typename Users>
void count_user_in(Users& users, const ClaimBook::Name& name, Task& task, int sign) {
  auto& tasks = users[name];
  sign > 0 ? void(tasks.insert(&task)) : void(tasks.erase(&task));
  if (tasks.empty()) {
    users.erase(name);
  }
}

}  // namespace

void ClaimBook::put(Volume volume, std::uint32_t listed) {
  const Symbol name = volume.name;
  if (store(volumes_, {{}, name}, std::move(volume), listed)) {
    note_volume_change(name);
  }
}

void ClaimBook::put(VolumeClaim claim, std::uint32_t listed) {
  const Name name{claim.ns, claim.name};
  if (store(volume_claims_, name, std::move(claim), listed)) {
    note_change(volume_users_, name);
  }
}

void ClaimBook::remove(const Removal& removal) {
  const Name name{removal.ns, Symbol{removal.name}};
  if (removal.kind == Kind::Volume) {
    volumes_.erase({{}, name.second});
    note_volume_change(name.second);
  } else if (removal.kind == Kind::VolumeClaim) {
    volume_claims_.erase(name);
    note_change(volume_users_, name);
  }
}

std::vector<Removal> ClaimBook::unlisted(Kind kind, std::uint32_t generation) const {
  std::vector<Removal> removals;
  const auto check = [&](Kind theirs, const auto& objects) {
    for (auto entry = objects.begin(); kind == theirs && entry != objects.end(); ++entry) {
      if (entry->second.listed != generation) {
        removals.push_back(
            {.kind = kind, .ns = entry->first.first, .name = entry->first.second.str()});
      }
    }
  };
  check(Kind::Volume, volumes_);
  check(Kind::VolumeClaim, volume_claims_);
  return removals;
}

void ClaimBook::add_objects(std::vector<Object>& objects) const {
  const auto add = [&](const auto& stored) {
    for (const auto& [name, entry] : stored) {
      objects.emplace_back(entry.value);
    }
  };
  add(volumes_);
  add(volume_claims_);
}

void ClaimBook::note_change(const Users& users, const Name& name) {
  if (const auto found = users.find(name); found != users.end()) {
    stale_users_.insert(found->second.begin(), found->second.end());
  }
}

void ClaimBook::note_volume_change(const Symbol& volume) {
  for (const auto& [name, tasks] : volume_users_) {
    if (const VolumeClaim* claim = find_in(volume_claims_, name);
        claim != nullptr && claim->volume == volume) {
      stale_users_.insert(tasks.begin(), tasks.end());
    }
  }
}

void ClaimBook::count_user(Task& task, int sign) {
  if (!task.pod.claims) {
    return;
  }
  stale_users_.erase(&task);
  for (const Symbol& name :
       task.pod.node.empty() ? task.pod.claims->volumes : std::vector<Symbol>{}) {
    count_user_in(volume_users_, {task.pod.ns, name}, task, sign);
  }
}

Claimed ClaimBook::resolve(const Task& task) const {
  Claimed claimed;
  for (const Symbol& name :
       task.pod.node.empty() ? task.pod.claims->volumes : std::vector<Symbol>{}) {
    const VolumeClaim* claim = find_in(volume_claims_, {task.pod.ns, name});
    const Volume* volume = claim == nullptr ? nullptr : find_in(volumes_, {{}, claim->volume});
    if (volume != nullptr && volume->node_affinity) {
      claimed.pins.push_back(*volume->node_affinity);
    }
  }
  return claimed;
}

}  // namespace muster
