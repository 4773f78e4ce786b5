// What Muster knows about a job outlasts the process.

#include "scene.hpp"

namespace muster::testing {
namespace {

PodOf replica(const char* name, const char* kind) {
  return PodOf(name, gpus(4)).limited("1h").rank(9).owned(kind, "long");
}

/// A gang of three on three nodes, whose first member is evicted while the others' Evictions fail.
struct HalfEvicted : Scene {
  HalfEvicted() {
    add(NodeOf("a", gpus(4)).label("wanted", "yes"), NodeOf("b", gpus(4)), NodeOf("c", gpus(4)),
        PodOf("g-0", gpus(4)).gang("g", 3).on("a"), PodOf("g-1", gpus(4)).gang("g", 3).on("b"),
        PodOf("g-2", gpus(4)).gang("g", 3).on("c"));
    eviction_results = {{"g-1", EvictionResult::Failed}, {"g-2", EvictionResult::Failed}};
  }
  void add_preemptor() {
    add(PodOf("urgent", gpus(4)).rank(9).gang("urgent", 1).selecting("wanted", "yes"));
    core();
  }
};

}  // namespace

TEST_CASE_FIXTURE(Scene, "a job that was evicted for an overrun evicts nobody after a restart") {
  const char* kind = "Job";
  SUBCASE("its Job carries that") { add(job_of("long", 1)); }
  SUBCASE("its next pod carries that") { kind = "StatefulSet"; }
  add(NodeOf("n", gpus(4)), replica("first", kind).ran(2h).on("n"), PodOf("next", gpus(4)));
  wait(2s);
  finish_terminations();
  REQUIRE(place("next") == "n");
  if (kind == std::string_view{"Job"}) {
    restart();
  }
  add(replica("again", kind));
  restart();
  CHECK(preempt("again").uids.empty());
  CHECK(says(last_reason, "passing its time limit"));
}

TEST_CASE_FIXTURE(Scene, "a restart forgets neither who evicted a job, nor why") {
  const auto borrower = [](const char* name) {
    return PodOf(name, gpus(4)).queue("guest").rank(9).owned("Job", "borrower");
  };
  add(NodeOf("n", gpus(4)), QueueOf("owner").deserving(gpus(4)), QueueOf("guest"),
      job_of("borrower", 1), borrower("first").on("n"),
      PodOf("secret", gpus(4)).in("other").queue("owner").owned("Job", "its-uid"));
  wait(1s);
  finish_terminations();
  REQUIRE(place("secret") == "n");
  add(QueueOf("owner"), borrower("again"));
  restart();
  CHECK(preempt("again").uids.empty());

  JobTally tally;
  for (std::optional<std::size_t> cursor = 0; cursor;) {
    cursor = views::tally_jobs(core(), *cursor, tally, now());
  }
  const auto& eviction = tally.by_key.at(Symbol{"default/Job/borrower"})->eviction;
  REQUIRE(eviction != nullptr);
  CHECK(eviction->cause == "reclaim");
  CHECK(eviction->for_job.view() == "other/Job/its-uid");
  CHECK(seen<SaveMemory>().size() == 1);
  CHECK(seen<SaveMemory>().front().memory.eviction.value().chain == std::vector{Symbol{"its-uid"}});
}

TEST_CASE_FIXTURE(Scene, "a gang that left its room unused still backs off, and evicts nobody") {
  SUBCASE("with a PodGroup") { add(GroupOf("g", 2)); }
  SUBCASE("with none") {}
  add(NodeOf("n", gpus(4)), gang_of(PodOf("g", gpus(2)).rank(9), 2));
  wait(30s + 5s + 31s);
  REQUIRE(says(why("g-0"), "backs off"));
  add(PodOf("low", gpus(4)).on("n"));
  restart();
  wait(7s);
  CHECK(says(why("g-0"), "backs off"));
  wait(1min);
  CHECK(evicted.empty());
  CHECK(says(why_nobody("g-0"), "went unused"));

  // The ban ends with a new node, even one that came while Muster was down.
  core().set_leading(false, "other", now());
  add(NodeOf("m", gpus(2)), PodOf("high", gpus(2)).rank(9).on("m"));
  restart();
  wait(1s);
  CHECK(evicted == Names{"low"});
}

TEST_CASE_FIXTURE(Scene, "work that has had its turn does not get it again by a restart") {
  const auto large = [](const char* name) {
    return PodOf(name, gpus(4)).with(&Pod::unschedulable, true);
  };
  add(NodeOf("n", gpus(4)), PodOf("stays", gpus(1)).on("n"), large("older").aged(1s),
      large("younger"));
  wait(2min);
  REQUIRE(explain("older").reservation.has_value());
  wait(32min);
  REQUIRE(explain("younger").reservation.has_value());
  restart();
  CHECK(explain("younger").reservation.has_value());
  CHECK(!explain("older").reservation.has_value());
}

TEST_CASE_FIXTURE(Scene, "a job to which nothing has happened costs no write") {
  add(NodeOf("n", gpus(4)), GroupOf("g", 2), gang_of(PodOf("g", gpus(2)), 2),
      PodOf("late", gpus(1)));
  place_all();
  wait(10min);
  restart();
  CHECK(seen<SaveMemory>().empty());
}

TEST_CASE_FIXTURE(HalfEvicted, "the next leader evicts the rest of a job that was broken") {
  add_preemptor();
  REQUIRE(evicted == Names{"g-0"});
  SUBCASE("while its first pod stops") {}
  SUBCASE("after that is gone") { finish_terminations(); }
  eviction_results.clear();
  restart();
  CHECK(evicted == Names{"g-0", "g-1", "g-2"});
  CHECK(says(events_of("g-1"), "for another job (group)"));
}

TEST_CASE_FIXTURE(HalfEvicted, "the next leader spares a job that was not broken yet") {
  eviction_results["g-0"] = EvictionResult::Failed;
  add_preemptor();
  REQUIRE(pod("g-1").memory->goes_with);
  eviction_results.clear();
  core().set_leading(false, "other", now());
  remove("urgent");
  restart();
  remove("g-0");
  restart();
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(HalfEvicted, "a job is not broken before the rest is marked, unless that fails") {
  writes_fail = true;
  add_preemptor();
  wait(4s);
  CHECK(evicted.empty());
  wait(2s);
  CHECK(evicted == Names{"g-0"});
}

}  // namespace muster::testing
