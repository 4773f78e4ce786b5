#include "scene.hpp"

namespace muster::testing {
namespace {

struct Timed : Scene {
  std::optional<Duration> start_in(const std::string& name) {
    const std::optional<Time> start = explain(name).wait.value().expected_start;
    return start ? std::optional{*start - now()} : std::nullopt;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Timed, "a pod's limit is its own lesser one, else its queue's") {
  add(NodeOf("n", gpus(8)), QueueOf("org").timed(&QueueSpec::max_time_limit, "4h"),
      QueueOf("short").under("org").timed(&QueueSpec::default_time_limit, "30m"),
      QueueOf("plain").under("org"),
      PodOf("both", gpus(1)).limited("2h").with(&Pod::active_deadline, 1h),
      PodOf("default", gpus(1)).queue("short"), PodOf("most", gpus(1)).queue("plain"),
      PodOf("none", gpus(1)), PodOf("g-0", gpus(1)).gang("g", 2).limited("10m"),
      PodOf("g-1", gpus(1)).gang("g", 2).limited("1h30m"));
  CHECK(explain("both").time_limit == 1h);
  CHECK(explain("default").time_limit == 30min);
  CHECK(explain("most").time_limit == 4h);
  CHECK(!explain("none").time_limit);
  CHECK(explain("g-0").time_limit == 90min);
}

TEST_CASE_FIXTURE(Timed, "a bad limit refuses only its pod, and the reason shows a good one") {
  add(NodeOf("n", gpus(8)), QueueOf("q").timed(&QueueSpec::max_time_limit, "4h"),
      PodOf("fine", gpus(1)).limited("2d"));
  for (const char* text :
       {"soon", "", "0", "0s", "-5m", "90", "1e3h", "99999999999999999999d", "3651d"}) {
    CAPTURE(text);
    add(PodOf("bad", gpus(1)).limited(text));
    CHECK(filter("bad").empty());
    CHECK(says(last_reason, "such as 90m"));
  }
  add(PodOf("greedy", gpus(1)).queue("q").limited("5h"));
  CHECK(says(why("greedy"), "5h is above the maxTimeLimit 4h of queue q"));
  CHECK(place("fine") == "n");
}

TEST_CASE_FIXTURE(Timed, "work goes in order of its wait over its limit") {
  add(NodeOf("n", gpus(1)), PodOf("runs", gpus(1)).on("n"),
      PodOf("long", gpus(1)).limited("10h").aged(1h),
      PodOf("short", gpus(1)).limited("10m").aged(5min), PodOf("endless", gpus(1)).aged(2h));
  CHECK(explain("short").wait->place == 1);
  CHECK(explain("long").wait->place == 2);
  CHECK(explain("endless").wait->place == 3);
}

TEST_CASE_FIXTURE(Timed, "kept room is lent only to work that ends before the reserved start") {
  add(NodeOf("n", gpus(4)), PodOf("runs", gpus(2)).limited("3h").ran(0s).on("n"),
      gang_of(PodOf("big", gpus(1)), 4));
  wait(1h);
  CHECK(start_in("big-0") == 2h);
  add(PodOf("long", gpus(2)).limited("2h1m"), PodOf("endless", gpus(2)),
      PodOf("short", gpus(2)).limited("1h59m"));
  place_all();
  CHECK(placed() == Names{"runs", "short"});
  end("runs");
  CHECK(start_in("big-0") == 119min);
  end("short");
  place_all();
  CHECK(placed("big").size() == 4);
}

TEST_CASE_FIXTURE(Timed, "kept quota is lent on the same terms") {
  add(NodeOf("n", gpus(16)), QueueOf("q").capped(gpus(4)),
      PodOf("runs", gpus(2)).queue("q").limited("3h").ran(0s).on("n"),
      PodOf("big", gpus(4)).queue("q"));
  wait(1h);
  CHECK(start_in("big") == 2h);
  add(PodOf("long", gpus(2)).queue("q").limited("3h"),
      PodOf("short", gpus(2)).queue("q").limited("1h"));
  place_all();
  CHECK(placed() == Names{"runs", "short"});
}

TEST_CASE_FIXTURE(Timed,
                  "expected starts follow the line, until one depends on a job with no limit") {
  add(NodeOf("n", gpus(2)), PodOf("runs", gpus(2)).limited("1h").ran(20min).on("n"),
      PodOf("a", gpus(2)).limited("2h").rank(-1), PodOf("b", gpus(2)).rank(-2),
      PodOf("c", gpus(2)).limited("1h").rank(-3));
  CHECK(start_in("a") == 40min);
  CHECK(start_in("b") == 160min);
  CHECK(!start_in("c"));
  restart();
  CHECK(start_in("a") == 40min);
}

TEST_CASE_FIXTURE(Timed, "a job past its limit goes first, and only when its room is needed") {
  add(NodeOf("n", gpus(4)), PodOf("late", gpus(2)).limited("1h").rank(100).ran(0s).on("n"),
      PodOf("low", gpus(2)).rank(-5).on("n"));
  wait(2h);
  add(PodOf("huge", gpus(5)), PodOf("elsewhere", gpus(2)).selecting("pool", "other"));
  wait(1min);
  CHECK(evicted.empty());
  SUBCASE("it may be evicted") {
    add(PodOf("next", gpus(2)));
    wait(5s);
    CHECK(evicted == Names{"late"});
    CHECK(says(events_of("late"), "past its time limit of 1h"));
  }
  SUBCASE("a budget protects it") {
    Pod late = pod("late");
    set_label(late, "budget", "b");
    add(late, budget_for("b", 0), PodOf("next", gpus(2)).rank(-5));
    wait(5s);
    CHECK(evicted.empty());
  }
}

TEST_CASE_FIXTURE(Timed, "a wrong clock evicts nobody") {
  add(NodeOf("n", gpus(2)));
  SUBCASE("the pod's start is in the future") {
    add(PodOf("runs", gpus(2)).limited("1m").ran(-1h).on("n"));
  }
  SUBCASE("this host's clock is ahead of the API server's") {
    add(PodOf("runs", gpus(2)).limited("1h").ran(2h).on("n"));
    core().set_clock_lead(2h);
  }
  add(PodOf("next", gpus(2)));
  wait(30min);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Timed, "a job is no victim until its minRunTime has passed") {
  add(NodeOf("n", gpus(2)), QueueOf("a").timed(&QueueSpec::min_run_time, "1h"),
      QueueOf("b").deserving(gpus(2)), PodOf("borrower", gpus(2)).queue("a").ran(0s).on("n"),
      PodOf("owner", gpus(2)).queue("b").rank(9));
  wait(59min);
  CHECK(preempt("owner").uids.empty());
  CHECK(says(why_nobody("owner"), "minRunTime of 1h"));
  CHECK(evicted.empty());
  wait(65s);
  CHECK(evicted == Names{"borrower"});
}

TEST_CASE_FIXTURE(Timed, "work that has waited --max-wait keeps its room until it starts") {
  settings.max_wait = 24h;
  add(NodeOf("n", gpus(2)), copies(PodOf("runs", gpus(1)).on("n"), 2),
      PodOf("big", gpus(2)).aged(25h), PodOf("small", gpus(1)).limited("1m").aged(23h));
  wait(1s);
  end("runs-0");
  wait(10h);
  CHECK(filter("small").empty());
  end("runs-1");
  CHECK(place("big") == "n");
}

TEST_CASE_FIXTURE(Timed, "room that is kept between filter and bind does not stop that bind") {
  settings.max_wait = 1h;
  add(NodeOf("n", gpus(8)), PodOf("runs", gpus(8)).on("n"), PodOf("a", gpus(8)).aged(3h),
      PodOf("b", gpus(8)).aged(2h));
  wait(1s);
  end("runs");
  CHECK(place("a") == "n");
  CHECK(placed("a") == Names{"a"});
}

TEST_CASE_FIXTURE(Timed,
                  "work whose turn ran out may still use room that is kept for younger work") {
  add(NodeOf("n", gpus(4)), PodOf("runs", gpus(4)).on("n"), PodOf("old", gpus(4)).aged(1h),
      PodOf("young", gpus(4)));
  wait(40min);
  REQUIRE(explain("young").reservation.has_value());
  end("runs");
  CHECK(place("old") == "n");
}

}  // namespace muster::testing
