// What the preempt verb reserves, and when it vetoes.

#include "scene.hpp"

namespace muster::testing {
namespace {

/// The verb has been asked for the whole of one node.
struct Preempted : Scene {
  Preempted() {
    add(NodeOf("n", gpus(4)), copies(PodOf("old", gpus(2)).on("n"), 2),
        PodOf("p", gpus(4)).rank(9));
    CHECK(preempt("p").uids.size() == 2);
  }
};

}  // namespace

TEST_CASE_FIXTURE(Scene, "terminating pods count as gone") {
  add(NodeOf("a", gpus(1)), NodeOf("b", gpus(1)), PodOf("going", gpus(1)).on("a").terminating(),
      PodOf("staying", gpus(1)).on("b"), PodOf("p", gpus(1)).rank(9));
  CHECK(preempt("p").uids.empty());
  CHECK(says(last_reason, "once terminating pods are gone"));
}

TEST_CASE_FIXTURE(Preempted, "freed room waits for the preemptor, and further calls are vetoed") {
  add(PodOf("again", gpus(2)).rank(8));
  remove("old-0");
  CHECK(says(events_of("old-0"), "for pod default/p (priority)"));
  CHECK(filter("again").empty());
  CHECK(preempt("p").uids.empty());
  CHECK(preempt("again").uids.empty());
  remove("old-1");
  wait(60s - 1ms);
  CHECK(filter("again").empty());
  wait(1ms);
  CHECK(filter("again") == Names{"n"});
}

TEST_CASE_FIXTURE(Preempted, "a preemptor that is deleted leaves no reservation") {
  remove("p");
  CHECK(node("n").reserved.empty());
}

TEST_CASE_FIXTURE(Scene, "the verb vetoes on a stale cache, and for a group that is not running") {
  add(NodeOf("n", gpus(1)), PodOf("low", gpus(1)).on("n"), PodOf("p", gpus(1)).rank(9),
      PodOf("member", gpus(1)).rank(9).gang("g", 2));
  CHECK(preempt("member").uids.empty());
  core().set_stale(true, now());
  CHECK(preempt("p").uids.empty());
  core().set_stale(false, now());
  CHECK(preempt("p").uids == Names{"low"});
}

TEST_CASE_FIXTURE(Scene, "the loop takes over where the verb vetoed, once the cause has passed") {
  add(NodeOf("offered", gpus(1)), NodeOf("other", gpus(1)), QueueOf("q"),
      PodOf("old", gpus(1)).queue("q").on("offered"), PodOf("lowest", gpus(1)).rank(-1).on("other"),
      PodOf("p", gpus(1)).rank(9));
  const auto is_vetoed = [&] {
    CHECK(preempt("p", {"offered"}).uids.empty());
    wait(1min);
    CHECK(evicted.empty());
  };
  SUBCASE("a stale cache") {
    core().set_stale(true, now());
    is_vetoed();
    core().set_stale(false, now());
  }
  SUBCASE("a standby") {
    core().set_leading(false, "other", now());
    is_vetoed();
    core().set_leading(true, "", now());
  }
  SUBCASE("a queue's share") {
    add(QueueOf("q").deserving(gpus(1)));
    is_vetoed();
    add(QueueOf("q"));
  }
  wait(1s);
  CHECK(evicted == Names{"old"});
  finish_terminations();
  CHECK(place("p") == "offered");
}

}  // namespace muster::testing
