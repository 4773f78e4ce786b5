#include "start.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "muster/model/duration.hpp"
#include "muster/model/names.hpp"

namespace muster::sim {
namespace {

using QualifiedNames = std::set<std::pair<Symbol, Symbol>>;

/// For a snapshot with no timestamp. To the core, the epoch itself means that a time is unknown.
constexpr Time kAnyDay{std::chrono::days{20'000}};

const Symbol& group_of(const Pod& pod) {
  static const Symbol key{names::kGroupLabel};
  const Symbol& labelled = label_value(*pod.labels, key);
  return labelled.empty() ? pod.group_annotation : labelled;
}

/// Returns the names of the groups and controllers that are left.
QualifiedNames keep_running(std::vector<Object>& objects) {
  QualifiedNames taken;
  QualifiedNames claims;
  std::erase_if(objects, [&](const Object& object) {
    const auto* pod = std::get_if<Pod>(&object);
    const bool runs = pod != nullptr && !pod->node.empty() && !pod->deletion &&
                      (pod->phase == PodPhase::Pending || pod->phase == PodPhase::Running);
    if (runs) {
      taken.insert({{pod->ns, group_of(*pod)}, {pod->ns, pod->controller.name}});
      for (const DeviceClaimRef& ref : pod->claims->devices) {
        claims.emplace(pod->ns, ref.claim);
      }
    }
    return pod != nullptr && !runs;
  });
  std::erase_if(objects, [&](const Object& object) {
    const auto* group = std::get_if<PodGroup>(&object);
    const auto* claim = std::get_if<ResourceClaim>(&object);
    return (group != nullptr && !taken.contains({group->ns, group->name})) ||
           (claim != nullptr && !claims.contains({claim->ns, claim->name}));
  });
  return taken;
}

Time latest_time_in(const std::vector<Object>& objects) {
  Time latest;
  for (const Object& object : objects) {
    if (const auto* pod = std::get_if<Pod>(&object)) {
      latest = std::max({latest, pod->created, pod->bound_at.value_or(Time{})});
    } else if (const auto* queue = std::get_if<Queue>(&object)) {
      latest = std::max(latest, queue->status.over_time.measured_at.value_or(Time{}));
    } else if (const auto* reservation = std::get_if<NodeReservation>(&object)) {
      latest = std::max(latest, reservation->created);
    }
  }
  return latest;
}

void reject_reservations(const std::vector<Object>& objects) {
  for (const Object& object : objects) {
    if (const auto* reservation = std::get_if<NodeReservation>(&object)) {
      throw std::invalid_argument{
          "nothing says when the simulation starts, and Reservation " + reservation->name.str() +
          " needs that; write submit as dates, or give the Reservation a creationTimestamp to "
          "start from"};
    }
  }
}

}  // namespace

Start start_of(std::vector<Object> snapshot, const Trace& trace) {
  const Time taken_at = latest_time_in(snapshot);
  Time first;
  if (trace.dated && !trace.jobs.empty()) {
    first = std::ranges::min(trace.jobs, {}, &TraceJob::submit).submit;
  }
  Start start{.objects = std::move(snapshot)};
  start.time = std::max(first, taken_at);
  if (start.time == Time{}) {
    start.time = kAnyDay;
    reject_reservations(start.objects);
  }
  start.shift = start.time - first;

  QualifiedNames taken = keep_running(start.objects);
  for (Object& object : start.objects) {
    if (auto* pod = std::get_if<Pod>(&object); pod != nullptr && pod->created == Time{}) {
      pod->created = start.time;
    } else if (auto* job = std::get_if<Job>(&object)) {
      taken.emplace(job->ns, job->name);
      for (Role& role : job->roles) {
        role.pod = {};  // nothing would make its pods
      }
    }
  }
  for (const TraceJob& job : trace.jobs) {
    Symbol name{job.name};
    while (!taken.emplace(job.ns, name).second) {
      name = Symbol{name.str() + "~" + std::to_string(start.names.size() + 1)};
    }
    start.names.push_back(std::move(name));
  }
  return start;
}

Job job_of(const TraceJob& job, const Symbol& name, const Symbol& scheduler, Time now) {
  Pod model{.ns = job.ns,
            .grace_period = {},
            .scheduler = scheduler,
            .request = Rare{job.request},
            .priority = job.priority};
  set_request(model, pods_resource(), 1);
  model.topology = Rare{job.topology};
  if (!job.queue.empty()) {
    set_label(model, names::kQueue, job.queue.view());
  }
  if (job.time_limit != kNoLimit) {
    model.time_limit = Symbol{format_duration(job.time_limit)};
  }
  if (job.pods > 1) {
    model.min_member = Symbol{std::to_string(job.pods)};
  }
  Constraints constraints;
  for (const auto& [key, value] : job.node_selector) {
    constraints.node_selector.push_back({.key = key, .values = {value}});
  }
  model.constraints = Rare{tolerating_devices(std::move(constraints), job.request)};
  return {.ns = job.ns,
          .name = name,
          .uid = Symbol{job.ns.str() + " " + name.str()},
          .created = now,
          .parallelism = job.pods,
          .completions = job.pods,
          .marks = Rare{Marks{.gang = job.pods > 1 ? std::optional{Symbol{"true"}} : std::nullopt}},
          .roles = {{.width = job.pods, .pod = Rare{std::move(model)}}},
          .controls = {.user = job.user},
          .can_be_suspended = true};
}

std::vector<Pod> pods_of(const Job& job, int attempt, Time now) {
  Pod model = *job.roles.front().pod;
  model.controller = {.kind = Symbol{"Job"}, .name = job.name, .uid = job.uid};
  model.created = now;
  std::vector<Pod> pods(static_cast<std::size_t>(job.parallelism), model);
  for (std::size_t index = 0; index < pods.size(); ++index) {
    pods[index].name = job.name.str() + "-" + std::to_string(index);
    pods[index].uid = job.ns.str() + " " + pods[index].name + " " + std::to_string(attempt);
  }
  return pods;
}

}  // namespace muster::sim
