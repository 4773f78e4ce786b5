#include "muster/sim/simulate.hpp"

#include <doctest/doctest.h>

#include <set>

#include "unit/core/builders.hpp"

namespace muster::testing {
namespace {

using End = sim::Run::End;

struct Replay {
  template <typename... Objects>
  void add(const Objects&... objects) {
    (snapshot.emplace_back(objects), ...);
  }

  /// The reference lasts until the next call.
  TraceJob& submit(std::string name, Duration at, Duration duration, Amount each,
                   std::int32_t pods = 1) {
    return trace.jobs.emplace_back(TraceJob{.name = std::move(name),
                                            .ns = Symbol{"default"},
                                            .submit = Time{at},
                                            .duration = duration,
                                            .pods = pods,
                                            .request = gpus(each)});
  }

  /// Each run as `name start-end`, in whole minutes, in the order that they ended.
  std::string run() {
    outcome = sim::simulate(snapshot, trace, settings);
    const auto minute = [](Time time) { return std::to_string(time.time_since_epoch() / 1min); };
    std::string text;
    for (const sim::Run& each : outcome.runs) {
      text.append(text.empty() ? "" : ", ").append(trace.jobs[each.job].name).append(" ");
      text.append(each.how == End::NeverStarted ? "never"
                                                : minute(each.start) + "-" + minute(each.end));
      text.append(each.how == End::Evicted ? " evicted" : "");
    }
    return text;
  }

