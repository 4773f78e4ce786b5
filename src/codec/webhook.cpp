#include "muster/codec/webhook.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <utility>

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

/// The object with the job's metadata and spec. A CronJob's is its template.
Field job_in(const Field& object, const Review& review) {
  return review.is_cron_job ? object["spec"]["jobTemplate"] : object;
}

void read_metadata_of(const Field& object, Review& review) {
  const Field annotations = object["metadata"]["annotations"];
  review.has_metadata = static_cast<bool>(object["metadata"]);
  review.has_annotations = static_cast<bool>(annotations);
  review.stated_user = annotations[names::kUser].symbol();
}

/// Anyone can name a CronJob as an owner, and `kubectl create job --from` does.
bool is_control_plane(const Field& requester) {
  const std::string_view name = requester["username"].text();
  return name == "system:serviceaccount:kube-system:cronjob-controller" ||
         name == "system:kube-controller-manager" ||
         std::ranges::count(requester["groups"].texts(), "system:masters") > 0;
}

void read_new_job(const JobKind& kind, const Field& request, Review& review) {
  const Field object = job_in(request.required("object"), review);
  const Field spec = object.required("spec");
  const std::string_view ns = request["namespace"].text();
  read_metadata_of(object, review);
  review.has_run_policy = static_cast<bool>(spec["runPolicy"]);
  review.may_get_failure_policy = kind.kind == Kind::Job && !spec["podFailurePolicy"] &&
                                  spec["template"]["spec"]["restartPolicy"].text() == "Never";
  Job& job = review.job.emplace(read_job(kind.kind, object, ns.empty() ? kDefaultNamespace : ns));
  const bool is_scheduled_run =
      job.controller.kind.view() == "CronJob" && is_control_plane(request["userInfo"]);
  if (!is_scheduled_run && !job.is_part_of_another()) {
    job.controls.user = review.user = request["userInfo"]["username"].symbol();
  }
}

/// `kubectl replace` drops every annotation that its file lacks.
void read_updated_job(const Field& request, Review& review) {
  review.is_update = true;
  read_metadata_of(job_in(request.required("object"), review), review);
  if (const Field before = job_in(request["oldObject"], review)["metadata"];
      review.stated_user.empty() &&
      job_kind_named(read_controller(before).kind.view()) == nullptr) {
    review.user = before["annotations"][names::kUser].symbol();
  }
}

void read_job_review(const Field& request, Review& review) {
  const Field type = request["kind"];
  review.is_cron_job = type["kind"].text() == "CronJob";
  const JobKind* kind = job_kind_named(review.is_cron_job ? "Job" : type["kind"].text());
  if (kind == nullptr || !request["subResource"].text().empty() ||
      type["group"].text() != KindInfo::group_in(info_of(kind->kind).version)) {
    return;
  }
  if (request["operation"].text() == "CREATE") {
    read_new_job(*kind, request, review);
  } else if (request["operation"].text() == "UPDATE") {
    read_updated_job(request, review);
  }
}

void read_pod_review(const Field& request, Review& review) {
  Pod& pod = review.pod.emplace(read_new_pod(request));
  if (pod.controller.kind.empty()) {
    read_metadata_of(request["object"], review);
    Controls controls = *pod.controls;
    controls.user = review.user = request["userInfo"]["username"].symbol();
    pod.controls = Rare{std::move(controls)};
  }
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

/// Writes annotations, and first whatever must hold them.
class Annotator {
 public:
  Annotator(const Review& review, json::array& patch) : review_(review), patch_(patch) {}

  void set(std::string_view key, std::string_view text) {
    const std::string root = review_.is_cron_job ? "/spec/jobTemplate" : "";
    if (!std::exchange(has_begun_, true) && !review_.has_annotations) {
      if (!review_.has_metadata) {
        patch_.emplace_back(added(root + "/metadata", json::object{}));
      }
      patch_.emplace_back(added(root + "/metadata/annotations", json::object{}));
    }
    patch_.emplace_back(added(root + annotation_path(key), json::value(text)));
  }

  /// What Muster does not schedule is left alone, unless it names another user.
  void record_user(bool is_served) {
    if (!review_.user.empty() && review_.user != review_.stated_user &&
        (is_served || review_.is_update || !review_.stated_user.empty())) {
      set(names::kUser, review_.user.view());
    }
  }

 private:
  const Review& review_;
  json::array& patch_;
  bool has_begun_ = false;
};

json::array job_patch(const Review& review, const JobMutation& mutation) {
  json::array patch;
  Annotator annotations{review, patch};
  annotations.record_user(mutation.is_served);
  if (review.is_cron_job || !review.job) {
    return patch;
  }
  const Job& job = *review.job;
  for (const Role& role : job.roles) {
    if (!mutation.scheduler.empty() && !role.path.empty() &&
        role.pod->scheduler.view() == names::kDefaultScheduler) {
      patch.emplace_back(
          added(role.path.str() + "/spec/schedulerName", json::value(mutation.scheduler.view())));
    }
  }
  if (mutation.ignore_disruption && review.may_get_failure_policy) {
    patch.emplace_back(added("/spec/podFailurePolicy", policy_on_disruption("Ignore")));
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
  patch.emplace_back(added(within + "/suspend", *mutation.suspend));
  if (*mutation.suspend) {
    annotations.set(names::kSuspended, names::kSuspendedToWait);
  } else {
    patch.emplace_back(without_annotation(names::kSuspended));
  }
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
      read_pod_review(request, review);
    } else if (request["operation"].text() == "UPDATE" &&
               request["subResource"].text() == "resize") {
      review.resized = read_new_pod(request);
    } else {
      read_job_review(request, review);
    }
  } catch (const DecodeError& error) {
    review.problem = error.what();
  }
  return review;
}

std::string encode_review_reply(const Review& review, const PodMutation& mutation) {
  json::array patch;
  Annotator{review, patch}.record_user(mutation.is_served);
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
