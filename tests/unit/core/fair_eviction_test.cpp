#include "scene.hpp"

namespace muster::testing {
namespace {

struct Running : Scene {
  Running() { core(); }
};

}  // namespace

TEST_CASE_FIXTURE(Running, "a guarantee protects only the jobs that fit inside it") {
  add(NodeOf("n", gpus(8)), QueueOf("a").deserving(gpus(2)).guaranteed(gpus(2)),
      QueueOf("b").deserving(gpus(8)));
  SUBCASE("one large job") {
    add(PodOf("hog", gpus(8)).queue("a").on("n"), PodOf("owed", gpus(6)).queue("b"));
    CHECK(evicted == Names{"hog"});
    finish_terminations();
    CHECK(place("owed") == "n");
  }
  SUBCASE("a small job beside it stays") {
    add(PodOf("hog", gpus(7)).queue("a").on("n"), PodOf("small", gpus(1)).queue("a").on("n"),
        PodOf("owed", gpus(6)).queue("b"));
    CHECK(evicted == Names{"hog"});
  }
  SUBCASE("nobody goes for work that the emptied guarantee would then refuse") {
    add(PodOf("hog", gpus(8)).queue("a").on("n"), PodOf("owed", gpus(7)).queue("b"));
    wait(1min);
    CHECK(evicted.empty());
  }
}

TEST_CASE_FIXTURE(Running,
                  "higher priority takes room that is reserved for work which awaits its victims") {
  add(NodeOf("n", cores(8)), PodOf("victim", cores(4)).on("n"),
      gang_of(PodOf("g", cores(4)).rank(10), 2));
  REQUIRE(evicted == Names{"victim"});
  add(PodOf("equal", cores(2)).rank(10));
  CHECK(filter("equal").empty());
  remove("equal");
  add(PodOf("critical", cores(2)).rank(2'000'000'000));
  CHECK(place("critical") == "n");
  CHECK(placed() == Names{"critical"});
}

TEST_CASE_FIXTURE(Running, "only the reservations that are in the way are taken") {
  add(NodeOf("a", gpus(2)), NodeOf("b", gpus(2)), PodOf("on-a", gpus(2)).on("a"),
      PodOf("on-b", gpus(2)).on("b"), gang_of(PodOf("g", gpus(2)).rank(1), 1),
      gang_of(PodOf("h", gpus(2)).rank(1), 1));
  add(gang_of(PodOf("urgent", gpus(2)).rank(2), 1));
  CHECK(group("urgent").reservations.size() == 1);
  CHECK(group("g").reservations.size() + group("h").reservations.size() == 1);
}

TEST_CASE_FIXTURE(Running, "higher priority takes quota that is reserved in the same way") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(2)),
      PodOf("victim", gpus(2)).queue("q").on("n"), PodOf("mid", gpus(2)).queue("q").rank(1));
  REQUIRE(evicted == Names{"victim"});
  add(PodOf("high", gpus(2)).queue("q").rank(2));
  finish_terminations();
  CHECK(filter("mid").empty());
  CHECK(place("high") == "n");
}

TEST_CASE_FIXTURE(Running,
                  "a pod that takes long to stop is counted on only if there is no quicker way") {
  add(NodeOf("a", gpus(8)), NodeOf("b", gpus(8)));
  Names expected{"other"};
  SUBCASE("one that is terminating") {
    add(PodOf("slow", gpus(8)).on("a").terminating(24h), PodOf("other", gpus(8)).on("b"));
  }
  SUBCASE("one that runs") {
    add(PodOf("slow", gpus(8)).on("a").grace(24h), PodOf("other", gpus(8)).on("b").rank(1));
  }
  SUBCASE("beside one that is less slow") {
    add(PodOf("slow", gpus(8)).on("a").terminating(24h),
        PodOf("other", gpus(8)).on("b").grace(10min));
  }
  SUBCASE("beside one that is slower") {
    add(PodOf("slow", gpus(8)).on("a").terminating(10min),
        PodOf("other", gpus(8)).on("b").grace(24h));
    expected = {};
  }
  SUBCASE("two minutes is soon enough") {
    add(PodOf("slow", gpus(8)).on("a").terminating(2min), PodOf("other", gpus(8)).on("b"));
    expected = {};
  }
  add(PodOf("lone", gpus(8)).rank(5));
  CHECK(preempt("lone", {}, Mode::DryRun).uids == expected);
  remove("lone");
  add(gang_of(PodOf("g", gpus(8)).rank(5), 1));
  CHECK(evicted == expected);
  CHECK(group("g").reservations.size() == 1);
}

