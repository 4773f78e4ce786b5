// Keeping the objects, and the pods that name them.
#include "muster/cache/devices/claim_book.hpp"

#include <algorithm>

namespace muster {
namespace {

template <typename Users>
void count_user_in(Users& users, const ClaimBook::Name& name, Task& task, int sign) {
  auto& tasks = users[name];
  sign > 0 ? void(tasks.insert(&task)) : void(tasks.erase(&task));
  if (tasks.empty()) {
    users.erase(name);
  }
}

template <typename Value>
ClaimBook::Name name_of_either(const Value* before, const Value* after) {
  const Value& value = after != nullptr ? *after : *before;
  return {value.ns, value.name};
}

}  // namespace

void ClaimBook::follow(const Volume* before, const Volume* after) {
  for (const auto& [name, tasks] : volume_users_) {
    if (const auto* claim = objects_.find<VolumeClaim>(name);
        claim != nullptr && claim->volume == (after != nullptr ? after : before)->name) {
      stale_users_.insert(tasks.begin(), tasks.end());
    }
  }
}

void ClaimBook::follow(const VolumeClaim* before, const VolumeClaim* after) {
  note_change(volume_users_, name_of_either(before, after));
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

void ClaimBook::follow(const ResourceClaim* before, const ResourceClaim* after) {
  const Name name = name_of_either(before, after);
  if (before != nullptr) {
    count_claim(name, *before, -1);
  }
  if (after == nullptr) {
    claims_.erase(name);
    return;
  }
  claims_[name].claim = after;
  count_claim(name, *after, 1);
}

void ClaimBook::follow(const ClaimTemplate* before, const ClaimTemplate* after) {
  if (after != nullptr) {
    devices_.count_selections(after->spec, 1);
  }
  if (before != nullptr) {
    devices_.count_selections(before->spec, -1);
  }
  note_change(template_users_, name_of_either(before, after));
}

void ClaimBook::note_change(const Users& users, const Name& name) {
  if (const auto found = users.find(name); found != users.end()) {
    stale_users_.insert(found->second.begin(), found->second.end());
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
    const VolumeClaim* claim = objects_.find<VolumeClaim>({task.pod.ns, name});
    const Volume* volume = claim == nullptr ? nullptr : objects_.find<Volume>({{}, claim->volume});
    if (volume != nullptr && volume->node_affinity) {
      claimed.pins.push_back(*volume->node_affinity);
    }
  }
}

}  // namespace muster
