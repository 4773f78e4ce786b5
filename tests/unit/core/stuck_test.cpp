// A gang that holds room and cannot run lets go.

#include "job_scene.hpp"
#include "muster/views/overview.hpp"

namespace muster::testing {
namespace {

struct Stuck : JobScene {
  Stuck() { add(NodeOf("n", gpus(4)), QueueOf("a")); }
  void stall(const std::string& name) {
    Pod pulling = pod(placed(name + "-").at(0));
    pulling.stalled = true;
    add(pulling);
  }
  void start_stuck() {
    submit(gang_job("stuck", 4, "a"));
    stall("stuck");
  }
};

}  // namespace

TEST_CASE_FIXTURE(Stuck, "a stuck gang says so at once, and stays while stopping it helps nobody") {
  start_stuck();
  CHECK(views::state_of(view("stuck")) == views::JobState::Stuck);
  CHECK(says(describe(view("stuck").wait->refusal), "cannot pull its image"));
  run_for(1h);
  CHECK(running("stuck") == 4);
  CHECK(seen<ChangeJob>().empty());
}

TEST_CASE_FIXTURE(Stuck, "a stuck gang lets go after ten minutes if another job needs its room") {
  start_stuck();
  submit(gang_job("next", 4, "a"));
  run_for(9min);
  CHECK(running("next") == 0);
  run_for(90s);
  CHECK(running("next") == 4);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Stuck,
                  "a stuck gang starts again elsewhere, and backs off for longer each time") {
  start_stuck();
  add(NodeOf("spare", gpus(4)));
  for (const Duration pause : {1min, 2min}) {
    wait(10min + 1s);
    run_for(pause - 5s);
    CHECK(running("stuck") == 0);
    run_for(10s);
    REQUIRE(running("stuck") == 4);
    CHECK(pod(placed("stuck-").at(0)).node.view() == (pause == 1min ? "spare" : "n"));
    stall("stuck");
    restart();
  }
}

TEST_CASE_FIXTURE(Stuck, "a gang with a member on a dead node starts again elsewhere") {
  submit(gang_job("stuck", 4, "a"));
  add(NodeOf("spare", gpus(4)), NodeOf("n", gpus(4)).tainted("node.kubernetes.io/unreachable"));
  run_for(12min);
  CHECK(pod(placed("stuck-").at(3)).node.view() == "spare");
}

TEST_CASE_FIXTURE(Stuck, "an elastic gang that has its minimum is not stuck") {
  submit(gang_job("elastic", 4, "a", "muster.scheduler/min-member: '3', "));
  stall("elastic");
  submit(gang_job("next", 4, "a"));
  run_for(1h);
  CHECK(running("elastic") == 4);
  CHECK(views::state_of(view("elastic")) == views::JobState::Running);
}

TEST_CASE_FIXTURE(Stuck, "a stuck gang of bare pods is only reported, unless the flag is set") {
  SUBCASE("by default") {}
  SUBCASE("with the flag") { settings.stops_bare_gangs = true; }
  add(gang_of(PodOf("bare", gpus(2)).queue("a"), 2));
  place_all();
  stall("bare");
  submit(gang_job("next", 4, "a"));
  run_for(11min);
  CHECK(evicted.size() == (settings.stops_bare_gangs ? 2 : 0));
}

TEST_CASE_FIXTURE(Stuck,
                  "a stuck RayJob is suspended, with the submitter that is not in its gang") {
  submit(job_from(Kind::RayJob, "ray",
                  "{shutdownAfterJobFinishes: true, rayClusterSpec: {headGroupSpec: {template: " +
                      template_for(4) + "}}}"));
  make_pod("ray", "headgroup", "ray-head");
  add(PodOf("submitter", {}).owned("RayJob", "ray").on("n"));
  run();
  stall("ray");
  submit(gang_job("next", 4, "a"));
  wait(10min + 10s);
  CHECK(job("ray").suspended);
  CHECK(evicted.empty());
}

}  // namespace muster::testing
