#include "muster/policy/time/window_rules.hpp"

#include <algorithm>

#include "muster/cache/effort.hpp"
#include "muster/policy/time/time_rules.hpp"

namespace muster {
namespace {

constexpr Duration kMoment{1};

/// For how long after its start the pod needs its node to itself. A service needs only to start, or
/// a window next week would stop a rollout today.
Duration span_of(const Task& task, Time start) {
  if (is_service(task.pod) || is_system_critical(task.pod)) {
    return kMoment;
  }
  if (const Group* gang = task.group;
      gang != nullptr && gang->ends_at != kNever && task.state != TaskState::Bound) {
    return std::max(gang->ends_at - start, kMoment);
  }
  return limit_of(task) == kNoLimit ? kUnlimitedCountsAs : limit_of(task);
}

/// When the window gets this node, which it wants. That is later if it has to give way.
Time start_on(const Window& window, const NodeState& node) {
  Time start = window.start();
  for (std::size_t i = 0; !window.is_maintenance() && i < node.windows.size(); ++i) {
    start = window.gives_way_to(*node.windows[i]) ? std::max(start, node.windows[i]->end()) : start;
  }
  return start;
}

const Window* first_between(const Task& task, const NodeState& node, Time from, Time until) {
  for (const Window* window : node.windows) {
    if (window->start() >= until) {
      break;
    }
    if (window->end() > from && !task.traits.node_bound && !is_guest(*window, *task.account) &&
        start_on(*window, node) < std::min(until, window->end())) {
      return window;
    }
  }
  return nullptr;
}

}  // namespace

bool is_guest(const Window& window, const Account& account) {
  for (const QueueState* level = account.queue; level != nullptr && !window.is_maintenance();
       level = level->parent) {
    if (!level->name().empty() && std::ranges::count(window.spec.queues, level->name()) > 0) {
      return true;
    }
  }
  return false;
}

bool keeps(const Window& window, const NodeState& node) {
  return start_on(window, node) == window.start();
}

const Window* window_against(const Task& task, const NodeState& node, Time now, Duration delay) {
  return first_between(task, node, now, now + delay + span_of(task, now + delay));
}

const Window* open_window_against(const Task& task, const NodeState& node, Time now) {
  return first_between(task, node, now, now + kMoment);
}

bool is_reserved_for(const Task& task, const NodeState& node, Time now) {
  return std::ranges::any_of(node.windows, [&](const Window* window) {
    return window->is_open(now) && is_guest(*window, *task.account) && keeps(*window, node);
  });
}

Time next_turn_of_windows(const Cache& cache, std::span<const Task* const> pods) {
  Time next = kNever;
  for (const auto& [name, window] : cache.windows()) {
    next = window.end() > cache.now() ? std::min(next, window.end()) : next;
    for (const Task* task : pods) {
      const Time closing = window.start() - span_of(*task, cache.now()) + kMoment;
      next = closing > cache.now() ? std::min(next, closing) : next;
    }
  }
  return next;
}

std::vector<const NodeState*> nodes_of(const Cache& cache, const Window& window) {
  std::vector<const NodeState*> nodes;
  cache.note_effort(cache.nodes().size() * effort::kComparison);
  cache.nodes().for_each([&](const NodeState& node) {
    if (std::ranges::find(node.windows, &window) != node.windows.end() && keeps(window, node)) {
      nodes.push_back(&node);
    }
  });
  return nodes;
}

void for_each_in_the_way(const Cache& cache, const Window& window,
                         const std::function<bool(const Task&)>& visit) {
  for (const NodeState* node : nodes_of(cache, window)) {
    cache.note_effort(node->occupancy.occupants.size() * effort::kPod);
    for (const Occupancy::Occupant& occupant : node->occupancy.occupants) {
      const Task& task = *occupant.task;
      if (task.state == TaskState::Bound && !task.traits.node_bound &&
          limit_end_of(task) > window.start() && !is_guest(window, *task.account) && !visit(task)) {
        return;
      }
    }
  }
}

Refusal refusal_by(const Window& window) {
  return {.rule = Rule::NodeReserved,
          .detail = window.name.str() + " from " + window.spec.start.text.str() + " until " +
                    window.spec.end.text.str()};
}

}  // namespace muster
