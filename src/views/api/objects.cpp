// `kubectl describe` prints every key, so what does not apply is left out.
#include "api/objects.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "muster/cache/workloads/traits.hpp"
#include "muster/model/duration.hpp"
#include "phrases.hpp"

namespace muster::views {
namespace {

constexpr std::size_t kMostNamed = 100;

void put_time(json::object& object, std::string_view key, Time time) {
  if (is_known(time)) {
    object[key] = to_the_second(time);
  }
}

void put_flag(json::object& object, std::string_view key, bool holds) {
  if (holds) {
    object[key] = true;
  }
}

void put_count(json::object& object, std::string_view key, std::int64_t count) {
  if (count != 0) {
    object[key] = count;
  }
}

json::object without_pod_slots(const Resources& resources) {
  json::object object = write_resources(resources);
  object.erase(pods_resource().view());
  return object;
}

json::object job_wait(const JobView& job, const WaitView* wait, Time now) {
  const WaitWords words = wait_words(job, wait);
  json::object object;
  put(object, "rule", words.rule);
  put(object, "reason", words.reason);
  put(object, "remedy", words.remedy);
  if (wait != nullptr && wait->place) {
    object["placeInLine"] = *wait->place;
  }
  if (wait != nullptr) {
    put(object, "whyNoStart", why_no_start(*wait));
    put_flag(object, "never", !wait->expected_start && wait->no_start == NoStart::Never);
  }
  if (wait != nullptr && wait->expected_start) {
    const Time start = std::max(*wait->expected_start, now);
    object["expectedStart"] = to_the_second(start);
    put_time(object, "expectedEnd", job.time_limit ? start + *job.time_limit : kNever);
  }
  return object;
}

json::object job_eviction_plan(const EvictionPlanView& plan, VisibleNamespaces& visible) {
  json::object object;
  json::array victims;
  for (const VictimView& victim : plan.victims) {
    if (visible.sees(namespace_of(victim.pod)) && victims.size() < kMostNamed) {
      victims.emplace_back(victim.pod);
    }
  }
  if (!plan.victims.empty()) {
    object["cause"] = plan.cause;
    object["underWay"] = plan.under_way;
    object["pods"] = plan.victims.size();
    object["lostAcceleratorHours"] = std::round(plan.lost_hours * 10) / 10;
  }
  put(object, "victims", std::move(victims));
  put(object, "whyNobody", plan.why_nobody ? describe(*plan.why_nobody, visible) : "");
  return object;
}

/// How many nodes give each answer, the commonest first.
json::array node_verdicts(const std::vector<VerdictView>& verdicts) {
  struct Alike {
    std::int64_t nodes = 0;
    const VerdictView* first = nullptr;
  };
  std::map<std::pair<Rule, Symbol>, Alike> by_rule;
  for (const VerdictView& verdict : verdicts) {
    Alike& alike = verdict.refusal ? by_rule[{verdict.refusal->rule, verdict.refusal->resource}]
                                   : by_rule[{Rule::Count, Symbol{}}];
    alike.first = alike.nodes++ == 0 ? &verdict : alike.first;
  }
  std::vector<Alike> answers;
  answers.reserve(by_rule.size());
  for (const auto& [rule, alike] : by_rule) {
    answers.push_back(alike);
  }
  std::ranges::stable_sort(answers, std::greater{}, &Alike::nodes);
  return write_each(answers, [](const Alike& alike) {
    const std::optional<Refusal>& refusal = alike.first->refusal;
    return json::object{{"nodes", alike.nodes},
                        {"verdict", refusal ? reason_of(*refusal) : "node has room for it"}};
  });
}

}  // namespace

WaitWords wait_words(const JobView& job, const WaitView* wait) {
  if (wait != nullptr) {
    return {.rule = name_of(wait->refusal.rule),
            .reason = reason_of(wait->refusal),
            .remedy = remedy(wait->refusal)};
  }
  if (job.pods.waiting > 0) {
    return {.rule = "scheduler",
            .reason = "Muster does not hold it back, and its scheduler has not placed it",
            .remedy = "see the Events of pod " + job.waiting_pod};
  }
  if (state_of(job) == JobState::Waiting) {
    return {.rule = "no-pods", .reason = "its pods do not exist yet", .remedy = "create its pods"};
  }
  return {};
}

Labels labels_for(const NodeView& node, const VisibleNamespaces& visible) {
  Labels labels = node.labels;
  std::erase_if(labels, [&](const Label& label) {
    return !visible.sees_everything() && find_label(node.dedicated, label.key) != nullptr;
  });
  return labels;
}

json::object view_status(const JobView& job, Time now) {
  json::object pods;
  put_count(pods, "waiting", job.pods.waiting);
  put_count(pods, "starting", job.pods.starting);
  put_count(pods, "running", job.pods.running);
  put_count(pods, "stuck", job.pods.stuck);
  put_count(pods, "terminating", job.pods.terminating);
  put_count(pods, "succeeded", job.pods.succeeded);
  put_count(pods, "failed", job.pods.failed);
  json::object status{{"state", name_of(state_of(job))},
                      {"source", {{"kind", kind_in(job.job)}, {"name", bare_name(job.job)}}},
                      {"priority", job.priority},
                      {"accelerators", write_count(job.accelerators)}};
  put(status, "queue", job.queue.view());
  put(status, "user", job.user.view());
  put(status, "pods", std::move(pods));
  put_count(status, "minMember", job.min_member.value_or(0));
  put(status, "request", without_pod_slots(job.request));
  put(status, "timeLimit", job.time_limit ? format_duration(*job.time_limit) : "");
  put_time(status, "startedAt", job.started);
  put_time(status, "limitEndsAt", job.limit_ends_at);
  put_flag(status, "backfilled", job.backfilled);
  put_flag(status, "suspended", job.suspended);
  put(status, "failure", job.failure.view());
  put(status, "wait", job_wait(job, job.wait.get(), now));
  if (job.eviction) {
    status["lastEviction"] = {{"at", to_the_second(job.eviction->at)},
                              {"cause", job.eviction->cause},
                              {"reason", job.eviction->grounds}};
  }
  return status;
}

json::object view_status(const QueueView& queue, Time /*now*/) {
  json::object status{{"depth", queue.depth},
                      {"jobsRunning", queue.jobs_running},
                      {"jobsWaiting", queue.jobs_waiting},
                      {"valid", queue.status.valid.value_or(true)}};
  put(status, "parent", queue.spec.parent.view());
  put(status, "message", queue.status.message);
  put_flag(status, "hasChildren", !queue.leaf);
  put(status, "used", without_pod_slots(queue.status.used));
  put(status, "accelerators", write_each(queue.accelerators, write_symbol));
  put(status, "promised", without_pod_slots(queue.status.inqueue));
  put(status, "borrowed", write_resources(queue.borrowed));
  status["acceleratorsBorrowed"] = write_count(queue.accelerators_borrowed);
  json::object by_model;
  for (const auto& [model, count] : queue.by_model) {
    by_model[model.view()] = write_count(count);
  }
  by_model.erase("");
  put(status, "acceleratorsByModel", std::move(by_model));
  put(status, "heldBackBy", held_back_by(queue));
  put(status, "dailyAcceleratorHours", write_each(queue.daily_hours, [](double hours) {
        return write_count(std::round(hours * 10) / 10);
      }));
  put(status, "guarantee", write_resources(queue.spec.guarantee));
  put(status, "deserved", write_resources(queue.deserved));
  put(status, "capability", write_resources(queue.spec.capability));
  put(status, "perUserCapability", write_resources(queue.spec.per_user));
  status["state"] = codec::word_for(codec::kQueueModes, queue.state);
  put(status, "pastUse", write_figures(queue.status.over_time.past_use));
  put(status, "defaultTimeLimit", text_of(queue.spec.default_time_limit));
  put(status, "maxTimeLimit", text_of(queue.spec.max_time_limit));
  if (queue.spec.capability.find(pods_resource()) || queue.deserved.find(pods_resource())) {
    status["used"] = write_resources(queue.status.used);
  }
  return status;
}

json::object view_status(const ReservationRow& reservation, Time /*now*/) {
  json::object status = codec::write_reservation_status(reservation.status);
  status.erase("nodes");
  status.erase("jobsInTheWay");  // they are of any namespace
  if (reservation.spec.problem.empty()) {
    put_time(status, "start", reservation.spec.start.at);
    put_time(status, "end", reservation.spec.end.at);
  }
  put(status, "queues", write_each(reservation.spec.queues, write_symbol));
  put_flag(status, "evict", reservation.spec.evict);
  return status;
}

json::object view_status(const NodeView& node, VisibleNamespaces& visible) {
  json::object status{{"schedulable", node.schedulable}, {"jobs", node.jobs}};
  put(status, "model", node.model.view());
  put(status, "domain", node.domain);
  status["accelerators"] = {{"all", write_count(node.accelerators.all)},
                            {"used", write_count(node.accelerators.used)},
                            {"reserved", write_count(node.accelerators.reserved)},
                            {"free", write_count(node.accelerators.free)}};
  if (!node.outage.empty()) {
    status["outage"] = node.outage;
    status["accelerators"].as_object()["unusable"] = write_count(node.accelerators.unusable);
  }
  put(status, "keptFor", write_keepers(node, visible));
  put(status, "allocatable", without_pod_slots(node.allocatable));
  put(status, "free", without_pod_slots(node.free));
  put_flag(status, "exclusive", !node.exclusive_to.empty());
  put_flag(status, "dedicated", !node.dedicated.empty());
  if (node.window) {
    status["reservation"] = write_window(*node.window);
  }
  return status;
}

void add_job_details(json::object& status, const JobView& job, const PodView* explained, Time now,
                     VisibleNamespaces& visible) {
  const std::span nodes{job.nodes.data(), std::min(job.nodes.size(), kMostNamed)};
  put(status, "nodes", write_each(nodes, write_symbol));
  if (job.eviction && !job.eviction->for_job.empty()) {
    const Symbol& other = job.eviction->for_job;
    const std::string ns{namespace_of(other.view())};
    status["lastEviction"].as_object()["for"] =
        visible.sees(ns)
            ? std::string{kind_in(other)} + " " + ns + "/" + std::string{bare_name(other)}
            : "a job in another namespace";
  }
  if (explained == nullptr || explained->state != "Pending") {
    return;
  }
  if (explained->wait && (!job.wait || job.wait->refusal.rule != Rule::MissingVolume)) {
    status["wait"] = job_wait(job, &*explained->wait, now);
  }
  if (explained->eviction_plan) {
    put(status, "wouldEvict", job_eviction_plan(*explained->eviction_plan, visible));
  }
  put(status, "nodeVerdicts", node_verdicts(explained->nodes));
}

void add_node_details(json::object& status, const NodeView& node, const Overview& overview,
                      VisibleNamespaces& visible) {
  json::array names;
  for (const JobView& job : overview.jobs) {
    if (std::ranges::binary_search(job.nodes, node.name) && visible.sees(job.ns.view())) {
      names.emplace_back(job.ns.str() + "/" + job.name);
    }
  }
  put(status, "jobNames", std::move(names));
}

}  // namespace muster::views
