// Keeping the objects, and the pods that name them.
#include "muster/cache/devices/claim_book.hpp"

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

ClaimBook::Name name_of_entry(const ClaimBook::Name& name) { return name; }
ClaimBook::Name name_of_entry(const Symbol& name) { return {{}, name}; }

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

void ClaimBook::count_claim(const Name& name, const ResourceClaim& claim, int sign) {
  devices_.count_selections(claim.spec, sign);
  for (const Allocation::Result& result :
       claim.allocation ? claim.allocation->results : std::vector<Allocation::Result>{}) {
    const Name pool{result.driver, result.pool};
    sign > 0 ? void(claims_by_pool_[pool].insert(name)) : void(claims_by_pool_[pool].erase(name));
    if (claims_by_pool_[pool].empty()) {
      claims_by_pool_.erase(pool);
    }
  }
  stale_claims_.insert(name);
  note_change(claim_users_, name);
}

void ClaimBook::put(ResourceClaim claim, std::uint32_t listed) {
  const Name name{claim.ns, claim.name};
  ClaimState& state = claims_[name];
  state.listed = listed;
  if (state.value != claim) {
    count_claim(name, state.value, -1);
    state.value = std::move(claim);
    count_claim(name, state.value, 1);
  }
}

void ClaimBook::put(ClaimTemplate claim_template, std::uint32_t listed) {
  const Name name{claim_template.ns, claim_template.name};
  devices_.count_selections(claim_template.spec, 1);
  if (const ClaimTemplate* known = find_in(templates_, name)) {
    devices_.count_selections(known->spec, -1);
  }
  if (store(templates_, name, std::move(claim_template), listed)) {
    note_change(template_users_, name);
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
  } else if (removal.kind == Kind::DeviceClass) {
    devices_.remove_class(name.second);
  } else if (removal.kind == Kind::ResourceSlice) {
    devices_.remove_slice(name.second);
  } else if (removal.kind == Kind::ResourceClaim && claims_.contains(name)) {
    count_claim(name, claims_.extract(name).mapped().value, -1);
  } else if (removal.kind == Kind::ClaimTemplate && templates_.contains(name)) {
    devices_.count_selections(templates_.extract(name).mapped().value.spec, -1);
    note_change(template_users_, name);
  }
}

std::vector<Removal> ClaimBook::unlisted(Kind kind, std::uint32_t generation) const {
  std::vector<Removal> removals;
  const auto check = [&](Kind theirs, const auto& objects) {
    for (auto entry = objects.begin(); kind == theirs && entry != objects.end(); ++entry) {
      if (entry->second.listed != generation) {
        const Name name = name_of_entry(entry->first);
        removals.push_back({.kind = kind, .ns = name.first, .name = name.second.str()});
      }
    }
  };
  check(Kind::Volume, volumes_);
  check(Kind::VolumeClaim, volume_claims_);
  check(Kind::DeviceClass, devices_.classes());
  check(Kind::ResourceSlice, devices_.slices());
  check(Kind::ResourceClaim, claims_);
  check(Kind::ClaimTemplate, templates_);
  return removals;
}

std::optional<ClaimBook::Name> ClaimBook::add_objects(std::vector<Object>& objects, Kind kind,
                                                      const Name& from, std::size_t most) const {
  const auto add = [&](const auto& stored, const auto& first) {
    auto entry = stored.lower_bound(first);
    for (; entry != stored.end() && most > 0; ++entry, --most) {
      objects.emplace_back(entry->second.value);
    }
    return entry == stored.end() ? std::nullopt : std::optional{name_of_entry(entry->first)};
  };
  switch (kind) {
    case Kind::Volume:
      return add(volumes_, from);
    case Kind::VolumeClaim:
      return add(volume_claims_, from);
    case Kind::DeviceClass:
      return add(devices_.classes(), from.second);
    case Kind::ResourceSlice:
      return add(devices_.slices(), from.second);
    case Kind::ClaimTemplate:
      return add(templates_, from);
    default:
      return add(claims_, from);
  }
}

const ResourceClaim* ClaimBook::find(const Name& name) const {
  const auto found = claims_.find(name);
  return found == claims_.end() ? nullptr : &found->second.value;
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
  for (const DeviceClaimRef& ref : task.pod.claims->devices) {
    if (!ref.claim.empty()) {
      count_user_in(claim_users_, {task.pod.ns, ref.claim}, task, sign);
    }
    if (!ref.claim_template.empty() && task.pod.node.empty()) {
      count_user_in(template_users_, {task.pod.ns, ref.claim_template}, task, sign);
    }
  }
  note_user(task);
}

void ClaimBook::note_user(const Task& task) {
  for (const DeviceClaimRef& ref : task.pod.claims->devices) {
    if (!ref.claim.empty()) {
      stale_claims_.emplace(task.pod.ns, ref.claim);
    }
  }
}

void ClaimBook::note_pools(const DeviceBook::Recount& changes) {
  for (const Name& pool : changes.pools) {
    if (const auto found = claims_by_pool_.find(pool); found != claims_by_pool_.end()) {
      for (const Name& name : found->second) {
        stale_claims_.insert(name);
        note_change(claim_users_, name);
      }
    }
  }
  for (auto entry = claims_.begin(); changes.costs && entry != claims_.end(); ++entry) {
    stale_claims_.insert(stale_claims_.end(), entry->first);
  }
}

void ClaimBook::note_loose() {
  for (const auto& [name, charge] : loose_) {
    stale_claims_.insert(name);
  }
}

void ClaimBook::set_stuck(const Name& name) {
  claims_.at(name).stuck = true;
  stale_claims_.insert(name);
}

void ClaimBook::add_pins_of_volumes(const Task& task, Claimed& claimed) const {
  for (const Symbol& name :
       task.pod.node.empty() ? task.pod.claims->volumes : std::vector<Symbol>{}) {
    const VolumeClaim* claim = find_in(volume_claims_, {task.pod.ns, name});
    const Volume* volume = claim == nullptr ? nullptr : find_in(volumes_, {{}, claim->volume});
    if (volume != nullptr && volume->node_affinity) {
      claimed.pins.push_back(*volume->node_affinity);
    }
  }
}

}  // namespace muster
