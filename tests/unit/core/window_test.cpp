// Whom a Reservation keeps off its nodes, and whom it stops.

#include "job_scene.hpp"

namespace muster::testing {
namespace {

constexpr std::chrono::days kDay{1};

std::string limit(const std::string& text) { return "muster.scheduler/time-limit: " + text + ","; }

struct OneNodeOfFour : JobScene {
  OneNodeOfFour() { add(NodeOf("n", gpus(4)), QueueOf("a"), QueueOf("b")); }
};

struct TwoNodesOfFour : OneNodeOfFour {
  TwoNodesOfFour() { add(NodeOf("other", gpus(4))); }
  [[nodiscard]] std::string node_of(const std::string& name) const {
    return pods_of(name).at(0).node.str();
  }
};

}  // namespace

TEST_CASE_FIXTURE(OneNodeOfFour, "before a window, only what ends in time starts") {
  add(ReservationOf("works", 1h, 2h));
  const auto passes = [&](const Pod& pod) { return !filter(pod, {}, Mode::DryRun).empty(); };
  CHECK(passes(PodOf("p", gpus(1)).limited("1h")));
  CHECK(!passes(PodOf("p", gpus(1)).limited("61m")));
  CHECK(last_reason == "muster: nodes are kept by Reservation works from START until END");
  CHECK(!passes(PodOf("p", gpus(1))));
  CHECK(passes(PodOf("p", gpus(1)).owned("ReplicaSet", "web")));
  CHECK(passes(PodOf("p", gpus(1)).rank(2'000'000'000)));
  wait(1h);
  CHECK(!passes(PodOf("p", gpus(1)).limited("1s")));
  CHECK(!passes(PodOf("p", gpus(1)).owned("ReplicaSet", "web")));
  CHECK(!passes(PodOf("p", gpus(1)).rank(2'000'000'000)));
  CHECK(passes(PodOf("p", gpus(1)).daemon("n")));
  wait(1h);
  CHECK(passes(PodOf("p", gpus(1))));
}

TEST_CASE_FIXTURE(OneNodeOfFour, "no limit counts as seven days") {
  add(ReservationOf("works", 7 * kDay + 5s, 8 * kDay));
  submit(gang_job("early", 2, "a"));
  wait(5s);
  submit(gang_job("late", 2, "a"));
  CHECK(running("early") == 2);
  CHECK(running("late") == 0);
}

TEST_CASE_FIXTURE(OneNodeOfFour, "a job that waits for a window says so, and starts at its end") {
  add(ReservationOf("works", 1h, 2h));
  submit(gang_job("long", 4, "a"));
  SUBCASE("in one process") {}
  SUBCASE("after a restart") { restart(); }
  CHECK(view("long").wait->refusal.rule == Rule::NodeReserved);
  CHECK(view("long").wait->expected_start == kStart + 2h);
  CHECK(says(why(pods_of("long").at(0).name), "Reservation works"));
  wait(kStart + 2h - now());
  run();
  CHECK(running("long") == 4);
}

TEST_CASE_FIXTURE(OneNodeOfFour, "a pod that filter refused is woken when the window goes") {
  add(ReservationOf("works", 1h, 2h), PodOf("p", gpus(1)));
  CHECK(filter("p").empty());
  actions.clear();
  SUBCASE("it is deleted") { remove(Kind::Reservation, "works"); }
  SUBCASE("it is moved") { add(ReservationOf("works", 9 * kDay, 10 * kDay)); }
  SUBCASE("it ends") { wait(2h); }
  wait(1s);
  CHECK(std::ranges::count(woken(), "p") > 0);
  CHECK(place("p") == "n");
}

TEST_CASE_FIXTURE(OneNodeOfFour, "a node that joins is in the window at once") {
  add(ReservationOf("works", 0s, 1h));
  add(NodeOf("new", gpus(4)));
  CHECK(filter(PodOf("p", gpus(1))).empty());
}

TEST_CASE_FIXTURE(OneNodeOfFour, "a job that a window shuts out blocks nobody") {
  SUBCASE("it lacks nodes") {}
  SUBCASE("it lacks quota") { add(QueueOf("a").capped(gpus(4))); }
  add(ReservationOf("works", 7 * kDay + 1h, 8 * kDay));
  submit(gang_job("running", 2, "a"));
  submit(gang_job("large", 4, "a"));
  run_for(2min);
  submit(gang_job("short", 2, "a", limit("3h")));
  REQUIRE(running("short") == 0);
  wait(1h);
  run();
  CHECK(running("short") == 2);
}

TEST_CASE_FIXTURE(OneNodeOfFour, "nobody is evicted for a job that could not start in time") {
  submit(gang_job("victim", 4, "a"));
  add(ReservationOf("works", 1h, 2h));
  submit(gang_job("urgent", 4, "a", limit("59m") + "muster.scheduler/priority: '9',"));
  CHECK(running("victim") == 4);
  submit(gang_job("shorter", 4, "a", limit("50m") + "muster.scheduler/priority: '9',"));
  CHECK(running("shorter") == 4);
}

TEST_CASE_FIXTURE(TwoNodesOfFour,
                  "a queue has its reserved nodes to itself, and goes there first") {
  add(QueueOf("team"), QueueOf("b").under("team"),
      ReservationOf("paper", 0s, 1h).only("other").queue("team"));
  submit(gang_job("guest", 1, "b"));
  submit(gang_job("outsider", 4, "a"));
  submit(gang_job("next", 1, "a"));
  CHECK(node_of("guest") == "other");
  CHECK(node_of("outsider") == "n");
  CHECK(running("next") == 0);
  run_for(1h);
  CHECK(running("next") == 1);
  CHECK(running("guest") == 1);
}

TEST_CASE_FIXTURE(TwoNodesOfFour, "room that is kept for an outsider does not hold a guest back") {
  add(ReservationOf("paper", 0s, 1h).only("other").queue("b"));
  submit(gang_job("first", 4, "a", limit("5h")));
  submit(gang_job("outsider", 4, "a", limit("5h")));
  run_for(2min);
  REQUIRE(view("outsider").wait->expected_start == kStart + 1h);
  submit(gang_job("guest", 4, "b"));
  CHECK(running("guest") == 4);
}

TEST_CASE_FIXTURE(TwoNodesOfFour, "a guest may borrow although another queue waits for its share") {
  add(QueueOf("a").deserving(gpus(8)), ReservationOf("paper", 0s, 1h).only("other").queue("b"));
  submit(gang_job("first", 4, "a"));
  submit(gang_job("owed", 4, "a"));
  run_for(2min);
  submit(gang_job("guest", 4, "b"));
  CHECK(running("guest") == 4);
}

TEST_CASE_FIXTURE(TwoNodesOfFour, "evict stops a gang whole at the start, and it waits again") {
  submit(gang_job("wide", 8, "a"));
  add(ReservationOf("works", 1h, 2h).only("n").evicting());
  wait(kStart + 1h - now());
  run();
  REQUIRE(running("wide") == 8);
  SUBCASE("in one process") {}
  SUBCASE("after a restart") { restart(); }
  run_for(3s);
  CHECK(running("wide") == 0);
  CHECK(evicted.empty());
  CHECK(view("wide").eviction->cause == "reservation");
  run_for(1h);
  CHECK(running("wide") == 8);
}

TEST_CASE_FIXTURE(TwoNodesOfFour, "of a sweep, evict takes only the pods on its nodes") {
  submit(batch_job("sweep", 8, "labels: {muster.scheduler/queue: a},"));
  add(ReservationOf("works", 0s, 1h).only("n").evicting());
  run_for(3s);
  CHECK(evicted.size() == 4);
  CHECK(running("sweep") == 4);
}

TEST_CASE_FIXTURE(OneNodeOfFour, "evict spares guests and DaemonSets") {
  add(PodOf("agent", {}).daemon("n").on("n"), PodOf("guest", gpus(1)).queue("b").on("n"),
      PodOf("outsider", gpus(1)).queue("a").on("n"));
  add(ReservationOf("paper", 0s, 1h).queue("b").evicting());
  wait(3s);
  CHECK(evicted == Names{"outsider"});
  CHECK(says(events_of("outsider"), "for Reservation paper (reservation)"));
}

TEST_CASE_FIXTURE(OneNodeOfFour, "without evict, only a job past its limit goes, and it is held") {
  submit(gang_job("hung", 1, "a", limit("10m")));
  submit(gang_job("later", 1, "a", limit("90m")));
  submit(gang_job("endless", 1, "a"));
  add(ReservationOf("works", 1h, 2h));
  run_for(59min);
  REQUIRE(running("hung") == 1);
  run_for(2min);
  CHECK(job("hung").is_held());
  CHECK(running("later") == 1);
  run_for(31min);
  CHECK(job("later").is_held());
  CHECK(running("endless") == 1);
}

TEST_CASE_FIXTURE(Scene, "a window evicts nobody on a doubt") {
  Duration lead{};
  bool stale = false;
  int allowed = 1;
  SUBCASE("this clock is ahead") { lead = 10min; }
  SUBCASE("the cache is stale") { stale = true; }
  SUBCASE("a budget forbids it") { allowed = 0; }
  add(NodeOf("n", gpus(4)), budget_for("kept", allowed), ReservationOf("works", 1h, 2h).evicting());
  for (Pod member : gang_of(PodOf("p", gpus(1)).on("n").label("budget", "kept"), 2)) {
    member.ready = member.name == "p-0";
    add(member);
  }
  core().set_clock_lead(lead);
  core().set_stale(stale, now());
  wait(69min);
  CHECK(evicted.empty());
  core().set_stale(false, now());
  add(budget_for("kept", 1));
  wait(2min);
  CHECK(evicted.size() == 2);
}

TEST_CASE_FIXTURE(Scene, "a window stops nothing unless evictions are on") {
  std::size_t events = 0;
  SUBCASE("off") { settings.evictions = Evictions::Off; }
  SUBCASE("dry-run") {
    settings.evictions = Evictions::DryRun;
    events = 1;
  }
  add(NodeOf("n", gpus(4)), PodOf("p", gpus(1)).on("n"), ReservationOf("works", 0s, 1h).evicting());
  wait(10min);
  CHECK(seen<EvictPod>().empty());
  CHECK(seen<RecordEvent>().size() == events);
}

TEST_CASE_FIXTURE(OneNodeOfFour, "a guest's expected start counts on what its window evicts") {
  submit(gang_job("endless", 4, "a"));
  add(ReservationOf("paper", 1h, 2h).queue("b").evicting());
  submit(gang_job("guest", 4, "b"));
  CHECK(view("guest").wait->expected_start == kStart + 1h);
  run_for(61min);
  CHECK(running("guest") == 4);
}

TEST_CASE_FIXTURE(OneNodeOfFour, "a gang's replacement needs only what is left of its limit") {
  submit(gang_job("j", 2, "a", limit("1h")));
  add(ReservationOf("works", 61min, 2h));
  wait(30min);
  remove(pods_of("j").at(0).name);
  run();
  CHECK(running("j") == 2);
}

}  // namespace muster::testing
