#include "muster/model/refusal.hpp"

#include <array>
#include <cstddef>

#include "muster/model/names.hpp"
#include "muster/model/quantity.hpp"

namespace muster {
namespace {

/// In both texts, {Q} is the queue, {R} the resource, {D} the detail, and {r}, {l}
/// and {u} the request, limit and usage. {x} is by how much the request passes the limit. {W} is
/// whoever asks, and {K} is whoever keeps quota; either may have no queue. {H} is whoever has the
/// limit, a queue or one of its users, and {C} the field that sets it. {A} is who must lift a hold.
/// {J} tells of the jobs ahead, and {S} says to start afresh.
struct Wording {
  Rule rule;
  std::string_view name;
  std::string_view reason;
  std::string_view remedy;
};

constexpr std::array kWordings{
    Wording{Rule::UnknownNode, "unknown-node", "node is not cached yet",
            "the watch must show the node; the pod is woken then"},
    Wording{Rule::Cordoned, "cordoned", "node is cordoned", "uncordon the node"},
    Wording{Rule::NodeAffinity, "node-affinity", "node does not match the selector or affinity",
            "label the node, or change the pod's node selector or affinity"},
    Wording{Rule::Taint, "taint", "node has a taint that is not tolerated",
            "remove the taint, or tolerate it"},
    Wording{Rule::NodeFeature, "node-feature", "node does not declare a feature that the pod needs",
            "turn the feature on in the node's kubelet"},
    Wording{Rule::HostPort, "host-port", "a host port is taken or reserved",
            "the pod that has the port must end"},
    Wording{Rule::AntiAffinity, "anti-affinity",
            "anti-affinity with a pod on or planned for the node, or for its topology domain",
            "that pod must end"},
    Wording{Rule::PodAffinity, "pod-affinity",
            "no pod that its affinity asks for is in the node's topology domain",
            "such a pod must run there"},
    Wording{Rule::TopologySpread, "topology-spread",
            "node does not meet a topology spread constraint",
            "the node must have the constraint's label, and the other domains must catch up with "
            "its own"},
    Wording{Rule::ClaimElsewhere, "claim-elsewhere",
            "a bound volume or an allocated device is out of the node's reach",
            "use a node that the claim can reach, or create the claim again"},
    Wording{Rule::NoDomain, "no-domain",
            "node lacks the label that muster.scheduler/required-topology names",
            "label the node, or correct the annotation"},
    Wording{Rule::OtherDomain, "other-domain",
            "node is outside the topology domain where the pod's group runs",
            "room must come free in that domain"},
    Wording{Rule::ModelQuota, "model-quota",
            "the pod's queue lacks quota for the node's accelerator model",
            "pods of the queue on that model must end, or its quota must rise"},
    Wording{Rule::NodeReserved, "reservation", "nodes are kept by Reservation {D}",
            "wait until the Reservation ends, or {S} with a time limit that ends before it starts"},
    Wording{Rule::NodeBought, "node-bought", "node was added for another job",
            "that job must start, or give up its order for nodes"},
    Wording{Rule::NodeRoom, "node-room", "node lacks room for {R}: request {r}",
            "{x} more {R} must come free: {u} of {l} is taken"},
    Wording{
        Rule::Devices, "devices", "node has no free devices that can serve the pod",
        "a claim needs untainted ResourceSlice devices that match it, and a plain request needs "
        "a device plugin or a DeviceClass with that extendedResourceName"},
    Wording{Rule::Reserved, "reserved",
            "node's room for {R} is reserved for other work: request {r}",
            "{x} more {R} must come free: {u} of {l} is taken or reserved"},
    Wording{Rule::Dedicated, "dedicated", "node is dedicated to another namespace, app or type",
            "the pod must match each muster.scheduler/dedicated-* label of the node"},
    Wording{Rule::ExclusiveResident, "exclusive-resident", "node is held by an exclusive pod",
            "the exclusive pods on the node must end"},
    Wording{Rule::ExclusiveOccupied, "exclusive-occupied",
            "pod is exclusive, and the node has other pods", "the other pods must end"},
    Wording{Rule::ExclusiveFill, "exclusive-fill", "exclusive pod would not fill the node",
            "request more of the node, add a smaller node, or lower --exclusive-min-fill"},
    Wording{Rule::ReservedElsewhere, "seat-elsewhere", "pod has a reservation on another node",
            "kube-scheduler must offer the reserved node; the pod is nominated for it"},
    Wording{Rule::BadLabel, "bad-label",
            "label muster.scheduler/exclusive is \"{D}\", and must be app or node",
            "correct or remove the label, and {S}"},
    Wording{Rule::BadTimeLimit, "bad-time-limit",
            "annotation muster.scheduler/time-limit is \"{D}\", and must be a duration such as "
            "90m, 1h30m or 2d, up to 3650d",
            "correct or remove the annotation, and {S}"},
    Wording{Rule::BadTopology, "bad-topology", "annotation {D}",
            "correct or remove the annotation, and {S}"},
    Wording{Rule::Unreadable, "unreadable", "pod cannot be read: {D}",
            "create the pod again without that"},
    Wording{Rule::NotPending, "not-pending", "pod {D}", "nothing: it needs no node now"},
    Wording{Rule::OtherGate, "other-gate", "pod has another controller's scheduling gate",
            "that controller must remove its gate"},
    Wording{Rule::UnknownNamespace, "unknown-namespace", "namespace {D} is not cached yet",
            "the watch must show the Namespace; the pod is woken then"},
    Wording{Rule::UnknownClaim, "unknown-claim",
            "ResourceClaim or ResourceClaimTemplate {D} does not exist",
            "create it; the pod is woken then"},
    Wording{Rule::MissingVolume, "missing-volume", "PersistentVolumeClaim {D} does not exist",
            "create that claim, or correct its name and {S}"},
    Wording{Rule::ClaimCleared, "claim-cleared",
            "one of the pod's ResourceClaims may have lost its devices",
            "nothing: kube-scheduler tries again, and allocates them anew"},
    Wording{Rule::AwaitingVictims, "awaiting-victims",
            "room is reserved, and waits for terminating pods to end",
            "the terminating pods must end"},
    Wording{Rule::UnknownOwner, "unknown-owner", "its owner, {D}, is not cached yet",
            "the watch must show it; the pod is woken then"},
    Wording{Rule::BadGang, "bad-gang",
            "annotation muster.scheduler/gang is \"{D}\", and must be true or false",
            "correct or remove the annotation, and {S}"},
    Wording{Rule::BadPriority, "bad-priority",
            "annotation muster.scheduler/priority is \"{D}\", and must be a whole number below "
            "1000000000",
            "correct or remove the annotation, and {S}"},
    Wording{Rule::Held, "held", "its job is held: {D}",
            "{A}remove the annotation muster.scheduler/hold from the job"},
    Wording{Rule::Suspended, "suspended", "its job is suspended",
            "its controller deletes this pod"},
    Wording{Rule::QueueMissing, "queue-missing", "queue {Q} does not exist",
            "{S} with another queue, or ask an administrator to create Queue {Q}"},
    Wording{Rule::QueueInvalid, "queue-invalid", "queue {Q} is broken: {D}",
            "ask an administrator to mend Queue {Q}"},
    Wording{Rule::QueueInner, "queue-inner", "queue {Q} has children, and only a leaf takes pods",
            "{S} with one of that queue's children"},
    Wording{Rule::QueueForbidden, "queue-forbidden", "queue {Q} does not allow namespace {D}",
            "{S} with another queue, or ask an administrator to add {D} to spec.namespaces of "
            "Queue {Q}"},
    Wording{Rule::QueuePaused, "queue-paused", "queue {Q} is paused",
            "wait until spec.state of Queue {Q} is Open, or {S} with another queue"},
    Wording{Rule::QueueDraining, "queue-draining", "queue {Q} is draining",
            "wait until spec.state of Queue {Q} is Open, or {S} with another queue"},
    Wording{
        Rule::ExclusiveNotAllowed, "exclusive-not-allowed",
        "queue {Q} does not allow exclusive: app",
        "{S} without that label, or ask an administrator to set spec.allowExclusive on Queue {Q}"},
    Wording{Rule::PriorityTooHigh, "priority-too-high",
            "priority {r} is above the maxPriority {l} of queue {Q}",
            "{S} with a priority of at most {l}, or ask an administrator to raise spec.maxPriority "
            "of Queue {Q}"},
    Wording{Rule::TimeLimitTooLong, "time-limit-too-long", "time limit {D} of queue {Q}",
            "{S} with a shorter time limit, or ask an administrator to raise spec.maxTimeLimit of "
            "Queue {Q}"},
    Wording{Rule::Quota, "quota", "{H} lacks quota for {R}: request {r}, limit {l}",
            "{H} uses {u} of {l} {R}{J}: jobs with {x} {R} must end, or an administrator must "
            "raise {C}"},
    Wording{Rule::Guarantee, "guarantee",
            "{W} is held back by other queues' guarantees of {R}: request {r}, limit {l} in {D}",
            "{u} of {l} {R} in {D} is used or guaranteed to others{J}: {x} {R} must come free"},
    Wording{Rule::QuotaKept, "quota-kept",
            "{K} keeps quota for {R} for work that has waited long: request {r}, limit {l}",
            "that work must start; with it, {u} of {l} {R} is spoken for"},
    Wording{
        Rule::NotLent, "not-lent", "would borrow {R} that another queue deserves and waits for",
        "that queue's work must start, or its own queue must use less, so that it need not borrow"},
    Wording{Rule::QuotaUngated, "quota-ungated",
            "{H} lacks quota for {R} beside pods that wait for nodes: request {r}, limit {l}",
            "a node must have room for it, or {x} {R} must end; {u} of {l} is used or ungated"},
    Wording{Rule::NeverFitsQuota, "never-fits-quota",
            "{H} can never have quota for {R}: request {r}, limit {l}",
            "{S} with less {R}, or ask an administrator to raise the limit to {r}"},
    Wording{Rule::GroupSizeUnknown, "group-size-unknown",
            "size is unknown: there is no PodGroup, and no muster.scheduler/min-member annotation",
            "create the PodGroup, or annotate its pods"},
    Wording{Rule::GroupInvalid, "group-invalid", "{D}", "correct the group's pods or PodGroup"},
    Wording{Rule::GroupIncomplete, "group-incomplete", "waits until all {l} members exist",
            "{u} of {l} members exist: create the rest"},
    Wording{Rule::GroupNotStarted, "group-not-started",
            "pod is beyond the first {l} members, and waits until they run",
            "the group must start"},
    Wording{Rule::GroupBackOff, "group-back-off",
            "backs off, because its members did not all reach bind in time",
            "see why kube-scheduler refuses {D}; the group is tried again by itself"},
    Wording{Rule::GroupRetry, "group-retry",
            "is tried again, because its members did not all reach bind in time",
            "see why kube-scheduler refuses {D}"},
    Wording{Rule::GroupEvicted, "group-evicted", "waits until its evicted members are terminating",
            "the eviction must finish"},
    Wording{Rule::Stuck, "stuck", "is stuck below its minimum: {D}",
            "mend the cause, or the gang is stopped whole after --broken-gang-timeout"},
    Wording{Rule::StuckBackOff, "stuck-back-off", "was stuck, and backs off for {D}",
            "mend what stopped its pods; the gang is tried again by itself"},
    Wording{Rule::NoRoom, "no-room", "does not fit the nodes now: {D}",
            "room must come free, or a node be added"},
    Wording{Rule::DomainRoom, "domain-room", "{D}",
            "room must come free in one domain: it has room for {l} of {r} pods"},
    Wording{Rule::NeverFitsCluster, "never-fits-cluster",
            "would not fit even an empty cluster: {D}",
            "{S} with a node selector, tolerations and requests that the nodes can meet, or ask an "
            "administrator for such nodes"},
    Wording{Rule::NodesAsked, "nodes-asked", "has asked the autoscaler for nodes",
            "the autoscaler must answer; if it does not, the pods are left to its usual scale-up"},
    Wording{Rule::NodesComing, "nodes-coming", "waits for nodes that are on their way",
            "the nodes must become ready; they are kept for it"},
    Wording{Rule::NodesRefused, "nodes-refused",
            "does not fit the nodes, and the autoscaler cannot add what it lacks",
            "room must come free, or a node pool's maximum be raised; it asks again by itself"},
    Wording{Rule::InLine, "in-line", "waits its turn", "work ahead of it must be served"},
};

constexpr bool in_rule_order() {
  for (std::size_t i = 0; i < kWordings.size(); ++i) {
    if (static_cast<std::size_t>(kWordings.at(i).rule) != i) {
      return false;
    }
  }
  return kWordings.size() == static_cast<std::size_t>(Rule::Count);
}
static_assert(in_rule_order());

const Wording& wording_of(Rule rule) { return kWordings.at(static_cast<std::size_t>(rule)); }

/// Users' text, cut short and with nothing that a format string or a terminal would act on.
std::string plain(std::string_view text) {
  constexpr std::size_t kLongest = 320;
  std::string result{text.substr(0, kLongest)};
  for (char& c : result) {
    c = c == '%' || c < ' ' || c > '~' ? '?' : c;
  }
  return result;
}

std::string field(char letter, const Refusal& refusal) {
  const auto amount = [&](Amount value) {
    return refusal.resource.empty() ? std::to_string(static_cast<std::int64_t>(value))
                                    : show_amount(refusal.resource, value);
  };
  switch (letter) {
    case 'Q':
      return plain(refusal.queue.view());
    case 'W':
      return refusal.queue.empty() ? "work with no queue" : "queue " + field('Q', refusal);
    case 'K':
      return refusal.queue.empty() ? "the cluster" : field('H', refusal);
    case 'H':
      return (refusal.user.empty() ? "" : "user " + plain(refusal.user.view()) + " in ") +
             "queue " + field('Q', refusal);
    case 'C':
      return refusal.user.empty() ? "its capability" : "the queue's perUser.capability";
    case 'A':
      return refusal.detail == names::kHeldByUser || refusal.detail == names::kHeldForOverrun
                 ? ""
                 : "ask someone who may update Queues to ";
    case 'R':
      return plain(refusal.resource.view());
    case 'r':
      return amount(refusal.request);
    case 'l':
      return amount(refusal.limit);
    case 'u':
      return amount(refusal.used);
    case 'x':
      return amount(refusal.used + refusal.ahead + refusal.request - refusal.limit);
    case 'J':
      return refusal.jobs_ahead == 0
                 ? ""
                 : ", and " + std::to_string(refusal.jobs_ahead) +
                       (refusal.jobs_ahead == 1 ? " job ahead of it asks for "
                                                : " jobs ahead of it ask for ") +
                       amount(refusal.ahead);
    case 'S':
      // Most of a pod cannot be changed, and the chart guards the rest. Anyone can do this.
      return "submit the job again";
    default:
      return plain(refusal.detail);
  }
}

std::string fill_in(std::string_view pattern, const Refusal& refusal) {
  std::string text;
  for (std::size_t open = pattern.find('{'); open != std::string_view::npos;
       open = pattern.find('{')) {
    text.append(pattern.substr(0, open)).append(field(pattern[open + 1], refusal));
    pattern.remove_prefix(open + 3);
  }
  return text.append(pattern);
}

}  // namespace

std::string_view name_of(Rule rule) { return wording_of(rule).name; }

std::string describe(const Refusal& refusal) {
  const std::string group =
      refusal.group.empty() ? "" : "group " + plain(refusal.group.view()) + ": ";
  return "muster: " + group + reason_of(refusal);
}

std::string reason_of(const Refusal& refusal) {
  return fill_in(wording_of(refusal.rule).reason, refusal);
}

std::string remedy(const Refusal& refusal) {
  return fill_in(wording_of(refusal.rule).remedy, refusal);
}

}  // namespace muster
