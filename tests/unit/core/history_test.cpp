#include <span>

#include "device_builders.hpp"
#include "scene.hpp"

namespace muster::testing {
namespace {

struct HistoryScene : Scene {
  std::vector<TraceJob> history() {
    std::vector<EndedRun> runs;
    for (std::optional<std::size_t> cursor = 0; cursor;) {
      const Page<EndedRun> page = core().ended_runs(*cursor);
      runs.insert(runs.end(), page.items.begin(), page.items.end());
      cursor = page.next;
    }
    return history_of(std::move(runs));
  }
};

}  // namespace

TEST_CASE_FIXTURE(HistoryScene, "history has a pod once it ends, with the time that it ran") {
  add(NodeOf("n", gpus(8)).label("model", "H100"), QueueOf("q"),
      PodOf("p", gpus(2)).queue("q").rank(7).selecting("model", "H100").aged(5min));
  place("p");
  wait(90s);
  CHECK(history().empty());
  SUBCASE("it succeeds") { end("p"); }
  SUBCASE("it fails") { end("p", PodPhase::Failed); }
  SUBCASE("it is deleted while it runs") {}
  remove("p");
  const TraceJob row{.name = "p",
                     .ns = Symbol{"default"},
                     .queue = Symbol{"q"},
                     .submit = kStart - 5min,
                     .duration = 90s,
                     .priority = 7,
                     .request = gpus(2),
                     .node_selector = {{.key = Symbol{"model"}, .value = Symbol{"H100"}}}};
  CHECK(history() == std::vector{row});
}

TEST_CASE_FIXTURE(HistoryScene, "history has the devices that a pod claimed") {
  add(class_of(kGpuClass, "gpu"), NodeOf("n", cores(8)), SliceOf("n", 2),
      ClaimOf("p", 2).on("n", 0, {"p"}), claiming("p").on("n"));
  wait(90s);
  end("p");
  CHECK(history().at(0).request == devices(2));
}

TEST_CASE_FIXTURE(HistoryScene, "history has a pod's time limit, topology and node affinity") {
  const Topology topology{.required = Symbol{"zone"}, .preferred = Symbol{"rack"}};
  const NodeSelector h100{NodeTerm{.labels = selector("model", "H100")}};
  PodOf pod{"p", gpus(1)};
  pod.limited("2h").together(topology).constrained(&Constraints::node_affinity, h100);
  add(NodeOf("n", gpus(8)), pod.on("n"));
  end("p");
  const TraceJob row = history().at(0);
  CHECK(row.time_limit == 2h);
  CHECK(row.topology == topology);
  CHECK(row.node_selector == Labels{{.key = Symbol{"model"}, .value = Symbol{"H100"}}});
}

TEST_CASE_FIXTURE(HistoryScene, "a gang is one row of history, which its workers stand for") {
  add(NodeOf("n", gpus(8) + cores(8)), copies(PodOf("worker", gpus(2)).gang("g", 3), 2),
      PodOf("launcher", cores(1)).gang("g", 3));
  place_all();
  wait(1min);
  end("worker-0");
  end("worker-1");
  CHECK(history().empty());
  wait(1min);
  end("launcher");
  const std::vector<TraceJob> jobs = history();
  REQUIRE(jobs.size() == 1);
  CHECK(jobs[0].name == "g");
  CHECK(jobs[0].pods == 2);
  CHECK(jobs[0].request == gpus(2));
  CHECK(jobs[0].duration == 2min);
}

TEST_CASE_FIXTURE(HistoryScene, "history leaves out a run that was evicted") {
  add(NodeOf("n", gpus(4)));
  SUBCASE("a pod") { add(PodOf("victim", gpus(4))); }
  SUBCASE("a gang") { add(gang_of(PodOf("victim", gpus(2)), 2)); }
  place_all();
  add(gang_of(PodOf("urgent", gpus(2)).rank(100), 2));
  wait(5s);
  REQUIRE(!evicted.empty());
  finish_terminations();
  place_all();
  end("urgent-0");
  end("urgent-1");
  const std::vector<TraceJob> jobs = history();
  REQUIRE(jobs.size() == 1);
  CHECK(jobs[0].name == "urgent");
}

TEST_CASE_FIXTURE(HistoryScene, "history has only pods that Muster serves and saw end on a node") {
  add(NodeOf("n", cores(8)), PodOf("waiting", cores(99)), PodOf("agent", {}).daemon("n").on("n"),
      PodOf("foreign", {}).with(&Pod::scheduler, "other").on("n"), PodOf("ours", {}).on("n"),
      PodOf("earlier", {}).on("n").with(&Pod::phase, PodPhase::Succeeded));
  for (const char* name : {"waiting", "agent", "foreign", "ours", "earlier"}) {
    remove(name);
  }
  const std::vector<TraceJob> jobs = history();
  REQUIRE(jobs.size() == 1);
  CHECK(jobs[0].name == "ours");
}

TEST_CASE_FIXTURE(HistoryScene, "history's pages give the last 100,000 jobs, as they ended") {
  add(NodeOf("n", cores(8)));
  Names ended;
  for (const Pod& pod : copies(PodOf("p", {}).on("n"), 100'001)) {
    core().apply({Object{pod}}, now());
    core().apply({Removal{.uid = pod.uid}}, now());
    ended.push_back(pod.name);
  }
  REQUIRE(core().ended_runs(0).next.has_value());
  CHECK(std::ranges::equal(history(), std::span{ended}.subspan(1), {}, &TraceJob::name));
}

}  // namespace muster::testing
