// Priorities on jobs, holds, and queues that are paused or drain.

#include "job_scene.hpp"

namespace muster::testing {
namespace {

struct Controlled : JobScene {
  Controlled() {
    add(NodeOf("n", gpus(4)), QueueOf("lab"), QueueOf("a").under("lab"), QueueOf("b"));
  }

  void give_priority(const std::string& name, std::string_view priority) {
    Job changed = job(name);
    changed.controls.priority = Symbol{priority};
    add(changed);
    run();
  }
  void set_state(QueueMode mode) {
    add(QueueOf("lab").state(mode));
    run_for(2s);
  }
};

}  // namespace

TEST_CASE_FIXTURE(Controlled, "a priority moves a waiting job, whether or not it has pods") {
  submit(gang_job("running", 4, "a", "muster.scheduler/priority: '50',"));
  for (const char* name : {"first", "second", "third"}) {
    submit(gang_job(name, 4, "a"));
  }
  give_priority("third", "10");
  give_priority("first", "-1");
  CHECK(view("third").wait->place == 1);
  CHECK(view("first").wait->place == 3);
  complete("running");
  CHECK(running("third") == 4);
}

TEST_CASE_FIXTURE(Controlled, "a priority that is no number, or is too high, says so") {
  add(QueueOf("lab").with(&QueueSpec::max_priority, 10));
  submit(gang_job("running", 4, "a"));
  submit(gang_job("j", 4, "a"));
  for (const char* text : {"high", "", "1.5", "2000000000"}) {
    give_priority("j", text);
    CHECK(view("j").wait->refusal.rule == Rule::BadPriority);
  }
  give_priority("j", "11");
  CHECK(view("j").wait->refusal.rule == Rule::PriorityTooHigh);
  CHECK(running("running") == 4);
}

TEST_CASE_FIXTURE(Controlled, "a priority below zero raises nothing") {
  add(PodOf("p", gpus(1)).rank(-10).with(&Pod::controls, Controls{.priority = Symbol{"-1"}}));
  CHECK(explain("p").priority == -10);
}

TEST_CASE_FIXTURE(Controlled, "a plain pod evicts a job whose lower priority only Muster knows") {
  submit(gang_job("lowered", 4, "a", "muster.scheduler/priority: '-1',"));
  add(PodOf("p", gpus(4)).queue("a"));
  CHECK(filter("p").empty());
  run_for(3s);
  CHECK(placed("p") == Names{"p"});
}

TEST_CASE_FIXTURE(Controlled, "a waiting job moves to another queue with its label") {
  set_state(QueueMode::Paused);
  submit(gang_job("j", 4, "a"));
  Job moved = job("j");
  moved.marks = gang_job("j", 4, "b").marks;
  add(moved);
  run();
  CHECK(running("j") == 4);
}

TEST_CASE_FIXTURE(Controlled, "a held bare pod waits, and one that runs is not destroyed") {
  const Controls held{.hold = Symbol{"admin"}};
  add(PodOf("waits", gpus(1)).with(&Pod::controls, held),
      PodOf("runs", gpus(1)).on("n").with(&Pod::controls, held));
  run_for(1min);
  CHECK(placed() == Names{"runs"});
  CHECK(remedy(explain("waits").wait->refusal).starts_with("ask someone who may update Queues"));
  add(PodOf("waits", gpus(1)));
  CHECK(place("waits") == "n");
}

TEST_CASE_FIXTURE(Controlled, "a paused queue starts nothing below it, and holds nothing") {
  submit(gang_job("before", 2, "a"));
  submit(gang_job("large", 4, "a"));
  run_for(2min);
  set_state(QueueMode::Paused);
  submit(gang_job("after", 1, "a"));
  submit(gang_job("other", 2, "b"));
  CHECK(running("before") == 2);
  CHECK(running("other") == 2);
  CHECK(pods_of("after").empty());
  CHECK(queue("lab").status.message == "warning: it is paused");
  CHECK(reason_of(view("after").wait->refusal) == "queue lab is paused");
  complete("before");
  complete("other");
  CHECK(placed("large").empty());
  set_state(QueueMode::Open);
  CHECK(running("large") == 4);
}

TEST_CASE_FIXTURE(Controlled, "a gang that runs in a paused queue may replace a member") {
  submit(gang_job("j", 4, "a"));
  set_state(QueueMode::Paused);
  remove(pods_of("j").at(0).name);
  run();
  CHECK(running("j") == 4);
}

TEST_CASE_FIXTURE(Controlled, "a PodGroup with no pods gets no quota in a paused queue") {
  set_state(QueueMode::Paused);
  add(GroupOf("g", 2).queue("a").needing(gpus(2)).volcano());
  wait(1s);
  CHECK(group("g").inqueue.empty());
  set_state(QueueMode::Open);
  CHECK(!group("g").inqueue.empty());
}

TEST_CASE_FIXTURE(Controlled, "a draining queue stops its jobs, which run again when it opens") {
  submit(gang_job("gang", 2, "a"));
  submit(batch_job("sweep", 1, "labels: {muster.scheduler/queue: a},"));
  submit(gang_job("other", 1, "b"));
  add(PodOf("agent", {}).daemon("n").queue("a").on("n"), PodOf("bare", {}).queue("a").on("n"));
  SUBCASE("in one process") { set_state(QueueMode::Draining); }
  SUBCASE("while no Muster led") {
    core().set_leading(false, "", now());
    set_state(QueueMode::Draining);
    restart();
    run_for(2s);
  }
  CHECK(evicted == Names{"bare"});
  CHECK(job("gang").suspended_for.view() == "drain");
  CHECK(running("gang") + running("sweep") == 0);
  CHECK(running("other") == 1);
  CHECK(view("gang").wait->refusal.rule == Rule::QueueDraining);
  set_state(QueueMode::Open);
  CHECK(running("gang") + running("sweep") == 3);
}

}  // namespace muster::testing
