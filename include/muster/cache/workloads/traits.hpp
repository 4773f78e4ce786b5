#pragma once

#include <cstdint>
#include <string_view>

#include "muster/cache/workloads/inherited.hpp"
#include "muster/model/pod.hpp"
#include "muster/model/settings.hpp"

namespace muster {

enum class Exclusivity : std::uint8_t { None, App, Node };

/// What a pod's labels and owners mean to Muster.
struct Traits {
  Symbol job;  ///< `namespace/Kind/name`; empty for a node-bound pod
  Symbol app;  ///< `namespace/App/name`, else its job
  Symbol type;
  Symbol model;  ///< the one accelerator model that its node selector allows; else empty
  Symbol group;  ///< its name alone
  std::int32_t priority = 0;  ///< its own, unless its job or its PodGroup says otherwise
  bool never_preempts = false;
  Exclusivity exclusivity = Exclusivity::None;
  bool bad_exclusive_label = false;
  bool served = false;
  bool accelerated = false;  ///< it requests accelerators
  bool node_bound = false;
  bool labelled_driver = false;
  bool opted_out = false;
};

Traits traits_of(const Pod& pod, const Inherited& inherited, const Settings& settings);

/// `Kind/name` of a job or an application.
std::string_view without_namespace(const Symbol& job);
/// `name` of a job or an application.
std::string_view bare_name(const Symbol& job);
/// The queue that the pod's own label names, or empty.
const Symbol& queue_label(const Labels& labels);
/// The queue that its job, or else the pod, names.
const Symbol& queue_named_by(const Pod& pod, const Inherited& inherited);
/// A pod of a Deployment, a StatefulSet or a LeaderWorkerSet.
bool is_service(const Pod& pod);
bool is_system_critical(const Pod& pod);

}  // namespace muster
