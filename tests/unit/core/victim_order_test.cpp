#include "scene.hpp"

namespace muster::testing {
namespace {

/// One full node, and a pod of high priority that asks the preempt verb for room on it.
struct FullNode : Scene {
  template <typename... Residents>
  Names victims_for(const Resources& request, Residents... residents) {
    Resources size;
    ((size += *residents.request), ...);
    PodOf asker = PodOf("p", request).rank(100);
    add(NodeOf("n", size - slots(size[pods_resource()]) + spare), residents.on("n")...,
        claimant.empty() ? asker : asker.queue(claimant));
    Names names = preempt("p", {"n"}, Mode::DryRun).uids;
    std::ranges::sort(names);
    return names;
  }
  Resources spare;
  std::string claimant;  ///< its queue
};

}  // namespace

// In each case the pod to be spared has the lower UID, and loses on every later key that is set.
TEST_CASE_FIXTURE(FullNode, "the eight keys, each before the next") {
  PodOf spared("a", gpus(1));
  PodOf victim("b", gpus(1));
  spared.bound_at = victim.bound_at = kStart;
  SUBCASE("1. not a driver") {
    spared.label("spark-role", "driver");
    victim.label(names::kPreemptible, "false");
  }
  SUBCASE("1. nor a Ray head") { spared.label("ray.io/node-type", "head"); }
  SUBCASE("1. nor labelled as one") { spared.label(names::kRole, "driver"); }
  SUBCASE("1. nor an owner of pods") { add(PodOf("owned", {}).owned("Pod", "a").on("elsewhere")); }
  SUBCASE("2. not opted out") {
    spared.label(names::kPreemptible, "false");
    victim.rank(1);
  }
  SUBCASE("3. lower priority") {
    spared.rank(1);
    victim.gang("g", 1);
  }
  SUBCASE("4. leaves its group whole") {
    spared.gang("g", 1);
    victim.request = Rare{*victim.request + cores(1)};
  }
  SUBCASE("5. more of it is short") {
    spared.request = Rare{*spared.request + cores(1)};
    victim.aged(2h);
  }
  SUBCASE("6. created in a later hour") {
    spared.aged(1ms);
    victim.request = Rare{*victim.request + gpus(1)};
  }
  SUBCASE("7. smaller, within one clock hour") {
    spared.request = Rare{*spared.request + gpus(1)};
    spared.aged(1min);
    victim.aged(59min);
  }
  SUBCASE("8. UID") {
    std::swap(spared, victim);
    spared.uid = spared.name = "c";
    victim.uid = victim.name = "b";
  }
  CHECK(victims_for(gpus(1), spared, victim) == Names{"b"});
}

TEST_CASE_FIXTURE(FullNode, "a tenant's own labels do not push another namespace's pods ahead") {
  CHECK(victims_for(gpus(1), PodOf("shy", gpus(1)).label(names::kPreemptible, "false"),
                    PodOf("theirs", gpus(1)).in("other").rank(1)) == Names{"shy"});
}

TEST_CASE_FIXTURE(FullNode, "victims are chosen for the shortfall, not the request") {
  spare = memory(8) + cores(1);
  CHECK(victims_for(cores(2) + memory(8), PodOf("cpu", cores(1)),
                    PodOf("both", cores(1) + memory(8)),
                    PodOf("memory", memory(8)).rank(-1)) == Names{"cpu"});
}

TEST_CASE_FIXTURE(FullNode, "the order is judged afresh as resources stop being short") {
  CHECK(victims_for(cores(2) + gpus(1), PodOf("a", cores(1) + gpus(1)),
                    PodOf("b", cores(1) + gpus(1)),
                    PodOf("c", cores(1)).aged(2h)) == Names{"a", "c"});
}

TEST_CASE_FIXTURE(FullNode, "a victim that turns out not to be needed is put back") {
  CHECK(victims_for(gpus(4), PodOf("small", gpus(1)), PodOf("large", gpus(4)).rank(1)) ==
        Names{"large"});
}

TEST_CASE_FIXTURE(FullNode, "the worked example of docs/preemption.md") {
  spare = cores(2) + memory(8);
  CHECK(victims_for(cores(4) + gpus(2), PodOf("driver", cores(4)).label("spark-role", "driver"),
                    PodOf("batch", cores(4)), PodOf("notebook", cores(2) + gpus(1) + memory(8)),
                    PodOf("tune", cores(2) + gpus(1)).rank(10),
                    PodOf("serve", cores(2) + gpus(2)).rank(50)) == Names{"notebook", "tune"});
}

TEST_CASE_FIXTURE(FullNode, "a job is not broken if the members that are needed leave it whole") {
  CHECK(victims_for(gpus(4), PodOf("g0", gpus(1)).gang("g", 2), PodOf("g1", gpus(1)).gang("g", 2),
                    PodOf("g2", gpus(4)).gang("g", 2)) == Names{"g2"});
}

TEST_CASE_FIXTURE(
    FullNode, "equal priority, node-bound pods and a shortfall that cannot be met evict nobody") {
  CHECK(victims_for(gpus(2), PodOf("low", gpus(1)), PodOf("equal", gpus(1)).rank(100),
                    PodOf("agent", gpus(1)).daemon("n"),
                    PodOf("static", gpus(1)).with(&Pod::mirror, true))
            .empty());
}

TEST_CASE_FIXTURE(FullNode, "a job goes whole only if every member could be a victim") {
  add(PodOf("mate", {}).gang("g", 2).rank(100).on("elsewhere"));
  CHECK(victims_for(gpus(1), PodOf("member", gpus(1)).gang("g", 2)).empty());
}

TEST_CASE_FIXTURE(FullNode, "a pod that a budget protects goes only when no others would do") {
  add(budget_for("keep", 1));
  const auto kept = [](const char* name) { return PodOf(name, gpus(1)).label("budget", "keep"); };
  CHECK(victims_for(gpus(2), kept("a"), kept("b"), PodOf("c", gpus(1)).rank(50)) ==
        Names{"a", "c"});
  add(PodOf("all", gpus(3)).rank(100));
  const Victims all = preempt("all");
  CHECK(all.budget_violations == 1);
  CHECK(all.uids.front() == "c");  // the highest priority comes first
}

TEST_CASE_FIXTURE(FullNode,
                  "priority takes another queue's pod only while that queue is above its share") {
  add(QueueOf("q").deserving(gpus(2)));
  CHECK(victims_for(gpus(1), PodOf("a", gpus(1)).queue("q"), PodOf("b", gpus(1)).queue("q"),
                    PodOf("c", gpus(1)).queue("q")) == Names{"a"});
  add(PodOf("two", gpus(2)).rank(100), PodOf("daemon", gpus(2)).rank(100).daemon("n"),
      PodOf("critical", gpus(2)).rank(2'000'000'000), PodOf("own", gpus(2)).rank(100).queue("q"));
  CHECK(preempt("two", {}, Mode::DryRun).uids.empty());
  for (const char* privileged : {"daemon", "critical", "own"}) {
    CHECK(preempt(privileged, {}, Mode::DryRun).uids.size() == 2);
  }
}

TEST_CASE_FIXTURE(FullNode, "priority leaves no victim that could reclaim its room") {
  claimant = "mine";
  add(QueueOf("q").deserving(gpus(4)), QueueOf("mine"),
      PodOf("third", gpus(1)).queue("q").on("elsewhere"));
  CHECK(victims_for(gpus(5), PodOf("small", gpus(1)).queue("q"), PodOf("large", gpus(4)).queue("q"))
            .empty());
  // A pod with no queue cannot be reclaimed, but a borrower that displaces it can.
  add(PodOf("p", gpus(5)).rank(100));
  CHECK(preempt("p").uids.empty());
}

TEST_CASE_FIXTURE(FullNode,
                  "priority leaves no room that the victim's queue would reclaim for other work") {
  claimant = "mine";
  add(QueueOf("q").deserving(gpus(2)), QueueOf("mine"));
  CHECK(victims_for(gpus(3), PodOf("large", gpus(3)).queue("q")) == Names{"large"});
  add(PodOf("small", gpus(2)).queue("q"));
  CHECK(preempt("p").uids.empty());
}

TEST_CASE_FIXTURE(FullNode,
                  "priority does not break a group whose quorum is within its queue's share") {
  claimant = "mine";
  add(QueueOf("q").deserving(gpus(3)), QueueOf("mine"));
  const auto member = [](const char* name) { return PodOf(name, gpus(2)).queue("q").gang("g", 1); };
  CHECK(victims_for(gpus(4), member("a"), member("b")).empty());
}

TEST_CASE_FIXTURE(FullNode, "CPUs that a share does not name make no job a borrower") {
  claimant = "borrower";
  spare = gpus(1);
  add(QueueOf("q").deserving(gpus(2)), QueueOf("borrower"));
  CHECK(victims_for(cores(1) + gpus(1), PodOf("a", gpus(1) + cores(1)).queue("q")).empty());
}

TEST_CASE_FIXTURE(FullNode, "priority takes a job that its queue's share says nothing about") {
  add(QueueOf("q").deserving(gpus(2)));
  CHECK(victims_for(cores(1), PodOf("a", cores(1)).queue("q")) == Names{"a"});
}

TEST_CASE_FIXTURE(FullNode, "a shortage of another resource does not cut into a guarantee") {
  add(QueueOf("q").guaranteed(gpus(2)));
  CHECK(victims_for(cores(1), PodOf("a", gpus(1) + cores(1)).queue("q")).empty());
}

TEST_CASE_FIXTURE(Scene,
                  "a node is not cleared of a queue that is within the share that it names") {
  add(NodeOf("n", gpus(8) + cores(8)), QueueOf("q").deserving(gpus(1)),
      PodOf("in", gpus(1) + cores(1)).queue("q").on("n"),
      PodOf("alone", gpus(1) + cores(1)).exclusive("app").rank(9));
  wait(5s);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Scene, "the verb returns the cheapest node, counting whole jobs") {
  add(NodeOf("gang", gpus(2)), NodeOf("pair", gpus(2)), NodeOf("precious", gpus(2)),
      PodOf("p", gpus(2)).rank(100), PodOf("g0", gpus(2)).gang("g", 3).on("gang"),
      copies(PodOf("g1", {}).gang("g", 3).on("elsewhere"), 2),
      copies(PodOf("lone", gpus(1)).on("pair"), 2), PodOf("mid", gpus(2)).rank(50).on("precious"));
  CHECK(preempt("p", {}, Mode::DryRun).node == "pair");
  CHECK(preempt("p", {"gang", "precious", "unknown"}, Mode::DryRun).uids == Names{"g0"});
}

TEST_CASE_FIXTURE(Scene, "the verb spares a victim when a broken job leaves room on another node") {
  // Only where CPU is short too is the group's queue above its share.
  add(NodeOf("a", gpus(2) + cores(1)), NodeOf("b", gpus(2) + cores(8)),
      QueueOf("q").deserving(gpus(3) + cores(1)),
      PodOf("cpus", cores(1)).queue("q").rank(9).on("b"),
      PodOf("g0", gpus(1) + cores(1)).queue("q").gang("g", 2).on("a"),
      PodOf("lone", gpus(1)).on("a"), PodOf("g1", gpus(2)).queue("q").gang("g", 2).on("b"),
      PodOf("p", gpus(2) + cores(1)).rank(9));
  CHECK(preempt("p").uids == Names{"g1"});
  CHECK(evicted == Names{"g0"});
}

TEST_CASE_FIXTURE(Scene, "the verb drops a node that filter would refuse afterwards") {
  add(QueueOf("q").capped(gpus(2)), PodOf("low", gpus(1)).on("n"));
  PodOf p = PodOf("p", gpus(1)).rank(100);
  SUBCASE("dedicated") { add(NodeOf("n", gpus(1)).label(names::kDedicatedApp, "other")); }
  SUBCASE("exclusive") {
    add(NodeOf("n", gpus(1)), PodOf("stays", {}).rank(100).on("n"));
    p.exclusive("app");
  }
  SUBCASE("quota") {
    add(NodeOf("n", gpus(1)), PodOf("stays", gpus(2)).queue("q").rank(100).on("elsewhere"));
    p.queue("q");
  }
  add(p);
  CHECK(preempt("p").uids.empty());
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Scene, "the verb frees a host port, and a slot for a pod") {
  add(NodeOf("n", gpus(8) + slots(3)), PodOf("web", gpus(1)).port(80).on("n"),
      PodOf("idle", {}).on("n"), PodOf("busy", gpus(1)).on("n"), PodOf("port", {}).port(80).rank(1),
      PodOf("slot", {}).rank(1));
  CHECK(preempt("port", {}, Mode::DryRun).uids == Names{"web"});
  CHECK(preempt("slot", {}, Mode::DryRun).uids == Names{"idle"});
}

TEST_CASE_FIXTURE(FullNode, "one large member goes instead of two small ones and their job") {
  const auto member = [](const char* name, Amount size) {
    return PodOf(name, gpus(size) + cores(4 - size)).gang("g", 2);
  };
  CHECK(victims_for(gpus(2), member("a", 1), member("b", 1), member("c", 2)) == Names{"c"});
}

TEST_CASE_FIXTURE(FullNode, "a budget's allowance goes to the pods that make other victims do") {
  add(budget_for("x", 1), budget_for("y", 1));
  const auto kept = [](const char* name, Amount size, const char* budget) {
    return PodOf(name, gpus(size)).label("budget", budget);
  };
  SUBCASE("one budget") {
    CHECK(victims_for(gpus(3), kept("s", 1, "x"), kept("t", 2, "x"), PodOf("u", gpus(1))) ==
          Names{"t", "u"});
  }
  SUBCASE("two budgets") {
    CHECK(victims_for(gpus(4), kept("a", 1, "x"), kept("b", 2, "x"), kept("c", 1, "y"),
                      kept("d", 2, "y")) == Names{"b", "d"});
  }
  CHECK(preempt("p").budget_violations == 0);
}

TEST_CASE_FIXTURE(FullNode, "a driver does not go without executors that were taken before it") {
  const auto executor = [](const char* name) {
    return PodOf(name, gpus(1)).gang("g", 2).owned("Pod", "driver");
  };
  CHECK(victims_for(gpus(4), PodOf("driver", gpus(4)), executor("e0"), executor("e1")) ==
        Names{"driver", "e0", "e1"});
}

TEST_CASE_FIXTURE(FullNode, "a pod is a driver while the pods that it owns still wait") {
  add(PodOf("owned", gpus(9)).owned("Pod", "a"));
  CHECK(victims_for(gpus(1), PodOf("a", gpus(1)), PodOf("b", gpus(1))) == Names{"b"});
}

TEST_CASE_FIXTURE(FullNode, "the verb breaks no job whose rest a budget would leave idle") {
  add(NodeOf("other", gpus(1)), budget_for("keep", 0),
      PodOf("mate", gpus(1)).gang("g", 2).label("budget", "keep").on("other"));
  CHECK(victims_for(gpus(1), PodOf("member", gpus(1)).gang("g", 2)).empty());
  add(PodOf("daemon", gpus(1)).rank(100).daemon("n"));
  CHECK(preempt("daemon", {"n"}, Mode::DryRun).uids == Names{"member"});
  add(budget_for("keep", 1));
  CHECK(preempt("p", {"n"}).uids == Names{"member"});
}

TEST_CASE_FIXTURE(Scene, "a pod's explanation names the victims that the verb would") {
  add(NodeOf("n", gpus(2)), budget_for("keep", 0), PodOf("p", gpus(2)).rank(9));
  SUBCASE("past a budget") {
    add(PodOf("old", gpus(2)).label("budget", "keep").on("n"));
    const EvictionPlanView foreseen = explain("p").eviction_plan.value();
    CHECK(foreseen.victims.size() == 1);
    CHECK(foreseen.budget_violations == 1);
    CHECK(preempt("p").uids == Names{"old"});
    CHECK(explain("p").eviction_plan.value().budget_violations == 1);
  }
  SUBCASE("and not an exclusive pod that holds nothing short") {
    add(PodOf("old", {}).exclusive("app").on("n"));
    CHECK(explain("p").eviction_plan.value().victims.empty());
    CHECK(preempt("p").uids.empty());
  }
}

TEST_CASE_FIXTURE(Scene, "the verb evicts nobody while a node outside its sample has room") {
  add(NodeOf("full", gpus(1)), NodeOf("free", gpus(1)), PodOf("old", gpus(1)).on("full"));
  const Pod unwatched = PodOf("p", gpus(1)).rank(9);
  CHECK(filter(unwatched, {"full"}).empty());
  const PreemptAnswer answer = core().preempt(unwatched, {{.node = "full"}}, Mode::Real, now());
  CHECK(says(answer.veto, "not offered"));
}

}  // namespace muster::testing
