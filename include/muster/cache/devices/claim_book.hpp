#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "muster/cache/devices/device_book.hpp"
#include "muster/cache/objects.hpp"
#include "muster/cache/queue_tree.hpp"
#include "muster/cache/task.hpp"

namespace muster {

/// How a loose claim is counted: see `ClaimBook`.
struct LooseClaim {
  NodeState* node = nullptr;  ///< null if its devices are of no one node
  Account* account = nullptr;
  std::vector<Allocation::Result> allocated;
  Resources room;
  Resources quota;
  bool leaving = false;

  friend bool operator==(const LooseClaim&, const LooseClaim&) = default;
};

/// The objects that pods claim, and which pods name each. It says what a pod's claims come to.
///
/// A ResourceClaim counts once. Usually its devices are part of one pod's request. An allocated
/// claim that has no pod on a node, or has several, is *loose*: the cache counts it by itself.
class ClaimBook {
 public:
  using Name = ObjectName;

  /// What becomes of an allocated claim that no pod on a node uses.
  enum class Fate : std::uint8_t {
    Kept,
    Leaving,    ///< its pods have ended, and its controller is about to clear it
    Abandoned,  ///< a bind failed, and nothing else will clear it
  };
  /// What a claim's pods and its cost say about it now.
  struct Standing {
    DeviceCost cost;
    bool loose = false;
    bool leaving = false;
    Account* account = nullptr;  ///< of its first pod; null if it has none
  };

  ClaimBook(const Settings& settings, const Objects& objects)
      : objects_(objects), devices_(settings, objects) {}

  void follow(const Volume* before, const Volume* after);
  void follow(const VolumeClaim* before, const VolumeClaim* after);
  void follow(const ResourceClaim* before, const ResourceClaim* after);
  void follow(const ClaimTemplate* before, const ClaimTemplate* after);
  template <typename Value>
  void follow(const Value* before, const Value* after) {
    devices_.follow(before, after);
  }
  [[nodiscard]] const ResourceClaim* find(const Name& name) const {
    return objects_.find<ResourceClaim>(name);
  }

  [[nodiscard]] DeviceBook& devices() { return devices_; }
  [[nodiscard]] const DeviceBook& devices() const { return devices_; }

  void count_user(Task& task, int sign);
  /// The pod's state has changed, which may change who counts its claims.
  void note_user(const Task& task);
  void note_pools(const DeviceBook::Recount& changes);
  /// It has been leaving for so long that its devices are not counted on.
  void set_stuck(const Name& name);
  void note_loose();

  [[nodiscard]] Claimed resolve(const Task& task) const;
  [[nodiscard]] const std::set<Task*, ByAge>& users_of(const Name& name) const;
  [[nodiscard]] Fate fate_of(const Name& name) const;
  /// Whether the pod needs devices, for which kube-scheduler never preempts.
  [[nodiscard]] static bool needs_devices(const Task& task);

  // The cache works these off after each change.
  [[nodiscard]] bool is_stale() const { return !stale_claims_.empty() || !stale_users_.empty(); }
  std::set<Name> take_stale_claims() { return std::exchange(stale_claims_, {}); }
  /// The pods for which `resolve` may have a new answer.
  std::set<Task*, ByAge> take_stale_users() { return std::exchange(stale_users_, {}); }
  /// Settles which pod counts the claim.
  Standing judge(const Name& name);
  [[nodiscard]] std::map<Name, LooseClaim>& loose() { return loose_; }
  [[nodiscard]] const std::map<Name, LooseClaim>& loose() const { return loose_; }

 private:
  using Users = std::map<Name, std::set<Task*, ByAge>>;
  struct ClaimState {
    const ResourceClaim* claim = nullptr;
    const Task* carrier = nullptr;  ///< counts it while it is allocated
    const Task* oldest_on_node = nullptr;
    std::set<const Task*> followers;  ///< leave it to another pod while they wait
    bool had_waiter = false;          ///< a pod that Muster serves has waited with it allocated
    bool was_carried = false;         ///< by a pod that has not waited since
    bool stuck = false;
  };

  void note_change(const Users& users, const Name& name);

  void count_claim(const Name& name, const ResourceClaim& claim, int sign);

  [[nodiscard]] DeviceCost cost_of(const ResourceClaim& claim) const;
  void add_pins_of_volumes(const Task& task, Claimed& claimed) const;
  void add_devices(const Task& task, const DeviceClaimRef& ref, Claimed& claimed) const;
  /// The pod's claim for its plain requests, once it is counted with the pod.
  [[nodiscard]] const ResourceClaim* backing_of(const Task& task) const;
  [[nodiscard]] DeviceCost cost_of(const Task& task, const PlainRequest& plain) const;
  void add_plain_requests(const Task& task, Claimed& claimed) const;

  const Objects& objects_;
  DeviceBook devices_;
  std::map<Name, ClaimState> claims_;
  Users volume_users_;  ///< only pods that have no node
  Users claim_users_;
  Users template_users_;
  std::map<Name, std::set<Name>> claims_by_pool_;
  std::map<Name, LooseClaim> loose_;
  std::set<Name> stale_claims_;
  std::set<Task*, ByAge> stale_users_;
};

}  // namespace muster
