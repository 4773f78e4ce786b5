// A gang that loses a node keeps its retries.

#include "job_scene.hpp"
#include "muster/views/overview.hpp"

namespace muster::testing {
namespace {

/// A gang of two pods, on the nodes `a` and `b`.
struct TwoHosts : JobScene {
  void start(const std::string& spec = "", const std::string& annotations = "") {
    add(NodeOf("a", gpus(1)), NodeOf("b", gpus(1)), QueueOf("q"));
    submit(gang_job("train", 2, "q", annotations, spec));
    for (const Pod& each : pods_of("train")) {
      (each.node.view() == "a" ? lost : survivor) = each.name;
    }
    add(NodeOf("spare", gpus(1)));
    wait(1h);
  }
  void fail_node(const std::string& how = "unreachable") {
    add(NodeOf("a", gpus(1)).tainted("node.kubernetes.io/" + how));
  }
  /// As Kubernetes does when the pod's toleration has run out. It stays, terminating.
  void delete_lost() {
    wait(5min);
    Pod going = pod(lost);
    going.deletion = now() + 30s;
    going.disrupted = true;
    add(going);
  }

  std::string lost;
  std::string survivor;
};

}  // namespace

TEST_CASE_FIXTURE(TwoHosts, "a Job does not count the pod that a failed node takes from its gang") {
  start();
  SUBCASE("unreachable") { fail_node(); }
  SUBCASE("not ready") { fail_node("not-ready"); }
  SUBCASE("deleted") { remove(Kind::Node, "a"); }
  CHECK(pod(lost).untracked);
  restart();
  wait(10s);
  CHECK(pod(lost).untracked);
  CHECK_FALSE(pod(survivor).untracked);
  CHECK(seen<UntrackPod>().size() == 1);
}

TEST_CASE_FIXTURE(TwoHosts, "a gang's pod keeps its finalizer unless Muster is to excuse it") {
  std::string how = "unreachable";
  std::string spec;
  SUBCASE("its node is only cordoned") { how = "unschedulable"; }
  SUBCASE("evictions are off") { settings.evictions = Evictions::Off; }
  SUBCASE("its Job has a rule of its own") {
    spec =
        "podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: "
        "DisruptionTarget}]}]},";
  }
  start(spec);
  fail_node(how);
  CHECK(seen<UntrackPod>().empty());
}

TEST_CASE_FIXTURE(TwoHosts, "a pod gets its finalizer back when it runs on or succeeds after all") {
  start();
  fail_node("not-ready");
  REQUIRE(pod(lost).untracked);
  SUBCASE("its node is back") { add(NodeOf("a", gpus(1))); }
  SUBCASE("its node came back while Muster was down") {
    writes_fail = true;
    add(NodeOf("a", gpus(1)));
    REQUIRE(pod(lost).untracked);
    writes_fail = false;
    restart();
  }
  SUBCASE("it succeeds") { end(lost); }
  SUBCASE("it succeeded while Muster was down") {
    writes_fail = true;
    end(lost);
    writes_fail = false;
    restart();
  }
  CHECK_FALSE(pod(lost).untracked);
}

TEST_CASE_FIXTURE(TwoHosts, "a pod that its node's reboot has killed is not counted") {
  start("backoffLimit: 0,");
  fail_node();
  Pod silent = pod(lost);
  silent.ready = false;
  add(silent, NodeOf("a", gpus(1)));
  end(lost, PodPhase::Failed);
  CHECK(pod(lost).untracked);
  CHECK(job("train").suspended);
}

TEST_CASE_FIXTURE(TwoHosts, "a whole restart that is refused is tried again, for two minutes") {
  start("backoffLimit: 0,");
  fail_node();
  dry_run_results[survivor] = EvictionResult::Failed;
  delete_lost();
  make_pod("train", "", "train-new");
  place_all();
  REQUIRE(running("train") == 2);
  bool in_time = true;
  SUBCASE("the refusal ends soon") { wait(10s); }
  SUBCASE("the gang has run on since") {
    wait(3min);
    in_time = false;
  }
  dry_run_results.clear();
  wait(1min);
  CHECK(seen<ChangeJob>().empty() == !in_time);
}

TEST_CASE_FIXTURE(TwoHosts, "a gang with no retries starts again whole once it has lost a pod") {
  start("backoffLimit: 0,");
  fail_node();
  wait(4min);
  CHECK_FALSE(job("train").suspended);
  SUBCASE("Kubernetes deletes the pod") { delete_lost(); }
  SUBCASE("the Node is deleted, and its pods with it") {
    remove(Kind::Node, "a");
    remove(lost);
  }
  CHECK(job("train").suspended);
  run_for(2min);
  CHECK(running("train") == 2);
  CHECK(std::ranges::count(placed(), survivor) == 0);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(TwoHosts, "a gang that can do without a pod is not stopped for losing it") {
  SUBCASE("it has retries") { start(); }
  SUBCASE("it has its minimum") { start("backoffLimit: 0,", "muster.scheduler/min-member: '1', "); }
  fail_node();
  delete_lost();
  make_pod("train", "", "train-new");
  place_all();
  wait(1h);
  CHECK(placed() == Names{survivor, "train-new"});
  CHECK(seen<ChangeJob>().empty());
}

TEST_CASE_FIXTURE(TwoHosts,
                  "a gang whose lost pod is never replaced stays stuck until its room is needed") {
  start(
      "podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: "
      "DisruptionTarget}]}]},");
  fail_node();
  delete_lost();
  wait(4min);
  CHECK(views::state_of(view("train")) == views::JobState::Stuck);
  CHECK(says(describe(view("train").wait->refusal), "is on a node that is unreachable"));
  wait(1h);
  CHECK_FALSE(job("train").suspended);
  add(gang_of(PodOf("next", gpus(1)).queue("q"), 2));
  wait(10s);
  CHECK(job("train").suspended);
}

TEST_CASE_FIXTURE(TwoHosts, "a gang with a member on a deleted node is stuck") {
  start();
  remove(Kind::Node, "a");
  CHECK(views::state_of(view("train")) == views::JobState::Stuck);
  CHECK(says(describe(view("train").wait->refusal), "is on a node that is gone"));
}

}  // namespace muster::testing
