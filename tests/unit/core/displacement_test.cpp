// The room and quota that the loop makes by priority.

#include "scene.hpp"

namespace muster::testing {

TEST_CASE_FIXTURE(Scene, "room for a group takes one whole job rather than a pod of each") {
  for (const std::string host : {"w", "x", "y", "z"}) {
    add(NodeOf(host, gpus(3)), PodOf("a-" + host, gpus(1)).gang("a", 4).on(host),
        PodOf("b-" + host, gpus(1)).gang("b", 4).on(host),
        PodOf("lone-" + host, gpus(1)).rank(host == "w" ? 0 : 9).on(host));
  }
  add(gang_of(PodOf("new", gpus(1)).rank(5), 4));
  wait(1s);
  CHECK(evicted == Names{"a-w", "a-x", "a-y", "a-z"});
  CHECK(says(events_of("a-z"), "for group default/new (group)"));
  CHECK(preempt("new-0").uids.empty());
  wait(50s);  // the hold's time runs from when the victims are gone
  finish_terminations();
  CHECK(group("new").time_left == 30s);
  place_all();
  CHECK(placed("new").size() == 4);
}

TEST_CASE_FIXTURE(Scene,
                  "after a failed hold a group evicts nobody until its pods or the nodes change") {
  add(NodeOf("n", gpus(2)), gang_of(PodOf("g", gpus(1)).rank(9), 2));
  wait(31s);
  add(PodOf("low", gpus(2)).on("n"));
  wait(10min);
  CHECK(evicted.empty());
  SUBCASE("its pods") {
    remove("g-0");
    add(PodOf("g-2", gpus(1)).rank(9).gang("g", 2));
  }
  SUBCASE("the nodes") {
    add(PodOf("high", gpus(2)).on("other").rank(9), NodeOf("other", gpus(2)));
  }
  wait(1s);
  CHECK(evicted == Names{"low"});
}

TEST_CASE_FIXTURE(
    Scene, "the loop clears a node for an exclusive pod, and leaves plain pods to the verb") {
  add(NodeOf("a", gpus(2)), NodeOf("b", gpus(2)), copies(PodOf("two", gpus(1)).on("a"), 2),
      PodOf("one", gpus(2)).on("b"), PodOf("plain", gpus(2)).rank(9));
  wait(5s);
  CHECK(evicted.empty());
  CHECK(explain("plain").eviction_plan.value().victims.size() == 1);
  add(PodOf("alone", {}).exclusive("app").rank(9));
  CHECK(evicted == Names{"one"});
  CHECK(filter(PodOf("late", {}), {"b"}).empty());
}

TEST_CASE_FIXTURE(Scene,
                  "quota is taken from lower priority in the same queue, if that frees any") {
  add(NodeOf("n", gpus(64)), QueueOf("q").capped(gpus(3)), QueueOf("other"),
      PodOf("theirs", gpus(1)).queue("other").rank(-9).on("n"),
      GroupOf("held", 1).queue("q").needing(gpus(2)),
      copies(PodOf("held", gpus(1)).group("held").on("n"), 2),
      PodOf("lone", gpus(1)).queue("q").rank(1).on("n"), PodOf("p", gpus(1)).queue("q").rank(9));
  wait(1s);
  CHECK(evicted == Names{"held-0", "held-1"});  // one alone would leave its quota held
  CHECK(says(events_of("held-0"), "(quota)"));
  finish_terminations();
  CHECK(place("p") == "n");
}

TEST_CASE_FIXTURE(Scene,
                  "a pod with no queue does not cost a preemptor the room that was made for it") {
  add(NodeOf("a", gpus(1)), NodeOf("b", gpus(2)), QueueOf("q"), QueueOf("safe").guaranteed(gpus(2)),
      PodOf("low", gpus(1)).queue("q").on("a"), PodOf("p", gpus(1)).queue("q").rank(9));
  wait(1s);
  CHECK(evicted == Names{"low"});
  add(PodOf("unqueued", gpus(1)).on("b"));
  finish_terminations();
  CHECK_FALSE(place("p").empty());
}

TEST_CASE_FIXTURE(
    Scene, "a second preemptor does not spare its victim by taking the first one's free room") {
  add(NodeOf("n", gpus(3)), copies(PodOf("low", gpus(1)).on("n"), 2),
      gang_of(PodOf("first", gpus(2)).rank(9), 1));
  wait(1s);
  add(gang_of(PodOf("second", gpus(1)).rank(9), 1));
  CHECK(evicted.size() == 2);
  finish_terminations();
  place_all();
  CHECK(placed() == Names{"first-0", "second-0"});
}

TEST_CASE_FIXTURE(Scene,
                  "work that a DaemonSet pod kept from ever fitting may evict once it is gone") {
  add(NodeOf("a", cores(4)), PodOf("agent", cores(1)).daemon("a").on("a"),
      PodOf("low", cores(1)).on("a"), gang_of(PodOf("big", cores(4)).rank(10), 1));
  wait(5s);
  CHECK(evicted.empty());
  remove("agent");
  wait(5s);
  CHECK(evicted == Names{"low"});
}

TEST_CASE_FIXTURE(Scene, "an idle guarantee does not stop priority from taking what is borrowed") {
  add(NodeOf("n", gpus(8)), QueueOf("a"), QueueOf("b"), QueueOf("idle").guaranteed(gpus(2)),
      copies(PodOf("a", gpus(2)).queue("a").on("n"), 3));
  SUBCASE("for a pod") { add(PodOf("b-0", gpus(4)).queue("b").rank(9)); }
  SUBCASE("for a group") { add(gang_of(PodOf("b", gpus(2)).queue("b").rank(9), 2)); }
  wait(1s);
  CHECK(evicted == Names{"a-0", "a-1"});
  CHECK_FALSE(says(events_of("a-0"), "(quota)"));
  finish_terminations();
  place_all();
  CHECK(queue("b").status.used[gpu()] == 4 * kDevice);
}

TEST_CASE_FIXTURE(Scene, "one victim gives both the quota and the room, where one can") {
  add(NodeOf("a", gpus(2)), NodeOf("b", gpus(2)).label("zone", "b"), QueueOf("q").capped(gpus(4)),
      PodOf("in-a", gpus(2)).queue("q").on("a"), PodOf("any", gpus(2)).on("b"),
      NodeOf("c", gpus(2)).label("zone", "b"), PodOf("in-c", gpus(2)).queue("q").on("c"),
      PodOf("p", gpus(2)).queue("q").rank(9).selecting("zone", "b"));
  wait(1s);
  CHECK(evicted == Names{"in-c"});
}

TEST_CASE_FIXTURE(Scene,
                  "a hold is no failure while kube-scheduler counts another pod's room twice") {
  add(NodeOf("n", gpus(4)), PodOf("quick", gpus(2)).on("n"), PodOf("slow", gpus(2)).rank(1).on("n"),
      gang_of(PodOf("first", gpus(1)).rank(5), 2));
  wait(1s);
  add(gang_of(PodOf("second", gpus(1)).rank(9), 2));
  CHECK(evicted == Names{"quick", "slow"});
  remove("quick");
  wait(31s);
  CHECK_FALSE(says(why("first-0") + why("second-0"), "backs off"));
  remove("slow");
  place_all();
  CHECK(placed().size() == 4);
}

}  // namespace muster::testing
