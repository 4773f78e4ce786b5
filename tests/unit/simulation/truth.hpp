#pragma once

#include <map>
#include <string>
#include <vector>

#include "../core/builders.hpp"
#include "dice.hpp"

// The cluster as its API server has it, and judgements about it that share no code with the core.
namespace muster::testing {

using Pods = std::vector<Pod>;

inline constexpr Duration kLongGrace = 5min;

struct Truth {
  std::map<std::string, Node> nodes;
  std::map<std::string, Queue> queues;
  std::map<std::string, Pod> pods;
  std::map<std::string, PodGroup> groups;
  /// If set, Muster sees GPUs only as DRA devices, and each pod has a claim of its own name.
  bool as_devices = false;
  bool has_autoscaler = false;
  std::map<std::string, ResourceClaim> claims;
  /// Each disruption budget's maxUnavailable. It covers the pods whose label `budget` is its name.
  std::map<std::string, int> budgets;

  /// With the status that its controller would write now.
  [[nodiscard]] Budget budget(const std::string& name) const;

  [[nodiscard]] bool has_terminating() const;
  [[nodiscard]] Resources used_on(const Symbol& node) const;
  /// By the pods on nodes, in the queue and below it.
  [[nodiscard]] Resources used_in(const Symbol& queue) const;
  /// Members that are on a node and not terminating.
  [[nodiscard]] int running_members(const Symbol& group) const;
  [[nodiscard]] Pods waiting_members(const Symbol& group) const;

  /// Whether some arrangement has room and quota for all these pods, beside those on nodes.
  [[nodiscard]] bool has_place_for(const Pods& newcomers) const;
  /// The first over-committed node, passed limit or broken exclusivity; empty if there is none.
  [[nodiscard]] std::string first_violation() const;
  /// For the message of a failure.
  [[nodiscard]] std::string text() const;
};

/// Throws, which fails the property with this message.
void require(bool holds, const std::string& message);

bool holds_room(const Pod& pod);
bool is_waiting(const Pod& pod);
Symbol group_of(const Pod& pod);
Symbol queue_of(const Pod& pod);
Symbol budget_of(const Pod& pod);
int quorum_of(const Pod& pod);
bool covers(const Resources& room, const Resources& request);

/// Two to five nodes, queues a and b under org beside c, and two disruption budgets.
Truth random_cluster(Dice& dice);
/// A lone pod, or a group whose members may differ. A group with no min-member needs a PodGroup.
Pods random_work(Dice& dice, const std::string& name);
PodGroup random_pod_group(Dice& dice, const Pod& member);

}  // namespace muster::testing
