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

void add_cost(const DeviceCost& cost, Claimed& claimed) {
  claimed.room += cost.room;
  claimed.quota += cost.quota;
  claimed.faulty |= cost.faulty;
  claimed.rough_quota |= cost.rough_quota;
}

bool asks_for(const ClaimSpec& spec, const Symbol& device_class) {
  return std::ranges::any_of(spec.requests, [&](const DeviceRequest& request) {
    return std::ranges::count(request.alternatives, device_class,
                              &DeviceRequest::Alternative::device_class) > 0;
  });
}

}  // namespace

const std::set<Task*, ByAge>& ClaimBook::users_of(const Name& name) const {
  static const std::set<Task*, ByAge> none;
  const auto found = claim_users_.find(name);
  return found == claim_users_.end() ? none : found->second;
}

DeviceCost ClaimBook::cost_of(const ResourceClaim& claim) const {
  if (!devices_.is_on()) {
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
  const auto on_nodes = std::ranges::count_if(users, has_node);
  const Task* oldest = on_nodes > 0 ? *std::ranges::find_if(users, has_node) : nullptr;
  // Evicting one of several pods would free no device, so then none of them counts it.
  const Task* carrier = on_nodes == 1 ? oldest : nullptr;
  std::set<const Task*> followers = followers_among(users);
  if (carrier != state.carrier || oldest != state.oldest_on_node || followers != state.followers) {
    note_change(claim_users_, name);
  }
  state.carrier = carrier;
  state.oldest_on_node = oldest;

  state.followers = std::move(followers);
  const bool has_waiter = std::ranges::any_of(users, &Task::waiting);
  state.had_waiter = claim.allocation && carrier == nullptr && (state.had_waiter || has_waiter);
  state.stuck &= claim.allocation && carrier == nullptr;
  state.was_carried = (state.was_carried || carrier != nullptr) && !has_waiter;
  // Until a pod is seen to have the claim for its plain requests, those are counted instead.
  if (!claim.allocation || carrier != nullptr ||
      (claim.for_extended_resource && !state.was_carried)) {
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
  const auto found = claims_.find({task.pod.ns, ref.claim});
  if (found == claims_.end()) {
    if (const auto* made_from = objects_.find<ClaimTemplate>({task.pod.ns, ref.claim_template})) {
      add_cost(devices_.cost_of(made_from->spec), claimed);
      claimed.wanted.push_back(made_from->spec);
    } else if (task.pod.node.empty()) {
      claimed.missing = ref.claim.empty() ? ref.claim_template : ref.claim;
    }
    return;
  }
  const ClaimState& state = found->second;
  const DeviceCost cost = cost_of(*state.claim);
  const std::optional<Allocation>& allocation = state.claim->allocation;
  if (allocation && state.carrier == &task) {
    add_cost(cost, claimed);
    std::ranges::copy(allocation->results, std::back_inserter(claimed.allocated));
  } else if (!allocation && !state.followers.contains(&task)) {
    add_cost(cost, claimed);
    claimed.wanted.push_back(state.claim->spec);
  }
  const std::set<Task*, ByAge>& users = users_of(found->first);
  if (allocation && state.carrier == nullptr && !users.empty() &&
      (state.oldest_on_node != nullptr ? state.oldest_on_node : *users.begin()) == &task) {
    claimed.held += cost.quota;
  }
  if (!task.pod.node.empty()) {
    return;
  }
  if (!allocation && !cost.quota.empty() && ref.claim_template.empty()) {
    claimed.shared = ref.claim;
    claimed.faulty |= cost.faulty;
  } else if (allocation && allocation->nodes) {
    claimed.pins.push_back(*allocation->nodes);
  }
}

const ResourceClaim* ClaimBook::backing_of(const Task& task) const {
  const std::vector<DeviceClaimRef>& refs = task.pod.claims->devices;
  const auto ref = std::ranges::find_if(refs, &DeviceClaimRef::backs_requests);
  const auto found = ref == refs.end() ? claims_.end() : claims_.find({task.pod.ns, ref->claim});
  return found != claims_.end() && found->second.carrier == &task && found->second.claim->allocation
             ? found->second.claim
             : nullptr;
}

DeviceCost ClaimBook::cost_of(const Task& task, const PlainRequest& plain) const {
  const bool names_class = plain.resource.view().starts_with(kClassRequestPrefix);
  const Resources whole{
      {.name = names_class ? devices_.sorts().resource_of(plain.device_class) : plain.resource,
       .amount = Amount{plain.count} * kDevice}};
  DeviceCost as_asked{.room = whole, .quota = whole};
  if (plain.device_class.empty() || !task.pod.node.empty()) {
    return as_asked;
  }
  const DeviceCost as_claim = devices_.cost_of(
      DeviceRequest::Alternative{.device_class = plain.device_class, .count = plain.count});
  return devices_.has_plugin_for(plain.resource) ? DeviceCost::of_either(as_asked, as_claim)
                                                 : as_claim;
}

/// Each counts as the devices that it has got or may get, in place of what it says.
void ClaimBook::add_plain_requests(const Task& task, Claimed& claimed) const {
  const ResourceClaim* backing = backing_of(task);
  for (const auto& [name, amount] : *task.pod.request) {
    const Symbol* device_class = devices_.sorts().class_behind(name);
    if (device_class == nullptr) {
      continue;
    }
    claimed.room.add(name, -amount);
    claimed.quota.add(name, -amount);
    if (backing == nullptr || !asks_for(backing->spec, *device_class)) {
      claimed.plain.push_back({.resource = name,
                               .device_class = *device_class,
                               .count = narrowed(amount / unit_of(name))});
      add_cost(cost_of(task, claimed.plain.back()), claimed);
    }
  }
  if (backing != nullptr) {
    add_cost(cost_of(*backing), claimed);
    std::ranges::copy(backing->allocation->results, std::back_inserter(claimed.allocated));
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
    if (!ref->backs_requests && (ref->claim.empty() || std::find(refs.begin(), ref, *ref) == ref)) {
      add_devices(task, *ref, claimed);
    }
  }
  add_plain_requests(task, claimed);
  claimed.allocated.shrink_to_fit();
  return claimed;
}

bool ClaimBook::needs_devices(const Task& task) {
  return !task.claimed->wanted.empty() || !task.claimed->plain.empty();
}

}  // namespace muster
