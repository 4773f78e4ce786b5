#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "muster/codec/error.hpp"
#include "muster/core/verbs.hpp"
#include "muster/model/job.hpp"
#include "muster/model/pod.hpp"

namespace muster::codec {

/// The request of an admission.k8s.io/v1 AdmissionReview.
struct Review {
  std::string uid;
  /// Present only for the CREATE of a pod that could be understood. Its name may be empty.
  std::optional<Pod> pod;
  std::optional<Pod> resized;  ///< for an in-place resize, the pod as it would be
  std::optional<Job> job;      ///< for the CREATE of a job
  /// What muster.scheduler/user should say. Empty to leave it as it is.
  Symbol user;
  Symbol stated_user;
  bool is_update = false;    ///< of a job; only its user is put back
  bool is_cron_job = false;  ///< `job` is its template, which only gets its user
  bool has_metadata = true;
  bool has_annotations = false;
  bool has_run_policy = false;
  bool may_get_failure_policy = false;  ///< a Job that has none, and whose pods are never restarted
  std::string problem;                  ///< why the pod could not be understood; else empty
};

/// Throws only if the body is no AdmissionReview with a `request.uid`.
Review decode_review(std::string_view body);
/// Denies the request.
std::string encode_review_denial(const Review& review, const std::string& message);
/// Allows the request, with a patch if the mutation changes its pod.
std::string encode_review_reply(const Review& review, const PodMutation& mutation);

std::string encode_review_reply(const Review& review, const JobMutation& mutation);

}  // namespace muster::codec
