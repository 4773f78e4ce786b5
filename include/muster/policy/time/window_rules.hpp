#pragma once

#include <functional>
#include <span>

#include "muster/cache/cache.hpp"

// Whom a Reservation keeps off its nodes.

namespace muster {

/// Whether the pod is in a queue that may use the window's nodes, or below one.
bool is_guest(const Window& window, const Account& account);

/// Whether the window has this node, which it wants, from its start.
bool keeps(const Window& window, const NodeState& node);

/// The first window that the pod would run into, if it started there between `now` and `delay`
/// later. Null if there is none.
const Window* window_against(const Task& task, const NodeState& node, Time now,
                             Duration delay = {});
/// The same, among the windows that are open.
const Window* open_window_against(const Task& task, const NodeState& node, Time now);

/// Whether an open window keeps the node for the pod's queue.
bool is_reserved_for(const Task& task, const NodeState& node, Time now);

/// When next a window ends, or comes too near for one of these pods.
Time next_turn_of_windows(const Cache& cache, std::span<const Task* const> pods);

/// Those that it keeps.
std::vector<const NodeState*> nodes_of(const Cache& cache, const Window& window);

/// Calls `visit` with each pod that may still run on the window's nodes at its start and is not its
/// guest, until that returns false.
void for_each_in_the_way(const Cache& cache, const Window& window,
                         const std::function<bool(const Task&)>& visit);

Refusal refusal_by(const Window& window);

}  // namespace muster
