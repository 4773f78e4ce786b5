#pragma once

#include <string>
#include <string_view>

#include "document.hpp"
#include "field.hpp"
#include "muster/codec/usage_record.hpp"
#include "muster/model/object.hpp"
#include "muster/model/request.hpp"
#include "words.hpp"

// Kubernetes objects to model values.
namespace muster::codec {

/// It must have a name. In a file, a missing UID is derived from namespace and name.
Object read_object(Kind kind, const Field& object);
/// It may lack a name and a UID, as one in a dry run or an AdmissionReview does. A pod that an API
/// server has stored exists whatever is wrong with it. So a bad field in such a pod only sets its
/// `problem`, while in any other it throws.
Pod read_pod(const Field& object, std::string_view fallback_namespace = kDefaultNamespace);

/// In an AdmissionReview it has no UID, and may have no name.
Job read_job(Kind kind, const Field& object,
             std::string_view fallback_namespace = kDefaultNamespace);
/// Fills in what the job's own kind says: its roles, its minimum and its deadline.
void read_roles(const Field& object, Job& job);
Marks read_marks(const Field& metadata);
/// The same, without labels.
Marks read_marks_in(const Field& annotations);
Controls read_controls(const Field& annotations);
Queue read_queue(const Field& object);
NodeReservation read_reservation(const Field& object);
UsageRecord read_usage_record(const Field& object);
OrderPart read_order_part(Kind kind, const Field& object);
DeviceClass read_device_class(const Field& object);
ResourceSlice read_slice(const Field& object);
DeviceTaintRule read_taint_rule(const Field& object);
ResourceClaim read_resource_claim(const Field& object);
ClaimTemplate read_claim_template(const Field& object);
std::vector<DeviceClaimRef> read_claim_refs(const Field& pod);

/// As much as can be read. It never throws.
Removal identify(Kind kind, const Field& object);
/// `Pod ml/trainer`, for a message.
std::string title_of(const Removal& identity);

/// Skips the bulkiest fields that no reader looks at.
Handling without_unused(KeyPath path);
/// The same, and streams a list's `items`.
Handling item_by_item(KeyPath path);

// The parts that several kinds share.

Symbol namespace_of(const Field& metadata);
std::string uid_of(const Field& metadata);
Owner read_controller(const Field& metadata);
/// Its activeDeadlineSeconds.
std::optional<Duration> read_deadline(const Field& spec);
/// What a snapshot says was wrong with the object that it was made from.
std::string stated_problem(const Field& metadata);
/// The N of a version such as `v1.N.2-eks`.
std::optional<int> minor_version_in(std::string_view version);
/// A whole number that is not negative.
std::int32_t read_count(const Field& field);
/// The resource that a ResourceQuota, or Volcano, means by this key.
Symbol resource_meant_by(const Symbol& key);
Labels read_labels(const Field& labels);
Selector read_label_selector(const Field& selector);
Quantities read_quantities(const Field& list);
std::optional<NodeSelector> read_node_affinity(const Field& node_selector);
/// `pod` gives the namespace and the labels.
Constraints read_constraints(const Field& pod_spec, const Pod& pod);
/// Constraints are tested on every node, so their size is limited. Empty if they are within limits.
std::string_view limit_passed_by(const Constraints& constraints);
inline constexpr std::size_t kMaxRequirements = 256;

}  // namespace muster::codec
