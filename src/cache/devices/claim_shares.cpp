// Which pod counts each claim, and what a pod's claims come to.
#include <algorithm>

#include "muster/cache/devices/claim_book.hpp"

namespace muster {
namespace {

bool has_node(const Task* task) {
  return task->state == TaskState::Binding || task->state == TaskState::Bound ||
         task->state == TaskState::Releasing;
}

bool is_charged(const Task* task) {
  const std::optional<Charge> charge = charge_of(*task);
  return charge && charge != Charge::Exposed;
}

/// Until some pod is charged for a claim, any may be the first. So each group and each other pod
/// counts it once.
std::set<const Task*> followers_among(const std::set<Task*, ByAge>& users) {
  const auto first = std::ranges::find_if(users, is_charged);
  std::set<const Task*> followers;
  std::set<const Group*> groups;
  for (const Task* user : users) {
    if (first != users.end()
            ? user != *first
            : user->group != nullptr && user->waiting() && !groups.insert(user->group).second) {
      followers.insert(user);
    }
  }
  return followers;
}

}  // namespace

const std::set<Task*, ByAge>& ClaimBook::users_of(const Name& name) const {
  static const std::set<Task*, ByAge> none;
  const auto found = claim_users_.find(name);
  return found == claim_users_.end() ? none : found->second;
}

DeviceCost ClaimBook::cost_of(const ResourceClaim& claim) const {
  if (!devices_.is_on() || claim.for_extended_resource) {
    return {};
  }
  return claim.allocation ? devices_.cost_of(claim.spec, *claim.allocation)
                          : devices_.cost_of(claim.spec);
}

ClaimBook::Standing ClaimBook::judge(const Name& name) {
  const auto found = claims_.find(name);
  if (found == claims_.end()) {
    return {};
  }
  ClaimState& state = found->second;
  const ResourceClaim& claim = *state.claim;
  const std::set<Task*, ByAge>& users = users_of(name);
  // Evicting one of several pods would free no device, so then none of them counts it.
  const Task* carrier = std::ranges::count_if(users, has_node) == 1
                            ? *std::ranges::find_if(users, has_node)
                            : nullptr;
  std::set<const Task*> followers = followers_among(users);
  if (carrier != state.carrier || followers != state.followers) {
    note_change(claim_users_, name);
  }
  state.carrier = carrier;
  state.followers = std::move(followers);
  const bool has_waiter = std::ranges::any_of(users, &Task::waiting);
  state.had_waiter = claim.allocation && carrier == nullptr && (state.had_waiter || has_waiter);
  state.stuck &= claim.allocation && carrier == nullptr;
  if (!claim.allocation || carrier != nullptr) {
    return {};
  }
  const auto stays = [](const Task* user) { return has_node(user) && !user->terminating(); };
  Standing standing{.cost = cost_of(claim),
                    .account = users.empty() ? nullptr : (*users.begin())->account};
  standing.loose = !standing.cost.quota.empty();
  standing.leaving = !state.stuck && !has_waiter && std::ranges::none_of(users, stays) &&
                     (claim.ends_with_pod || !claim.reserved_for.empty());
  return standing;
}

ClaimBook::Fate ClaimBook::fate_of(const Name& name) const {
  const auto charge = loose_.find(name);
  const std::set<Task*, ByAge>& users = users_of(name);
  if (charge == loose_.end() || std::ranges::any_of(users, has_node)) {
    return Fate::Kept;
  }
  if (charge->second.leaving) {
    return Fate::Leaving;
  }
  const ClaimState& state = claims_.at(name);
  const auto is_idle = [](const Task* user) {
    return user->state == TaskState::Ended ||
           (user->state == TaskState::Pending && user->traits.served &&
            !user->has_reservation(HoldKind::Ready));
  };
  const auto is_waiter = [&](const Symbol& uid) {
    return std::ranges::any_of(
        users, [&](const Task* user) { return user->waiting() && user->pod.uid == uid.view(); });
  };
  return state.had_waiter && std::ranges::all_of(users, is_idle) &&
                 std::ranges::all_of(state.claim->reserved_for, is_waiter)
             ? Fate::Abandoned
             : Fate::Kept;
}

void ClaimBook::add_devices(const Task& task, const DeviceClaimRef& ref, Claimed& claimed) const {
  const auto add = [&](const DeviceCost& cost) {
    claimed.room += cost.room;
    claimed.quota += cost.quota;
    claimed.guess |= cost.guess;
  };
  const auto found = claims_.find({task.pod.ns, ref.claim});
  if (found == claims_.end()) {
    if (const auto* made_from = objects_.find<ClaimTemplate>({task.pod.ns, ref.claim_template})) {
      add(devices_.cost_of(made_from->spec));
    } else if (task.pod.node.empty()) {
      claimed.missing = ref.claim.empty() ? ref.claim_template : ref.claim;
    }
    return;
  }
  const ClaimState& state = found->second;
  const DeviceCost cost = cost_of(*state.claim);
  const std::optional<Allocation>& allocation = state.claim->allocation;
  if (allocation ? state.carrier == &task : !state.followers.contains(&task)) {
    add(cost);
  }
  const std::set<Task*, ByAge>& users = users_of(found->first);
  if (allocation && state.carrier == nullptr && !users.empty() && *users.begin() == &task) {
    claimed.held += cost.quota;
  }
  if (!task.pod.node.empty()) {
    return;
  }
  if (!allocation && !cost.room.empty() && ref.claim_template.empty()) {
    claimed.shared = ref.claim;
    claimed.guess |= cost.guess;
  } else if (allocation && allocation->nodes) {
    claimed.pins.push_back(*allocation->nodes);
  }
}

/// The request goes under the class's resource, in place of its own name.
void ClaimBook::add_class_requests(const Task& task, Claimed& claimed) const {
  for (const auto& [name, amount] : task.pod.request) {
    if (name.view().starts_with(kClassRequestPrefix)) {
      for (Resources* amounts : {&claimed.room, &claimed.quota}) {
        amounts->add(devices_.resource_of(Symbol{name.view().substr(kClassRequestPrefix.size())}),
                     amount);
        amounts->add(name, -amount);
      }
    }
  }
}

Claimed ClaimBook::resolve(const Task& task) const {
  Claimed claimed;
  add_pins_of_volumes(task, claimed);
  if (!devices_.is_on()) {
    return claimed;
  }
  const std::vector<DeviceClaimRef>& refs = task.pod.claims->devices;
  for (auto ref = refs.begin(); ref != refs.end(); ++ref) {
    if (ref->claim.empty() || std::find(refs.begin(), ref, *ref) == ref) {
      add_devices(task, *ref, claimed);
    }
  }
  add_class_requests(task, claimed);
  return claimed;
}

bool ClaimBook::needs_devices(const Task& task) const {
  return std::ranges::any_of(task.charged(), [&](const Resources::Entry& entry) {
    return devices_.is_device(entry.name);
  });
}

}  // namespace muster
