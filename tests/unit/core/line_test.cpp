// Room that comes free goes down the line, and a job that was evicted keeps to its place.

#include "scene.hpp"

namespace muster::testing {
namespace {

struct Overrun : Scene {
  Overrun() {
    add(NodeOf("n", gpus(4)), replica("first").ran(2h).on("n"),
        PodOf("next", gpus(4)).limited("1h"));
    wait(2s);
  }
  static PodOf replica(const char* name) {
    return PodOf(name, gpus(4)).limited("1h").rank(9).owned("Job", "long");
  }
};

}  // namespace

TEST_CASE_FIXTURE(Overrun,
                  "a job that was evicted for an overrun evicts nobody, however long it waits") {
  REQUIRE(evicted == Names{"first"});
  add(replica("again"));
  CHECK(preempt("again").uids.empty());
  finish_terminations();
  CHECK(filter("again").empty());
  CHECK(place("next") == "n");
  wait(72h);
  CHECK(preempt("again").uids.empty());
  CHECK(evicted == Names{"first"});
  CHECK(says(why_nobody("again"), "passing its time limit"));
}

TEST_CASE_FIXTURE(Overrun, "a restart while the overrun job stops leaves the room to the other") {
  add(replica("again"));
  restart();
  wait(2s);
  CHECK(preempt("again").uids.empty());
  finish_terminations();
  CHECK(filter("again").empty());
  CHECK(place("next") == "n");
}

TEST_CASE_FIXTURE(Overrun, "a job that is submitted again may evict") {
  finish_terminations();
  REQUIRE(place("next") == "n");
  PodOf again = replica("again");
  SUBCASE("as a new Job") { again.controller.uid = Symbol{"new"}; }
  SUBCASE("with a longer limit") { again.limited("2h"); }
  SUBCASE("much later") { wait(45min); }
  add(again);
  CHECK(preempt("again").uids == Names{"next"});
}

TEST_CASE_FIXTURE(Scene, "an evicted job does not win its node back from the pods left beside it") {
  const auto borrower = [](const char* name) {
    return PodOf(name, gpus(2)).queue("guest").rank(9).owned("Job", "borrower");
  };
  add(NodeOf("n", gpus(4)), QueueOf("owner").deserving(gpus(2)), QueueOf("guest"),
      borrower("first").on("n"), PodOf("free", gpus(2)).on("n"),
      PodOf("own", gpus(2)).queue("owner"));
  wait(1s);
  finish_terminations();
  REQUIRE(place("own") == "n");
  add(borrower("again"));
  CHECK(preempt("again").uids.empty());
  CHECK(evicted == Names{"first"});
}

TEST_CASE_FIXTURE(Scene, "a job that its minRunTime would protect keeps the room made for it") {
  add(NodeOf("n", gpus(4)), QueueOf("owner").deserving(gpus(4)),
      QueueOf("guest").timed(&QueueSpec::min_run_time, "1h"), PodOf("victim", gpus(4)).on("n"),
      gang_of(PodOf("g", gpus(2)).queue("guest").rank(9), 2));
  wait(1s);
  REQUIRE(evicted == Names{"victim"});
  add(PodOf("own", gpus(4)).queue("owner"));
  wait(1s);
  finish_terminations();
  place_all();
  CHECK(placed("g").size() == 2);
}

TEST_CASE_FIXTURE(Scene, "an Event names no job of another namespace") {
  std::string said = "Evicted: Muster evicted this pod for a job in another namespace (group)";
  SUBCASE("evicted") {}
  SUBCASE("in a dry run") {
    settings.evictions = Evictions::DryRun;
    said = "would evict this pod for a job in another namespace (group)";
  }
  add(NodeOf("n", gpus(2)), PodOf("victim", gpus(2)).on("n"),
      gang_of(PodOf("secret", gpus(1)).in("rival").rank(9), 2));
  wait(1s);
  CHECK(says(events_of("victim"), said));
  CHECK_FALSE(says(events_of("victim"), "secret"));
  CHECK_FALSE(says(events_of("victim"), "rival"));
}

TEST_CASE_FIXTURE(Scene, "a restart keeps a starving gang's nodes from younger jobs") {
  const std::vector<Pod> big = gang_of(PodOf("big", gpus(4)).with(&Pod::unschedulable, true), 2);
  add(NodeOf("a", gpus(4)), NodeOf("b", gpus(4)), PodOf("runner", gpus(4)).on("a"), big);
  wait(2min);
  // Its short limit puts it ahead in line.
  add(PodOf("young", gpus(4)).limited("1m").with(&Pod::created, now()).gate());
  wait(2min);
  restart();
  wait(1s);
  CHECK(node("b").reserved[gpu()] == 4 * kDevice);
  CHECK(filter("young").empty());
  CHECK(explain("big-0").reservation.has_value());
}

TEST_CASE_FIXTURE(Scene,
                  "a newcomer does not take a node that only kube-scheduler has seen opened") {
  core().begin_list(Kind::Node);
  add(NodeOf("a", gpus(4)), NodeOf("b", gpus(4)).cordoned(),
      PodOf("g-0", gpus(4)).gang("g", 2).with(&Pod::started_with, 2).on("a"),
      PodOf("g-1", gpus(4)).gang("g", 2), PodOf("newcomer", gpus(4)));
  CHECK(filter("newcomer", {"b"}).empty());
  add(NodeOf("b", gpus(4)));
  CHECK(filter("newcomer", {"b"}).empty());
  CHECK(place("g-1") == "b");
}

TEST_CASE_FIXTURE(Scene, "a newcomer waits while a long line is still being offered the room") {
  add(NodeOf("n", gpus(1) + cores(1'000)), PodOf("blocker", gpus(1)).on("n"));
  for (int index = 0; index < 2'000; ++index) {
    const Resources size{{.name = cpu_resource(), .amount = 1 + index}};
    add(PodOf("old-" + std::to_string(index), size + gpus(index == 1'999 ? 1 : 2)).aged(10s));
  }
  add(PodOf("newcomer", gpus(1)));
  wait(1s);
  core().set_leading(false, "other", now());
  remove("blocker");
  core().set_leading(true, "", now());
  const std::array<std::string_view, 1> offered{"n"};
  CHECK(core().filter(pod("newcomer"), offered, Mode::Real, now()).passed.empty());
  settle();
  CHECK(place("old-1999") == "n");
}

TEST_CASE_FIXTURE(Scene, "a PodGroup with no pods yet has its class's priority") {
  GroupOf urgent = GroupOf("urgent", 1).volcano().queue("q").needing(gpus(4));
  urgent.spec.priority_class = Symbol{"high"};
  GroupOf older = GroupOf("older", 1).volcano().queue("q").needing(gpus(4));
  older.created -= 1h;
  QueueOf limited = QueueOf("q").capped(gpus(4));
  std::string admitted = "urgent";
  SUBCASE("it goes first") {}
  SUBCASE("and maxPriority binds it") {
    limited.with(&QueueSpec::max_priority, 99);
    admitted = "older";
  }
  add(NodeOf("n", gpus(8)), limited, PriorityClass{.name = Symbol{"high"}, .value = 100}, older,
      urgent);
  wait(1s);
  for (const char* name : {"older", "urgent"}) {
    const auto phase =
        core().find_pod_group(GroupApi::Volcano, Symbol{"default"}, Symbol{name})->status.phase;
    CHECK((phase == GroupPhase::Inqueue) == (name == admitted));
  }
}

TEST_CASE_FIXTURE(Scene, "a PodGroup with no pods yet keeps its quota from younger jobs") {
  GroupOf old = GroupOf("old", 2).volcano().queue("q").needing(gpus(8));
  old.created = now();
  settings.max_wait = 1h;
  SUBCASE("once it starves") {}
  SUBCASE("once it is overdue") { settings.starvation_after = 24h; }
  add(NodeOf("n", gpus(16)), QueueOf("q").capped(gpus(8)),
      PodOf("runner", gpus(4)).queue("q").on("n"), old);
  wait(std::min<Duration>(settings.starvation_after, 1h) + 1s);
  add(PodOf("young", gpus(4)).queue("q").with(&Pod::created, now()));
  for (int life = 0; life < 2; ++life) {
    CHECK(filter("young").empty());
    CHECK(says(last_reason, "keeps quota"));
    restart();
  }
}

TEST_CASE_FIXTURE(Scene, "queues with no share split freed GPUs by weight without fair share too") {
  settings.usage_half_life.reset();
  add(NodeOf("n", gpus(16)), PodOf("blocker", gpus(16)).on("n"), QueueOf("a"),
      QueueOf("b").with(&QueueSpec::weight, 3.0), copies(PodOf("a", gpus(1)).queue("a"), 16),
      copies(PodOf("b", gpus(1)).queue("b"), 16));
  wait(1s);
  remove("blocker");
  CHECK(queue("a").status.used[gpu()] == 4 * kDevice);
  CHECK(queue("b").status.used[gpu()] == 12 * kDevice);
}

TEST_CASE_FIXTURE(Scene, "work does not start only to be evicted by work behind it") {
  const PodOf first = PodOf("first", gpus(4)).gate();
  PodOf second = PodOf("second", gpus(4)).queue("team").rank(9).gang("g", 1);
  add(NodeOf("n", gpus(6)), QueueOf("team"), PodOf("ends", gpus(4)).rank(9).on("n"),
      PodOf("other", gpus(2)).on("n"));
  Names victims;
  SUBCASE("that fits in the same room") {}
  SUBCASE("that needs a victim besides") {
    second.request = Rare{gpus(6) + slots(1)};
    victims = {"other"};
  }
  add(first, second);
  wait(2s);
  remove("ends");
  CHECK(filter("first").empty());
  CHECK(evicted == victims);
  finish_terminations();
  CHECK(place("second") == "n");
}

TEST_CASE_FIXTURE(Scene, "a pod that fits and is ahead is counted before later work evicts") {
  add(NodeOf("a", gpus(4)), NodeOf("b", gpus(4)), PodOf("low", gpus(1)).on("a"),
      PodOf("urgent", gpus(2)).rank(9), gang_of(PodOf("g", gpus(4)).rank(5), 2));
  core();
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Scene, "a second look at starving work holds no newcomer back") {
  constexpr int kPools = 40;
  constexpr int kNodesEach = 20;
  for (int pool = 0; pool < kPools; ++pool) {
    const std::string name = "p" + std::to_string(pool);
    for (Pod& busy : copies(PodOf("busy-" + name, gpus(1)).limited("9h").ran(1h), kNodesEach)) {
      busy.node = Symbol{busy.name};
      add(NodeOf(busy.name, gpus(1)).label("pool", name), busy);
    }
    add(gang_of(PodOf(name, gpus(1)).selecting("pool", name).aged(1s), kNodesEach));
  }
  add(NodeOf("cpu", cores(2)), PodOf("ends", cores(1)).on("cpu"));
  wait(2min);
  // The end of any pod has every starving job's start worked out again, in more than one slice.
  core().apply({Removal{.uid = "ends"}}, now());
  const std::vector<std::string_view> offered{"cpu"};
  CHECK(core().filter(PodOf("new", cores(1)), offered, Mode::Real, now()).passed.size() == 1);
  CHECK(core().next_due() <= now());
}

}  // namespace muster::testing
