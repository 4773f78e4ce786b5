// The objects with which Muster asks an autoscaler for nodes.

#include <string>
#include <utility>

#include "muster/codec/actions.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/model/names.hpp"
#include "read.hpp"
#include "write.hpp"

namespace muster::codec {
namespace {

constexpr std::string_view kAllOrNothing = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";

/// A buffer's `Provisioning` is False while Karpenter is still buying, so that refuses nothing.
OrderAnswer answer_in(std::string_view type, std::string_view status) {
  if (status == "True" && (type == "Provisioned" || type == "Provisioning")) {
    return OrderAnswer::Granted;
  }
  const bool refuses =
      status == "True"
          ? type == "Failed" || type == "BookingExpired" || type == "CapacityRevoked"
          : status == "False" && (type == "Provisioned" || type == "ReadyForProvisioning");
  return refuses ? OrderAnswer::Refused : OrderAnswer::Heard;
}

/// The API server checks a template as it does a pod, but fills in nothing.
json::object write_template(const Pod& pod) {
  json::object spec = std::move(write_pod(pod)["spec"].as_object());
  spec.erase("priority");
  for (std::size_t place = 0; place < pod.claims->volumes.size(); ++place) {
    spec["volumes"].as_array()[place].as_object()["name"] = "volume-" + std::to_string(place);
  }
  json::object& container = spec["containers"].as_array().front().as_object();
  container["image"] = "never-run";
  json::object& resources = container["resources"].as_object();
  resources["limits"] = json::value(resources["requests"]);
  return {{"metadata", object_of("labels", write_labels(*pod.labels))}, {"spec", std::move(spec)}};
}

json::object write_pod_set(const OrderedPods& pods, std::string_view count) {
  return {{"podTemplateRef", object_of("name", pods.pod_template.view())}, {count, pods.count}};
}

json::object metadata_of_part(const Symbol& ns, const Symbol& name, const Symbol& order) {
  json::object metadata = named(name.view(), ns);
  metadata["labels"] = object_of(names::kOrder, order.view());
  return metadata;
}

}  // namespace

OrderPart read_order_part(Kind kind, const Field& object) {
  const Field metadata = object["metadata"];
  OrderPart part{.kind = kind};
  part.ns = namespace_of(metadata);
  part.name = metadata["name"].symbol();
  part.uid = uid_of(metadata);
  part.order = metadata["labels"][names::kOrder].symbol();
  part.created = metadata["creationTimestamp"].time().value_or(Time{});
  for (const Field& condition : object["status"]["conditions"].items()) {
    const OrderAnswer answer = answer_in(condition["type"].text(), condition["status"].text());
    if (answer == OrderAnswer::Refused) {
      part.answer = answer;
      part.message = condition["message"].str();
      break;
    }
    part.answer = std::min(part.answer, answer);
  }
  return part;
}

json::object write_kind(const OrderPart& part) {
  json::object metadata = metadata_of_part(part.ns, part.name, part.order);
  metadata["uid"] = part.uid;
  metadata["creationTimestamp"] = format_time(part.created);
  json::object object = header(part.kind, std::move(metadata));
  if (part.answer != OrderAnswer::None) {
    object["status"] =
        object_of("conditions",
                  list_of({{"type", part.answer == OrderAnswer::Heard ? "Accepted" : "Provisioned"},
                           {"status", part.answer == OrderAnswer::Refused ? "False" : "True"},
                           {"message", part.message}}));
  }
  return object;
}

Body encode_action(const CreateOrderPart& action) {
  json::object metadata = metadata_of_part(action.owner.ns, action.name, action.order);
  // So that it goes with its job even if Muster is not running.
  metadata["ownerReferences"] = list_of({{"apiVersion", info_of(action.owner_kind).version},
                                         {"kind", info_of(action.owner_kind).name},
                                         {"name", action.owner.name},
                                         {"uid", action.owner.uid}});
  json::object object = header(action.kind, std::move(metadata));
  if (action.kind == Kind::PodTemplate) {
    object["template"] = write_template(*action.pod);
  } else if (action.kind == Kind::CapacityBuffer) {
    object["spec"] = write_pod_set(action.pods.front(), "replicas");
  } else {
    const auto counted = [](const OrderedPods& pods) { return write_pod_set(pods, "count"); };
    object["spec"] = json::object{{"provisioningClassName", kAllOrNothing},
                                  {"podSets", write_each(action.pods, counted)}};
  }
  return {.content_type = "application/json", .text = json_text(object)};
}

Body encode_action(const DeleteOrderPart& action) {
  return {.content_type = "application/json",
          .text = json_text(object_of("preconditions", object_of("uid", action.part.uid)))};
}

}  // namespace muster::codec
