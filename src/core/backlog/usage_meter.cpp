#include "backlog/usage_meter.hpp"

#include <cmath>
#include <numbers>

namespace muster {
namespace {

/// For the figure in the status, where `--usage-half-life` is off.
constexpr Duration kUsualHalfLife = std::chrono::days{7};
/// Past use that has faded below this is dropped, so that the status stops changing.
constexpr double kNegligible = 1e-9;

double figure_in(const Figures& figures, const Symbol& resource) {
  const auto found = figures.find(resource);
  return found == figures.end() ? 0 : found->second;
}

}  // namespace

/// Users choose the names of resources, so only those that some node has are measured.
Figures UsageMeter::figures_of(const Resources& held) const {
  Figures figures;
  for (const auto& [resource, amount] : held) {
    if (context_.cache.queues().cluster().queue.spec.capability[resource] > 0) {
      figures.emplace_hint(figures.end(), resource, in_base_units(resource, amount));
    }
  }
  return figures;
}

UseOverTime UsageMeter::advanced(UseOverTime use, const Figures& held, Time now) const {
  using Hours = std::chrono::duration<double, std::ratio<3'600>>;
  const Hours passed = now - use.measured_at.value_or(now);
  use.measured_at = now;
  if (passed <= Hours{}) {
    return use;
  }
  const double half_lives =
      passed / Hours{context_.settings().usage_half_life.value_or(kUsualHalfLife)};
  const double faded = -std::expm1(-std::numbers::ln2 * half_lives);
  for (auto& [resource, average] : use.past_use) {
    average -= average * faded;
  }
  std::erase_if(use.past_use, [&](const auto& entry) {
    return entry.second < kNegligible && !held.contains(entry.first);
  });
  for (const auto& [resource, amount] : held) {
    use.resource_hours[resource] += amount * passed.count();
    use.past_use[resource] += amount * faded;
  }
  return use;
}

void UsageMeter::adopt(Meter& meter, const QueueState& queue, const Figures& held) const {
  const QueueStatus& stored = queue.queue.status;
  // Nobody measured since then. What it held then, and still holds, it has probably held all along.
  Figures throughout;
  for (const auto& [resource, amount] : figures_of(stored.allocated)) {
    if (held.contains(resource)) {
      throughout[resource] = std::min(amount, held.at(resource));
    }
  }
  UseOverTime use = advanced(stored.over_time, throughout, context_.now);
  // A standby's counter must not step back.
  for (const auto& [resource, hours] : meter.use.resource_hours) {
    use.resource_hours[resource] = std::max(hours, figure_in(use.resource_hours, resource));
  }
  meter.use = std::move(use);
  meter.adopted = stored.over_time;
}

void UsageMeter::review_queue(const Symbol& name) {
  const QueueState* queue = context_.cache.queues().find(name);
  if (queue == nullptr) {
    meters_.erase(name);
    return;
  }
  const auto [entry, added] = meters_.try_emplace(name);
  Meter& meter = entry->second;
  const bool is_new = added || meter.uid != queue->queue.uid;
  if (is_new) {
    meter = {.uid = queue->queue.uid};
  }
  Figures held = figures_of(queue->usage.total(kAllocated));
  meter.use = advanced(std::move(meter.use), meter.held, context_.now);
  if (is_new || (!context_.leading && meter.adopted != queue->queue.status.over_time)) {
    adopt(meter, *queue, held);
  }
  meter.held = std::move(held);
}

UseOverTime UsageMeter::read(const QueueState& queue, Time now) const {
  const auto found = meters_.find(queue.name());
  if (found == meters_.end()) {
    return queue.queue.status.over_time;
  }
  const UseOverTime use = advanced(found->second.use, found->second.held, now);
  return use.resource_hours.empty() && use.past_use.empty() ? UseOverTime{} : use;
}

double UsageMeter::past_fraction(const QueueState& queue, Time now) const {
  const Resources& cluster = context_.cache.queues().cluster().queue.spec.capability;
  double largest = 0;
  for (const auto& [resource, average] : read(queue, now).past_use) {
    if (cluster[resource] > 0 && !is_by_model(resource)) {
      largest = std::max(largest, average / in_base_units(resource, cluster[resource]));
    }
  }
  return largest;
}

}  // namespace muster
