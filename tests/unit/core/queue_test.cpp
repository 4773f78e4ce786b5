#include "scene.hpp"

namespace muster::testing {

TEST_CASE_FIXTURE(Scene, "quota adds up across pods in flight, never across one pod's nodes") {
  settings.placement = Placement::Spread;

  add(NodeOf("a", gpus(8)), NodeOf("b", gpus(8)), NodeOf("c", gpus(8)),
      QueueOf("q").capped(gpus(4)));
  CHECK(filter(PodOf("first", gpus(5)).queue("q")).empty());
  CHECK(says(last_reason, "can never"));
  CHECK(filter(PodOf("p0", gpus(2)).queue("q")).size() == 3);
  CHECK(filter(PodOf("p1", gpus(2)).queue("q").daemon("a")).size() == 3);
  CHECK(filter(PodOf("p2", gpus(1)).queue("q")).empty());
  CHECK(last_reason == "muster: queue q lacks quota for nvidia.com/gpu: request 1, limit 4");
}

TEST_CASE_FIXTURE(Scene,
                  "an absent limit is none, zero is nothing, and only requested resources count") {
  add(NodeOf("n", gpus(8) + cores(8)), QueueOf("q").capped(gpus(0)),
      QueueOf("closed").capped(slots(0)), PodOf("over", gpus(1)).queue("q").on("n"));
  CHECK(filter(PodOf("cpu", cores(8)).queue("q")) == Names{"n"});
  CHECK(filter(PodOf("gpu", gpus(1)).queue("q")).empty());
  CHECK(filter(PodOf("any", {}).queue("closed")).empty());
  wait(1min);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Scene, "a Binding task is counted once at every level") {
  add(NodeOf("n", gpus(64)), QueueOf("org").capped(gpus(5)), QueueOf("q").under("org"),
      GroupOf("g", 4).queue("q").needing(gpus(4)), copies(PodOf("g", gpus(1)).group("g"), 4));
  for (const char* member : {"g-0", "g-1", "g-2"}) {
    place(member);
  }
  for (const char* level : {"q", "org"}) {
    CHECK(queue(level).status.allocated[gpu()] == 3 * kDevice);
    CHECK(queue(level).status.inqueue[gpu()] == kDevice);
  }
  CHECK(queue("q").headroom == gpus(1));
  CHECK(filter(PodOf("b", gpus(1)).queue("q")) == Names{"n"});
  CHECK(filter(PodOf("c", gpus(1)).queue("q")).empty());
  CHECK(says(last_reason, "queue org"));
}

TEST_CASE_FIXTURE(
    Scene, "a driver keeps quota for executors that do not exist yet, less those that succeeded") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(4)),
      GroupOf("spark", 1).queue("q").needing(gpus(4)), PodOf("driver", gpus(1)).group("spark"));
  place_all();
  CHECK(filter(PodOf("other", gpus(1)).queue("q")).empty());
  add(copies(PodOf("executor", gpus(1)).group("spark"), 4));
  place_all();
  CHECK(placed("executor").size() == 3);
  remove("executor-3");
  end("executor-0");
  remove("executor-0");
  remove("executor-1");
  CHECK(queue("q").status.used[gpu()] == 3 * kDevice);
  end("driver");
  end("executor-2");
  CHECK(queue("q").status.used.empty());
}

TEST_CASE_FIXTURE(Scene, "a running group keeps quota for a member's replacement") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(2)),
      gang_of(PodOf("g", gpus(1)).queue("q"), 2));
  place_all();
  add(PodOf("rival", gpus(1)).queue("q"));
  remove("g-0");
  CHECK(filter("rival").empty());
  add(PodOf("g-2", gpus(1)).queue("q").gang("g", 2));
  CHECK(place("g-2") == "n");
}

