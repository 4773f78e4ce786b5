// A share comes back, a guarantee is real, and a cap holds through edits.

#include "scene.hpp"

namespace muster::testing {
namespace {

constexpr std::int32_t kCritical = 2'000'000'000;

Resources cards(Amount count) { return {{.name = Symbol{"rdma/hca"}, .amount = count * kDevice}}; }
Resources tpus(Amount count) {
  return {{.name = Symbol{"google.com/tpu"}, .amount = count * kDevice}};
}
/// As a training pod asks, and as its node is built.
Resources shaped(Amount count) {
  return gpus(count) + cores(8 * count) + memory(64 * count) + cards(count);
}

struct Lent : Scene {
  Lent() {
    add(NodeOf("n", shaped(4) + tpus(1)), QueueOf("owner").deserving(gpus(2)),
        QueueOf("guest").deserving(gpus(2)),
        copies(PodOf("guest", shaped(2)).queue("guest").on("n"), 2));
  }
  std::size_t victims_of(const Resources& request) {
    add(PodOf("own", request).queue("owner"));
    wait(1s);
    return evicted.size();
  }
};

struct Guaranteed : Scene {
  Guaranteed() { add(NodeOf("up", gpus(8)), QueueOf("owner").guaranteed(gpus(4)), QueueOf("q")); }
  std::size_t fill_with(const PodOf& model) {
    add(copies(model, 8));
    for (int index = 0; index < 8; ++index) {
      if (const std::string name = model.name + "-" + std::to_string(index);
          !filter(name, {"up"}).empty()) {
        bind(name, "up");
      }
    }
    return placed(model.name).size();
  }
};

struct Department : Scene {
  Department() {
    add(NodeOf("n", gpus(16)), QueueOf("org").capped(gpus(4)), QueueOf("mid").under("org"),
        QueueOf("busy").under("mid"), QueueOf("next").under("org"),
        PodOf("running", gpus(4)).queue("busy").on("n"));
    wait(2s);
  }
};

}  // namespace

TEST_CASE_FIXTURE(Lent, "what a share does not name comes free with the GPUs") {
  CHECK(victims_of(shaped(2)) == 1);
  finish_terminations();
  CHECK(place("own") == "n");
}

TEST_CASE_FIXTURE(Lent, "a borrower goes for the CPUs that keep the owner from idle GPUs") {
  add(NodeOf("n", shaped(4) + gpus(2)));
  CHECK(victims_of(shaped(2)) == 1);
}

TEST_CASE_FIXTURE(Lent, "only a job that its share covers reclaims") {
  SUBCASE("it requests nothing that the share names") { CHECK(victims_of(cores(8)) == 0); }
  SUBCASE("it requests an accelerator that is not named") {
    CHECK(victims_of(shaped(2) + tpus(1)) == 0);
  }
  SUBCASE("it passes the share of another resource") {
    add(QueueOf("owner").deserving(gpus(2) + cores(8)));
    CHECK(victims_of(shaped(2)) == 0);
  }
  SUBCASE("--accelerator names its network cards") {
    settings.accelerators.add_pattern("rdma/*");
    CHECK(victims_of(shaped(2)) == 0);
  }
}

TEST_CASE_FIXTURE(Lent, "a queue that has borrowed no GPUs is not reclaimed for its CPUs") {
  add(NodeOf("n", shaped(4) + gpus(2)), QueueOf("guest").deserving(gpus(4)));
  CHECK(victims_of(shaped(2)) == 0);
}

TEST_CASE_FIXTURE(Lent, "a system priority does not save a team's borrower") {
  add(copies(PodOf("guest", shaped(2)).queue("guest").rank(kCritical).on("n"), 2));
  CHECK(victims_of(shaped(2)) == 1);
}

TEST_CASE_FIXTURE(Lent, "the pods of a deleted queue are reclaimed, though it deserved them") {
  add(QueueOf("guest").deserving(gpus(4)));
  REQUIRE(victims_of(shaped(2)) == 0);
  remove(Kind::Queue, "guest");
  wait(1s);
  CHECK(evicted.size() == 1);
}

TEST_CASE_FIXTURE(Scene,
                  "a share takes idle GPUs that are kept for a borrower, and evicts nobody") {
  add(NodeOf("n", gpus(8)), QueueOf("owner").deserving(gpus(2)), QueueOf("guest"),
      PodOf("small", gpus(4)).queue("guest").limited("1h").ran(0s).on("n"),
      PodOf("big", gpus(8)).queue("guest"));
  wait(2min);
  REQUIRE(node("n").reserved[gpu()] == 8 * kDevice);
  add(PodOf("own", gpus(2)).queue("owner"));
  CHECK(place("own") == "n");
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Scene,
                  "a borrower evicts nobody for room that a waiting owner would take from it") {
  add(NodeOf("n", gpus(4)), QueueOf("owner").deserving(gpus(4)), QueueOf("guest"),
      PodOf("free", gpus(4)).on("n"), PodOf("own", gpus(4)).queue("owner"));
  wait(1s);
  add(gang_of(PodOf("bold", gpus(2)).queue("guest").rank(9), 2));
  wait(1s);
  CHECK(evicted.empty());
  CHECK(says(why_nobody("bold-0"), "queue owner has work waiting"));
  remove("own");
  wait(1s);
  CHECK(evicted == Names{"free"});
}

TEST_CASE_FIXTURE(Guaranteed, "a guarantee is kept on nodes that work") {
  NodeOf down{"down", gpus(8)};
  SUBCASE("cordoned") { down.cordoned(); }
  SUBCASE("unreachable") { down.tainted("node.kubernetes.io/unreachable"); }
  SUBCASE("not ready") { down.tainted("node.kubernetes.io/not-ready"); }
  SUBCASE("cordoned and full") {
    down.cordoned();
    add(PodOf("old", gpus(8)).queue("q").on("down"));
  }
  add(down);
  CHECK(fill_with(PodOf("p", gpus(1)).queue("q")) == 4);
}

TEST_CASE_FIXTURE(Guaranteed, "a node that comes back into service counts again") {
  add(NodeOf("down", gpus(4)).cordoned(), PodOf("p", gpus(8)).queue("q"));
  CHECK(filter("p", {"up"}).empty());
  add(NodeOf("down", gpus(4)));
  CHECK(filter("p", {"up"}) == Names{"up"});
}

TEST_CASE_FIXTURE(Guaranteed, "only the cluster's own pods take guaranteed GPUs") {
  SUBCASE("no queue") {
    CHECK(fill_with(PodOf("p", gpus(1))) == 4);
    CHECK(says(last_reason, "work with no queue is held back by other queues' guarantees"));
  }
  SUBCASE("a team's system priority") {
    CHECK(fill_with(PodOf("p", gpus(1)).queue("q").rank(kCritical)) == 4);
  }
  SUBCASE("system-critical") { CHECK(fill_with(PodOf("p", gpus(1)).rank(kCritical)) == 8); }
  SUBCASE("a DaemonSet's") { CHECK(fill_with(PodOf("p", gpus(1)).daemon("up")) == 8); }
}

TEST_CASE_FIXTURE(Scene, "no other queue evicts a job that fits inside a guarantee") {
  add(NodeOf("n", gpus(8) + cores(8)), QueueOf("safe").guaranteed(gpus(4)).deserving(cores(1)),
      QueueOf("q").deserving(cores(8)), PodOf("kept", gpus(2) + cores(8)).queue("safe").on("n"));
  PodOf asker{"p", cores(4)};
  Names expected;
  SUBCASE("for the CPUs that it borrows") { asker.queue("q"); }
  SUBCASE("for a team's system priority") { asker.queue("q").rank(kCritical); }
  SUBCASE("for a team's DaemonSet") { asker.queue("q").rank(9).daemon("n"); }
  SUBCASE("but the cluster's own pod does") {
    asker.rank(kCritical);
    expected = {"kept"};
  }
  add(asker);
  wait(1s);
  CHECK(preempt("p", {}, Mode::DryRun).uids == expected);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Scene, "a team's system priority does not lift its time limit") {
  add(NodeOf("n", gpus(1)), QueueOf("q").timed(&QueueSpec::max_time_limit, "1h"),
      PodOf("p", gpus(1)).queue("q").rank(kCritical).on("n"));
  CHECK(explain("p").time_limit == 1h);
}

TEST_CASE_FIXTURE(Department, "running pods stay charged to their queue's ancestors") {
  SUBCASE("deleted") { remove(Kind::Queue, "busy"); }
  SUBCASE("its parent deleted") { remove(Kind::Queue, "mid"); }
  SUBCASE("both deleted") {
    remove(Kind::Queue, "busy");
    remove(Kind::Queue, "mid");
  }
  SUBCASE("made again") {
    remove(Kind::Queue, "busy");
    add(QueueOf("busy").under("org"));
  }
  SUBCASE("the tree is applied again without it") {
    for (const char* name : {"org", "busy", "mid"}) {
      remove(Kind::Queue, name);
    }
    add(QueueOf("mid").under("org"));
    add(QueueOf("org").capped(gpus(4)));
    CHECK(queue("mid").status.used[gpu()] == 4 * kDevice);
  }
  SUBCASE("moved under a typo") { add(QueueOf("busy").under("mod")); }
  SUBCASE("given a child") { add(QueueOf("child").under("busy")); }
  add(PodOf("p", gpus(1)).queue("next"));
  for (int life = 0; life < 2; ++life) {
    CHECK(filter("p").empty());
    CHECK(says(last_reason, "queue org lacks quota"));
    wait(2s);
    restart();
  }
  remove("running");
  CHECK(place("p") == "n");
  remove("p");
  wait(2s);
  CHECK(core().find_queue(Symbol{"org"})->status.queues_in_use.empty());
}

TEST_CASE_FIXTURE(Department, "pods stay charged when their namespace is no longer allowed") {
  add(QueueOf("busy").under("mid").with(&QueueSpec::namespaces, std::vector<Symbol>{}));
  CHECK(queue("org").status.used[gpu()] == 4 * kDevice);
}

TEST_CASE_FIXTURE(Scene,
                  "a pod that is 30 s past its grace period frees its quota, and not its room") {
  add(NodeOf("old", gpus(4)), NodeOf("new", gpus(4)), QueueOf("q").capped(gpus(4)),
      PodOf("stuck", gpus(4)).queue("q").on("old").terminating(10s),
      PodOf("p", gpus(4)).queue("q"));
  wait(39s);
  CHECK(filter("p").empty());
  wait(2s);
  CHECK(place("p") == "new");
  CHECK(node("old").used[gpu()] == 4 * kDevice);
}

TEST_CASE_FIXTURE(Scene, "a gang lets go of a stuck member's quota if no replacement comes") {
  add(NodeOf("old", gpus(8)), QueueOf("q").capped(gpus(8)),
      gang_of(PodOf("g", gpus(4)).queue("q"), 2));
  place_all();
  Pod stuck = pod("g-1");
  stuck.deletion = now() + 10s;
  add(stuck, NodeOf("new", gpus(4)), PodOf("p", gpus(4)).queue("q"));
  wait(39s + settings.member_timeout);
  CHECK(filter("p").empty());
  wait(3s);
  CHECK(place("p") == "new");
}

TEST_CASE_FIXTURE(Scene, "running pods stay in the queue that their deleted PodGroup named") {
  add(NodeOf("n", gpus(8)), QueueOf("q").capped(gpus(4)), GroupOf("g", 1).queue("q"),
      PodOf("g-0", gpus(4)).group("g").on("n"));
  remove(Kind::PodGroup, "g");
  add(PodOf("g-0", gpus(4)).group("g").on("n").terminating(10s), PodOf("p", gpus(4)).queue("q"));
  CHECK(filter("p").empty());
  remove("g-0");
  CHECK(place("p") == "n");
}

TEST_CASE_FIXTURE(Guaranteed, "the room of a stuck pod is not counted on for a guarantee") {
  add(PodOf("stuck", gpus(2)).queue("q").on("up").terminating(0s));
  wait(1min);
  CHECK(fill_with(PodOf("p", gpus(1)).queue("q")) == 2);
}

TEST_CASE_FIXTURE(Scene, "a share that cannot be met gets a warning") {
  add(NodeOf("n", gpus(8)), QueueOf("org").deserving(gpus(6)),
      QueueOf("q").under("org").deserving(gpus(6)), QueueOf("vast").deserving(gpus(9)));
  wait(2s);
  const auto message = [&](const char* name) {
    return core().find_queue(Symbol{name})->status.message;
  };
  CHECK(message("q").empty());
  CHECK(message("vast") ==
        "warning: its deserved of 9 nvidia.com/gpu is above the cluster's size, 8");
  add(QueueOf("org").deserving(gpus(5)));
  wait(2s);
  CHECK(message("q") == "warning: its deserved of 6 nvidia.com/gpu is above that of queue org, 5");
}

}  // namespace muster::testing
