#pragma once

#include "backlog/backlog.hpp"
#include "muster/policy/decide.hpp"

// Puts the core's state into the questions that `decide` answers. Nothing here changes the cache.
namespace muster {

/// May this work start now, anywhere?
Ask ask_of(const Work& work);
/// The same for some of its members.
Ask ask_of(const Cache& cache, const Work& work, const Members& some);

/// May this one pod go to one of these nodes, which kube-scheduler has offered? It carries whatever
/// the pod's group holds against it. Filter and bind ask this, and so never plan a whole group.
Ask ask_of_pod(const Context& context, const Backlog& backlog, const Task& task,
               std::span<const NodeState* const> nodes);

/// For a dry run of filter on a group member that the cache does not know: would its group start if
/// this pod were created? Returns why not. `refusal` is the answer for the pod as things stand.
std::optional<Refusal> refusal_with_new_member(const Cache& cache, const Task& task,
                                               std::optional<Refusal> refusal);

/// Whether the class would not fit even an empty cluster. It remembers that until the nodes change.
bool never_fits(const Cache& cache, EquivalenceClass& peers);

/// The same for `is_shut_out`.
bool is_shut_out(const Cache& cache, EquivalenceClass& peers);

}  // namespace muster