TEST_CASE_FIXTURE(Running, "quota that a slow pod holds is not counted on either") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(2)),
      PodOf("slow", gpus(1)).queue("q").on("n").terminating(24h),
      PodOf("quick", gpus(1)).queue("q").on("n"), PodOf("urgent", gpus(1)).queue("q").rank(5));
  CHECK(evicted == Names{"quick"});
}

TEST_CASE_FIXTURE(Running, "work that awaits a slow pod takes a quicker way when one appears") {
  add(NodeOf("a", gpus(8)), PodOf("slow", gpus(8)).on("a").grace(24h),
      gang_of(PodOf("g", gpus(8)).rank(5), 1));
  wait(10s);
  REQUIRE(group("g").reservations.at(0).node.view() == "a");
  add(PodOf("quick", gpus(8)).on("b"), NodeOf("b", gpus(8)));
  wait(100s);
  CHECK(evicted == Names{"slow"});
  wait(30s);
  CHECK(evicted == Names{"quick", "slow"});
}

TEST_CASE_FIXTURE(
    Running, "the ban on futile evictions outlasts changes that do not help, and binds the verb") {
  add(NodeOf("a", gpus(2)).label("pool", "x"), PodOf("first", gpus(2)).on("a"),
      PodOf("p", gpus(2)).rank(5).selecting("pool", "x"));
  REQUIRE(preempt("p").uids == Names{"first"});
  remove("first");
  wait(61s);
  add(PodOf("second", gpus(2)).on("a"));
  for (const Node& node : {NodeOf("a", gpus(2)).label("pool", "x").label("note", "1"),
                           NodeOf("a", gpus(2)).label("pool", "x").cordoned(),
                           NodeOf("a", gpus(2)).label("pool", "x"), NodeOf("elsewhere", gpus(2))}) {
    add(node);
    wait(10s);
    CHECK(preempt("p", {"a"}).uids.empty());
    CHECK(says(last_reason, "went unused"));
  }
  add(PodOf("third", gpus(2)).on("b").rank(9), NodeOf("b", gpus(2)).label("pool", "x"));
  CHECK(preempt("p", {"a"}).uids == Names{"second"});
}

TEST_CASE_FIXTURE(Running, "the explanation names the disruption budget that is in the way") {
  std::int32_t allowed = 0;
  SUBCASE("it allows none") {}
  SUBCASE("it allows too few") { allowed = 1; }
  add(NodeOf("n", gpus(2)), budget_for("keep", allowed),
      copies(PodOf("low", gpus(1)).label("budget", "keep").on("n"), 2),
      gang_of(PodOf("g", gpus(2)).rank(5), 1));
  CHECK(evicted.empty());
  CHECK(says(why_nobody("g-0"), "PodDisruptionBudget default/keep"));
}

TEST_CASE_FIXTURE(Running, "a pod above maxPriority is refused by name, and evicts nobody") {
  add(NodeOf("n", gpus(2)), QueueOf("org").with(&QueueSpec::max_priority, 100),
      QueueOf("q").under("org"), PodOf("mate", gpus(2)).queue("q").on("n"),
      PodOf("greedy", gpus(2)).queue("q").rank(101),
      gang_of(PodOf("g", gpus(1)).queue("q").rank(101), 2));
  CHECK(filter("greedy").empty());
  CHECK(says(last_reason, "priority 101 is above the maxPriority 100 of queue org"));
  CHECK(preempt("greedy").uids.empty());
  wait(30s);
  CHECK(evicted.empty());
  add(QueueOf("org").with(&QueueSpec::max_priority, 101));
  CHECK(evicted == Names{"mate"});
}

}  // namespace muster::testing
