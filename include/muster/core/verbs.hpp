#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "muster/model/pod.hpp"

namespace muster {

/// The offered node names, borrowed from the request. Answers refer to them by position.
using NodeNames = std::span<const std::string_view>;

enum class Mode : std::uint8_t { Real, DryRun };

/// A dry run claims nothing. A call for a pod with no UID is always one.
inline bool is_dry_run(Mode mode, std::string_view uid) {
  return mode == Mode::DryRun || uid.empty();
}

struct FilterAnswer {
  struct Refused {
    std::size_t node = 0;
    std::size_t reason = 0;  ///< a position in `reasons`
  };

  std::vector<std::size_t> passed;  ///< best first
  /// All are unresolvable: kube-scheduler's own preemption cannot cure them, and it would spin.
  std::vector<Refused> refused;
  std::vector<std::string> reasons;
  std::string error;
};

/// A score from 0 to 10 for each offered node.
using Scores = std::vector<int>;

struct Victims {
  std::string node;
  std::vector<std::string> uids;  ///< highest priority first
  std::int64_t budget_violations = 0;
};

struct PreemptAnswer {
  /// Empty is a veto. No entry has an empty `uids`.
  std::vector<Victims> nodes;
  std::string veto;  ///< why, for people; kube-scheduler does not read it
};

struct PodMutation {
  Symbol scheduler;  ///< its new spec.schedulerName; empty leaves that
  bool add_gate = false;
  bool is_served = false;  ///< so its user is recorded
};

struct JobMutation {
  Symbol scheduler;             ///< for its templates that name none; empty leaves them
  std::optional<bool> suspend;  ///< with Muster's mark
  bool release = false;         ///< it was copied from a job that is held for an overrun
  bool ignore_disruption = false;
  bool is_served = false;  ///< so its user is recorded
  std::string warning;
};

struct BindRequest {
  PodRef pod;
  std::string node;
};

}  // namespace muster
