#include "muster/codec/webhook.hpp"

#include <boost/algorithm/string/replace.hpp>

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

void read_new_job(const Field& request, Review& review) {
  const Field type = request["kind"];
  const JobKind* kind = job_kind_named(type["kind"].text());
  if (kind == nullptr || !request["subResource"].text().empty() ||
      type["group"].text() != KindInfo::group_in(info_of(kind->kind).version)) {
    return;
  }
  const Field object = request.required("object");
  const Field spec = object.required("spec");
  const std::string_view ns = request["namespace"].text();
  review.has_annotations = static_cast<bool>(object.required("metadata")["annotations"]);
  review.has_run_policy = static_cast<bool>(spec["runPolicy"]);
  review.may_get_failure_policy = kind->kind == Kind::Job && !spec["podFailurePolicy"] &&
                                  spec["template"]["spec"]["restartPolicy"].text() == "Never";
  review.job = read_job(kind->kind, object, ns.empty() ? kDefaultNamespace : ns);
}

json::object added(const std::string& path, json::value value) {
  return {{"op", "add"}, {"path", path}, {"value", std::move(value)}};
}

std::string annotation_path(std::string_view key) {
  return "/metadata/annotations/" + boost::replace_all_copy(std::string{key}, "/", "~1");
}

json::object without_annotation(std::string_view key) {
  return {{"op", "remove"}, {"path", annotation_path(key)}};
}

json::array job_patch(const Review& review, const JobMutation& mutation) {
  const Job& job = *review.job;
  json::array patch;
  for (const Role& role : job.roles) {
    if (!mutation.scheduler.empty() && !role.path.empty() &&
        role.pod->scheduler.view() == names::kDefaultScheduler) {
      patch.emplace_back(
          added(role.path.str() + "/spec/schedulerName", json::value(mutation.scheduler.view())));
    }
  }
  if (mutation.ignore_disruption && review.may_get_failure_policy) {
    patch.emplace_back(added("/spec/podFailurePolicy", policy_that_ignores_disruption()));
    patch.emplace_back(added("/spec/podReplacementPolicy", "Failed"));
  }
  if (mutation.release) {
    patch.emplace_back(without_annotation(names::kHold));
  }
  if (!mutation.suspend) {
    return patch;
  }
  const std::string within{job_kind_of(job.kind)->suspend_in};
  if (within != "/spec" && !review.has_run_policy) {
    patch.emplace_back(added(within, json::object{}));
  }
  if (!review.has_annotations) {
    patch.emplace_back(added("/metadata/annotations", json::object{}));
  }
  patch.emplace_back(added(within + "/suspend", *mutation.suspend));
  patch.emplace_back(*mutation.suspend ? added(annotation_path(names::kSuspended),
                                               json::value(names::kSuspendedToWait))
                                       : without_annotation(names::kSuspended));
  return patch;
}

json::object gate_patch(const Pod& pod) {
  json::object gate = object_of("name", names::kGate);
  return pod.gated_by_other ? added("/spec/schedulingGates/-", std::move(gate))
                            : added("/spec/schedulingGates", list_of(std::move(gate)));
}

std::string reply_with(json::object response) {
  return json_text(json::object{{"apiVersion", "admission.k8s.io/v1"},
                                {"kind", "AdmissionReview"},
                                {"response", std::move(response)}});
}

json::object allowing(const Review& review, const json::array& patch) {
  json::object response{{"uid", review.uid}, {"allowed", true}};
  if (!patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = encode_base64(json_text(patch));
  }
  return response;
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
    } else if (request["operation"].text() == "CREATE") {
      read_new_job(request, review);
    }
  } catch (const DecodeError& error) {
    review.problem = error.what();
  }
  return review;
}

std::string encode_review_reply(const Review& review, const PodMutation& mutation) {
  json::array patch;
  if (mutation.add_gate && review.pod && !review.pod->gated) {
    patch.emplace_back(gate_patch(*review.pod));
  }
  if (!mutation.scheduler.empty()) {
    patch.emplace_back(added("/spec/schedulerName", json::value(mutation.scheduler.view())));
  }
  return reply_with(allowing(review, patch));
}

std::string encode_review_reply(const Review& review, const JobMutation& mutation) {
  json::object response = allowing(review, job_patch(review, mutation));
  if (!mutation.warning.empty()) {
    response["warnings"].emplace_array().emplace_back(mutation.warning);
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
