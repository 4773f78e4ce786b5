#include "scene.hpp"

namespace muster::testing {
namespace {

struct TallyScene : Scene {
  /// By `namespace/Kind/name`.
  std::map<std::string, JobView> jobs() {
    JobTally tally;
    for (std::optional<std::size_t> cursor = 0; cursor;) {
      cursor = views::tally_jobs(core(), *cursor, tally, now());
    }
    std::map<std::string, JobView> found;
    for (const JobView& job : tally.jobs) {
      found[job.job.str()] = job;
    }
    return found;
  }
};

PodOf limited_to(const std::string& name, Amount count, std::string_view limit) {
  return PodOf(name, gpus(count)).with(&Pod::time_limit, Symbol{limit});
}

}  // namespace

TEST_CASE_FIXTURE(TallyScene, "a job is a gang, a controller's pods or a lone pod") {
  add(NodeOf("n", gpus(8) + cores(8)), gang_of(PodOf("gang", gpus(1)).on("n"), 2),
      PodOf("web-a", cores(1)).owned("Job", "web").label("both", "1").label("index", "0").on("n"),
      PodOf("web-b", cores(9)).owned("Job", "web").label("both", "1").label("index", "1"),
      PodOf("lone", cores(1)).on("n"), PodOf("agent", cores(1)).daemon("n").on("n"),
      PodOf("foreign", cores(1)).with(&Pod::scheduler, "other").on("n"),
      PodOf("foreign-gpu", gpus(1)).with(&Pod::scheduler, "other").on("n"), GroupOf("early", 3));
  const auto found = jobs();
  Names names;
  for (const auto& [name, job] : found) {
    names.push_back(name);
  }
  CHECK(names == Names{"default/Job/web", "default/Pod/foreign-gpu", "default/Pod/lone",
                       "default/PodGroup/early", "default/PodGroup/gang"});
  CHECK(found.at("default/PodGroup/gang").pods.running == 2);
  CHECK(found.at("default/PodGroup/gang").request[gpu()] == 2 * kDevice);
  const JobView& web = found.at("default/Job/web");
  CHECK((web.pods.running == 1 && web.pods.waiting == 1));
  CHECK(web.waiting_pod == "web-b");
  CHECK(web.labels == Labels{{.key = Symbol{"both"}, .value = Symbol{"1"}}});
}

TEST_CASE_FIXTURE(TallyScene, "a job that spans pages is one job, in the place of its first pod") {
  add(NodeOf("n", gpus(1)), PodOf("holder", gpus(1)).on("n"), PodOf("old", gpus(1)).aged(2h),
      copies(PodOf("sweep", gpus(1)).owned("Job", "sweep"), 1200),
      PodOf("sweep-first", gpus(1)).owned("Job", "sweep").aged(1h));
  const JobView sweep = jobs().at("default/Job/sweep");
  CHECK(sweep.pods.waiting == 1201);
  CHECK(sweep.waiting_pod == "sweep-first");
  REQUIRE(sweep.wait);
  CHECK(sweep.wait->place == 2);
  CHECK(describe(sweep.wait->refusal) == describe(explain("sweep-first").wait->refusal));
}

TEST_CASE_FIXTURE(TallyScene, "accelerators that quota also counts by model are counted once") {
  const Symbol h100{"nvidia.com/gpu@H100"};
  add(NodeOf("n", gpus(4) + cores(4)).label("nvidia.com/gpu.product", "H100"),
      QueueOf("q").capped({{.name = h100, .amount = 4 * kDevice}}),
      PodOf("p", gpus(2) + cores(1)).queue("q").on("n"));
  const JobView job = jobs().at("default/Pod/p");
  REQUIRE(queue("q").status.used[h100] == 2 * kDevice);
  CHECK(job.accelerators == 2);
  CHECK(node("n").accelerators.used == 2);
  CHECK(queue("q").accelerators == std::vector{gpu()});
}

TEST_CASE_FIXTURE(TallyScene, "an evicted job is listed for an hour after its pods have gone") {
  add(NodeOf("n", gpus(2)), gang_of(PodOf("low", gpus(1)).on("n"), 2),
      gang_of(PodOf("high", gpus(1)).rank(9), 2));
  wait(1s);
  finish_terminations();
  REQUIRE(evicted == Names{"low-0", "low-1"});
  place_all();
  const JobView low = jobs().at("default/PodGroup/low");
  REQUIRE(low.eviction);
  CHECK(low.eviction->for_job.view() == "default/PodGroup/high");
  CHECK(low.pods.active() == 0);
  wait(61min);
  CHECK_FALSE(jobs().contains("default/PodGroup/low"));
}

TEST_CASE_FIXTURE(TallyScene, "only a job that started in kept room is called backfilled") {
  add(NodeOf("n", gpus(8)), limited_to("before", 4, "2h"));
  place("before");
  wait(1min);
  add(limited_to("big", 8, "1h").with(&Pod::created, now()));
  wait(2min);
  add(limited_to("short", 2, "30m").with(&Pod::created, now()));
  REQUIRE(place("short") == "n");
  CHECK(jobs().at("default/Pod/short").backfilled);
  CHECK_FALSE(jobs().at("default/Pod/before").backfilled);
  CHECK(jobs().at("default/Pod/big").wait->expected_start.has_value());
}

}  // namespace muster::testing
