#include "muster/model/why_nobody.hpp"

#include <map>

#include "muster/model/duration.hpp"

namespace muster {
namespace {

std::string_view text_that_names_nothing(WhyNobody::Kind kind) {
  using enum WhyNobody::Kind;
  static const std::map<WhyNobody::Kind, std::string_view> texts{
      {EvictionsOff, "evictions are off"},
      {DryRun, "evictions are a dry run"},
      {StaleCache, "the cache is known to be stale"},
      {NoPods, "a group evicts nobody before its pods exist"},
      {Overran, "its job was evicted for passing its time limit, so it evicts nobody"},
      {NeverPreempts, "its preemptionPolicy is Never"},
      {GroupNotRunning, "its group is not running, and Muster makes room for a whole group itself"},
      {Gated, "it has a scheduling gate, so Muster makes room for it itself"},
      {TooFewMembers, "too few members exist to complete its group"},
      {GuessedDevices,
       "Muster cannot tell which devices would meet its claim, and evicts nobody on a guess"},
      {Futile,
       "room made or kept for it went unused, so it evicts nobody until its pods change or a node "
       "that it can use is added"},
      {HasRoom, "room is already reserved for it"},
      {RefusalStands, "evicting pods would not lift its refusal"},
      {QuickerByVerb, "kube-scheduler can make room for it sooner, by priority"},
      {StopsJobItself, "Muster stops the victims itself, so that their jobs lose no retry"},
      {FitsUnoffered, "it fits on a node that filter was not offered"},
      {ReclaimsKeptRoom, "it may reclaim room that is kept for other work, which needs no victim"},
      {AwaitsTerminating, "it waits for pods that are already terminating"},

      {CutOff,
       "the search for victims reached its limit of work, and goes on with other nodes later"},
      {NoOfferedNode, "on no offered node would the pods that it may displace make room for it"},
      {NobodyBelow, "no running pod has a lower priority, and its queue has nothing to reclaim"},
      {FreesTooLittle,
       "the pods that it may displace, within guarantees and disruption budgets, do not free "
       "enough"},
  };
  return texts.at(kind);
}

std::string budget_text(const WhyNobody& why) {
  const auto named = [&](const std::string& name) { return why.pod.ns.str() + "/" + name; };
  if (why.budgets.size() > 1) {
    return "PodDisruptionBudgets " + named(why.budgets[0]) + " and " + named(why.budgets[1]) +
           " both cover pod " + named(why.pod.name) + ", so the API server refuses to evict it";
  }
  return "PodDisruptionBudget " + named(why.budgets.front()) + " allows " +
         std::to_string(why.disruptions) + " disruptions, which protects pod " +
         named(why.pod.name);
}

}  // namespace

std::string describe(const WhyNobody& why, VisibleNamespaces& visible) {
  using enum WhyNobody::Kind;
  constexpr const char* kNotEnough = "; the pods that it may displace do not free enough";
  const auto shown = [&](const std::string& key) {
    return visible.sees(namespace_of(key)) ? key : "(in another namespace)";
  };
  const std::string pod = why.pod.ns.str() + "/" + why.pod.name;
  const std::string on_node = why.node.empty() ? "" : " on node " + why.node.str();
  switch (why.kind) {
    case Refused:
      return describe(why.refusal);
    case Budgeted:
      return visible.sees(why.pod.ns.view()) ? budget_text(why) + kNotEnough
                                             : "a PodDisruptionBudget in another namespace "
                                               "protects a pod that it would displace";
    case TooYoung:
      return "pod " + shown(pod) + " is inside its queue's minRunTime of " +
             format_duration(why.min_run) + kNotEnough;
    case WouldBeReclaimed:
      return "it would borrow, and queue " + why.queue.str() +
             " has work waiting that would reclaim the room at once";
    case Circle:
      return "it was evicted for job " + shown(why.job.str()) +
             ", and may evict neither that job, which could go round in a circle, nor the pods "
             "that were left beside it";
    case TakesReservation:
      return "it may take the room that is reserved for pod " + shown(pod);
    case FitsAfterTerminating:
      return "it fits" + on_node + " once terminating pods are gone";
    case FitsUnseen:
      return "it fits" + on_node + ", which kube-scheduler has not seen yet";
    default:
      return std::string{text_that_names_nothing(why.kind)};
  }
}

std::string describe_in_full(const WhyNobody& why) {
  VisibleNamespaces everything{true};
  return describe(why, everything);
}

}  // namespace muster
