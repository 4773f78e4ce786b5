// Carrying out the evictions of a plan, through faults.

#include "borrowed.hpp"

namespace muster::testing {

TEST_CASE_FIXTURE(Borrowed, "a dry run records Events once, evicts nobody, and vetoes the verb") {
  settings.evictions = Evictions::DryRun;
  add(PodOf("urgent", gpus(4)).queue("a").rank(99));
  CHECK(preempt("urgent").uids.empty());
  reclaim(1);
  wait(50s);
  CHECK(seen<EvictPod>().empty());
  CHECK(
      says(events_of("a-0"), "WouldEvict: Dry run: Muster would evict this pod for pod default/b"));
  CHECK(seen<RecordEvent>().size() == 5);
  CHECK(explain("b").eviction_plan.value().victims.at(0).pod == "default/a-0");
  CHECK(node("n").reserved.empty());
}

TEST_CASE_FIXTURE(Borrowed, "nobody is evicted until every dry run has passed") {
  for (const char* refused : {"a-1", "a-2", "a-3"}) {
    dry_run_results[refused] = EvictionResult::Failed;
  }
  reclaim(2);
  wait(1min);
  CHECK(evicted.empty());
  dry_run_results.erase("a-3");
  wait(3min);
  CHECK(evicted == Names{"a-0", "a-3"});
}

TEST_CASE_FIXTURE(Borrowed, "a refused Eviction is retried before another victim is thought of") {
  eviction_results["a-1"] = EvictionResult::Failed;
  reclaim(2);
  wait(20s);
  CHECK(evicted == Names{"a-0"});
  SUBCASE("and passes") {
    eviction_results.clear();
    wait(6s);
    CHECK(evicted == Names{"a-0", "a-1"});
  }
  SUBCASE("and never passes") {
    wait(11s);
    CHECK(evicted == Names{"a-0", "a-2"});
  }
  SUBCASE("and its beneficiary is deleted") {
    remove("b");
    eviction_results.clear();
    wait(1min);
    CHECK(evicted == Names{"a-0"});
    CHECK(node("n").reserved.empty());
  }
  SUBCASE("and the cache goes stale") {
    core().set_stale(true, now());
    eviction_results.clear();
    wait(1min);
    CHECK(evicted == Names{"a-0"});
  }
}

TEST_CASE_FIXTURE(Borrowed, "a slow victim is waited for, and a stuck one is replaced") {
  reclaim(1);
  wait(58s);
  CHECK(evicted == Names{"a-0"});
  CHECK(explain("b").eviction_plan.value().under_way);
  wait(2s);
  CHECK(evicted == Names{"a-0", "a-1"});
}

TEST_CASE_FIXTURE(Borrowed, "a restart midway causes no second round") {
  reclaim(2);
  add(copies(borrower("again").on(""), 2));
  SUBCASE("while the victims terminate") {
    restart();
    finish_terminations();
  }
  SUBCASE("once they are gone") {
    finish_terminations();
    restart();
  }
  place_all();
  wait(1min);
  CHECK(placed("b").size() == 1);
  CHECK(evicted.size() == 2);
}

TEST_CASE_FIXTURE(Scene, "the rest of a job goes only once its first victim is seen terminating") {
  add(NodeOf("a", gpus(1)), NodeOf("b", gpus(1)), PodOf("driver", gpus(1)).on("a"),
      PodOf("executor", gpus(1)).owned("Pod", "driver").on("b"), PodOf("p", gpus(1)).rank(9));
  CHECK(preempt("p", {"a"}).uids == Names{"driver"});
  wait(10s);
  CHECK(evicted.empty());
  SUBCASE("it is") {
    add(PodOf("driver", gpus(1)).on("a").terminating());
    CHECK(evicted == Names{"executor"});
  }
  SUBCASE("it never is") {
    wait(30s);
    CHECK(evicted.empty());
    CHECK(node("a").reserved.empty());
  }
}

}  // namespace muster::testing
