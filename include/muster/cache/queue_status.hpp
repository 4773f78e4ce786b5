#pragma once

#include "muster/cache/queue_tree.hpp"

namespace muster {

/// What the Queue's status should say. A valid queue's message warns of limits that cannot be
/// meant.
QueueStatus status_of(const QueueState& state);

}  // namespace muster
