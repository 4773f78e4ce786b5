// Evictions destroy as little as they can.

#include "scene.hpp"

namespace muster::testing {
namespace {

constexpr Duration kWeek = std::chrono::days{7};

PodOf running(const char* name, Amount size, const char* node, Duration age) {
  return PodOf(name, gpus(size)).ran(age).on(node);
}

PodOf urgent(Amount size) { return PodOf("urgent", gpus(size)).rank(9).gang("urgent", 1); }

struct Lenders : Scene {
  Lenders() { add(QueueOf("owner").deserving(gpus(8)), QueueOf("x"), QueueOf("y")); }
  void reclaim(Amount size) {
    add(PodOf("claim", gpus(size)).queue("owner"));
    core();
  }
};

}  // namespace

TEST_CASE_FIXTURE(Scene, "two jobs that have just begun go before one that has run for a week") {
  add(NodeOf("a", gpus(8)), NodeOf("b", gpus(8)), running("old", 8, "a", kWeek),
      running("new-0", 4, "b", 1h), running("new-1", 4, "b", 2h));
  SUBCASE("by the loop") {
    add(urgent(8));
    core();
    CHECK(evicted == Names{"new-0", "new-1"});
    CHECK(views::read_statistics(core(), now()).lost_hours.at({Symbol{}, "group"}) ==
          doctest::Approx(12));
  }
  SUBCASE("by the verb") {
    add(PodOf("urgent", gpus(8)).rank(9));
    CHECK(preempt("urgent").node == "b");
  }
  SUBCASE("in a dry run") {
    settings.evictions = Evictions::DryRun;
    add(urgent(8));
    core();
    CHECK(explain("urgent").eviction_plan->lost_hours == doctest::Approx(12));
    CHECK(says(events_of("new-0"), "the plan would lose 12.0 GPU-hours"));
  }
}

TEST_CASE_FIXTURE(Scene, "priority comes before lost work, and ten minutes count for nothing") {
  add(NodeOf("a", gpus(8)), NodeOf("b", gpus(8)), running("new-0", 4, "b", 1h),
      running("new-1", 4, "b", 1h));
  SUBCASE("a lower priority") { add(running("one", 8, "a", kWeek).rank(-1)); }
  SUBCASE("nearly the same age") { add(running("one", 8, "a", 69min)); }
  add(urgent(8));
  core();
  CHECK(evicted == Names{"one"});
}

TEST_CASE_FIXTURE(Scene, "a gang loses the work of all its pods") {
  add(NodeOf("a", gpus(8)), NodeOf("b", gpus(32)), running("lone", 4, "a", 3h),
      running("g-0", 4, "a", 1h).gang("g", 2), running("g-1", 32, "b", 1h).gang("g", 2),
      urgent(4).selecting("kubernetes.io/hostname", "a"));
  core();
  CHECK(evicted == Names{"lone"});
}

TEST_CASE_FIXTURE(Scene, "the rack that loses least is cleared") {
  add(NodeOf("a0", gpus(2)).label("rack", "a"), NodeOf("a1", gpus(2)).label("rack", "a"),
      NodeOf("b0", gpus(2)).label("rack", "b"), NodeOf("b1", gpus(2)).label("rack", "b"),
      running("old-0", 2, "a0", kWeek), running("old-1", 2, "a1", 1h),
      copies(running("new", 1, "b0", 2h), 2), copies(running("newer", 1, "b1", 1h), 2),
      gang_of(PodOf("urgent", gpus(2)).rank(9).within("rack"), 2));
  core();
  CHECK(evicted == Names{"new-0", "new-1", "newer-0", "newer-1"});
}

TEST_CASE_FIXTURE(Scene,
                  "in a cluster too large to compare every node, the newest is still found") {
  for (int i = 0; i < 600; ++i) {
    const std::string name = "n" + std::to_string(i);
    add(NodeOf(name, gpus(1)),
        running(name.c_str(), 1, name.c_str(), i == 555 ? Duration{1h} : kWeek));
  }
  add(urgent(1));
  core();
  CHECK(evicted == Names{"n555"});
}

TEST_CASE_FIXTURE(Scene, "a pod that is tied to its node goes by the other keys alone") {
  add(NodeOf("n", gpus(3) + cores(1)), running("old", 1, "n", kWeek),
      PodOf("new", gpus(2) + cores(1)).ran(1h).on("n"),
      PodOf("agent", gpus(1)).rank(9).daemon("n"));
  CHECK(preempt("agent").uids == Names{"old"});
}

TEST_CASE_FIXTURE(Lenders, "reclaim takes the newest borrower, although another would lose less") {
  add(NodeOf("n", gpus(5)), running("large", 4, "n", 1h).queue("x"),
      running("small", 1, "n", 2h).queue("y"));
  reclaim(1);
  CHECK(evicted == Names{"large"});
}

TEST_CASE_FIXTURE(Lenders, "a job that is mostly within its queue's share counts as older") {
  add(NodeOf("n", gpus(9)), QueueOf("x").deserving(gpus(8)),
      running("large", 8, "n", 1h).queue("x"), running("small", 1, "n", 2h).queue("x"));
  reclaim(1);
  CHECK(evicted == Names{"small"});
}

TEST_CASE_FIXTURE(Lenders, "a gang that is far larger than what is reclaimed counts as older") {
  add(NodeOf("n", gpus(9)), gang_of(running("g", 1, "n", 1h).queue("x"), 8),
      running("small", 1, "n", 2h).queue("y"));
  reclaim(1);
  CHECK(evicted == Names{"small"});
}

TEST_CASE_FIXTURE(Lenders, "a checkpoint reorders victims only within its own queue") {
  PodOf saved =
      running("saved", 4, "a", kWeek).queue("x").with(&Pod::checkpointed_at, kStart - 1min);
  PodOf other = running("other", 4, "a", 5h).queue("x");
  std::string victim = "other";
  SUBCASE("on one node") { victim = "saved"; }
  SUBCASE("on two") { other.on("b"), victim = "saved"; }
  SUBCASE("another queue, on one node") { other.labels = {}, other.queue("y"); }
  SUBCASE("another queue, on two") { other.labels = {}, other.queue("y").on("b"); }
  SUBCASE("in the future") { saved.checkpointed_at = kStart + 1h; }
  const bool apart = other.node != saved.node;
  add(NodeOf("a", gpus(apart ? 4 : 8)), NodeOf("b", gpus(apart ? 4 : 0)), saved, other);
  reclaim(4);
  CHECK(evicted == Names{victim});
}

TEST_CASE_FIXTURE(Lenders, "one plan takes some victims by priority and some by reclaim") {
  add(NodeOf("n", gpus(8)), running("borrower", 4, "n", 1h).queue("x").rank(9));
  bool may = true;
  SUBCASE("its own queue's") { add(running("low", 4, "n", 1h).queue("owner").rank(-1)); }
  SUBCASE("one with no queue") { add(running("low", 4, "n", 1h).rank(-1)); }
  SUBCASE("none of its own priority") {
    add(running("low", 4, "n", 1h).queue("owner")), may = false;
  }
  reclaim(8);
  CHECK(evicted == (may ? Names{"borrower", "low"} : Names{}));
  CHECK(says(events_of("low"), "(priority)") == may);
  CHECK(says(events_of("borrower"), "(reclaim)") == may);
}

TEST_CASE_FIXTURE(Lenders, "what a queue deserves is not lent while its job has waited for it") {
  add(NodeOf("a", gpus(8)).label("pool", "a"), NodeOf("b", gpus(4)),
      running("own", 4, "a", 1h).queue("owner"));
  PodOf waiting = PodOf("waiting", gpus(8)).queue("owner");
  PodOf guest = PodOf("guest", gpus(4)).queue("x");
  add(running("first", 4, "a", 1h).queue("y"));
  bool lent = true;
  SUBCASE("it could use the same nodes") { lent = false; }
  SUBCASE("enough is left") { add(NodeOf("c", gpus(4)), NodeOf("d", gpus(4))); }
  SUBCASE("it wants other nodes") { guest.selecting("kubernetes.io/hostname", "b"); }
  SUBCASE("it cannot run") { waiting.selecting("pool", "none"); }
  add(waiting);
  wait(2min);
  add(guest);
  CHECK(place("guest").empty() != lent);
  remove("waiting");
  wait(1s);
  place_all();
  CHECK(placed("guest").size() == 1);
}

TEST_CASE_FIXTURE(Scene, "two queues each wait for the other's sake for three days at most") {
  add(NodeOf("n", gpus(16)), PodOf("first", gpus(4)).on("n"));
  for (const char* team : {"a", "b"}) {
    add(QueueOf(team).deserving(gpus(8)), running(team, 6, "n", 1h).queue(team),
        PodOf(std::string{"next-"} + team, gpus(4)).queue(team).gate());
  }
  wait(2min);
  remove("first");
  place_all();
  wait(71h + 59min);
  place_all();
  CHECK(placed("next").empty());
  wait(1min + 2s);
  place_all();
  CHECK(placed("next").size() == 1);
}

TEST_CASE_FIXTURE(Scene,
                  "of many jobs that all differ, the first that fit get the room that comes free") {
  settings.starvation_after = 24h;
  add(NodeOf("n", gpus(4) + cores(64)), PodOf("first", gpus(4)).on("n"));
  for (int i = 0; i < 60; ++i) {
    const Resources size =
        gpus(i == 57 ? 1 : 3) + Resources{{.name = cpu_resource(), .amount = 1000 + i}};
    add(PodOf("j" + std::to_string(100 + i), size).aged(1h - (i * 1s)).queue("q").gate());
  }
  add(QueueOf("q").capped(gpus(4)));
  core();
  remove("first");
  place_all();
  CHECK(placed() == Names{"j100", "j157"});
}

}  // namespace muster::testing
