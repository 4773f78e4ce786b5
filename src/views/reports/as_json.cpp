#include "json.hpp"
#include "muster/views/reports.hpp"
#include "phrases.hpp"

// What does not apply is null, except in a refusal, which has only the keys that its rule uses.
namespace muster::views {
namespace {

json::value text_or_null(std::string_view text) {
  return text.empty() ? json::value() : json::value(text);
}

/// How every namespaced object is referred to; null if there is no name.
json::value reference(const Symbol& ns, std::string_view name) {
  return name.empty() ? json::value() : json::value(ns.str().append("/").append(name));
}

template <typename Value, typename Write = std::identity>
json::value or_null(const std::optional<Value>& value, Write write = {}) {
  return value ? json::value(write(*value)) : json::value();
}

std::int64_t seconds(Duration duration) { return duration / std::chrono::seconds{1}; }

/// Item by item, since a long list takes several times its text's memory as a tree.
template <typename Item, typename Write>
std::string list_named(std::string_view name, const std::vector<Item>& items, Write write) {
  std::string text = "{" + json_text(json::value(name)) + ":[";
  for (const Item& item : items) {
    text.append(&item == items.data() ? "" : ",").append(json_text(json::value(write(item))));
  }
  text.append("]}\n");
  return text;
}

json::object write_refusal(const Refusal& refusal) {
  json::object object{{"rule", name_of(refusal.rule)}, {"reason", describe(refusal)}};
  put(object, "queue", refusal.queue.view());
  put(object, "user", refusal.user.view());
  put(object, "group", refusal.group.view());
  if (!refusal.resource.empty()) {
    object["resource"] = refusal.resource.view();
    object["request"] = format_amount(refusal.resource, refusal.request);
    object["limit"] = format_amount(refusal.resource, refusal.limit);
    object["used"] = format_amount(refusal.resource, refusal.used);
  }
  return object;
}

json::object write_wait(const WaitView& wait) {
  json::object object = write_refusal(wait.refusal);
  object["remedy"] = remedy(wait.refusal);
  object["placeInLine"] = or_null(wait.place);
  object["waitedSeconds"] = seconds(wait.waited);
  object["whyNoStart"] = text_or_null(why_no_start(wait));
  object["expectedStart"] = or_null(wait.expected_start, to_the_second);
  return object;
}

json::object write_node(const NodeView& node) {
  VisibleNamespaces everything{true};
  return {{"name", node.name.view()},
          {"schedulable", node.schedulable},
          {"outage", text_or_null(node.outage)},
          {"keptFor", write_keepers(node, everything)},
          {"allocatable", write_resources(node.allocatable)},
          {"used", write_resources(node.used)},
          {"releasing", write_resources(node.releasing)},
          {"reserved", write_resources(node.reserved)},
          {"assumed", write_resources(node.assumed)},
          {"free", write_resources(node.free)},
          {"jobs", node.jobs},
          {"pods", node.pods},
          {"exclusiveTo", text_or_null(node.exclusive_to)},
          {"exclusiveKind", text_or_null(node.exclusive_kind)},
          {"dedicated", write_labels(node.dedicated)},
          {"reservation", or_null(node.window, write_window)}};
}

json::object write_queue(const QueueView& queue) {
  const auto write_placement = [](Placement placement) {
    return word_for(codec::kPlacements, placement);
  };
  return {{"name", queue.name.view()},
          {"parent", text_or_null(queue.spec.parent.view())},
          {"leaf", queue.leaf},
          {"valid", or_null(queue.status.valid)},
          {"message", text_or_null(queue.status.message)},
          {"capability", write_resources(queue.spec.capability)},
          {"deserved", write_resources(queue.deserved)},
          {"guarantee", write_resources(queue.spec.guarantee)},
          {"state", word_for(codec::kQueueModes, queue.state)},
          {"perUserCapability", write_resources(queue.spec.per_user)},
          {"namespaces", write_each(queue.spec.namespaces, write_symbol)},
          {"reclaimable", queue.spec.reclaimable},
          {"allowExclusive", queue.spec.allow_exclusive},
          {"placement", or_null(queue.spec.placement, write_placement)},
          {"maxPriority", or_null(queue.spec.max_priority)},
          {"defaultTimeLimit", text_or_null(text_of(queue.spec.default_time_limit))},
          {"maxTimeLimit", text_or_null(text_of(queue.spec.max_time_limit))},
          {"minRunTime", text_or_null(text_of(queue.spec.min_run_time))},
          {"weight", queue.spec.weight},
          {"resourceHours", write_figures(queue.status.over_time.resource_hours)},
          {"pastUse", write_figures(queue.status.over_time.past_use)},
          {"excess", write_resources(queue.status.excess)},
          {"used", write_resources(queue.status.used)},
          {"allocated", write_resources(queue.status.allocated)},
          {"inqueue", write_resources(queue.status.inqueue)},
          {"borrowed", write_resources(queue.borrowed)},
          {"heldBackBy", text_or_null(held_back_by(queue))},
          {"headroom", write_resources(queue.headroom)},
          {"share", or_null(queue.share)},
          {"waitingPods", queue.status.waiting_pods},
          {"firstWaiting", or_null(queue.first_waiting, write_wait)}};
}

auto reservation_writer(const Symbol& ns) {
  return [&ns](const ReservationView& reservation) {
    return json::object{{"pod", reference(ns, reservation.pod)},
                        {"node", reservation.node.view()},
                        {"state", reservation.state}};
  };
}

json::object write_group(const GroupView& group) {
  std::vector<ReservationView> reservations = group.reservations;
  std::ranges::sort(reservations, {}, &ReservationView::pod);
  const json::object members{{"waiting", group.waiting},
                             {"binding", group.binding},
                             {"bound", group.bound},
                             {"succeeded", group.succeeded},
                             {"failed", group.failed}};
  return {{"namespace", group.ns.view()},
          {"name", group.name.view()},
          {"phase", name_of(group.phase)},
          {"queue", text_or_null(group.queue.view())},
          {"minMember", or_null(group.min_member)},
          {"minResources", write_resources(group.min_resources)},
          {"allocated", write_resources(group.allocated)},
          {"inqueue", write_resources(group.inqueue)},
          {"members", members},
          {"seats", write_each(reservations, reservation_writer(group.ns))},
          {"secondsLeft", or_null(group.time_left, seconds)},
          {"wait", or_null(group.wait, write_wait)}};
}

void put_rank_keys(json::object& object, const RankView& keys) {
  object["room"] = or_null(keys.room);
  object["tightest"] = text_or_null(keys.tightest.view());
  object["loss"] = or_null(keys.loss);
  object["jobs"] = keys.jobs;
  object["pods"] = keys.pods;
}

json::object write_verdict(const VerdictView& verdict) {
  json::object object{{"name", verdict.node.view()},
                      {"rank", verdict.refusal ? json::value() : json::value(verdict.rank)}};
  put_rank_keys(object, verdict.keys);
  object["refusal"] = or_null(verdict.refusal, write_refusal);
  return object;
}

json::object write_decision(const DecisionView& decision) {
  json::object object = object_of("how", decision.how);
  put_rank_keys(object, decision.keys);
  return object;
}

json::object write_victim(const VictimView& victim) {
  return {{"pod", victim.pod},
          {"node", victim.node.view()},
          {"queue", text_or_null(victim.queue.view())},
          {"priority", victim.priority},
          {"request", write_resources(victim.request)},
          {"withJob", victim.with_job}};
}

json::object write_eviction_plan(const EvictionPlanView& plan) {
  return {{"cause", text_or_null(plan.cause)},
          {"underWay", plan.under_way},
          {"victims", write_each(plan.victims, write_victim)},
          {"jobsBroken", plan.jobs_broken},
          {"lostAcceleratorHours", plan.lost_hours},
          {"budgetViolations", plan.budget_violations},
          {"whyNobody", or_null(plan.why_nobody, describe_in_full)}};
}

}  // namespace

std::string as_json(const std::vector<NodeView>& nodes) {
  return list_named("nodes", nodes, write_node);
}

std::string as_json(const std::vector<QueueView>& queues) {
  return list_named("queues", queues, write_queue);
}

std::string as_json(const std::vector<GroupView>& groups) {
  return list_named("groups", groups, write_group);
}

std::string as_json(const std::vector<std::string>& differences) {
  return list_named("differences", differences, std::identity{});
}

std::string as_json(const PodView& pod) {
  const std::string_view job = pod.job;
  const std::size_t slash = job.find('/');
  json::object object{{"namespace", pod.pod.ns.view()},
                      {"name", pod.pod.name},
                      {"uid", pod.pod.uid},
                      {"state", pod.state},
                      {"served", pod.served},
                      {"gated", pod.gated},
                      {"node", text_or_null(pod.node.view())},
                      {"queue", text_or_null(pod.queue.view())},
                      {"user", pod.user.view()},
                      {"group", reference(pod.pod.ns, pod.group.view())},
                      {"job", reference(pod.pod.ns, job.substr(slash + 1))},
                      {"jobKind", text_or_null(job.substr(0, slash))},
                      {"priority", pod.priority},
                      {"request", write_resources(pod.request)},
                      {"timeLimitSeconds", or_null(pod.time_limit, seconds)},
                      {"limitEndsAt", or_null(pod.limit_ends_at, to_the_second)},
                      {"seat", or_null(pod.reservation, reservation_writer(pod.pod.ns))},
                      {"wait", or_null(pod.wait, write_wait)},
                      {"decision", or_null(pod.decision, write_decision)},
                      {"displacement", or_null(pod.eviction_plan, write_eviction_plan)}};
  object["nodes"] = write_each(pod.nodes, write_verdict);
  return json_text(json::value(std::move(object))) + "\n";
}

}  // namespace muster::views
