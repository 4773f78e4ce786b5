#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "field.hpp"
#include "muster/model/node_reservation.hpp"
#include "muster/model/object.hpp"

// The Kubernetes API's words for the model's enums, shared by the readers and the writers.
namespace muster::codec {

template <typename Value>
struct Word {
  std::string_view text;
  Value value;
};

template <typename Value, std::size_t Size>
using Words = std::array<Word<Value>, Size>;

inline constexpr Words<TaintEffect, 3> kEffects{{
    {"NoSchedule", TaintEffect::NoSchedule},
    {"PreferNoSchedule", TaintEffect::PreferNoSchedule},
    {"NoExecute", TaintEffect::NoExecute},
}};

inline constexpr Words<Operator, 6> kOperators{{
    {"In", Operator::In},
    {"NotIn", Operator::NotIn},
    {"Exists", Operator::Exists},
    {"DoesNotExist", Operator::DoesNotExist},
    {"Gt", Operator::Gt},
    {"Lt", Operator::Lt},
}};

inline constexpr Words<PodPhase, 5> kPodPhases{{
    {"Pending", PodPhase::Pending},
    {"Running", PodPhase::Running},
    {"Succeeded", PodPhase::Succeeded},
    {"Failed", PodPhase::Failed},
    {"Unknown", PodPhase::Running},
}};

inline constexpr Words<Placement, 3> kPlacements{{
    {"Spread", Placement::Spread},
    {"Pack", Placement::Pack},
    {"Auto", Placement::Auto},
}};

inline constexpr Words<QueueMode, 3> kQueueModes{{
    {"Open", QueueMode::Open},
    {"Paused", QueueMode::Paused},
    {"Draining", QueueMode::Draining},
}};

inline constexpr Words<ReservationPhase, 4> kReservationPhases{{
    {"Pending", ReservationPhase::Pending},
    {"Active", ReservationPhase::Active},
    {"Ended", ReservationPhase::Ended},
    {"Invalid", ReservationPhase::Invalid},
}};

inline constexpr Words<GroupPhase, 5> kSchedulerPluginsPhases{{
    {"Pending", GroupPhase::Pending},
    {"Scheduling", GroupPhase::Inqueue},
    {"Running", GroupPhase::Running},
    {"Finished", GroupPhase::Finished},
    {"Failed", GroupPhase::Failed},
}};

inline constexpr Words<GroupPhase, 5> kVolcanoPhases{{
    {"Pending", GroupPhase::Pending},
    {"Inqueue", GroupPhase::Inqueue},
    {"Running", GroupPhase::Running},
    {"Completed", GroupPhase::Finished},
    {"Completed", GroupPhase::Failed},
}};

inline constexpr Words<Tolerates, 4> kTolerates{{{"Equal", Tolerates::Equal},
                                                 {"Exists", Tolerates::Any},
                                                 {"Lt", Tolerates::Less},
                                                 {"Gt", Tolerates::Greater}}};

// The features that a node can declare, and a pod can need to be placed.
inline constexpr std::string_view kRestartAllFeature = "RestartAllContainersOnContainerExits";
inline constexpr std::string_view kHostNetworkFeature = "UserNamespacesHostNetworkSupport";

inline const Words<GroupPhase, 5>& phases_of(GroupApi api) {
  return api == GroupApi::Volcano ? kVolcanoPhases : kSchedulerPluginsPhases;
}

inline constexpr std::string_view kDefaultNamespace = "default";
inline constexpr std::string_view kVolcanoDefaultQueue = "default";
inline constexpr std::string_view kMirrorAnnotation = "kubernetes.io/config.mirror";
inline constexpr std::string_view kExtendedClaimAnnotation =
    "resource.kubernetes.io/extended-resource-claim";
inline constexpr const char* kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
inline constexpr const char* kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";
/// In a snapshot it stands for the unreadable field, which the model does not keep.
inline constexpr std::string_view kProblemAnnotation = "muster.scheduler/problem";

/// Empty if the value has no word.
template <typename Value, std::size_t Size>
std::string_view word_for(const Words<Value, Size>& words, Value value) {
  const auto* found = std::ranges::find(words, value, &Word<Value>::value);
  return found == words.end() ? std::string_view{} : found->text;
}

template <typename Value, std::size_t Size>
std::optional<Value> meaning_of(const Words<Value, Size>& words, std::string_view text) {
  const auto* found = std::ranges::find(words, text, &Word<Value>::text);
  return found == words.end() ? std::nullopt : std::optional{found->value};
}

/// Absent if the field is absent or empty.
template <typename Value, std::size_t Size>
std::optional<Value> read_word(const Field& field, const Words<Value, Size>& words) {
  const std::optional<Value> value = meaning_of(words, field.text());
  if (!value && !field.text().empty()) {
    std::string choices;
    for (const Word<Value>& word : words) {
      choices.append(choices.empty() ? "" : ", ").append(word.text);
    }
    field.reject("is not one of " + choices);
  }
  return value;
}

}  // namespace muster::codec
