#include "scene.hpp"

namespace muster::testing {

namespace {

struct Pools : Scene {
  /// Each of these has one node, which three small pods fill.
  void add_pools(const Names& pools) {
    for (const std::string& pool : pools) {
      add(NodeOf(pool, gpus(3)).label("pool", pool), copies(PodOf(pool, gpus(1)).on(pool), 3));
    }
  }
  std::string kept_for(const std::string& name) {
    return explain(name).reservation.value_or(ReservationView{}).node.str();
  }
};

}  // namespace

TEST_CASE_FIXTURE(Pools, "each pool keeps room for one piece of starving work") {
  add_pools({"a", "b"});
  add(NodeOf("a2", gpus(3)).label("pool", "a"), PodOf("fills", gpus(3)).on("a2"),
      PodOf("big-a", gpus(3)).selecting("pool", "a").aged(3s),
      PodOf("next-a", gpus(2)).selecting("pool", "a").aged(2s),
      PodOf("big-b", gpus(3)).selecting("pool", "b"));
  wait(2min);
  CHECK(!kept_for("big-a").empty());
  CHECK(kept_for("next-a").empty());
  CHECK(kept_for("big-b") == "b");
  end("b-0");
  add(PodOf("small", gpus(1)).selecting("pool", "b"));
  CHECK(filter("small").empty());
}

TEST_CASE_FIXTURE(Pools,
                  "work that can go anywhere gets room kept outside other starving work's pools") {
  add_pools({"a", "b"});
  add(PodOf("big-a", gpus(3)).selecting("pool", "a").aged(3s), PodOf("any", gpus(3)).aged(2s),
      PodOf("later", gpus(2)));
  wait(2min);
  CHECK(kept_for("big-a") == "a");
  CHECK(kept_for("any") == "b");
  CHECK(kept_for("later").empty());
}

TEST_CASE_FIXTURE(Pools, "higher priority takes the turn in its own pool alone") {
  settings.evictions = Evictions::Off;
  add_pools({"a", "b"});
  add(PodOf("big-a", gpus(3)).selecting("pool", "a"),
      PodOf("big-b", gpus(3)).selecting("pool", "b"));
  wait(2min);
  add(PodOf("urgent", gpus(3)).selecting("pool", "b").rank(5));
  wait(2min);
  CHECK(kept_for("big-a") == "a");
  CHECK(kept_for("urgent") == "b");
  CHECK(kept_for("big-b").empty());
}

TEST_CASE_FIXTURE(Pools, "room is not kept where the work's own job runs") {
  add_pools({"b"});
  add(NodeOf("a", gpus(3)));
  SUBCASE("a sibling") {
    add(PodOf("own", gpus(2)).gang("g", 2).on("a"), PodOf("big", gpus(3)).gang("g", 2));
  }
  SUBCASE("its driver") {
    add(PodOf("own", gpus(2)).on("a"), PodOf("big", gpus(3)).owned("Pod", "own"));
  }
  wait(2min);
  CHECK(kept_for("big") == "b");
}

TEST_CASE_FIXTURE(Scene, "quota that is kept for starving work outlasts edits of queues") {
  add(NodeOf("n", gpus(16)), QueueOf("org").capped(gpus(4)), QueueOf("a").under("org"),
      QueueOf("b").under("org"), QueueOf("other"), PodOf("runs", gpus(2)).queue("a").on("n"),
      PodOf("big", gpus(4)).queue("a"));
  wait(2min);
  add(PodOf("small", gpus(1)).queue("b"));
  for (const Queue& edited :
       {QueueOf("other").capped(cores(1)), QueueOf("b").under("org").capped(gpus(3)),
        QueueOf("org").capped(gpus(4) + cores(9)), QueueOf("new").guaranteed(gpus(1))}) {
    add(edited);
    CHECK(filter("small").empty());
    CHECK(says(last_reason, "work that has waited long"));
  }
  add(QueueOf("a"));
  CHECK(filter("small") == Names{"n"});
}

TEST_CASE_FIXTURE(Scene,
                  "the oldest of like jobs does not hide one whose first members would fit") {
  const auto gang = [](const std::string& name, int first, int second) {
    return std::vector<Pod>{PodOf(name + "-0", gpus(first)).gang(name, 1).queue("q").rank(1),
                            PodOf(name + "-1", gpus(second)).gang(name, 1).queue("q").rank(1)};
  };
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(2)), gang("a", 4, 1), gang("b", 1, 4));
  CHECK(place("b-0") == "n");
}

TEST_CASE_FIXTURE(Scene, "like pods are told apart once one of their applications is exclusive") {
  add(NodeOf("n", gpus(4)), PodOf("fills", gpus(4)).on("n"),
      PodOf("other", gpus(1)).app("y").aged(1s), PodOf("own", gpus(1)).app("x"));
  filter("other");
  filter("own");
  add(PodOf("owner", gpus(0)).app("x").exclusive("app").on("n"));
  remove("fills");
  wait(1s);
  CHECK(woken() == Names{"own"});
}

TEST_CASE_FIXTURE(Scene, "a gated pod keeps its reason after an Event would have expired") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(1)), PodOf("p", gpus(2)).queue("q").gate());
  wait(5s);
  REQUIRE(seen<ExplainGate>().size() == 1);
  CHECK(says(seen<ExplainGate>().front().message, "can never have quota"));
  wait(55min);
  CHECK(seen<RecordEvent>().size() == 2);
}

}  // namespace muster::testing
