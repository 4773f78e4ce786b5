#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "muster/model/resources.hpp"

namespace muster {

/// Why a pod may not go to a node, or may not go anywhere yet.
enum class Rule : std::uint8_t {
  // About one node.
  UnknownNode,
  Cordoned,
  NodeAffinity,
  Taint,
  NodeFeature,

  HostPort,
  AntiAffinity,
  PodAffinity,
  TopologySpread,
  ClaimElsewhere,
  NoDomain,
  OtherDomain,
  ModelQuota,
  NodeReserved,
  NodeBought,
  NodeRoom,
  Devices,
  Reserved,
  Dedicated,
  ExclusiveResident,
  ExclusiveOccupied,
  ExclusiveFill,
  ReservedElsewhere,
  // About the pod.
  BadLabel,
  BadTimeLimit,
  BadTopology,
  Unreadable,
  NotPending,
  OtherGate,
  UnknownNamespace,
  UnknownClaim,
  MissingVolume,
  ClaimCleared,
  AwaitingVictims,
  // About its job.
  UnknownOwner,
  BadGang,
  BadPriority,
  Held,
  Suspended,
  // About its queue.
  QueueMissing,
  QueueInvalid,
  QueueInner,
  QueueForbidden,
  QueuePaused,
  QueueDraining,
  ExclusiveNotAllowed,
  PriorityTooHigh,
  TimeLimitTooLong,
  Quota,
  Guarantee,
  QuotaKept,
  NotLent,
  QuotaUngated,
  NeverFitsQuota,
  // About its group, or the pod as waiting work.
  GroupSizeUnknown,
  GroupInvalid,
  GroupIncomplete,
  GroupNotStarted,
  GroupBackOff,
  GroupRetry,
  GroupEvicted,

  Stuck,
  StuckBackOff,
  NoRoom,
  DomainRoom,
  NeverFitsCluster,
  NodesAsked,
  NodesComing,
  NodesRefused,
  InLine,

  Count,
};

inline bool is_about_order(Rule rule) {
  return rule == Rule::NodesAsked || rule == Rule::NodesComing || rule == Rule::NodesRefused;
}

/// A stable identifier for JSON and metrics, such as `exclusive-fill`.
std::string_view name_of(Rule rule);

/// The fields that a rule has no use for are empty.
struct Refusal {
  Rule rule = Rule::NodeRoom;
  Symbol queue;
  Symbol user;   ///< set if the limit is the queue's for each user
  Symbol group;  ///< `namespace/name`
  Symbol resource;
  Amount request = 0;
  Amount limit = 0;
  Amount used = 0;  ///< live, so it is never part of `describe`
  /// What the jobs ahead of it in line ask of the same limit, and how many they are. Live too.
  Amount ahead = 0;
  std::int32_t jobs_ahead = 0;
  std::string detail;
  friend bool operator==(const Refusal&, const Refusal&) = default;
};

/// The text for kube-scheduler. It retries a pod whenever the text changes and uses the text as a
/// format string, so this holds no live figure and no percent sign.
std::string describe(const Refusal& refusal);
/// The same, without who speaks and about which group.
std::string reason_of(const Refusal& refusal);
/// What would lift the refusal, with live figures.
std::string remedy(const Refusal& refusal);

}  // namespace muster