TEST_CASE_FIXTURE(Scene, "raising minResources after the start is no way past a limit") {
  add(NodeOf("n", gpus(8)), GroupOf("g", 1).queue("q"), PodOf("a", gpus(1)).group("g"));
  SUBCASE("its own") { add(QueueOf("q").capped(gpus(2))); }
  SUBCASE("another's guarantee") { add(QueueOf("q"), QueueOf("safe").guaranteed(gpus(6))); }
  place_all();
  add(GroupOf("g", 1).queue("q").needing(gpus(8)), copies(PodOf("more", gpus(1)).group("g"), 3));
  place_all();
  CHECK(placed().size() == 2);
}

TEST_CASE_FIXTURE(Scene, "an idle guarantee is never lent") {
  const auto most_for = [&](const char* name) { return gpus_in(queue(name).headroom); };
  SUBCASE("under a parent") {
    add(NodeOf("n", gpus(64)), QueueOf("org").capped(gpus(8)), QueueOf("team").under("org"),
        QueueOf("safe").under("team").guaranteed(gpus(3)), QueueOf("q").under("org"));
  }
  SUBCASE("in the cluster") {
    add(NodeOf("n", gpus(10)), PodOf("unqueued", gpus(2)).on("n"),
        QueueOf("safe").guaranteed(gpus(3)), QueueOf("q"));
  }
  CHECK(most_for("q") == 5);
  add(PodOf("used", gpus(2)).queue("safe").on("n"));
  CHECK(most_for("q") == 5);
  CHECK(filter(PodOf("p", gpus(6)).queue("q")).empty());
  CHECK(says(last_reason, "guarantees"));
  CHECK(filter(PodOf("p", gpus(5)).queue("q")) == Names{"n"});
}

TEST_CASE_FIXTURE(Scene, "a PodGroup that is larger than the cluster keeps nobody from it") {
  add(NodeOf("n", gpus(8)), QueueOf("safe").guaranteed(gpus(1)), QueueOf("q"), QueueOf("open"),
      GroupOf("unqueued", 1).needing(gpus(100)),
      GroupOf("queued", 1).queue("open").needing(gpus(100)));
  CHECK(filter(PodOf("p", gpus(7)).queue("q")) == Names{"n"});
}

TEST_CASE_FIXTURE(Scene,
                  "a group that was admitted with no queue asks again when its pods name one") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(4)),
      GroupOf("a", 1).queue("q").needing(gpus(3)), GroupOf("b", 1).needing(gpus(2)));
  CHECK(group("b").phase == GroupPhase::Inqueue);
  add(PodOf("p", gpus(1)).group("b").queue("q"));
  CHECK(filter("p").empty());
  CHECK(queue("q").status.used[gpu()] == 3 * kDevice);
}

TEST_CASE_FIXTURE(Scene, "guarantees that add up to more than there is do not block each other") {
  add(NodeOf("n", gpus(4)), QueueOf("a").guaranteed(gpus(4)), QueueOf("b").guaranteed(gpus(4)));
  CHECK(filter(PodOf("p", gpus(4)).queue("a")) == Names{"n"});
}

TEST_CASE_FIXTURE(Scene, "a pod's queue is its PodGroup's, else its own, else its Namespace's") {
  add(NodeOf("n", gpus(8)), namespace_of("default", "space"), QueueOf("space"), QueueOf("own"),
      QueueOf("group"), GroupOf("g", 1).queue("group"),
      GroupOf("v", 1).volcano().queue("default").with(&GroupSpec::queue_is_implicit, true),
      PodOf("a", {}).group("g").queue("own"), PodOf("b", {}).queue("own"), PodOf("c", {}),
      PodOf("d", {}).group("v"));
  CHECK(explain("a").queue.view() == "group");
  CHECK(explain("b").queue.view() == "own");
  CHECK(explain("c").queue.view() == "space");
  CHECK(explain("d").queue.view() == "space");
  add(QueueOf("default"));
  CHECK(explain("d").queue.view() == "default");
}

