#include "scene.hpp"

namespace muster::testing {

namespace {

PodOf member_of(const std::string& job, int size, const std::string& name) {
  return PodOf(name, gpus(1)).gang("g", size).owned("Job", job);
}

}  // namespace

TEST_CASE_FIXTURE(Scene, "the retry of a Job's last pod needs no quorum, even after a restart") {
  Job job = job_of("j", 2);
  add(NodeOf("n", gpus(2)), job, copies(member_of("j", 2, "j"), 2));
  place_all();
  end("j-0");
  job.succeeded = 1;
  add(job);
  end("j-1", PodPhase::Failed);
  SUBCASE("in the same process") {}
  SUBCASE("with the ended pods gone") {
    remove("j-0");
    remove("j-1");
    restart();
  }
  add(member_of("j", 2, "retry"));
  place("retry");
  CHECK(placed("retry") == Names{"retry"});
}

TEST_CASE_FIXTURE(Scene, "the last wave of a Job is as large as its remaining completions") {
  Job job = job_of("j", 2);
  job.completions = 5;
  job.succeeded = 4;
  add(NodeOf("n", gpus(2)), job, member_of("j", 2, "last"));
  CHECK(place("last") == "n");
  CHECK(placed() == Names{"last"});
}

TEST_CASE_FIXTURE(Scene, "a Job that is still making its pods keeps its whole quorum") {
  add(NodeOf("n", gpus(4)), job_of("j", 3), copies(member_of("j", 3, "j"), 2));
  wait(1h);
  CHECK(filter("j-0").empty());
  CHECK(says(last_reason, "all 3 members"));
}

TEST_CASE_FIXTURE(Scene, "an index that has failed for good holds no quota") {
  Job job = job_of("j", 3);
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(3)), job,
      copies(member_of("j", 3, "j").queue("q"), 3));
  place_all();
  end("j-0", PodPhase::Failed);
  CHECK((queue("q").status.used[gpu()] == 3 * kDevice));
  job.failed_indexes = 1;
  add(job);
  CHECK((queue("q").status.used[gpu()] == 2 * kDevice));
}

TEST_CASE_FIXTURE(Scene,
                  "with no Job to ask, quota for a lost member is held for --member-timeout") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(3)),
      gang_of(PodOf("g", gpus(1)).queue("q"), 3));
  place_all();
  remove("g-0");
  wait(settings.member_timeout - 1s);
  CHECK((queue("q").status.used[gpu()] == 3 * kDevice));
  wait(2s);
  CHECK((queue("q").status.used[gpu()] == 2 * kDevice));
}

TEST_CASE_FIXTURE(Scene, "with no Job to ask, a lone retry starts after --member-timeout") {
  add(NodeOf("n", gpus(2)), gang_of(PodOf("g", gpus(1)), 2));
  place_all();
  end("g-0");
  end("g-1", PodPhase::Failed);
  add(PodOf("retry", gpus(1)).gang("g", 2));
  CHECK(place("retry").empty());
  wait(settings.member_timeout + 1s);
  CHECK(place("retry") == "n");
  CHECK(placed("retry") == Names{"retry"});
}

TEST_CASE_FIXTURE(Scene, "a running group grows all at once, or not at all") {
  add(NodeOf("n", gpus(3)), GroupOf("g", 2), copies(PodOf("old", gpus(1)).group("g"), 2));
  place_all();
  add(GroupOf("g", 4), copies(PodOf("new", gpus(1)).group("g"), 2));
  SUBCASE("in the same process") {}
  SUBCASE("after a restart") { restart(); }
  place_all();
  CHECK(placed("new").empty());
  CHECK(views::read_statistics(core(), now()).broken_groups == 0);
  add(NodeOf("more", gpus(1)));
  place("new-0");
  CHECK(placed("new").empty());
  place("new-1");
  CHECK(placed("new").size() == 2);
}

TEST_CASE_FIXTURE(Scene, "a PodGroup of another scheduler's pods gets no status and no quota") {
  add(NodeOf("n", gpus(4)), QueueOf("q"), GroupOf("g", 2).volcano().queue("q").needing(gpus(2)),
      copies(PodOf("g", gpus(1)).group("g").with(&Pod::scheduler, "other"), 2));
  wait(1min);
  remove("g-0");
  remove("g-1");
  wait(1min);
  CHECK(seen<WriteGroupStatus>().empty());
  CHECK(queue("q").status.used.empty());
}

TEST_CASE_FIXTURE(Scene, "a Volcano PodGroup whose waiting pods were deleted is admitted again") {
  add(NodeOf("n", gpus(1)), GroupOf("g", 2).volcano(), copies(PodOf("g", gpus(1)).group("g"), 2));
  wait(10min);
  REQUIRE(group("g").phase == GroupPhase::Pending);
  remove("g-0");
  remove("g-1");
  wait(1s);
  CHECK(seen<WriteGroupStatus>().back().status.phase == GroupPhase::Inqueue);
}

TEST_CASE_FIXTURE(Scene, "a second Job with a running group's label waits for its own quorum") {
  add(NodeOf("n", gpus(3)), job_of("a", 2), copies(member_of("a", 2, "a"), 2));
  place_all();
  wait(1min);
  add(job_of("b", 2), copies(member_of("b", 2, "b").with(&Pod::created, now()), 2));
  SUBCASE("in the same process") {}
  SUBCASE("after a restart") { restart(); }
  place_all();
  CHECK(placed("b").empty());
  CHECK(says(why("b-0"), "group default/g/b"));
  end("a-0");
  place_all();
  CHECK(placed("b").size() == 2);
}

TEST_CASE_FIXTURE(Scene, "Jobs that fill one quorum together are one group") {
  add(NodeOf("n", gpus(4)), job_of("a", 2), job_of("b", 2), copies(member_of("a", 4, "a"), 2));
  place_all();
  CHECK(placed().empty());
  add(copies(member_of("b", 4, "b"), 2));
  place_all();
  CHECK(placed().size() == 4);
}

TEST_CASE_FIXTURE(Scene, "min-member with no group label gets one warning") {
  add(NodeOf("n", gpus(4)), PodOf("p", gpus(1)).with(&Pod::min_member, Symbol{"2"}));
  CHECK(place("p") == "n");
  REQUIRE(seen<RecordEvent>().size() == 1);
  CHECK(seen<RecordEvent>().front().warning);
  CHECK(says(events_of("p"), "without the label scheduling.x-k8s.io/pod-group"));
}

TEST_CASE_FIXTURE(Scene,
                  "a PodGroup's class gives its pods their priority, unless it is a reserved one") {
  const auto named = [](std::int32_t value) {
    return PriorityClass{.name = Symbol{"class"}, .value = value};
  };
  add(NodeOf("n", gpus(1)), GroupOf("g", 1).volcano().with(&GroupSpec::priority_class, "class"),
      PodOf("p", gpus(1)).group("g").rank(3));
  CHECK(explain("p").priority == 3);
  add(named(70));
  CHECK(explain("p").priority == 70);
  add(named(1'000'000'000));
  CHECK(explain("p").priority == 3);
}

}  // namespace muster::testing
