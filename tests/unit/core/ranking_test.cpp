#include "scene.hpp"

namespace muster::testing {

TEST_CASE_FIXTURE(Scene, "room is the least over the requested resources, and outranks jobs") {
  add(NodeOf("a", cores(64) + memory(8)), NodeOf("b", cores(8) + memory(64)),
      NodeOf("c", cores(16) + memory(16)), PodOf("x", {}).on("c"), PodOf("y", {}).on("c"));
  CHECK(filter(PodOf("p", cores(2) + memory(4)), {}, Mode::DryRun) == Names{"b", "c", "a"});
  CHECK(filter(PodOf("p", cores(2)), {}, Mode::DryRun) == Names{"a", "c", "b"});
}

TEST_CASE_FIXTURE(Scene, "room is compared exactly, where a double would tie") {
  const Amount huge = Amount{1} << 60;
  add(NodeOf("a", memory(huge)), NodeOf("b", memory(huge + 1)));
  CHECK(filter(PodOf("p", memory(3))) == Names{"b", "a"});
}

TEST_CASE_FIXTURE(Scene, "equal room goes to fewer jobs, then fewer pods, then the name") {
  add(NodeOf("a", cores(8)), NodeOf("b", cores(8)), NodeOf("c", cores(8)), NodeOf("d", cores(8)),
      copies(PodOf("two-jobs", {}).on("a"), 2),
      copies(PodOf("one-job", {}).owned("Job", "j").on("b"), 3), PodOf("c0", {}).on("c"),
      PodOf("d0", {}).on("d"));
  CHECK(filter(PodOf("p", {})) == Names{"c", "d", "b", "a"});
}

TEST_CASE_FIXTURE(Scene, "a job is a group, a Deployment or a controller, and never a DaemonSet") {
  add(NodeOf("n", cores(8)), PodOf("g0", {}).group("g").owned("Job", "a").on("n"),
      PodOf("g1", {}).group("g").owned("Job", "b").on("n"),
      PodOf("old", {}).owned("ReplicaSet", "web-11").label("pod-template-hash", "11").on("n"),
      PodOf("new", {}).owned("ReplicaSet", "web-22").label("pod-template-hash", "22").on("n"),
      PodOf("agent", {}).daemon("n").on("n"), PodOf("static", {}).with(&Pod::mirror, true).on("n"));
  CHECK(node("n").jobs == 2);
  CHECK(explain("new").job == "Deployment/web");
}

TEST_CASE_FIXTURE(Scene,
                  "Pack takes the least room, and a queue's placement overrides the default") {
  settings.placement = Placement::Pack;
  add(NodeOf("big", cores(8)), NodeOf("small", cores(2)),
      QueueOf("q").with(&QueueSpec::placement, Placement::Spread));
  CHECK(filter(PodOf("queued", cores(1)).queue("q"), {}, Mode::DryRun).front() == "big");
  CHECK(filter(PodOf("first", cores(2))).front() == "small");
  CHECK(filter(PodOf("second", cores(2))) == Names{"big"});
}

TEST_CASE_FIXTURE(Scene, "a provisional node steers ranking, and never refuses a pod for room") {
  add(NodeOf("a", cores(1)), NodeOf("b", cores(1)));
  CHECK(filter(PodOf("p0", cores(1))) == Names{"a", "b"});
  CHECK(filter(PodOf("p1", cores(1))) == Names{"b", "a"});
  CHECK(filter(PodOf("p2", cores(1))).size() == 2);
}

TEST_CASE_FIXTURE(Scene,
                  "the shortlist is lifted for a preference that the scheduler would score") {
  settings.shortlist = 2;
  add(NodeOf("a", cores(1)), NodeOf("b", cores(1)), NodeOf("c", cores(1)));
  CHECK(filter(PodOf("plain", {})).size() == 2);
  CHECK(filter(PodOf("job", {}).owned("Job", "j")).size() == 2);
  CHECK(
      filter(PodOf("wish", {}).preferring({.spread = {{.term = term_for("x", "zone")}}})).size() ==
      3);
  CHECK(filter(PodOf("replica", {}).owned("ReplicaSet", "r")).size() == 3);
  CHECK(filter(PodOf("stateful", {}).owned("StatefulSet", "s")).size() == 3);
}

TEST_CASE_FIXTURE(Scene, "only the first node scores 10, and its own claim does not move it") {
  Names nodes;
  for (int i = 0; i < 40; ++i) {
    nodes.push_back("n" + std::to_string(i));
    add(NodeOf(nodes.back(), cores(i == 7 ? 9 : 8)));
  }
  const PodOf p("p", cores(4));
  CHECK(filter(p).front() == "n7");
  nodes.insert(nodes.end(), {"n7", "unknown"});
  const Scores scores = prioritize(p, nodes);
  CHECK(scores[7] == 10);
  CHECK(std::ranges::count(scores, 10) == 1);
  CHECK(std::ranges::min(scores) == 0);
  CHECK(scores[40] + scores[41] == 0);  // kube-scheduler adds up a repeated host
}

TEST_CASE_FIXTURE(Scene, "a pod's explanation ranks every node, and later says how it was placed") {
  add(NodeOf("a", cores(4)), NodeOf("b", cores(8)), NodeOf("c", cores(1)), PodOf("p", cores(2)));
  const auto verdicts = explain("p").nodes;
  CHECK(verdicts.at(0).node.view() == "b");
  CHECK(verdicts.at(0).keys.room == 3.0);
  CHECK(verdicts.at(1).rank == 2);
  CHECK(verdicts.at(2).refusal.value().rule == Rule::NodeRoom);
  CHECK(verdicts.at(2).refusal.value().limit == kCore);
  place("p");
  CHECK(explain("p").decision.value().how == "ranked-first");
}

TEST_CASE_FIXTURE(Scene, "exclusive: app shares only with its own application, both ways") {
  add(NodeOf("held", cores(8)), NodeOf("shared", cores(16)), NodeOf("empty", cores(16)),
      PodOf("a0", cores(4)).app("a").exclusive("app").on("held"), PodOf("other", {}).on("shared"),
      PodOf("agent", {}).daemon("empty").on("empty"));
  const auto offer = [&](const Pod& p) { return filter(p, {}, Mode::DryRun); };
  CHECK(offer(PodOf("p", cores(1)).app("a").exclusive("app")) == Names{"held"});
  CHECK(offer(PodOf("p", cores(5)).app("a").exclusive("app")) == Names{"empty"});
  CHECK(offer(PodOf("p", cores(1)).app("a")).size() == 3);
  CHECK(offer(PodOf("p", cores(1)).app("a").in("elsewhere")).size() == 2);
  CHECK(offer(PodOf("p", cores(1))).size() == 2);
  CHECK(offer(PodOf("p", cores(1)).daemon("held")).size() == 3);
}

TEST_CASE_FIXTURE(Scene, "an application defaults to the pod's job") {
  add(NodeOf("n", cores(8)), PodOf("a", {}).owned("Job", "j").exclusive("app").on("n"));
  CHECK(filter(PodOf("same", {}).owned("Job", "j")) == Names{"n"});
  CHECK(filter(PodOf("other", {}).owned("Job", "k")).empty());
}

TEST_CASE_FIXTURE(Scene, "exclusive: node needs a node that it has alone and fills") {
  settings.exclusive_types = {Symbol{"container"}};
  add(NodeOf("n", cores(10) + gpus(8)));
  const auto fits = [&](const Pod& p) { return !filter(p, {}, Mode::DryRun).empty(); };
  CHECK(fits(PodOf("p", cores(8)).exclusive("node")));
  CHECK(fits(PodOf("p", cores(1) + gpus(7)).exclusive("node")));
  CHECK_FALSE(fits(
      PodOf("p", cores(8) - Resources{{.name = cpu_resource(), .amount = 1}}).exclusive("node")));
  CHECK_FALSE(fits(PodOf("p", cores(1)).label(names::kType, "container")));
  add(PodOf("alone", cores(8)).app("a").exclusive("node").on("n"));
  CHECK_FALSE(fits(PodOf("p", {}).app("a")));
  CHECK_FALSE(fits(PodOf("p", {}).exclusive("yes")));
  CHECK(says(last_reason, "must be app or node"));
}

TEST_CASE_FIXTURE(Scene, "exclusivity holds against pods in flight, and again at bind") {
  add(NodeOf("a", cores(8)), NodeOf("b", cores(8)), PodOf("plain", {}),
      PodOf("own", {}).exclusive("app"));
  CHECK(filter("plain") == Names{"a", "b"});
  CHECK(filter("own") == Names{"b"});
  CHECK(says(answers.at(bind("plain", "b")), "exclusive"));
  CHECK(answers.at(bind("own", "b")).empty());
}

TEST_CASE_FIXTURE(Scene, "a dedicated node takes only pods that match each of its labels") {
  add(NodeOf("n", cores(8))
          .label(names::kDedicatedNamespace, "ml")
          .label(names::kDedicatedApp, "web")
          .label(names::kDedicatedType, "content"));
  const auto fits = [&](const Pod& p) { return !filter(p, {}, Mode::DryRun).empty(); };
  CHECK(fits(PodOf("p", {}).in("ml").app("web").label(names::kType, "content")));
  CHECK(fits(PodOf("p", {}).in("ml").owned("Job", "web").label(names::kType, "content")));
  CHECK(fits(PodOf("p", {}).daemon("n")));
  CHECK_FALSE(fits(PodOf("p", {}).app("web").label(names::kType, "content")));
  CHECK_FALSE(fits(PodOf("p", {}).in("ml").label(names::kType, "content")));
  CHECK_FALSE(fits(PodOf("p", {}).in("ml").app("web")));
}

TEST_CASE_FIXTURE(Scene, "exclusive: app in a queue needs allowExclusive") {
  add(NodeOf("n", cores(8)), QueueOf("q"), PodOf("p", cores(1)).queue("q").exclusive("app"));
  CHECK(filter("p").empty());
  CHECK(says(last_reason, "queue q does not allow"));
  add(QueueOf("q").with(&QueueSpec::allow_exclusive, true));
  CHECK(woken() == Names{"p"});
}

TEST_CASE_FIXTURE(Scene,
                  "Pack leaves kube-scheduler no choice, and follows the pod's wish itself") {
  settings.placement = Placement::Pack;
  add(NodeOf("empty", gpus(8)).label("disk", "ssd"), NodeOf("used", gpus(8)),
      PodOf("runs", gpus(1)).on("used"));
  PodOf pod{"web", gpus(1)};
  CHECK(filter(pod.owned("ReplicaSet", "web"), {}, Mode::DryRun) == Names{"used"});
  pod.constrained(&Constraints::preferred_nodes,
                  {{.weight = 1, .term = {.labels = selector("disk", "ssd")}}});
  CHECK(filter(pod, {}, Mode::DryRun) == Names{"empty"});
}

}  // namespace muster::testing
