#include "muster/cache/workloads/traits.hpp"

#include <algorithm>
#include <string>

#include "muster/cache/workloads/families.hpp"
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
};

const Keys& keys() {
  static const Keys instance;
  return instance;
}

Symbol job_of(const Pod& pod, const Inherited& inherited, const Symbol& group) {
  if (!group.empty()) {
    return job_key(pod.ns, "PodGroup", group.view());
  }
  if (!inherited.job.empty()) {
    return inherited.job;
  }
  if (const std::string_view deployment = deployment_of(pod); !deployment.empty()) {
    return job_key(pod.ns, "Deployment", deployment);
  }
  const Owner& owner = pod.controller;
  return owner.kind.empty() ? job_key(pod.ns, "Pod", pod.name)
                            : job_key(pod.ns, owner.kind.view(), owner.name.view());
}

const Symbol& group_named_in(const Labels& labels, const Symbol& annotation) {
  const Symbol& labelled = label_value(labels, keys().group);
  return labelled.empty() ? annotation : labelled;
}

void read_exclusivity(std::string_view asked, const Settings& settings, Traits& traits) {
  traits.bad_exclusive_label = !asked.empty() && asked != "app" && asked != "node";
  if (asked == "node" || std::ranges::count(settings.exclusive_types, traits.type) > 0) {
    traits.exclusivity = Exclusivity::Node;
  } else if (asked == "app") {
    traits.exclusivity = Exclusivity::App;
  }
}

std::string_view after_slash(std::string_view text) { return text.substr(text.find('/') + 1); }

}  // namespace

Traits traits_of(const Pod& pod, const Inherited& inherited, const Settings& settings) {
  const auto label = [&](const Symbol& key) { return mark_of(pod, inherited, key).view(); };
  Traits traits{.priority = pod.priority, .never_preempts = pod.never_preempts};
  traits.served = std::ranges::count(settings.schedulers, pod.scheduler) > 0;
  traits.model = sole_value(*pod.constraints, settings.model_label);
  traits.node_bound = pod.mirror || pod.controller.kind.view() == "DaemonSet";
  if (traits.node_bound) {
    return traits;
  }
  const Symbol& own = group_named_in(*pod.labels, pod.group_annotation);
  const Symbol& group =
      own.empty() ? group_named_in(inherited.marks.labels, inherited.marks.group_annotation) : own;
  traits.job = job_of(pod, inherited, group);
  traits.group = group.empty() && inherited.in_gang ? Symbol{without_namespace(traits.job)} : group;
  const std::string_view app = label(keys().app);
  traits.app = app.empty() ? traits.job : job_key(pod.ns, "App", app);
  traits.type = mark_of(pod, inherited, keys().type);
  traits.labelled_driver = label(keys().role) == "driver" || label(keys().spark_role) == "driver" ||
                           label(keys().ray_node_type) == "head";
  traits.opted_out = label(keys().preemptible) == "false";
  read_exclusivity(label(keys().exclusive), settings, traits);
  return traits;
}

std::string_view without_namespace(const Symbol& job) { return after_slash(job.view()); }

std::string_view bare_name(const Symbol& job) { return after_slash(without_namespace(job)); }

const Symbol& queue_label(const Labels& labels) { return label_value(labels, keys().queue); }

bool is_system_critical(const Pod& pod) { return pod.priority >= kSystemCriticalPriority; }

const Symbol& queue_named_by(const Pod& pod, const Inherited& inherited) {
  return inherited.queue.empty() ? mark_of(pod, inherited, keys().queue) : inherited.queue;
}

bool is_service(const Pod& pod) {
  const JobKind* kind = job_kind_named(pod.controller.kind.view());
  return kind == nullptr ? pod.controller.kind.view() == "ReplicaSet" : kind->suspend_in.empty();
}

}  // namespace muster
