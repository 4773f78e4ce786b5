#include "scene.hpp"

namespace muster::testing {

TEST_CASE_FIXTURE(Scene, "gates open once the group is complete and its queue has room") {
  const auto second = gang_of(PodOf("second", gpus(1)).queue("q").gate(), 2);
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(3)),
      PodOf("first", gpus(2)).queue("q").on("n"), second[0]);
  wait(2s);
  CHECK(says(events_of("second-0"), "all 2 members"));
  add(second[1]);
  wait(1min);
  CHECK(seen<OpenGate>().empty());
  CHECK(says(events_of("second-1"), "queue q lacks quota for nvidia.com/gpu: request 2, limit 3"));
  CHECK(seen<RecordEvent>().size() == 3);  // one for each reason, however long it holds
  end("first");
  place_all();
  CHECK(placed("second").size() == 2);
}

TEST_CASE_FIXTURE(Scene,
                  "a gate needs quota and no node, and ungated pods that wait count as used") {
  add(NodeOf("n", gpus(1)), QueueOf("q").capped(gpus(8)), QueueOf("other").guaranteed(gpus(1)),
      copies(PodOf("p", gpus(4)).queue("q").gate(), 4),
      PodOf("hopeless", gpus(9)).queue("q").aged(1h));
  wait(5s);
  CHECK(seen<OpenGate>().size() == 2);
  CHECK(says(why("p-2"), "beside pods that wait for nodes"));
  remove("p-0");
  CHECK_FALSE(pod("p-2").gated);
  CHECK(pod("p-3").gated);
}

TEST_CASE_FIXTURE(Scene, "a pod that guarantees will never let in keeps no gate shut") {
  add(QueueOf("org").capped(gpus(10)), QueueOf("safe").under("org").guaranteed(gpus(6)),
      QueueOf("q").under("org"), PodOf("hopeless", gpus(8)).queue("q").aged(1h),
      PodOf("p", gpus(2)).queue("q").gate());
  wait(1s);
  CHECK_FALSE(pod("p").gated);
}

TEST_CASE_FIXTURE(Scene, "work that fits now is not held back by ungated pods that do not") {
  add(NodeOf("n", gpus(1)), QueueOf("q").capped(gpus(8)), PodOf("big", gpus(8)).queue("q"),
      PodOf("small", gpus(1)).queue("q").gate());
  place_all();
  CHECK(placed() == Names{"small"});
}

TEST_CASE_FIXTURE(Scene, "a node that joins goes to the ungated pod, and opens no second gate") {
  add(QueueOf("q").capped(gpus(8)), PodOf("first", gpus(8)).queue("q").gate());
  wait(1min);
  PodOf second = PodOf("second", gpus(8)).queue("q").gate();
  Duration until_the_scheduler_comes{};
  SUBCASE("the other is ahead in line") { second.limited("1m"); }
  SUBCASE("kube-scheduler is late for its first turn") { until_the_scheduler_comes = 8s; }
  add(second);
  wait(1s);
  add(NodeOf("n", gpus(8)));
  wait(until_the_scheduler_comes);
  CHECK(place("first") == "n");
  wait(1min);
  CHECK(seen<OpenGate>().size() == 1);
}

TEST_CASE_FIXTURE(Scene,
                  "a gated pod does not take the quota of one that kube-scheduler is placing") {
  add(NodeOf("n", gpus(16)), QueueOf("q").capped(gpus(8)), PodOf("first", gpus(8)).queue("q"));
  wait(1s);
  add(PodOf("second", gpus(8)).queue("q").gate());
  CHECK(place("first") == "n");
  CHECK(pod("second").gated);
}

TEST_CASE_FIXTURE(Scene, "an ungated pod that keeps missing its turn stops holding a gate shut") {
  add(QueueOf("q").capped(gpus(8)), copies(PodOf("p", gpus(8)).queue("q").gate(), 2));
  wait(1s);
  add(NodeOf("n", gpus(8)));
  wait(20s);
  CHECK_FALSE(pod("p-1").gated);
}

TEST_CASE_FIXTURE(Scene, "a gate is opened again until the watch shows it open") {
  writes_fail = true;
  add(PodOf("p", gpus(1)).gate());
  wait(1s);
  writes_fail = false;
  wait(2s);
  CHECK_FALSE(pod("p").gated);
}

TEST_CASE_FIXTURE(
    Scene, "a gated pod of higher priority displaces by itself, since the scheduler cannot") {
  add(NodeOf("n", gpus(2)), QueueOf("q").capped(gpus(4)), PodOf("low", gpus(2)).queue("q").on("n"),
      PodOf("waiting", gpus(2)).queue("q"), PodOf("high", gpus(2)).queue("q").rank(9).gate());
  wait(1s);
  CHECK(evicted == Names{"low"});
  finish_terminations();
  CHECK(place("high") == "n");
}

TEST_CASE_FIXTURE(Scene, "the webhook gates served pods that have a queue or a group and no node") {
  add(namespace_of("team", "q"));
  CHECK(core().mutation_of(PodOf("p", {}).in("team")).add_gate);
  CHECK(core().mutation_of(PodOf("p", {}).queue("typo")).add_gate);
  CHECK(core().mutation_of(PodOf("p", {}).group("g")).add_gate);
  CHECK_FALSE(core().mutation_of(PodOf("p", {})).add_gate);
  CHECK_FALSE(core().mutation_of(PodOf("p", {}).in("team").on("n")).add_gate);
  CHECK_FALSE(
      core().mutation_of(PodOf("p", {}).in("team").with(&Pod::scheduler, "other")).add_gate);
}

TEST_CASE_FIXTURE(Scene, "during a burst of Bindings, a reason is written every two seconds") {
  add(NodeOf("n", cores(8) + gpus(8)), QueueOf("q").capped(gpus(1)),
      PodOf("runs", gpus(1)).queue("q").on("n"));
  for (int i = 0; i < 30; ++i) {
    add(PodOf("gated" + std::to_string(i), gpus(1)).queue("q").gate());
  }
  for (int i = 0; i < 55; ++i) {
    add(PodOf("p" + std::to_string(i), {}));
    REQUIRE(place("p" + std::to_string(i)) == "n");
    wait(std::chrono::milliseconds{100});
  }
  CHECK(seen<ExplainGate>().size() == 2);
  wait(std::chrono::seconds{1});
  CHECK(seen<ExplainGate>().size() == 30);
}

}  // namespace muster::testing
