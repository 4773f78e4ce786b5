// The numbered places of a gang's pods, from which its segments are cut.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "muster/model/job.hpp"
#include "muster/model/pod.hpp"

namespace muster {

/// Where a pod stands in its workload, by its operator's labels.
struct PodRank {
  static constexpr std::int64_t kNone = INT64_MAX;

  std::string_view role;  ///< such as a JobSet's replicated job; it points into the pod
  std::int64_t job = 0;   ///< which of the role's like Jobs or groups
  std::int64_t index = kNone;

  friend auto operator<=>(const PodRank&, const PodRank&) = default;
};

PodRank pod_rank_of(const Pod& pod);

/// Every place that a gang is known to have. A place stays while its pod is lost, so the others
/// keep theirs.
class Roster {
 public:
  /// `job` made the pod, and may be null. The gang then has `members` pods.
  void note(const Pod& pod, const Job* job, std::int64_t members);

  /// The place of each pod, or nothing if they are not all numbered. At least `least` places exist.
  /// With `has_leader`, a pod outside the roster may have number 0.
  [[nodiscard]] std::optional<std::vector<std::int64_t>> places_of(std::span<const Pod* const> pods,
                                                                   std::int64_t least,
                                                                   bool has_leader) const;

 private:
  struct Role {
    std::int64_t jobs = 0;
    std::int64_t first = PodRank::kNone;
    std::int64_t end = 0;
  };

  std::map<std::string, Role, std::less<>> roles_;
  std::int64_t most_members_ = 0;
  bool by_name_ = false;
  bool unnumbered_ = false;
};

}  // namespace muster