  std::vector<Object> snapshot;
  Trace trace;
  Settings settings;
  sim::Outcome outcome;
};

}  // namespace

TEST_CASE_FIXTURE(Replay,
                  "jobs wait for room in the order of submission, whatever the rows' order") {
  add(NodeOf("n", gpus(8)));
  submit("c", 10min, 20min, 8);
  submit("a", 0min, 20min, 8);
  submit("b", 5min, 20min, 8);
  CHECK(run() == "a 0-20, b 20-40, c 40-60");
  CHECK(outcome.total.jobs == 3);
  CHECK(outcome.total.mean_wait == 15min);
  CHECK(outcome.total.longest_wait == 30min);
  CHECK(outcome.total.accelerator_hours == doctest::Approx(8));
  CHECK(outcome.total.accelerator_use == doctest::Approx(1));
}

TEST_CASE_FIXTURE(Replay, "the 95th percentile is the wait that 19 jobs in 20 stay within") {
  add(NodeOf("n", gpus(1)));
  for (int job = 0; job < 20; ++job) {
    submit("same-name", 0min, 1min, 1);
  }
  run();
  CHECK(outcome.total.p95_wait == 18min);
  CHECK(outcome.total.longest_wait == 19min);
}

TEST_CASE_FIXTURE(Replay, "a gang starts whole, with a node for each pod") {
  add(NodeOf("a", gpus(8)), NodeOf("b", gpus(8)));
  submit("small", 0min, 30min, 1);
  submit("gang", 1min, 1h, 8, 2);
  CHECK(run() == "small 0-30, gang 30-90");
  const std::vector<Symbol>& nodes = outcome.runs.back().nodes;
  CHECK(std::set(nodes.begin(), nodes.end()) == std::set{Symbol{"a"}, Symbol{"b"}});
}

TEST_CASE_FIXTURE(Replay, "a quota holds jobs back, and each queue has its own figures") {
  add(NodeOf("n", gpus(16)), QueueOf("q").capped(gpus(4)));
  submit("first", 0min, 1h, 4).queue = Symbol{"q"};
  submit("second", 10min, 1h, 4).queue = Symbol{"q"};
  submit("free", 20min, 1h, 4);
  CHECK(run() == "first 0-60, free 20-80, second 60-120");
  REQUIRE(outcome.queues.size() == 2);
  CHECK(outcome.queues[0].longest_wait == 0min);
  CHECK(outcome.queues[1].queue == Symbol{"q"});
  CHECK(outcome.queues[1].mean_wait == 25min);
  CHECK(outcome.queues[1].accelerator_use == doctest::Approx(0.25));
}

TEST_CASE_FIXTURE(Replay, "an evicted job starts again, and its wait is all its time waiting") {
  add(NodeOf("n", gpus(8)));
  submit("victim", 0min, 1h, 4, 2);
  SUBCASE("kube-scheduler preempts for a pod") { submit("urgent", 30min, 10min, 8).priority = 9; }
  SUBCASE("Muster evicts for a gang") { submit("urgent", 30min, 10min, 4, 2).priority = 9; }
  CHECK(run() == "victim 0-30 evicted, urgent 30-40, victim 40-100");
  CHECK(outcome.total.evictions == 1);
  CHECK(outcome.total.lost_hours == doctest::Approx(4).epsilon(0.01));
  CHECK(outcome.total.longest_wait / 1min == 10);

  settings.evictions = Evictions::Off;
  CHECK(run() == "victim 0-60, urgent 60-70");
}

TEST_CASE_FIXTURE(Replay, "a queue reclaims what it deserves") {
  add(NodeOf("n", gpus(8)), QueueOf("borrower"), QueueOf("owner").deserving(gpus(8)));
  submit("borrowed", 0min, 1h, 8).queue = Symbol{"borrower"};
  submit("owed", 10min, 10min, 8).queue = Symbol{"owner"};
  CHECK(run() == "borrowed 0-10 evicted, owed 10-20, borrowed 20-80");
}

TEST_CASE_FIXTURE(Replay, "a job is given up after 100 evictions") {
  add(NodeOf("n", gpus(1)));
  submit("victim", 0min, 2h, 1);
  for (int hour = 1; hour <= 101; ++hour) {
    submit("urgent", hour * 1h, 1min, 1).priority = 9;
  }
  run();
  CHECK(outcome.total.evictions == 100);
  REQUIRE(outcome.left_over.size() == 1);
  CHECK(outcome.left_over[0].reason == "it was given up after 100 evictions");
}

TEST_CASE_FIXTURE(Replay, "a job that cannot start is listed with its reason, and blocks nobody") {
  add(NodeOf("n", gpus(8)));
  submit("huge", 0min, 1h, 8, 2);
  submit("lost", 0min, 1h, 1).queue = Symbol{"absent"};
  submit("fine", 10min, 1h, 8);
  CHECK(run() == "fine 10-70, huge never, lost never");
  CHECK(outcome.total.never_started == 2);
  REQUIRE(outcome.left_over.size() == 2);
  CHECK(outcome.left_over[1].reason.find("absent") != std::string::npos);
}

TEST_CASE_FIXTURE(Replay, "the snapshot's running pods stay until evicted, and its others go") {
  add(NodeOf("n", gpus(8)), PodOf("runs", gpus(4)).on("n"), PodOf("pending", gpus(4)).rank(99),
      PodOf("leaving", gpus(4)).on("n").terminating());
  submit("half", 0min, 1h, 4);
  submit("whole", 2h, 1h, 8);
  CHECK(run() == "half 0-60, whole never");
  CHECK(outcome.snapshot_pods_evicted == 0);

  trace.jobs.back().priority = 9;
  CHECK(run() == "half 0-60, whole 120-180");
  CHECK(outcome.snapshot_pods_evicted == 1);
}

TEST_CASE_FIXTURE(Replay, "a pod of the snapshot ends at its time limit") {
  add(NodeOf("n", gpus(8)), PodOf("runs", gpus(8)).on("n").limited("30m"));
  submit("next", 0min, 1h, 8);
  CHECK(run() == "next 30-90");
  CHECK(outcome.snapshot_pods_evicted == 0);
}

TEST_CASE_FIXTURE(Replay, "of two jobs that have waited as long, the shorter limit goes first") {
  add(NodeOf("n", gpus(8)));
  submit("first", 0min, 2min, 8);
  submit("long", 1min, 1min, 8).time_limit = 10h;
  submit("short", 1min, 1min, 8).time_limit = 1h;
  CHECK(run() == "first 0-2, short 2-3, long 3-4");
}

TEST_CASE_FIXTURE(Replay, "a job with no queue takes that of its namespace") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(1)), namespace_of("ml", "q"));
  submit("a", 0min, 1h, 1).ns = Symbol{"ml"};
  submit("b", 1min, 1h, 1).ns = Symbol{"ml"};
  CHECK(run() == "a 0-60, b 60-120");
}

TEST_CASE_FIXTURE(Replay, "a gang waits for room in one domain, if it requires that") {
  add(NodeOf("a1", gpus(8)).label("rack", "a"), NodeOf("a2", gpus(8)).label("rack", "a"),
      NodeOf("b1", gpus(8)).label("rack", "b"));
  submit("first", 0min, 1h, 8);
  submit("gang", 1min, 1h, 8, 2).topology.required = Symbol{"rack"};
  CHECK(run() == "first 0-60, gang 60-120");
}

TEST_CASE_FIXTURE(Replay, "a node selector is honoured") {
  add(NodeOf("a", gpus(8)), NodeOf("b", gpus(1)).label("model", "H100"));
  set_label(submit("picky", 0min, 1h, 1).node_selector, "model", "H100");
  run();
  CHECK(outcome.runs.at(0).nodes == std::vector{Symbol{"b"}});
}

