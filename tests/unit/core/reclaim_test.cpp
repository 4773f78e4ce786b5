// When a queue may take back what others have borrowed.

#include "borrowed.hpp"

namespace muster::testing {

TEST_CASE_FIXTURE(Borrowed,
                  "a queue reclaims at any priority, up to what it deserves, and only once") {
  add(copies(PodOf("b", gpus(1)).queue("b"), 3));
  wait(1s);
  CHECK(evicted == Names{"a-0", "a-1"});
  CHECK(says(events_of("a-0"), "for pod default/b-0 (reclaim)"));
  add(copies(borrower("again").on(""), 2));
  finish_terminations();
  CHECK(filter("again-0").empty());
  place_all();
  CHECK(preempt("again-0").uids.empty());
  wait(10min);
  CHECK(placed("b").size() == 2);
  CHECK(evicted.size() == 2);
}

TEST_CASE_FIXTURE(Borrowed, "nobody is evicted where reclaim is not allowed") {
  SUBCASE("not reclaimable") { add(QueueOf("a").with(&QueueSpec::reclaimable, false)); }
  SUBCASE("not above its share") { add(QueueOf("a").deserving(gpus(3))); }
  SUBCASE("below its guarantee") { add(QueueOf("a").deserving(gpus(0)).guaranteed(gpus(3))); }
  SUBCASE("beyond the claimant's share") { add(QueueOf("b").deserving(gpus(1))); }
  SUBCASE("its parent is within its share") {
    add(QueueOf("org").deserving(gpus(4)), QueueOf("a").under("org"));
  }

  SUBCASE("no queue") { add(copies(PodOf("a", gpus(1)).on("n"), 4)); }
  SUBCASE("a budget") { add(budget_for("keep", 1), copies(borrower().label("budget", "keep"), 4)); }
  SUBCASE("evictions are off") { settings.evictions = Evictions::Off; }
  SUBCASE("a stale cache") { core().set_stale(true, now()); }
  reclaim(2);
  CHECK(seen<EvictPod>().empty());
  CHECK(explain("b").eviction_plan.value().why_nobody.has_value());
}

TEST_CASE_FIXTURE(Borrowed, "preemptionPolicy Never evicts nobody") {
  add(PodOf("b", gpus(1)).queue("b").rank(99).with(&Pod::never_preempts, true));
  wait(5s);
  CHECK(preempt("b").uids.empty());
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Borrowed, "shares are judged on the short resources only") {
  add(NodeOf("n", gpus(4) + cores(8)), PodOf("b", gpus(1) + cores(4)).queue("b"));
  wait(1s);
  CHECK(evicted.size() == 1);
}

TEST_CASE_FIXTURE(Borrowed,
                  "a parent's quota is reclaimed from a sibling, though the nodes have room") {
  add(NodeOf("n", gpus(64)), QueueOf("org").capped(gpus(4)),
      QueueOf("a").under("org").deserving(gpus(2)), QueueOf("b").under("org").deserving(gpus(2)));
  SUBCASE("at once") {}
  SUBCASE("though the borrower's own backlog starves for it") {
    add(borrower("more").on(""));
    wait(2min);
  }
  reclaim(1);
  CHECK(evicted.size() == 1);
  CHECK(filter("b").empty());
  finish_terminations();
  CHECK(place("b") == "n");
}

TEST_CASE_FIXTURE(Scene, "reclaim is tried before priority") {
  add(NodeOf("n", gpus(2)), QueueOf("a"), QueueOf("b").deserving(gpus(2)),
      PodOf("own", gpus(1)).queue("b").on("n"),
      PodOf("borrower", gpus(1)).queue("a").rank(99).on("n"),
      gang_of(PodOf("g", gpus(1)).queue("b").rank(9), 1));
  wait(1s);
  CHECK(evicted == Names{"borrower"});
}

TEST_CASE_FIXTURE(Scene, "a small victim does not use up what a queue can give") {
  const auto borrower = [](const char* name, Amount size) {
    return PodOf(name, gpus(size)).queue("a").on("n");
  };
  add(QueueOf("b").deserving(gpus(6)));
  Names expected{"six"};
  SUBCASE("above its guarantee") {
    add(NodeOf("n", gpus(8)), QueueOf("a").guaranteed(gpus(2)), borrower("two", 2),
        borrower("six", 6));
  }
  SUBCASE("above its share") {
    add(NodeOf("n", gpus(8)), QueueOf("a").deserving(gpus(6)), borrower("two", 2),
        borrower("six", 6));
  }
  SUBCASE("where only a pair adds up") {
    add(NodeOf("n", gpus(13)), QueueOf("a").guaranteed(gpus(7)), borrower("two", 2),
        borrower("three", 3), borrower("three-more", 3), borrower("five", 5));
    expected = {"three", "three-more"};
  }
  add(PodOf("p", gpus(6)).queue("b"));
  wait(1s);
  CHECK(evicted == expected);
}

TEST_CASE_FIXTURE(Scene, "evictions do not go round in a circle, however slowly") {
  const auto borrower = [](const char* name) {
    return PodOf(name, gpus(2)).queue("a").rank(9).gang("borrower", 1).selecting("pool", "main");
  };
  add(NodeOf("n", gpus(2)).label("pool", "main"), NodeOf("side", gpus(2)), QueueOf("a"),
      QueueOf("b").deserving(gpus(2)), borrower("first").on("n"),
      PodOf("owed", gpus(2)).queue("b").selecting("pool", "main"));
  wait(1s);
  finish_terminations();
  REQUIRE(place("owed") == "n");
  add(borrower("again").with(&Pod::created, now()));
  wait(48h);
  // While this runs, queue b borrows. Once it had ended, `owed` would reclaim again.
  add(PodOf("brief", gpus(2)).queue("b").on("side"));
  wait(1min);
  CHECK(evicted == Names{"first"});
  CHECK(says(why_nobody("again"), "in a circle"));
}

}  // namespace muster::testing
