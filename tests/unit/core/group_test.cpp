#include "scene.hpp"

namespace muster::testing {

TEST_CASE_FIXTURE(Scene, "binds are held until the quorum has arrived") {
  add(NodeOf("a", gpus(2)), NodeOf("b", gpus(2)), GroupOf("g", 3),
      copies(PodOf("g", gpus(1)).group("g"), 3));
  CHECK(filter("g-0").size() == 1);
  place("g-0");
  place("g-1");
  CHECK(answers.empty());
  CHECK(group("g").phase == GroupPhase::Inqueue);
  place("g-2");
  CHECK(placed().size() == 3);
  CHECK(group("g").phase == GroupPhase::Running);
  CHECK(woken().empty());  // none of them was ever refused
}

TEST_CASE_FIXTURE(Scene, "a group that does not fit holds nothing, and says why") {
  add(NodeOf("n", gpus(4)), PodOf("old", gpus(2)).on("n"), gang_of(PodOf("g", gpus(1)), 3),
      gang_of(PodOf("huge", gpus(1)), 5), PodOf("small", gpus(2)));
  CHECK(filter("g-0").empty());
  CHECK(last_reason ==
        "muster: group default/g: does not fit the nodes now: request nvidia.com/gpu=3,pods=3");
  CHECK(says(why("huge-0"), "empty cluster"));
  CHECK(place("small") == "n");
}

TEST_CASE_FIXTURE(Scene,
                  "the last member releases those that were refused, even ahead of the watch") {
  const auto members = gang_of(PodOf("g", gpus(1)), 2);
  add(NodeOf("n", gpus(2)), members[0]);
  CHECK(filter("g-0").empty());
  CHECK(says(last_reason, "all 2 members"));
  CHECK(filter(members[1], {}, Mode::DryRun) == Names{"n"});
  CHECK(woken().empty());
  CHECK(filter(members[1]) == Names{"n"});
  CHECK(woken() == Names{"g-0"});
}

TEST_CASE_FIXTURE(Scene, "terminating pods and pods behind another gate are not members") {
  add(NodeOf("n", gpus(4)), PodOf("a", gpus(1)).gang("g", 2),
      PodOf("b", gpus(1)).gang("g", 2).terminating(),
      PodOf("c", gpus(1)).gang("g", 2).with(&Pod::gated_by_other, true));
  CHECK(filter("a").empty());
  add(PodOf("c", gpus(1)).gang("g", 2));
  CHECK(filter("a") == Names{"n"});
}

TEST_CASE_FIXTURE(Scene, "a group's size and queue must be stated well and alike") {
  add(NodeOf("n", gpus(8)), QueueOf("x"), QueueOf("y"), PodOf("unsized", {}).group("u"),
      PodOf("bad", {}).gang("b", 0), PodOf("s1", {}).gang("s", 1), PodOf("s2", {}).gang("s", 2),
      PodOf("q1", {}).gang("q", 2).queue("y"), PodOf("q2", {}).gang("q", 2).queue("x"));
  CHECK(says(why("unsized"), "size is unknown"));
  CHECK(says(why("bad"), "min-member is \"0\""));
  CHECK(says(why("s1"), "disagree on muster.scheduler/min-member: 1 and 2"));
  CHECK(says(why("q1"), "disagree on the queue: x and y"));
  add(GroupOf("s", 2), GroupOf("q", 2).queue("x"));  // a PodGroup overrides its pods
  place_all();
  CHECK(placed() == Names{"q1", "q2", "s1", "s2"});
}

TEST_CASE_FIXTURE(Scene,
                  "a plan honours selectors, taints, cordons, host ports and anti-affinity") {
  add(NodeOf("cordoned", gpus(8)).cordoned(), NodeOf("tainted", gpus(8)).tainted("x"),
      NodeOf("a", gpus(8)).label("zone", "1"), NodeOf("b", gpus(8)));
  const auto fits = [&](const PodOf& model, int size) {
    add(gang_of(model, size));
    return why(model.name + "-0").empty();
  };
  CHECK_FALSE(fits(PodOf("plain", gpus(6)), 3));
  CHECK_FALSE(fits(PodOf("zoned", gpus(6)).selecting("zone", "1"), 2));
  CHECK_FALSE(fits(PodOf("ports", {}).port(80), 3));
  CHECK_FALSE(fits(PodOf("apart", {}).avoiding(names::kGroupLabel, "apart"), 3));
  CHECK_FALSE(fits(PodOf("whole", gpus(7)).exclusive("node"), 3));
  CHECK(fits(PodOf("two", {}).port(80).avoiding(names::kGroupLabel, "two"), 2));
  CHECK(filter(PodOf("rival", {}).port(80), {"a", "b"}).empty());
}

TEST_CASE_FIXTURE(Scene, "members that differ do not miss a plain fit") {
  SUBCASE("the most constrained goes first") {
    add(NodeOf("a", gpus(3)).label("fast", "yes"), NodeOf("b", gpus(2)),
        PodOf("g0", gpus(2)).gang("g", 2),
        PodOf("g1", gpus(2)).gang("g", 2).selecting("fast", "yes"));
  }
  SUBCASE("spreading would strand room") {
    add(NodeOf("a", gpus(6)), NodeOf("b", gpus(6)), copies(PodOf("g-big", gpus(3)).gang("g", 5), 2),
        copies(PodOf("g-small", gpus(2)).gang("g", 5), 3));
  }
  SUBCASE("no greedy order finds it") {
    add(NodeOf("a", gpus(7)), NodeOf("b", gpus(7)), copies(PodOf("g-big", gpus(3)).gang("g", 6), 2),
        copies(PodOf("g-small", gpus(2)).gang("g", 6), 4));
  }
  SUBCASE("a spare member stands in for one that is too large") {
    add(NodeOf("a", gpus(2)), PodOf("g0", gpus(9)).gang("g", 2),
        copies(PodOf("g1", gpus(1)).gang("g", 2), 2));
  }
  place_all();
  CHECK(group("g").phase == GroupPhase::Running);
}

TEST_CASE_FIXTURE(
    Scene, "reservations are kept from everyone else, and rival groups never each hold a part") {
  add(NodeOf("n", gpus(3)), gang_of(PodOf("a", gpus(1)), 2), gang_of(PodOf("b", gpus(1)), 2));
  CHECK(group("a").reservations.size() == 2);
  CHECK(group("b").reservations.empty());
  CHECK(filter(PodOf("urgent", gpus(2)).rank(100)).empty());
  CHECK(says(last_reason, "reserved"));
}

TEST_CASE_FIXTURE(Scene, "a member whose node is not offered swaps, moves, or is nominated") {
  add(NodeOf("a", gpus(1)), NodeOf("b", gpus(1)), NodeOf("c", gpus(1)), NodeOf("full", gpus(0)),
      gang_of(PodOf("g", gpus(1)), 2));
  CHECK(filter("g-0", {"b", "c"}) == Names{"b"});
  CHECK(explain("g-1").reservation.value().node.view() == "a");
  CHECK(filter("g-1", {"c"}) == Names{"c"});
  CHECK(node("a").reserved.empty());
  CHECK(filter("g-1", {"full"}).empty());
  CHECK(pod("g-1").nominated_node.view() == "c");
}

TEST_CASE_FIXTURE(Scene, "a plan is redone when a reserved node is spoiled") {
  add(NodeOf("a", gpus(1)), NodeOf("b", gpus(1)), NodeOf("c", gpus(1)),
      gang_of(PodOf("g", gpus(1)), 2));
  CHECK(place("g-0") == "a");
  SUBCASE("cordoned") { add(NodeOf("a", gpus(1)).cordoned()); }
  SUBCASE("shrunk") { add(NodeOf("a", gpus(0))); }
  SUBCASE("deleted") { remove(Kind::Node, "a"); }
  SUBCASE("filled by another scheduler") { add(PodOf("foreign", gpus(1)).on("a")); }
  CHECK_FALSE(answers.at(1).empty());
  place_all();
  CHECK(pod("g-0").node.view() == "b");
  CHECK(pod("g-1").node.view() == "c");
}

TEST_CASE_FIXTURE(Scene,
                  "a hold that runs out frees everything, and the group backs off, doubling") {
  add(NodeOf("n", gpus(2)), QueueOf("q"), gang_of(PodOf("g", gpus(1)).queue("q"), 2));
  for (const Duration pause : {5s, 10s}) {
    const CallId call = bind("g-0", filter("g-0").at(0));
    wait(30s - 1ms);
    CHECK_FALSE(answers.contains(call));
    wait(1ms);
    CHECK(says(answers.at(call), "backs off"));
    CHECK(queue("q").status.used.empty());
    wait(pause - 1ms);
    CHECK(node("n").free[gpu()] == 2 * kDevice);
    wait(1ms);
    CHECK(group("g").reservations.size() == 2);
  }
}

TEST_CASE_FIXTURE(Scene, "a PodGroup sets the hold time, up to five minutes") {
  add(NodeOf("n", gpus(2)), GroupOf("short", 1).with(&GroupSpec::timeout, 7s),
      GroupOf("long", 1).with(&GroupSpec::timeout, 1h), PodOf("a", {}).group("short"),
      PodOf("b", {}).group("long"));
  CHECK(group("short").time_left == 7s);
  CHECK(group("long").time_left == 5min);
}

TEST_CASE_FIXTURE(Scene, "a fault during the hold leaks no reservation and no quota") {
  add(NodeOf("n", gpus(3)), QueueOf("q"), GroupOf("g", 3).queue("q").needing(gpus(3)),
      copies(PodOf("g", gpus(1)).group("g"), 3));
  place("g-0");
  filter("g-1");
  SUBCASE("the held member is deleted") { remove("g-0"); }
  SUBCASE("another member is deleted") { remove("g-2"); }
  SUBCASE("the PodGroup is deleted") { remove(Kind::PodGroup, "g"); }
  SUBCASE("the Queue is deleted") { remove(Kind::Queue, "q"); }
  SUBCASE("the limit is lowered") { add(QueueOf("q").capped(gpus(2))); }
  CHECK_FALSE(answers.at(1).empty());
  CHECK(node("n").free[gpu()] == 3 * kDevice);
  CHECK(group("g").allocated.empty());
  CHECK(group("g").inqueue.empty());
}

TEST_CASE_FIXTURE(Scene, "a bind whose caller hung up does not count towards the quorum") {
  add(NodeOf("n", gpus(2)), gang_of(PodOf("g", gpus(1)), 2));
  place("g-0");
  core().abandon_bind(1, now());
  place("g-1");
  CHECK(placed().empty());
  place("g-0");
  CHECK(placed().size() == 2);
}

TEST_CASE_FIXTURE(
    Scene,
    "a failed Binding keeps its reservation, and the group is rolled back only if time runs out") {
  add(NodeOf("n", gpus(2)), gang_of(PodOf("g", gpus(1)), 2));
  binding_results["g-1"] = BindingResult::Failed;
  place_all();
  CHECK(filter(PodOf("other", gpus(1))).empty());
  wait(29s);
  CHECK(evicted.empty());
  SUBCASE("the retry works") {
    binding_results.clear();
    place("g-1");
    wait(5min);
    CHECK(placed("g").size() == 2);
  }
  SUBCASE("it never does") {
    wait(2s);
    CHECK(evicted == Names{"g-0"});
    CHECK(says(events_of("g-0"), "rollback"));
  }
}

TEST_CASE_FIXTURE(Scene, "a group that shrank is never evicted for that") {
  add(NodeOf("n", gpus(2)), gang_of(PodOf("g", gpus(1)), 2));
  place_all();
  remove("g-0");
  wait(10min);
  CHECK(group("g").phase == GroupPhase::Running);
  restart();
  wait(10min);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Scene, "a half-bound group goes before all new work, each member alone") {
  add(NodeOf("n", gpus(2)),
      PodOf("older", gpus(1)).rank(5).aged(1h).with(&Pod::never_preempts, true),
      PodOf("g0", gpus(1)).gang("g", 3).on("n"), copies(PodOf("g1", gpus(1)).gang("g", 3), 2));
  CHECK(filter("older").empty());
  place_all();
  CHECK(placed() == Names{"g0", "g1-0"});
}

TEST_CASE_FIXTURE(Scene, "members beyond the minimum wait for the start, and are then ordinary") {
  settings.placement = Placement::Spread;

  add(NodeOf("a", gpus(4)), NodeOf("b", gpus(4)), copies(PodOf("g", gpus(1)).gang("g", 2), 3));
  CHECK(filter("g-2").empty());
  CHECK(says(last_reason, "beyond the first 2"));
  place("g-0");
  place("g-1");
  CHECK(woken() == Names{"g-2"});
  CHECK(filter("g-2").size() == 2);
}

TEST_CASE_FIXTURE(Scene,
                  "successes count while a member is on a node, and then a new quorum is needed") {
  add(NodeOf("n", gpus(8)), GroupOf("g", 2), copies(PodOf("old", gpus(1)).group("g"), 2));
  place_all();
  end("old-0");
  add(PodOf("more", gpus(1)).group("g"));
  CHECK(place("more") == "n");
  end("old-1");
  end("more");
  CHECK(group("g").phase == GroupPhase::Finished);
  add(PodOf("again", gpus(1)).group("g"));
  CHECK(filter("again").empty());
  CHECK(group("g").phase == GroupPhase::Pending);
}

TEST_CASE_FIXTURE(Scene, "phases are written back, and Volcano has no Failed") {
  add(NodeOf("n", gpus(2)), GroupOf("x", 1), GroupOf("v", 1).volcano(), PodOf("x", {}).group("x"),
      PodOf("v", {}).group("v"));
  const auto stored = [&](GroupApi api, std::string_view name) {
    wait(2s);
    return core().find_pod_group(api, Symbol{"default"}, Symbol{name})->status.phase;
  };
  CHECK(stored(GroupApi::SchedulerPlugins, "x") == GroupPhase::Inqueue);
  place_all();
  CHECK(stored(GroupApi::Volcano, "v") == GroupPhase::Running);
  end("x", PodPhase::Failed);
  end("v", PodPhase::Failed);
  CHECK(stored(GroupApi::SchedulerPlugins, "x") == GroupPhase::Failed);
  CHECK(stored(GroupApi::Volcano, "v") == GroupPhase::Finished);
}

TEST_CASE_FIXTURE(Scene, "a PodGroup with no pods is admitted on quota alone, for five minutes") {
  add(NodeOf("n", gpus(1)), QueueOf("q").capped(gpus(4)),
      PodOf("low", gpus(1)).queue("q").rank(-1).on("n"),
      GroupOf("a", 3).queue("q").needing(gpus(3)), GroupOf("b", 2).queue("q").needing(gpus(2)));
  wait(5min - 1ms);
  CHECK(group("a").phase == GroupPhase::Inqueue);
  CHECK(says(describe(group("b").wait.value().refusal), "queue q"));
  wait(1ms);
  CHECK(group("a").phase == GroupPhase::Pending);
  CHECK(group("b").phase == GroupPhase::Inqueue);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Scene, "a queue that is closed admits no PodGroup, even one with no pods") {
  add(QueueOf("q").capped(slots(0)), GroupOf("g", 2).queue("q").needing(gpus(1)));
  CHECK(group("g").phase == GroupPhase::Pending);
  CHECK(says(describe(group("g").wait.value().refusal), "pods"));
  add(QueueOf("q").capped(slots(2)));
  CHECK(group("g").phase == GroupPhase::Inqueue);
}

TEST_CASE_FIXTURE(Scene, "a half-bound group holds the quota of its missing members") {
  const auto member = [](const char* name) { return PodOf(name, gpus(2)).queue("q").gang("g", 2); };
  add(NodeOf("a", gpus(2)), NodeOf("b", gpus(1)), QueueOf("q").capped(gpus(4)),
      member("g-0").on("a"), member("g-1"), PodOf("small", gpus(1)).queue("q"));
  CHECK(queue("q").status.used[gpu()] == 4 * kDevice);
  CHECK(filter("small").empty());
  add(NodeOf("c", gpus(2)));
  CHECK(place("g-1") == "c");
}

TEST_CASE_FIXTURE(Scene, "a half-bound group gets each place that comes free, one after another") {
  add(NodeOf("n", gpus(3)), copies(PodOf("old", gpus(1)).on("n"), 2),
      PodOf("new", gpus(1)).aged(1h), PodOf("g0", gpus(1)).gang("g", 3).on("n"),
      copies(PodOf("g1", gpus(1)).gang("g", 3), 2));
  remove("old-0");
  remove("old-1");
  CHECK(filter("new").empty());
  place_all();
  CHECK(placed() == Names{"g0", "g1-0", "g1-1"});
}

TEST_CASE_FIXTURE(Scene,
                  "members whose reservations are the wrong way round for their volumes swap") {
  add(NodeOf("a", gpus(1)), NodeOf("b", gpus(1)), NodeOf("full", gpus(0)),
      gang_of(PodOf("g", gpus(1)), 2));
  CHECK(filter("g-0", {"full"}).empty());
  CHECK(filter("g-1", {"full"}).empty());
  CHECK(pod("g-1").nominated_node.view() == "b");
  SUBCASE("at once, if kube-scheduler offers a nominated node") {}
  SUBCASE("else after a failed hold, when they are woken with no nomination") {
    wait(35s);
    CHECK(group("g").reservations.size() == 2);
    CHECK(pod("g-1").nominated_node.empty());
  }
  CHECK(filter("g-0", {"b"}) == Names{"b"});
  CHECK(pod("g-1").nominated_node.view() != "b");
  CHECK(filter("g-1", {"a"}) == Names{"a"});
}

}  // namespace muster::testing