TEST_CASE_FIXTURE(Replay, "a job tolerates only a taint that names an accelerator it requests") {
  Node node = NodeOf("n", gpus(8));
  node.taints.push_back({.key = Symbol{"nvidia.com/gpu"}, .effect = TaintEffect::NoSchedule});
  add(node);
  submit("gpu", 0min, 1h, 1);
  submit("plain", 0min, 1h, 1).request = {};
  CHECK(run() == "gpu 0-60, plain never");
}

TEST_CASE_FIXTURE(Replay, "the placement decides whether a large job finds a whole node") {
  add(NodeOf("a", gpus(8)), NodeOf("b", gpus(8)));
  submit("x", 0min, 1h, 1);
  submit("y", 1min, 1h, 1);
  submit("large", 2min, 2h, 8);
  CHECK(run() == "x 0-60, y 1-61, large 2-122");
  settings.placement = Placement::Spread;
  CHECK(run() == "x 0-60, y 1-61, large 60-180");
}

TEST_CASE_FIXTURE(Replay, "Muster is offered only kube-scheduler's sample of a large cluster") {
  settings.placement = Placement::Spread;

  for (int node = 100; node < 300; ++node) {
    add(NodeOf("n" + std::to_string(node), gpus(node == 299 ? 16 : 8)));
  }
  submit("first", 0min, 1h, 1);
  submit("second", 1min, 1h, 1);
  run();
  CHECK(outcome.runs.at(0).nodes == std::vector{Symbol{"n100"}});
  CHECK(outcome.runs.at(1).nodes == std::vector{Symbol{"n299"}});
}

TEST_CASE_FIXTURE(Replay, "the sample is 42 % of 1,000 nodes, and never under 100 nodes") {
  settings.placement = Placement::Spread;

  for (const auto& [nodes, sampled] : {std::pair{1'000, 420}, std::pair{150, 100}}) {
    CAPTURE(nodes);
    const auto name = [](int place) { return "n" + std::to_string(1'000 + place); };
    snapshot.clear();
    trace.jobs.clear();
    // Each node is larger than the one before, so Spread takes the last one that is offered.
    for (int place = 1; place <= nodes; ++place) {
      add(NodeOf(name(place), gpus(place)));
    }
    submit("job", 0min, 1h, 1);
    run();
    CHECK(outcome.runs.at(0).nodes == std::vector{Symbol{name(sampled)}});
  }
}

TEST_CASE_FIXTURE(Replay, "dated jobs keep their own clock, even if the snapshot is later") {
  add(NodeOf("n", gpus(8)), PodOf("runs", gpus(1)).on("n"));
  trace.dated = true;
  submit("a", 1000min, 1h, 7);
  submit("b", 1010min, 1h, 7);
  CHECK(run() == "a 1000-1060, b 1060-1120");
}

TEST_CASE_FIXTURE(Replay, "progress ends at the number of jobs, and no jobs give no runs") {
  add(NodeOf("n", gpus(8)));
  CHECK(run().empty());
  submit("a", 0min, 1h, 8);
  submit("instant", 0min, 0min, 8);
  std::vector<std::size_t> told;
  sim::simulate(snapshot, trace, settings, [&](std::size_t ended) { told.push_back(ended); });
  CHECK(std::ranges::is_sorted(told));
  CHECK(told.back() == 2);
}

TEST_CASE_FIXTURE(Replay,
                  "teams with endless backlogs get GPU-hours in the ratio of their weights") {
  settings.usage_half_life = 24h;
  add(NodeOf("a", gpus(8)), NodeOf("b", gpus(8)), QueueOf("double").with(&QueueSpec::weight, 2.0),
      QueueOf("single"));
  for (int job = 0; job < 400; ++job) {
    submit("double", 0min, 30min + (job % 7 * 10min), 2).queue = Symbol{"double"};
    submit("single", 0min, 40min + (job % 5 * 20min), 4).queue = Symbol{"single"};
  }
  run();
  const Time until{48h};  // both still have work waiting then
  std::map<std::string, double> held;
  for (const sim::Run& each : outcome.runs) {
    const TraceJob& job = trace.jobs[each.job];
    held[job.name] += static_cast<double>(
        gpus_in(job.request) * ((std::min(each.end, until) - std::min(each.start, until)) / 1s));
  }
  CHECK(held["double"] / held["single"] == doctest::Approx(2).epsilon(0.03));
}

}  // namespace muster::testing
