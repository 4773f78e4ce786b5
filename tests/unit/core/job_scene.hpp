#pragma once

#include "scene.hpp"

namespace muster::testing {

/// A pod template, as YAML.
std::string template_for(int gpu_count, const std::string& metadata = "{}");
/// An object from its kind and the rest of its YAML. Its UID is its name.
Job job_from(Kind kind, const std::string& name, const std::string& spec,
             const std::string& metadata = "");
/// Of pods with one GPU each. `spec` and `metadata` end with a comma.
Job batch_job(const std::string& name, int pods, const std::string& metadata = "",
              const std::string& spec = "");
inline Job gang_job(const std::string& name, int pods, const std::string& queue,
                    const std::string& annotations = "", const std::string& spec = "") {
  return batch_job(name, pods,
                   "labels: {muster.scheduler/queue: " + queue + "}, annotations: {" + annotations +
                       "muster.scheduler/gang: 'true'},",
                   spec);
}

/// A scene with Muster's webhook, and a controller for batch Jobs. A test plays any other operator.
class JobScene : public Scene {
 public:
  /// Through the webhook. The controller then runs.
  void submit(Job job);
  /// Lets the controller, the kubelets and kube-scheduler work until nothing changes.
  void run();
  void run_for(Duration time);
  void complete(const std::string& name);
  /// Creates a pod of the role, as the job's operator would. A child's name makes that its owner.
  void make_pod(const std::string& job_name, std::string_view role, const std::string& name,
                const Labels& labels = {}, const Job* child = nullptr);

  Job job(const std::string& name) { return *core().find_job(Symbol{name}); }
  void hold(const std::string& name, std::string_view why);
  [[nodiscard]] std::size_t running(const std::string& name) const {
    return placed(name + "-").size();
  }
  [[nodiscard]] std::vector<Pod> pods_of(const std::string& name) const;
  JobView view(const std::string& name);

 private:
  bool reconcile(const Job& controlled);

  Names controlled_;
  int made_ = 0;
};

}  // namespace muster::testing
