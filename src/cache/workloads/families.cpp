#include "muster/cache/workloads/families.hpp"

#include <algorithm>
#include <utility>

#include "muster/model/names.hpp"

namespace muster {
namespace {

/// Some operators put objects between themselves and their pods that Muster need not read.
Owner nearest_owner_of(const Pod& pod) {
  static const Symbol leader_set{names::kLeaderSet};
  static const Symbol spark{names::kSparkApplication};
  const auto named = [](Kind kind, std::string_view name) {
    return Owner{.kind = Symbol{info_of(kind).name}, .name = Symbol{name}};
  };
  if (const Symbol* name = pod.controller.kind.view() == "StatefulSet"
                               ? find_label(*pod.labels, leader_set)
                               : nullptr) {
    return named(Kind::LeaderWorkerSet, name->view());
  }
  if (const Symbol* name = find_label(*pod.labels, spark)) {
    return named(Kind::SparkApplication, name->view());
  }
  const std::string_view deployment = deployment_of(pod);
  return deployment.empty() ? pod.controller : named(Kind::Deployment, deployment);
}

void add_pods_below(const Family& family, std::size_t depth, std::vector<Task*>& pods) {
  pods.insert(pods.end(), family.pods.begin(), family.pods.end());
  for (const Family* child : depth < Lineage::kDeepest ? family.children : std::vector<Family*>{}) {
    add_pods_below(*child, depth + 1, pods);
  }
}

}  // namespace

Symbol job_key(const Symbol& ns, std::string_view kind, std::string_view name) {
  return Symbol{ns.str().append("/").append(kind).append("/").append(name)};
}

std::string_view deployment_of(const Pod& pod) {
  static const Symbol template_hash{"pod-template-hash"};
  if (pod.controller.kind.view() != "ReplicaSet") {
    return {};
  }
  const std::string suffix = "-" + label_value(*pod.labels, template_hash).str();
  const std::string_view name = pod.controller.name.view();
  return suffix.size() > 1 && name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size())
                                                     : std::string_view{};
}

Family* Lineage::body() const {
  const auto found = std::find_if(families.rbegin(), families.rend(),
                                  [](const Family* family) { return !family->job->roles.empty(); });
  return found == families.rend() ? nullptr : *found;
}

Lineage lineage_from(Family* family, const Symbol& uid) {
  Lineage lineage;
  for (const Symbol* wanted = &uid;
       family != nullptr && lineage.families.size() < Lineage::kDeepest; family = family->parent) {
    if (family->job == nullptr || (!wanted->empty() && *wanted != family->job->uid)) {
      lineage.unread = std::ranges::count(family->absent, *wanted) == 0 ? family : nullptr;
      lineage.unread_uid = *wanted;
      break;
    }
    if (std::ranges::count(lineage.families, family) > 0) {
      break;
    }
    lineage.families.push_back(family);
    wanted = &family->job->controller.uid;
  }
  return lineage;
}

Lineage lineage_of(const Pod& pod, Family* family) {
  const bool is_controller =
      family != nullptr && info_of(family->kind).name == pod.controller.kind.view();
  return is_controller ? lineage_from(family, pod.controller.uid) : lineage_from(family);
}

std::vector<Task*> pods_below(const Family& family) {
  std::vector<Task*> pods;
  add_pods_below(family, 1, pods);
  return pods;
}

Family* Families::find(const Symbol& key) const {
  const auto found = families_.find(key);
  return found == families_.end() ? nullptr : found->second.get();
}

Family* Families::find(const Pod& pod) const {
  const Owner owner = nearest_owner_of(pod);
  return owner.kind.empty() ? nullptr : find(job_key(pod.ns, owner.kind.view(), owner.name.view()));
}

Family* Families::family_of(const Symbol& ns, const Owner& owner) {
  const JobKind* kind = job_kind_named(owner.kind.view());
  if (kind == nullptr || owner.name.empty()) {
    return nullptr;
  }
  const Symbol key = job_key(ns, owner.kind.view(), owner.name.view());
  std::unique_ptr<Family>& family = families_[key];
  if (!family) {
    family = std::make_unique<Family>(Family{.key = key, .kind = kind->kind});
  }
  doubtful_.push_back(key);
  return family.get();
}

Family& Families::family_of(const Job& job) {
  return *family_of(job.ns, {.kind = Symbol{info_of(job.kind).name}, .name = job.name});
}

void Families::set_job(Family& family, const Job* job) {
  family.job = job;
  Family* parent = job == nullptr ? nullptr : family_of(job->ns, job->controller);
  if (parent == family.parent) {
    return;
  }
  if (Family* before = std::exchange(family.parent, parent)) {
    std::erase(before->children, &family);
    doubtful_.push_back(before->key);
  }
  if (parent != nullptr) {
    parent->children.push_back(&family);
  }
}

void Families::join(Task& task) {
  task.family = family_of(task.pod.ns, nearest_owner_of(task.pod));
  if (task.family != nullptr) {
    task.family->pods.insert(task);
  }
}

void Families::leave(Task& task) {
  if (Family* family = std::exchange(task.family, nullptr)) {
    family->pods.erase(task);
    doubtful_.push_back(family->key);
  }
}

void Families::collect() {
  for (const Symbol& key : std::exchange(doubtful_, {})) {
    if (const Family* family = find(key); family != nullptr && family->job == nullptr &&
                                          family->pods.empty() && family->children.empty() &&
                                          family->pod_groups == 0) {
      families_.erase(key);
    }
  }
}

}  // namespace muster
