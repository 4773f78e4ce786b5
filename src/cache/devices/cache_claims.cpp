// Volumes and devices: what they add to nodes, to pods' requests and to queues.
#include <utility>

#include "muster/cache/cache.hpp"

namespace muster {

void Cache::set_claim_stuck(const ClaimBook::Name& name) {
  claims_.set_stuck(name);
  settle_claims();
}

void Cache::settle_devices() {
  if (!synced_) {
    return;
  }
  const bool before = std::exchange(claims_deferred_, true);
  const DeviceBook::Recount changes = claims_.devices().recount();
  for (const Symbol& name : changes.nodes) {
    // Other devices may now do for a pod, even where the sums are the same.
    if (const auto* node = objects_.find<Node>({{}, name})) {
      follow(node, node);
    }
    ++version_;
  }
  claims_.note_pools(changes);
  if (changes.costs) {
    ++capacity_version_;
    tasks_.for_each([&](Task& task) { remeasure(task); });
  }
  claims_deferred_ = before;
  settle_claims();
}

void Cache::settle_claims() {
  if (!synced_ || claims_deferred_ || !claims_.is_stale()) {
    return;
  }
  claims_deferred_ = true;
  while (claims_.is_stale()) {
    for (const ClaimBook::Name& name : claims_.take_stale_claims()) {
      settle_claim(name);
    }
    for (Task* task : claims_.take_stale_users()) {
      remeasure(*task);
    }
  }
  claims_deferred_ = false;
}

void Cache::settle_claim(const ClaimBook::Name& name) {
  const ClaimBook::Standing standing = claims_.judge(name);
  auto& holds = claims_.loose();
  const auto before = holds.find(name);
  if (!standing.loose && before == holds.end()) {
    return;
  }
  changes_.claims.push_back(name);
  LooseClaim charge;
  if (standing.loose) {
    charge = {.node = standing.cost.node.empty() ? nullptr : &node_named(standing.cost.node),
              .account = standing.account != nullptr ? standing.account
                         : before != holds.end()     ? before->second.account
                                                     : &account_for({.ns = name.first}),
              .allocated = claims_.find(name)->allocation->results,
              .room = standing.cost.room,
              .quota = standing.cost.quota,
              .leaving = standing.leaving};
    charge.quota += model_names_.on(charge.node == nullptr ? Symbol{} : charge.node->model,
                                    standing.cost.quota);
  }
  if (before != holds.end()) {
    if (before->second == charge) {
      return;
    }
    count_loose(before->second, -1);
    holds.erase(before);
  }
  if (standing.loose) {
    count_loose(holds[name] = std::move(charge), 1);
  }
}

void Cache::count_loose(const LooseClaim& charge, int sign) {
  if (NodeState* node = charge.node) {
    node->occupancy.ledger.add(charge.leaving ? RoomUse::Terminating : RoomUse::Firm, charge.room,
                               sign);
    sign > 0 ? node->loose_claims.push_back(&charge)
             : void(std::erase(node->loose_claims, &charge));
    index_room(*node, charge.room);
    (sign > 0 ? changes_.room_shrank : changes_.room_grew).push_back(node);
    doubtful_nodes_.insert(node->slot);
  }
  Usage change;
  change.add(charge.leaving ? Charge::Terminating : Charge::Staying, charge.quota, sign);
  post(*charge.account, change, 0);
  sign > 0 ? ++charge.account->loose_claims : --charge.account->loose_claims;
  if (sign < 0) {
    changes_.quota_freed.push_back(charge.account);
    doubtful_accounts_.insert(charge.account->key);
  }
  leaving_claims_ += charge.leaving ? sign : 0;
  ++version_;
}

}  // namespace muster