TEST_CASE_FIXTURE(
    Scene, "a missing, inner or forbidden queue refuses by name, and running pods stay charged") {
  const std::vector<Symbol> nobody;
  add(NodeOf("n", gpus(8)), namespace_of("default", "home"),
      QueueOf("home").with(&QueueSpec::namespaces, nobody), QueueOf("inner"),
      QueueOf("leaf").under("inner"), QueueOf("vip").with(&QueueSpec::namespaces, nobody));
  for (const std::string name : {"typo", "inner", "vip"}) {
    CHECK(filter(PodOf("new-" + name, {}).queue(name)).empty());
    CHECK(says(last_reason, "queue " + name));
    add(PodOf("old-" + name, gpus(1)).queue(name).on("n"));
  }
  CHECK(queue("home").status.used[gpu()] == 2 * kDevice);
  CHECK(queue("inner").status.used[gpu()] == kDevice);
  CHECK(filter(PodOf("p", {}).queue("home")) == Names{"n"});
}

TEST_CASE_FIXTURE(Scene,
                  "a pod that is seen before its Namespace cannot dodge that Namespace's queue") {
  core().begin_list(Kind::Namespace);
  add(NodeOf("n", gpus(8)), QueueOf("q"), PodOf("p", gpus(1)).in("new"));
  CHECK(filter("p").empty());
  add(namespace_of("new", "q"));
  CHECK(woken() == Names{"p"});
  CHECK(queue("q").status.used[gpu()] == kDevice);
}

TEST_CASE_FIXTURE(Scene, "a broken queue says so, and stops only its own subtree") {
  add(NodeOf("n", gpus(8)), QueueOf("x").under("y"), QueueOf("y").under("x"),
      QueueOf("orphan").under("lost"), QueueOf("org").capped(gpus(2)),
      QueueOf("bad").under("org").with(&QueueSpec::problem, "bad quantity"),
      QueueOf("child").under("bad"), QueueOf("good").under("org"),
      PodOf("old", gpus(1)).queue("child").on("n"));
  CHECK(says(queue("x").status.message, "cycle"));
  CHECK(says(queue("orphan").status.message, "lost is missing"));
  CHECK(queue("child").status.valid == false);
  CHECK(filter(PodOf("p", {}).queue("child")).empty());
  CHECK(says(last_reason, "bad quantity"));
  CHECK(queue("good").headroom == gpus(1));
  CHECK(filter(PodOf("p2", gpus(1)).queue("good")) == Names{"n"});
}

TEST_CASE_FIXTURE(Scene, "status writes are coalesced, and repeated when lost") {
  add(NodeOf("n", gpus(64)), QueueOf("q"), copies(PodOf("p", gpus(1)).queue("q"), 20));
  place_all();
  wait(40s);  // before its use over time is due again
  CHECK(seen<WriteQueueStatus>().size() == 1);
  writes_fail = true;
  remove("p-0");
  wait(3s);
  writes_fail = false;
  wait(3s);
  CHECK(core().find_queue(Symbol{"q"})->status.used[gpu()] == 19 * kDevice);
}

TEST_CASE_FIXTURE(Scene, "work is served by share, then priority, then age") {
  const auto waiting = [](const char* name) {
    return PodOf(name, gpus(1)).with(&Pod::never_preempts, true);
  };
  add(NodeOf("n", gpus(4)), QueueOf("low").deserving(gpus(100)), QueueOf("high").deserving(gpus(2)),
      QueueOf("none"), PodOf("l", gpus(1)).queue("low").on("n"),
      PodOf("h", gpus(1)).queue("high").on("n"), PodOf("x", gpus(1)).queue("none").on("n"),
      PodOf("w-0", gpus(1)).on("n"), waiting("w-5").queue("none").rank(9).aged(9h),
      waiting("w-4").queue("high").rank(5).aged(5h), waiting("w-3").queue("low"),
      waiting("w-2").queue("low").aged(1h), waiting("w-1").queue("low").rank(1));
  for (std::size_t turn = 1; turn <= 5; ++turn) {
    CHECK(explain("w-" + std::to_string(turn)).wait.value().place == turn);
  }
  for (int turn = 1; turn <= 4; ++turn) {
    remove("w-" + std::to_string(turn - 1));
    CHECK(filter("w-5").empty());
    CHECK(place("w-" + std::to_string(turn)) == "n");
  }
}

