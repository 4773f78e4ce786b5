#include "muster/cache/workloads/traits.hpp"

#include <algorithm>
#include <string>

#include "muster/model/names.hpp"

namespace muster {
namespace {

constexpr std::int32_t kSystemCriticalPriority = 2'000'000'000;

struct Keys {
  Symbol app{names::kApp};
  Symbol type{names::kType};
  Symbol exclusive{names::kExclusive};
  Symbol queue{names::kQueue};
  Symbol role{names::kRole};
  Symbol preemptible{names::kPreemptible};
  Symbol group{names::kGroupLabel};
  Symbol spark_role{"spark-role"};
  Symbol ray_node_type{"ray.io/node-type"};
  Symbol template_hash{"pod-template-hash"};
};

const Keys& keys() {
  static const Keys instance;
  return instance;
}

Symbol qualified(const Symbol& ns, std::string_view kind, std::string_view name) {
  return Symbol{ns.str().append("/").append(kind).append("/").append(name)};
}

Symbol job_of(const Pod& pod, const Symbol& group) {
  if (!group.empty()) {
    return qualified(pod.ns, "PodGroup", group.view());
  }
  const std::string_view kind = pod.controller.kind.view();
  std::string_view name = pod.controller.name.view();
  if (kind.empty()) {
    return qualified(pod.ns, "Pod", pod.name);
  }
  // A Deployment names its ReplicaSets after itself and the hash that their pods carry.
  const std::string suffix = "-" + label_value(pod.labels, keys().template_hash).str();
  if (kind == "ReplicaSet" && suffix.size() > 1 && name.ends_with(suffix)) {
    name.remove_suffix(suffix.size());
    return qualified(pod.ns, "Deployment", name);
  }
  return qualified(pod.ns, kind, name);
}

void read_exclusivity(const Pod& pod, const Settings& settings, Traits& traits) {
  const std::string_view asked = label_value(pod.labels, keys().exclusive).view();
  traits.bad_exclusive_label = !asked.empty() && asked != "app" && asked != "node";
  if (asked == "node" || std::ranges::count(settings.exclusive_types, traits.type) > 0) {
    traits.exclusivity = Exclusivity::Node;
  } else if (asked == "app") {
    traits.exclusivity = Exclusivity::App;
  }
}

std::string_view after_slash(std::string_view text) { return text.substr(text.find('/') + 1); }

}  // namespace

Traits traits_of(const Pod& pod, const Settings& settings) {
  const auto label = [&](const Symbol& key) { return label_value(pod.labels, key).view(); };
  Traits traits{.priority = pod.priority, .never_preempts = pod.never_preempts};
  traits.served = std::ranges::count(settings.schedulers, pod.scheduler) > 0;
  traits.model = sole_value(*pod.constraints, settings.model_label);
  traits.node_bound = pod.mirror || pod.controller.kind.view() == "DaemonSet";
  if (traits.node_bound) {
    return traits;
  }
  const Symbol& group = label_value(pod.labels, keys().group);
  traits.group = group.empty() ? pod.group_annotation : group;
  traits.job = job_of(pod, traits.group);
  const std::string_view app = label(keys().app);
  traits.app = app.empty() ? traits.job : qualified(pod.ns, "App", app);
  traits.type = label_value(pod.labels, keys().type);
  traits.labelled_driver = label(keys().role) == "driver" || label(keys().spark_role) == "driver" ||
                           label(keys().ray_node_type) == "head";
  traits.opted_out = label(keys().preemptible) == "false";
  read_exclusivity(pod, settings, traits);
  return traits;
}

std::string_view without_namespace(const Symbol& job) { return after_slash(job.view()); }

std::string_view bare_name(const Symbol& job) { return after_slash(without_namespace(job)); }

const Symbol& queue_label(const Labels& labels) { return label_value(labels, keys().queue); }

bool is_system_critical(const Pod& pod) { return pod.priority >= kSystemCriticalPriority; }

}  // namespace muster
