#pragma once

#include "muster/views/overview.hpp"

namespace muster::views {

/// Gives each queue its place in the tree, and the jobs, models and past hours of its subtree. Then
/// puts the queues in tree order.
void sum_up_queues(Rows& rows, Time now);

}  // namespace muster::views
