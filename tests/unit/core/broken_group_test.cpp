#include "scene.hpp"

namespace muster::testing {

namespace {

/// A gang of three, of which the Binding of the last has failed.
struct FailedLaunch : Scene {
  FailedLaunch() {
    binding_results["g-2"] = BindingResult::Failed;
    add(NodeOf("n", gpus(3)), gang_of(PodOf("g", gpus(1)), 3));
    place_all();
  }
};

}  // namespace

TEST_CASE_FIXTURE(Scene,
                  "a group that lost a member is counted, and evicted only after the timeout") {
  bool times_out = true;
  SUBCASE("with the flag") {
    settings.broken_gang_timeout = 20min;
    settings.stops_bare_gangs = true;
  }
  SUBCASE("without it") { times_out = false; }
  add(NodeOf("n", gpus(3)), gang_of(PodOf("g", gpus(1)), 3));
  place_all();
  remove("g-2");
  wait(19min);
  CHECK(views::read_statistics(core(), now()).broken_groups == 1);
  CHECK(views::read_statistics(core(), now()).oldest_broken == 19min);
  CHECK(evicted.empty());
  wait(2min);
  CHECK(evicted == (times_out ? Names{"g-0", "g-1"} : Names{}));
  CHECK(says(events_of("g-0"), "(broken-gang)") == times_out);
}

TEST_CASE_FIXTURE(Scene, "a group whose members succeed one by one is not broken") {
  settings.broken_gang_timeout = 1min;
  settings.stops_bare_gangs = true;
  Job job = job_of("j", 2);
  add(NodeOf("n", gpus(2)), job, gang_of(PodOf("g", gpus(1)).owned("Job", "j"), 2));
  place_all();
  end("g-0");
  job.succeeded = 1;
  add(job);
  remove("g-0");
  wait(1h);
  restart();
  wait(1h);
  CHECK(evicted.empty());
  CHECK(views::read_statistics(core(), now()).broken_groups == 0);
}

TEST_CASE_FIXTURE(Scene, "an outage does not count towards --broken-gang-timeout") {
  settings.stops_bare_gangs = true;
  add(NodeOf("n", gpus(2)), gang_of(PodOf("g", gpus(1)), 2));
  place_all();
  remove("g-1");
  wait(5min);
  core().set_stale(true, now());
  wait(1h);
  core().set_stale(false, now());
  wait(5min);
  CHECK(evicted.empty());
  wait(2min);
  CHECK(evicted == Names{"g-0"});
}

TEST_CASE_FIXTURE(FailedLaunch, "a launch that an outage cut short gets its time afterwards") {
  core().set_stale(true, now());
  wait(2min);
  core().set_stale(false, now());
  place("g-2");
  wait(80s);
  CHECK(evicted.empty());
  binding_results.clear();
  place("g-2");
  wait(1h);
  CHECK(evicted.empty());
  CHECK(placed().size() == 3);
  CHECK(!pod("g-0").failed_launch);
}

TEST_CASE_FIXTURE(Scene, "doubtful Bindings are read as soon as the API server is back") {
  binding_results["p"] = BindingResult::Unknown;
  add(NodeOf("n", gpus(1)), PodOf("p", gpus(1)));
  place("p");
  writes_fail = true;
  core().set_stale(true, now());
  wait(40s);
  CHECK(filter("p").empty());
  CHECK(says(last_reason, "not known yet"));
  writes_fail = false;
  core().set_stale(false, now());
  settle();
  CHECK(explain("p").state == "Pending");
}

TEST_CASE_FIXTURE(FailedLaunch, "a rollback that is refused is tried again") {
  dry_run_results["g-1"] = EvictionResult::Failed;
  wait(10min);
  CHECK(evicted.empty());
  dry_run_results.clear();
  wait(5min);
  CHECK(evicted == Names{"g-0", "g-1"});
}

TEST_CASE_FIXTURE(FailedLaunch, "the next leader finishes a rollback") {
  restart();
  wait(settings.group_timeout - 1s);
  CHECK(evicted.empty());
  wait(2s);
  CHECK(evicted == Names{"g-0", "g-1"});
}

TEST_CASE_FIXTURE(Scene, "an old mark of a failed launch evicts nobody") {
  add(NodeOf("n", gpus(2)),
      PodOf("g-0", gpus(1)).gang("g", 2).on("n").aged(48h).with(&Pod::failed_launch, true));
  wait(1h);
  CHECK(evicted.empty());
}

}  // namespace muster::testing
