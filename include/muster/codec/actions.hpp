#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "muster/core/actions.hpp"

// The bodies of the API calls that perform the core's actions. `POD` below stands for
// /api/v1/namespaces/NS/pods/NAME.
namespace muster::codec {

struct Body {
  std::string_view content_type;  ///< a literal
  std::string text;
};

/// POST POD/binding
Body encode_action(const BindPod& action);
/// POST POD/eviction. A dry run is stated in the body.
Body encode_action(const EvictPod& action);
/// PATCH POD/status
Body encode_action(const WakePod& action);
/// PATCH POD/status
Body encode_action(const ClearNomination& action);
/// PATCH POD
Body encode_action(const OpenGate& action);
/// PATCH POD/status
Body encode_action(const MarkFailedLaunch& action);
Body encode_action(const RecordStart& action);
Body encode_action(const FailPod& action);
/// PATCH POD. `pod` is the pod as the API server gave it, and the patch applies only to that
/// version. Absent if it could make the Job count the pod's end twice, or count a failure.
std::optional<Body> encode_action(const UntrackPod& action, std::string_view pod);
/// PATCH JOB
Body encode_action(const ChangeJob& action);
/// POST pods?dryRun=All. `job` is the job as the API server gave it. Absent if it has no such
/// template.
std::optional<Body> encode_action(const TryPod& action, std::string_view job);
/// PATCH POD/status
Body encode_action(const ExplainGate& action);
/// PATCH the Job, the PodGroup or POD/status
Body encode_action(const SaveMemory& action);
/// PATCH the PodGroup's status subresource. Volcano's own CRD has none, and answers 404: the same
/// body must then go to the PodGroup itself.
Body encode_action(const WriteGroupStatus& action);
/// PATCH the Queue's status subresource
Body encode_action(const WriteQueueStatus& action);
Body encode_action(const WriteReservationStatus& action);
/// PATCH the ResourceClaim's status subresource
Body encode_action(const ClearClaim& action);
/// POST to its collection
Body encode_action(const CreateOrderPart& action);
/// DELETE the object
Body encode_action(const DeleteOrderPart& action);
/// POST /api/v1/namespaces/NS/events. The API server names it. `host` is the reporting instance.
Body encode_action(const RecordEvent& action, std::string_view host, Time now);

}  // namespace muster::codec