TEST_CASE_FIXTURE(Scene,
                  "a pod that is ahead in line does not lose its room to a group at start-up") {
  add(NodeOf("n", gpus(2)), PodOf("urgent", gpus(1)).rank(9), gang_of(PodOf("g", gpus(1)), 2));
  place_all();
  CHECK(placed() == Names{"urgent"});
}

namespace {

struct Starved : Scene {
  Starved() {
    settings.placement = Placement::Spread;

    add(NodeOf("near", gpus(4)), NodeOf("far", gpus(4)), copies(PodOf("n", gpus(1)).on("near"), 2),
        copies(PodOf("f", gpus(1)).on("far"), 3), PodOf("big", gpus(4)).aged(1h));
  }
  Names offer(std::int32_t priority) {
    return filter(PodOf("small", gpus(1)).rank(priority), {}, Mode::DryRun);
  }
};

}  // namespace

TEST_CASE_FIXTURE(
    Starved, "small work passes blocked work until that starves, and then only if it outranks it") {
  wait(60s - 1ms);
  CHECK(offer(0).size() == 2);
  wait(1ms);
  CHECK(offer(0) == Names{"far"});
  CHECK(offer(1).size() == 2);
  remove("n-0");
  remove("n-1");
  CHECK(place("big") == "near");
}

TEST_CASE_FIXTURE(Starved,
                  "kept room passes to the next in line after 30 minutes without progress") {
  add(PodOf("next", gpus(4)), PodOf("hopeless", gpus(5)).aged(2h));
  wait(20min);
  remove("n-0");
  wait(30min - 1s);
  CHECK(explain("big").reservation.has_value());
  wait(2s);
  CHECK_FALSE(explain("big").reservation.has_value());
  CHECK(explain("next").reservation.value().state == "starving");
  CHECK_FALSE(explain("hopeless").reservation.has_value());
}

TEST_CASE_FIXTURE(Starved, "preempting is no way into room that is kept") {
  add(PodOf("n-0", gpus(1)).rank(-9).on("near"));
  wait(2min);
  add(PodOf("equal", gpus(3)));
  CHECK(preempt("equal").uids.empty());
}

TEST_CASE_FIXTURE(Starved, "a node that an exclusive pod holds is not near to fitting") {
  add(NodeOf("held", gpus(16)), PodOf("owner", gpus(1)).exclusive("app").on("held"));
  wait(2min);
  CHECK(explain("big").reservation.value().node.view() == "near");
}

TEST_CASE_FIXTURE(Scene,
                  "work that guarantees or the nodes will never let in has no quota kept for it") {
  settings.placement = Placement::Spread;

  add(NodeOf("a", gpus(4)), NodeOf("b", gpus(4)), QueueOf("org").capped(gpus(7)),
      QueueOf("q").under("org"), QueueOf("safe").under("org").guaranteed(gpus(2)),
      PodOf("old", gpus(1)).queue("q").on("a"),
      gang_of(PodOf("past-guarantee", gpus(1)).queue("q"), 6),
      PodOf("past-nodes", gpus(5)).queue("q"));
  wait(2min);
  CHECK(filter(PodOf("small", gpus(1)).queue("q")).size() == 2);
}

TEST_CASE_FIXTURE(Starved, "starving work does not keep a queue from its guarantee") {
  add(QueueOf("q").guaranteed(gpus(2)));
  wait(2min);
  CHECK(filter(PodOf("owed", gpus(2)).queue("q")) == Names{"near"});
}

