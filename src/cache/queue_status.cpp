#include "muster/cache/queue_status.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "muster/model/duration.hpp"
#include "muster/model/quantity.hpp"

namespace muster {
namespace {

constexpr std::size_t kMostWarnings = 5;

using Warnings = std::vector<std::string>;

std::string amount_of(const Symbol& resource, Amount amount) {
  return format_amount(resource, amount) + " " + resource.str();
}

void check_guarantee(const QueueState& state, Warnings& warnings) {
  for (const auto& [resource, amount] : state.queue.spec.guarantee) {
    for (const QueueState* level = &state; level != nullptr; level = level->parent) {
      const auto limit = level->queue.spec.capability.find(resource);
      if (limit && amount > *limit) {
        const std::string whose = level == &state ? "its capability"
                                  : level->is_cluster()
                                      ? "the cluster's size"
                                      : "the capability of queue " + level->name().str();
        warnings.push_back("its guarantee of " + amount_of(resource, amount) + " is above " +
                           whose + ", " + format_amount(resource, *limit));
        break;
      }
    }
  }
}

void check_deserved(const QueueState& state, Warnings& warnings) {
  for (const auto& [resource, amount] : state.queue.spec.deserved) {
    for (const QueueState* level = state.parent; level != nullptr; level = level->parent) {
      const auto limit =
          (level->is_cluster() ? level->queue.spec.capability : level->deserved).find(resource);
      if (limit && amount > *limit) {
        warnings.push_back(
            "its deserved of " + amount_of(resource, amount) + " is above " +
            (level->is_cluster() ? "the cluster's size" : "that of queue " + level->name().str()) +
            ", " + format_amount(resource, *limit));
        break;
      }
    }
  }
}

void check_times(const QueueState& state, Warnings& warnings) {
  const QueueTimes times = times_of(&state);
  const auto& own_default = state.queue.spec.default_time_limit;
  if (own_default && own_default->length > times.max_limit) {
    warnings.push_back("its defaultTimeLimit of " + own_default->text.str() +
                       " is cut to the maxTimeLimit, " + format_duration(times.max_limit));
  }
}

void check_names(const QueueState& state, Warnings& warnings) {
  const QueueState* cluster = &state;
  while (!cluster->is_cluster()) {
    cluster = cluster->parent;
  }
  std::set<Symbol> unknown;
  const QueueSpec& spec = state.queue.spec;
  for (const Resources* limits :
       {&spec.capability, &spec.deserved, &spec.guarantee, &spec.per_user}) {
    for (const auto& entry : *limits) {
      const bool always_known = entry.name == cpu_resource() || entry.name == pods_resource() ||
                                entry.name.view() == "memory";
      if (!always_known && !cluster->queue.spec.capability.find(entry.name)) {
        unknown.insert(entry.name);
      }
    }
  }
  for (const Symbol& name : unknown) {
    warnings.push_back("no node has the resource " + name.str());
  }
}

}  // namespace

QueueStatus status_of(const QueueState& state) {
  QueueStatus status{.valid = state.problem.empty(),
                     .message = state.problem,
                     .used = state.usage.total(used_at(Horizon::Now)),
                     .allocated = state.usage.total(kAllocated),
                     .inqueue = state.usage.total(kInqueue),
                     .waiting_pods = state.waiting_pods};
  for (const auto& entry : state.in_use_below) {
    status.queues_in_use.push_back(entry.first);
  }
  Warnings warnings;
  if (state.queue.spec.state != QueueMode::Open) {
    warnings.emplace_back(state.queue.spec.state == QueueMode::Paused ? "it is paused"
                                                                      : "it is draining");
  }
  for (const auto& [resource, limit] : state.queue.spec.capability) {
    if (const Amount over = status.allocated[resource] - limit; over > 0) {
      status.excess.set(resource, over);
      warnings.push_back("its pods use " + amount_of(resource, over) + " more than its capability");
    }
  }
  check_guarantee(state, warnings);
  check_deserved(state, warnings);
  check_names(state, warnings);
  check_times(state, warnings);
  warnings.resize(state.problem.empty() ? std::min(warnings.size(), kMostWarnings) : 0);
  for (const std::string& warning : warnings) {
    status.message += (status.message.empty() ? "warning: " : "; ") + warning;
  }
  return status;
}

}  // namespace muster
