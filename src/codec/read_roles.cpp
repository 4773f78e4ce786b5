// One adapter for each kind of job: which pods it makes, and in what stages.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>

#include "muster/model/names.hpp"
#include "read.hpp"

namespace muster::codec {
namespace {

constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";
constexpr std::string_view kJobSetExclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology";

std::int32_t count_or(const Field& field, std::int32_t otherwise) {
  return field ? read_count(field) : otherwise;
}

std::optional<std::int32_t> count_if_set(const Field& field) {
  return field ? std::optional{read_count(field)} : std::nullopt;
}

/// `between` is what an object between the job and its pods says.
Role& add_role(Job& job, std::string_view name, const Field& pod_template, const std::string& path,
               Marks between = {}) {
  Role role{.name = Symbol{name}, .path = Symbol{path}};
  Pod pod = pod_template ? read_pod(pod_template, job.ns.view()) : Pod{};
  pod.ns = job.ns;
  if (!name.empty()) {
    set_label(pod, job_kind_of(job.kind)->role_label, name);
  }
  const Marks own = read_marks(pod_template["metadata"]);
  between.gang = own.gang ? own.gang : between.gang;
  if (const auto& text = own.min_member ? own.min_member : between.min_member) {
    std::from_chars(text->view().begin(), text->view().end(), role.minimum.emplace(0));
  }
  role.has_group_label =
      pod_template["metadata"]["labels"][names::kGroupLabel] || !pod.group_annotation.empty();
  role.marks = Rare{std::move(between)};
  role.priority_class = pod_template["spec"]["priorityClassName"].symbol();
  role.pod = pod_template ? Rare{std::move(pod)} : Rare<Pod>{};
  return job.roles.emplace_back(std::move(role));
}

void size_as_job(const Field& spec, Role& role) {
  const std::int32_t parallelism = count_or(spec["parallelism"], 1);
  role.width = std::min(parallelism, count_or(spec["completions"], parallelism));
  role.index_label = Symbol{spec["completionMode"].text() == "Indexed" ? kCompletionIndex : ""};
}

void read_job_set(const Field& object, Job& job) {
  const Field spec = object["spec"];
  const bool in_order = spec["startupPolicy"]["startupPolicyOrder"].text() == "InOrder";
  for (const Field& replicated : spec["replicatedJobs"].items()) {
    const Field child = replicated["template"];
    const auto noted = [&](std::string_view key) {
      const Field own = child["metadata"]["annotations"][key];
      return own ? own : object["metadata"]["annotations"][key];
    };
    Role sized;
    size_as_job(child["spec"], sized);
    Marks marks = read_marks(child["metadata"]);
    // Its webhook refuses a Job's other pods until the first is bound, and then sends them there.
    const bool exclusive =
        noted(kJobSetExclusive) && !noted("alpha.jobset.sigs.k8s.io/node-selector");
    if (exclusive) {
      marks.topology =
          Rare{Topology{.required = noted(kJobSetExclusive).symbol(),
                        .segment_size = Symbol{std::to_string(std::max(sized.width, 1))}}};
    }
    const std::size_t position = job.roles.size();
    Role& role =
        add_role(job, replicated["name"].text(), child["spec"]["template"],
                 "/spec/replicatedJobs/" + std::to_string(position) + "/template/spec/template",
                 std::move(marks));
    size_as_job(child["spec"], role);
    role.replicas = count_or(replicated["replicas"], 1);
    role.first_later = in_order && position > 0 ? 0 : exclusive ? 1 : Role::kNoneLater;
    for (const Field& need : replicated["dependsOn"].items()) {
      const auto earlier = std::ranges::find(job.roles, need["name"].symbol(), &Role::name);
      if (need["status"].text() == "Complete") {
        role.after.push_back(need["name"].symbol());
      } else if (earlier != job.roles.end() && &*earlier != &role) {
        role.first_later = 0;
        role.after.insert(role.after.end(), earlier->after.begin(), earlier->after.end());
      }
    }
    std::ranges::sort(role.after);
    role.after.erase(std::ranges::unique(role.after).begin(), role.after.end());
  }
}

void read_leader_worker_set(const Field& object, Job& job) {
  const std::string path = "/spec/leaderWorkerTemplate/";
  const Field group = object["spec"]["leaderWorkerTemplate"];
  const Field exclusive =
      object["metadata"]["annotations"]["leaderworkerset.sigs.k8s.io/exclusive-topology"];
  const Marks marks{.topology = Rare{Topology{
                        .required = exclusive ? std::optional{exclusive.symbol()} : std::nullopt}}};
  const std::string leader = group["leaderTemplate"] ? "leaderTemplate" : "workerTemplate";
  add_role(job, "0", group[leader], path + leader, marks);
  Role& workers = add_role(job, "", group["workerTemplate"], path + "workerTemplate", marks);
  workers.width = std::max(count_or(group["size"], 1) - 1, 0);
  workers.index_label = Symbol{job_kind_of(job.kind)->role_label};
  workers.first_index = 1;
  if (exclusive || object["spec"]["startupPolicy"].text() == "LeaderReady") {
    workers.first_later = 0;
  }
}

void read_kubeflow_job(const Field& spec, const std::string& key, Job& job) {
  for (const auto& [type, replica] : spec[key].members()) {
    const std::string name = boost::to_lower_copy(std::string{type});
    if (name != "master" && name != "worker" && name != "launcher") {
      continue;
    }
    Role& role = add_role(job, name, replica["template"],
                          "/spec/" + key + "/" + std::string{type} + "/template");
    role.width = count_or(replica["replicas"], 1);
    if (name == "launcher") {
      role.first_later =
          spec["launcherCreationPolicy"].text() == "WaitForWorkersReady" ? 0 : Role::kNoneLater;
    } else if (job.kind == Kind::PyTorchJob) {
      role.index_label = Symbol{"training.kubeflow.org/replica-index"};
    }
    if (name == "worker" && !role.minimum) {
      role.minimum = count_if_set(spec["elasticPolicy"]["minReplicas"]);
    }
  }
  job.minimum = count_if_set(spec["runPolicy"]["schedulingPolicy"]["minAvailable"]);
}

void read_ray_cluster(const Field& spec, const std::string& path, Job& job) {
  if (!spec) {
    return;
  }
  add_role(job, "headgroup", spec["headGroupSpec"]["template"], path + "/headGroupSpec/template");
  for (const Field& group : spec["workerGroupSpecs"].items()) {
    Role& role =
        add_role(job, group["groupName"].text(), group["template"],
                 fmt::format("{}/workerGroupSpecs/{}/template", path, job.roles.size() - 1));
    const std::int32_t least = read_count(group["minReplicas"]);
    const std::int32_t asked = std::min(std::max(read_count(group["replicas"]), least),
                                        count_or(group["maxReplicas"], INT32_MAX));
    role.replicas = group["suspend"].boolean()                  ? 0
                    : spec["enableInTreeAutoscaling"].boolean() ? least
                                                                : asked;
    role.width = std::max(count_or(group["numOfHosts"], 1), 1);
  }
}

/// The running driver makes the executors, so only it is planned ahead, and only by its cores.
void read_spark_application(const Field& spec, Job& job) {
  Pod driver{.ns = job.ns};
  const Field scheduler =
      spec["driver"]["schedulerName"] ? spec["driver"]["schedulerName"] : spec["batchScheduler"];
  driver.scheduler = Symbol{scheduler ? scheduler.text() : names::kDefaultScheduler};
  driver.labels = Rare{read_labels(spec["driver"]["labels"])};
  set_request(driver, pods_resource(), 1);
  set_request(driver, cpu_resource(),
              to_amount(cpu_resource(),
                        spec["driver"]["cores"] ? spec["driver"]["cores"].quantity() : Quantity{},
                        Rounding::Up));
  set_label(driver, job_kind_of(job.kind)->role_label, "driver");
  job.roles.push_back({.name = Symbol{"driver"}, .pod = Rare{std::move(driver)}});
}

}  // namespace

void read_roles(const Field& object, Job& job) {
  const Field spec = object["spec"];
  if (job.kind == Kind::Job) {
    size_as_job(spec, add_role(job, "", spec["template"], "/spec/template"));
  } else if (job.kind == Kind::JobSet) {
    read_job_set(object, job);
  } else if (job.kind == Kind::LeaderWorkerSet) {
    read_leader_worker_set(object, job);
  } else if (job.kind == Kind::PyTorchJob || job.kind == Kind::MpiJob) {
    read_kubeflow_job(spec, job.kind == Kind::MpiJob ? "mpiReplicaSpecs" : "pytorchReplicaSpecs",
                      job);
  } else if (job.kind == Kind::RayCluster) {
    read_ray_cluster(spec, "/spec", job);
  } else if (job.kind == Kind::RayJob) {
    read_ray_cluster(spec["rayClusterSpec"], "/spec/rayClusterSpec", job);
    job.can_be_suspended &= spec["shutdownAfterJobFinishes"].boolean() && !job.roles.empty();
  } else if (job.kind == Kind::SparkApplication) {
    read_spark_application(spec, job);
  } else if (job.is_service()) {
    Role& role = add_role(job, "", spec["template"], "/spec/template");
    role.width = count_or(spec["replicas"], 1);
    if (job.kind == Kind::StatefulSet && spec["podManagementPolicy"].text() != "Parallel") {
      role.first_later = 1;
    }
  }
}

}  // namespace muster::codec
