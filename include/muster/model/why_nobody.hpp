#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "muster/model/pod.hpp"
#include "muster/model/refusal.hpp"
#include "muster/model/visible_namespaces.hpp"

namespace muster {

/// Why waiting work evicts nobody. The fields that a kind has no use for are empty.
struct WhyNobody {
  enum class Kind : std::uint8_t {
    // These name nothing.
    EvictionsOff,
    DryRun,
    StaleCache,
    NoPods,
    Overran,
    NeverPreempts,
    GroupNotRunning,
    Gated,
    TooFewMembers,
    GuessedDevices,
    Futile,
    HasRoom,
    RefusalStands,
    QuickerByVerb,
    StopsJobItself,
    FitsUnoffered,
    ReclaimsKeptRoom,
    AwaitsTerminating,
    CutOff,
    NoOfferedNode,
    NobodyBelow,
    FreesTooLittle,
    // These name the fields beside them.
    Refused,               ///< `refusal`
    Budgeted,              ///< `pod`, `budgets` and `disruptions`
    TooYoung,              ///< `pod` and `min_run`
    WouldBeReclaimed,      ///< `queue`
    Circle,                ///< `job`
    TakesReservation,      ///< `pod`
    FitsAfterTerminating,  ///< `node`, if it is one pod
    FitsUnseen,            ///< `node`
    Count,
  };

  Kind kind = Kind::FreesTooLittle;
  Refusal refusal;  ///< of the waiting work itself, so its reader may see all of it
  PodRef pod;
  std::vector<std::string> budgets;  ///< those that cover `pod`, which are in its namespace
  std::int64_t disruptions = 0;      ///< that the first of them allows
  Duration min_run{};
  Symbol node;
  Symbol queue;
  Symbol job;  ///< `namespace/Kind/name`

  [[nodiscard]] bool is_protection() const {
    return kind == Kind::Budgeted || kind == Kind::TooYoung;
  }
};

/// It names no namespace that the reader may not see, and nothing in one.
std::string describe(const WhyNobody& why, VisibleNamespaces& visible);
/// For operators.
std::string describe_in_full(const WhyNobody& why);

}  // namespace muster
