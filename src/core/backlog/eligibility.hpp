#pragma once

#include <cstdint>
#include <optional>

#include "muster/cache/cache.hpp"

namespace muster {

/// How the waiting pods of a group are placed.
enum class Stage : std::uint8_t {
  Barred,     ///< not at all: see `obstacle_of`
  Gathering,  ///< too few exist
  Quorum,     ///< together, with their binds held
  Finishing,  ///< some are on nodes, so each goes alone, ahead of new work
  Starting,   ///< the quorum's Bindings are on their way, and the rest wait for them
  Open,       ///< as ordinary pods
};

Stage stage_of(const Group& group);
/// How many more members it needs on nodes.
std::int32_t missing_members(const Group& group);

/// What keeps the pod from any node, however much room and quota there is. Its group is not asked.
std::optional<Refusal> obstacle_of(const Cache& cache, const Task& task);
/// The same for a group's waiting pods, in the stages Barred, Gathering and Starting.
std::optional<Refusal> obstacle_of(const Group& group);

Refusal bad_min_member(const Symbol& text);

/// Whether the PodGroup may be given quota before its pods exist.
bool may_admit_without_pods(const Group& group);
Duration hold_time(const Group& group, const Settings& settings);

}  // namespace muster
