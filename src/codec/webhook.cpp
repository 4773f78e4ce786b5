#include "muster/codec/webhook.hpp"

#include "muster/codec/base64.hpp"
#include "muster/model/names.hpp"
#include "read.hpp"
#include "write.hpp"

namespace muster::codec {
namespace {

bool creates_pod(const Field& request) {
  const Field kind = request["kind"] ? request["kind"] : request["object"];
  const std::string_view name = kind["kind"].text();
  return request["operation"].text() == "CREATE" && request["subResource"].text().empty() &&
         kind["group"].text().empty() && (name == "Pod" || name.empty());
}

Pod read_new_pod(const Field& request) {
  const Field object = request.required("object");
  static_cast<void>(object.required("spec"));  // The patch needs it.
  const std::string_view ns = request["namespace"].text();
  return read_pod(object, ns.empty() ? kDefaultNamespace : ns);
}

json::array gate_patch(const Pod& pod) {
  json::object gate = object_of("name", names::kGate);
  if (pod.gated_by_other) {
    return list_of({{"op", "add"}, {"path", "/spec/schedulingGates/-"}, {"value", gate}});
  }
  return list_of(
      {{"op", "add"}, {"path", "/spec/schedulingGates"}, {"value", list_of(std::move(gate))}});
}

std::string reply_with(json::object response) {
  return json_text(json::object{{"apiVersion", "admission.k8s.io/v1"},
                                {"kind", "AdmissionReview"},
                                {"response", std::move(response)}});
}

}  // namespace

Review decode_review(std::string_view body) {
  const Document document{body, {.handling = without_unused}};
  const Field request = document.root().required("request");
  Review review{.uid = request.required("uid").str()};
  try {
    if (creates_pod(request)) {
      review.pod = read_new_pod(request);
    } else if (request["operation"].text() == "UPDATE" &&
               request["subResource"].text() == "resize") {
      review.resized = read_new_pod(request);
    }
  } catch (const DecodeError& error) {
    review.problem = error.what();
  }
  return review;
}

std::string encode_review_reply(const Review& review, const PodMutation& mutation) {
  json::object response{{"uid", review.uid}, {"allowed", true}};
  json::array patch = mutation.add_gate && review.pod && !review.pod->gated
                          ? gate_patch(*review.pod)
                          : json::array{};
  if (!mutation.scheduler.empty()) {
    patch.emplace_back(json::object{
        {"op", "add"}, {"path", "/spec/schedulerName"}, {"value", mutation.scheduler.view()}});
  }
  if (!patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = encode_base64(json_text(patch));
  }
  return reply_with(std::move(response));
}

std::string encode_review_denial(const Review& review, const std::string& message) {
  constexpr int kForbidden = 403;
  return reply_with({{"uid", review.uid},
                     {"allowed", false},
                     {"status", json::object{{"code", kForbidden}, {"message", message}}}});
}

}  // namespace muster::codec
