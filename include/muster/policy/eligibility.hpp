#pragma once

#include <cstdint>
#include <optional>

#include "muster/cache/cache.hpp"

namespace muster {

/// How the waiting pods of a group are placed. Its quorum is its first minMember pods.
enum class Stage : std::uint8_t {
  Barred,     ///< Not at all; `obstacle_of` says why.
  Gathering,  ///< Not yet, because too few exist.
  Quorum,     ///< All together. Their bind calls are held until the last has arrived.
  Finishing,  ///< Some members are on nodes. Each of the rest goes alone, ahead of new work.
  Starting,   ///< The quorum's Bindings are on their way. Further members wait for them.
  Open,       ///< The group runs, so its pods are ordinary pods.
};

Stage stage_of(const Group& group);
/// Its group's, unless that has segments to start. Their pods are `Starting` while lost members go
/// first, and the other pods are `Open` while a segment is next.
Stage stage_of(const Task& task);

/// Why the pod needs no node: it has one, or is on its way out.
std::optional<Refusal> needs_no_node(const Task& task);
/// What keeps the pod from every node, however much room and quota there is. This does not look at
/// its group.
std::optional<Refusal> obstacle_of(const Cache& cache, const Task& task);
/// The same for a group's waiting pods, in the stages Barred, Gathering and Starting.
std::optional<Refusal> obstacle_of(const Group& group);

/// By the `state` of the queue, or of one above it.
std::optional<Refusal> refusal_of_state(const Account& account, const Group* group);
/// By the `maxPriority` of the queue, or of one above it.
std::optional<Refusal> refusal_of_priority(const QueueState* queue, std::int32_t priority);
Refusal bad_min_member(const Symbol& text);

/// Whether the PodGroup may be given quota before its pods exist.
bool may_admit_without_pods(const Group& group);
/// How long the group's reservations and held bind calls may last.
Duration gang_timeout(const Group& group, const Settings& settings);

}  // namespace muster
