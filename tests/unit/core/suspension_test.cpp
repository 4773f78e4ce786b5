// Jobs wait, and are stopped, as a whole.

#include "job_scene.hpp"
#include "muster/views/overview.hpp"

namespace muster::testing {
namespace {

/// Two teams that deserve a node each.
struct Teams : JobScene {
  Teams() {
    add(NodeOf("n0", gpus(4)), NodeOf("n1", gpus(4)), QueueOf("a").deserving(gpus(4)),
        QueueOf("b").deserving(gpus(4)));
  }
};

struct OneNode : JobScene {
  OneNode() { add(NodeOf("n", gpus(4)), QueueOf("a")); }
};

constexpr const char* kInA = "labels: {muster.scheduler/queue: a},";

}  // namespace

TEST_CASE_FIXTURE(OneNode, "a job that can start at once is neither suspended nor gated") {
  submit(gang_job("j", 4, "a"));
  CHECK(running("j") == 4);
  CHECK(seen<ChangeJob>().empty());
  CHECK(seen<OpenGate>().empty());
}

TEST_CASE_FIXTURE(OneNode, "only the next job has pods, and the rest start in their order") {
  for (const char* name : {"first", "second", "third", "fourth"}) {
    submit(gang_job(name, 4, "a"));
  }
  CHECK(pods_of("second").size() == 4);
  CHECK(pods_of("third").empty());
  CHECK(view("fourth").wait->place == 3);
  SUBCASE("in one process") {}
  SUBCASE("after a restart") { restart(); }
  complete("first");
  CHECK(running("second") == 4);
  CHECK(pods_of("third").size() == 4);
  CHECK(job("fourth").suspended);
}

TEST_CASE_FIXTURE(OneNode, "a suspended job that fits passes the jobs that do not") {
  submit(gang_job("first", 2, "a"));
  submit(gang_job("other", 2, "a"));
  submit(gang_job("large", 4, "a"));
  submit(gang_job("small", 2, "a"));
  REQUIRE(job("small").suspended);
  complete("other");
  CHECK(running("small") == 2);
}

TEST_CASE_FIXTURE(OneNode, "a job with a deadline has no pods until it can start") {
  submit(gang_job("first", 4, "a"));
  submit(gang_job("timed", 4, "a", "", "activeDeadlineSeconds: 600,"));
  run_for(5min);
  CHECK(job("timed").suspended);
  complete("first");
  CHECK(running("timed") == 4);
  CHECK(view("timed").limit_ends_at == now() + 10min);
}

TEST_CASE_FIXTURE(OneNode, "Muster resumes only what it suspended") {
  submit(gang_job("mine", 1, "a", "", "suspend: true,"));
  run_for(1min);
  restart();
  run_for(1min);
  CHECK(job("mine").suspended);
  CHECK(seen<ChangeJob>().empty());
}

TEST_CASE_FIXTURE(OneNode, "a job that has another controller, or no queue, is never suspended") {
  submit(gang_job("first", 4, "a"));
  submit(gang_job("second", 4, "a"));
  const Job owned = gang_job("owned", 4, "a");
  CHECK(core().mutation_of(owned).suspend == true);
  const auto under = [](const std::string& kind) {
    return batch_job(
        "owned", 4,
        kInA + ("ownerReferences: [{kind: " + kind + ", name: o, uid: o, controller: true}],"));
  };
  CHECK(core().mutation_of(under("CronJob")).suspend == true);
  CHECK_FALSE(core().mutation_of(under("Workflow")).suspend);
  CHECK_FALSE(core().mutation_of(batch_job("free", 4)).suspend);
}

TEST_CASE_FIXTURE(Teams, "an evicted gang is suspended, and waits at its original place") {
  submit(gang_job("borrower", 8, "a"));
  submit(gang_job("later", 8, "a"));
  submit(gang_job("owner", 4, "b"));
  CHECK(running("owner") == 4);
  CHECK(running("borrower") == 0);
  CHECK(evicted.empty());
  CHECK(view("borrower").eviction->cause == "reclaim");
  SUBCASE("in one process") {}
  SUBCASE("after a restart") { restart(); }
  complete("owner");
  CHECK(running("borrower") == 8);
}

TEST_CASE_FIXTURE(Teams, "no job is suspended unless its budget covers all its pods") {
  std::int32_t allowed = 8;
  SUBCASE("it does") {}
  SUBCASE("it covers some") { allowed = 7; }
  Budget budget = budget_for("all", allowed);
  budget.selector = Selector{};
  add(budget);
  submit(gang_job("borrower", 8, "a"));
  submit(gang_job("owner", 4, "b"));
  run_for(1min);
  CHECK(running("borrower") == (allowed == 8 ? 0 : 8));
}

TEST_CASE_FIXTURE(Teams, "nothing that runs is suspended unless evictions are on and allowed") {
  SUBCASE("dry-run") { settings.evictions = Evictions::DryRun; }
  SUBCASE("off") { settings.evictions = Evictions::Off; }
  SUBCASE("a dry run fails") { dry_run_results["borrower-103"] = EvictionResult::Failed; }
  submit(gang_job("borrower", 8, "a"));
  submit(gang_job("owner", 4, "b"));
  run_for(1min);
  CHECK(running("borrower") == 8);
  CHECK_FALSE(job("borrower").suspended);
}

TEST_CASE_FIXTURE(Teams, "nobody is evicted for a template whose real pods cannot run") {
  submit(gang_job("borrower", 8, "a"));
  added_at_admission = cores(1);  // the nodes have none
  SUBCASE("its pods are made") { submit(gang_job("owner", 4, "b")); }
  SUBCASE("one is tried") { submit(gang_job("owner", 4, "b", "", "activeDeadlineSeconds: 600,")); }
  run_for(2min);
  CHECK(running("borrower") == 8);
  CHECK(seen<EvictPod>().empty());
}

TEST_CASE_FIXTURE(Teams, "a job with a deadline reclaims once a dry run confirms its template") {
  submit(gang_job("borrower", 8, "a"));
  submit(gang_job("owner", 4, "b", "", "activeDeadlineSeconds: 600,"));
  CHECK(seen<TryPod>().size() == 1);
  CHECK(running("owner") == 4);
}

TEST_CASE_FIXTURE(Teams, "a sweep loses only the pods that are needed, and no retry") {
  submit(batch_job("sweep", 8, kInA));
  submit(gang_job("owner", 4, "b"));
  CHECK(running("owner") == 4);
  CHECK(running("sweep") == 4);
  CHECK(evicted.size() == 4);
  CHECK(seen<UntrackPod>().size() == 4);
}

TEST_CASE_FIXTURE(OneNode, "kube-scheduler is not left to delete a job's pods") {
  submit(gang_job("low", 4, "a"));
  add(PodOf("urgent", gpus(4)).rank(9).queue("a"));
  CHECK(preempt("urgent").uids.empty());
  run();
  CHECK(placed() == Names{"urgent"});
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(OneNode, "a job that overran is held until its owner releases it") {
  submit(gang_job("hung", 4, "a", "muster.scheduler/time-limit: 1m, "));
  submit(gang_job("next", 4, "a"));
  run_for(2min);
  complete("next");
  restart();
  run_for(1min);
  CHECK(job("hung").controls.hold.view() == "time-limit");
  CHECK(views::state_of(view("hung")) == views::JobState::Held);
  CHECK(pods_of("hung").empty());
  hold("hung", "");
  CHECK(running("hung") == 4);
}

TEST_CASE_FIXTURE(OneNode, "a CronJob's Job that overran is failed, so that the next run comes") {
  Job hung = gang_job("hung", 4, "a", "muster.scheduler/time-limit: 1m, ");
  hung.controller = {.kind = Symbol{"CronJob"}, .name = Symbol{"c"}, .uid = Symbol{"c"}};
  submit(hung);
  submit(gang_job("next", 4, "a"));
  run_for(2min);
  CHECK(seen<ChangeJob>().at(0).to == ChangeJob::To::Fail);
  CHECK(running("next") == 4);
}

TEST_CASE_FIXTURE(OneNode,
                  "a hold stops a job that runs, and takes one that waits out of the line") {
  submit(gang_job("first", 4, "a"));
  submit(gang_job("second", 4, "a"));
  submit(gang_job("third", 4, "a"));
  hold("second", "user");
  hold("first", "user");
  CHECK(running("third") == 4);
  CHECK(pods_of("first").empty());
  CHECK(pods_of("second").empty());
  hold("second", "");
  complete("third");
  CHECK(running("second") == 4);
}

TEST_CASE_FIXTURE(OneNode, "a job that is resized or deleted while it waits is planned afresh") {
  submit(gang_job("first", 2, "a"));
  submit(gang_job("second", 4, "a"));
  submit(gang_job("third", 4, "a"));
  Job smaller = gang_job("third", 2, "a");
  std::tie(smaller.suspended, smaller.suspended_for) = std::tuple{true, job("third").suspended_for};
  add(smaller);
  run();
  CHECK(running("third") == 2);
  submit(gang_job("fourth", 4, "a"));
  remove(Kind::Job, "fourth");
  CHECK(views::read_groups(core(), 0, now()).items.size() == 3);
}

TEST_CASE_FIXTURE(OneNode, "room that is kept for a job whose pods never come is given up") {
  core();
  add(gang_job("refused", 4, "a"));  // no controller makes its pods
  submit(gang_job("next", 4, "a"));
  CHECK(running("next") == 0);
  run_for(40s);
  CHECK(running("next") == 4);
}

TEST_CASE_FIXTURE(OneNode, "a sweep's pod on a dead node is failed, so that it is replaced") {
  submit(batch_job("sweep", 2, kInA));
  Pod lost = pods_of("sweep").front();
  lost.deletion = now() + 30s;
  NodeOf host("n", gpus(4));
  bool dead = true;
  SUBCASE("the node is unreachable") { host.tainted("node.kubernetes.io/unreachable"); }
  SUBCASE("the pod is only slow to end") { dead = false; }
  add(host, lost);
  wait(59s);
  CHECK(seen<FailPod>().empty());
  wait(2s);
  CHECK(seen<FailPod>().size() == (dead ? 1 : 0));
}

TEST_CASE_FIXTURE(OneNode, "a job whose pods cannot be planned ahead is resumed") {
  submit(gang_job("first", 4, "a"));
  submit(gang_job("second", 4, "a"));
  Job odd = gang_job("odd", 4, "a");
  Pod model = *odd.roles.front().pod;
  SUBCASE("they have another gate") { model.gated_by_other = true; }
  SUBCASE("they name another owner") { set_label(model, "sparkoperator.k8s.io/app-name", "x"); }
  odd.roles.front().pod = Rare{model};
  odd.suspended = true;
  odd.suspended_for = Symbol{names::kSuspendedToWait};
  add(odd);
  CHECK_FALSE(job("odd").suspended);
}

}  // namespace muster::testing