TEST_CASE_FIXTURE(
    Scene, "work that starves for nodes and work that starves for quota do not block each other") {
  add(NodeOf("n", gpus(4)), QueueOf("q").capped(gpus(4)), PodOf("old", gpus(1)).queue("q").on("n"),
      PodOf("foreign", gpus(3)).on("n"),
      PodOf("quota", gpus(4)).queue("q").rank(1).with(&Pod::never_preempts, true),
      PodOf("nodes", gpus(3)).queue("q").rank(1).with(&Pod::never_preempts, true));
  wait(2min);
  remove("old");
  remove("foreign");
  wait(1s);
  place_all();
  CHECK(placed().size() == 1);
}

TEST_CASE_FIXTURE(Scene, "work that starves for quota has quota kept for it, and no node") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(4)),
      copies(PodOf("old", gpus(1)).queue("q").on("n"), 2),
      PodOf("never", gpus(5)).queue("q").aged(1h), gang_of(PodOf("big", gpus(1)).queue("q"), 4));
  const auto passes = [&](const Pod& p) { return !filter(p, {}, Mode::DryRun).empty(); };
  CHECK(passes(PodOf("small", gpus(1)).queue("q")));
  wait(61s);
  CHECK_FALSE(passes(PodOf("small", gpus(1)).queue("q")));
  CHECK(passes(PodOf("urgent", gpus(1)).queue("q").rank(1)));
  CHECK(passes(PodOf("unqueued", gpus(6))));
  remove("old-0");
  remove("old-1");
  place_all();
  CHECK(placed("big").size() == 4);
}

TEST_CASE_FIXTURE(Scene,
                  "queues whose new pods do not all fit are served by share from the start") {
  add(NodeOf("n", gpus(4)), QueueOf("a").deserving(gpus(2)), QueueOf("b").deserving(gpus(2)),
      copies(PodOf("a", gpus(1)).queue("a").aged(1h), 4),
      copies(PodOf("b", gpus(1)).queue("b"), 4));
  place_all();
  wait(1min);
  CHECK(placed() == Names{"a-0", "a-1", "b-0", "b-1"});
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Scene, "a pod that cannot be read whole is charged, and is told the cause") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(4)),
      PodOf("odd", gpus(4)).queue("q").on("n").with(&Pod::problem, "a bad field"),
      PodOf("odder", cores(0)).with(&Pod::problem, "a bad field"));
  CHECK((queue("q").status.used[gpu()] == 4 * kDevice));
  CHECK(why("odder") == "muster: pod cannot be read: a bad field");
}

TEST_CASE_FIXTURE(Scene,
                  "a resize past the limit is refused, and one that happened anyway is shown") {
  add(NodeOf("n", cores(16)), QueueOf("q").capped(cores(4)),
      PodOf("p", cores(2)).queue("q").on("n"));
  const auto resized = [](Amount size) { return PodOf("p", cores(size)).queue("q").on("n"); };
  CHECK(!core().refusal_of_resize(resized(4)));
  CHECK(core().refusal_of_resize(resized(5)).value().rule == Rule::Quota);
  add(resized(7));
  CHECK(queue("q").status.excess == cores(3));
  CHECK(says(queue("q").status.message, "3 cpu more than its capability"));
  CHECK(!core().refusal_of_resize(resized(6)));
}

TEST_CASE_FIXTURE(Scene, "a queue with limits that cannot be meant is valid, and warns") {
  add(NodeOf("n", gpus(8)), QueueOf("fine").capped(gpus(4)).guaranteed(gpus(4)),
      QueueOf("inverted").capped(gpus(2)).guaranteed(gpus(4)), QueueOf("huge").guaranteed(gpus(9)),
      QueueOf("typo").capped({{.name = Symbol{"gpu"}, .amount = 1}}));
  CHECK(queue("fine").status.message.empty());
  CHECK(says(queue("inverted").status.message, "is above its capability, 2"));
  CHECK(says(queue("huge").status.message, "is above the cluster's size, 8"));
  CHECK(queue("typo").status.message == "warning: no node has the resource gpu");
  CHECK(queue("typo").status.valid == true);
}

}  // namespace muster::testing
