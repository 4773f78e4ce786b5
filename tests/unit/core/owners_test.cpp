// Gangs, queues and limits come from the objects that own pods.

#include "job_scene.hpp"

namespace muster::testing {
namespace {

Label label_of(std::string_view key, int value) {
  return {.key = Symbol{key}, .value = Symbol{std::to_string(value)}};
}

std::string replicated(const std::string& name, int replicas, int width,
                       const std::string& more = "") {
  return "{" + more + " name: " + name + ", replicas: " + std::to_string(replicas) +
         ", template: {spec: {completionMode: Indexed, parallelism: " + std::to_string(width) +
         ", completions: " + std::to_string(width) + ", template: " + template_for(1) + "}}}";
}

struct Owners : JobScene {
  /// One of a JobSet's Jobs, and these of its pods.
  Job make_child(const std::string& set, const std::string& role, int index, int width) {
    Job child = batch_job(set + "-" + role + "-" + std::to_string(index), width,
                          "ownerReferences: [{kind: JobSet, name: " + set + ", uid: " + set +
                              ", controller: true}], labels: "
                              "{jobset.sigs.k8s.io/replicatedjob-name: " +
                              role + "},");
    add(child);
    return child;
  }
  void make_pods(const Job& child, int index, int from, int to) {
    for (int i = from; i < to; ++i) {
      make_pod(child.controller.name.str(), child.role.view(),
               child.name.str() + "-" + std::to_string(i),
               {label_of(names::kJobIndex, index),
                label_of("batch.kubernetes.io/job-completion-index", i)},
               &child);
    }
    place_all();
  }
  void add_filler(int size) {
    add(PodOf("filler", gpus(size)).queue("a").gate());
    place_all();
  }
};

}  // namespace

TEST_CASE_FIXTURE(Owners, "a Job is a gang only if it says so, and its template's word wins") {
  add(NodeOf("n", gpus(2)), QueueOf("a"));
  const auto with = [](const std::string& own, const std::string& of_template) {
    return job_from(Kind::Job, "j",
                    "{parallelism: 3, template: " +
                        template_for(1, "{annotations: {" + of_template + "}}") + "}",
                    "annotations: {" + own + "},");
  };
  std::size_t started = 0;
  SUBCASE("silent") { submit(with("", "")), started = 2; }
  SUBCASE("a gang") { submit(with("muster.scheduler/gang: 'true'", "")); }
  SUBCASE("overruled") {
    submit(with("muster.scheduler/gang: 'true'", "muster.scheduler/gang: 'false'"));
    started = 2;
  }
  SUBCASE("mistyped") {
    submit(with("muster.scheduler/gang: 'yes'", ""));
    CHECK(says(why(pods_of("j").at(0).name), "must be true or false"));
  }
  CHECK(running("j") == started);
}

TEST_CASE_FIXTURE(Owners, "the job's own queue label wins over its template's") {
  add(NodeOf("n", gpus(2)), QueueOf("a"), QueueOf("b"));
  submit(job_from(Kind::Job, "j",
                  "{template: " + template_for(1, "{labels: {muster.scheduler/queue: b}}") + "}",
                  "labels: {muster.scheduler/queue: a},"));
  CHECK(view("j").queue.view() == "a");
}

TEST_CASE_FIXTURE(Owners, "a pod waits until its owner has been read, or is known not to exist") {
  add(NodeOf("n", gpus(2)));
  core().begin_list(Kind::Job);
  core().end_list(Kind::Job, now());
  writes_fail = true;
  add(PodOf("p", gpus(1)).owned("Job", "late"));
  CHECK(filter("p").empty());
  CHECK(says(why("p"), "is not cached yet"));
  writes_fail = false;
  wait(2s);
  CHECK(place("p") == "n");
}

TEST_CASE_FIXTURE(Owners, "room is kept for a stage that waits for another to be ready") {
  add(NodeOf("n", gpus(4)), QueueOf("a"));
  submit(job_from(Kind::JobSet, "s",
                  "{replicatedJobs: [" + replicated("head", 1, 1) + ", " +
                      replicated("work", 1, 3, "dependsOn: [{name: head, status: Ready}],") +
                      "]}"));
  make_pods(make_child("s", "head", 0, 1), 0, 0, 1);
  REQUIRE(running("s") == 1);
  SUBCASE("in one process") {}
  SUBCASE("after a restart") { restart(); }
  add_filler(1);
  run_for(20min);
  CHECK(placed("filler").empty());
  make_pods(make_child("s", "work", 0, 3), 0, 0, 3);
  CHECK(running("s") == 4);
}

TEST_CASE_FIXTURE(Owners, "a first stage does not start unless the later ones fit") {
  add(NodeOf("n", gpus(4)), QueueOf("a"));
  add_filler(1);
  submit(job_from(Kind::JobSet, "s",
                  "{startupPolicy: {startupPolicyOrder: InOrder}, replicatedJobs: [" +
                      replicated("head", 1, 1) + ", " + replicated("work", 1, 3) + "]}"));
  make_pods(make_child("s", "head", 0, 1), 0, 0, 1);
  CHECK(running("s") == 0);
  remove("filler");
  place_all();
  CHECK(running("s") == 1);
}

TEST_CASE_FIXTURE(Owners, "stages that run one after another are planned one at a time") {
  add(NodeOf("n", gpus(4)));
  submit(job_from(Kind::JobSet, "s",
                  "{replicatedJobs: [" + replicated("load", 1, 3) + ", " +
                      replicated("train", 1, 4, "dependsOn: [{name: load, status: Complete}],") +
                      "]}"));
  make_pods(make_child("s", "load", 0, 3), 0, 0, 3);
  CHECK(running("s-load") == 3);
  complete("s-load-0");
  const Job train = make_child("s", "train", 0, 4);
  make_pods(train, 0, 0, 3);
  CHECK(running("s-train") == 0);
  make_pods(train, 0, 3, 4);
  CHECK(running("s-train") == 4);
}

TEST_CASE_FIXTURE(Owners,
                  "under exclusive-topology each Job's first pod starts, in a rack for all") {
  for (const char* name : {"a0", "a1", "b0", "b1"}) {
    add(NodeOf(name, gpus(1)).label("rack", std::string{name[0]}));
  }
  submit(job_from(Kind::JobSet, "s", "{replicatedJobs: [" + replicated("w", 2, 2) + "]}",
                  "annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack},"));
  const std::array children{make_child("s", "w", 0, 2), make_child("s", "w", 1, 2)};
  make_pods(children[0], 0, 0, 1);
  make_pods(children[1], 1, 0, 1);
  REQUIRE(running("s") == 2);
  make_pods(children[1], 1, 1, 2);
  make_pods(children[0], 0, 1, 2);
  REQUIRE(running("s") == 4);
  CHECK(pod("s-w-0-0").node.view().front() == pod("s-w-0-1").node.view().front());
}

TEST_CASE_FIXTURE(Owners, "each pod set has its own minimum") {
  add(NodeOf("n", gpus(3)));
  submit(job_from(Kind::PyTorchJob, "t",
                  "{elasticPolicy: {minReplicas: 2}, pytorchReplicaSpecs: {Master: {template: " +
                      template_for(1) + "}, Worker: {replicas: 4, template: " + template_for(1) +
                      "}}}"));
  for (int i = 0; i < 4; ++i) {
    make_pod("t", "worker", "t-worker-" + std::to_string(i));
  }
  place_all();
  CHECK(running("t") == 0);
  make_pod("t", "master", "t-z-master");
  run();
  CHECK(running("t-z") == 1);
  CHECK(running("t-worker") == 2);
}

TEST_CASE_FIXTURE(Owners, "a queue's default limit spares services, and its maximum does not") {
  QueueOf team = QueueOf("a").under("all").timed(&QueueSpec::default_time_limit, "1m");
  QueueOf top{"all"};
  bool is_limited = false;
  SUBCASE("a default") {}
  SUBCASE("a maximum") { top.timed(&QueueSpec::max_time_limit, "5m"), is_limited = true; }
  SUBCASE("a maximum that is lifted") {
    top.timed(&QueueSpec::max_time_limit, "5m");
    team.spec.max_time_limit = {.length = kNoLimit, .text = Symbol{"none"}};
  }
  add(NodeOf("n", gpus(1)), top, team);
  const Job service = job_from(
      Kind::StatefulSet, "web", "{template: " + template_for(1) + "}",
      "labels: {muster.scheduler/queue: a}, annotations: {muster.scheduler/gang: 'false'},");
  CHECK(core().mutation_of(service).warning.empty() != is_limited);
  submit(service);
  make_pod("web", "", "web-0");
  place_all();
  add_filler(1);
  run_for(10min);

  CHECK(evicted.size() == (is_limited ? 1 : 0));
}

TEST_CASE_FIXTURE(Owners, "a deadline above the queue's maximum counts as that") {
  add(NodeOf("n", gpus(1)), QueueOf("a").timed(&QueueSpec::max_time_limit, "5m"));
  submit(gang_job("j", 1, "a", "", "activeDeadlineSeconds: 3600,"));
  CHECK(view("j").limit_ends_at == now() + 5min);
}

}  // namespace muster::testing
