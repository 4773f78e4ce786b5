#include "scene.hpp"

namespace muster::testing {
namespace {

struct AutoScene : Scene {
  AutoScene() { settings.placement = Placement::Auto; }

  static NodeOf eight_gpus(std::string_view name) { return {name, gpus(8) + cores(64)}; }

  std::string first_choice(const Pod& pod) { return filter(pod, {}, Mode::DryRun).at(0); }

  /// The nodes are alike, so with no demand for a model the name puts a10 first.
  void add_two_models() {
    add(eight_gpus("a10").label("model", "A10"), eight_gpus("h100").label("model", "H100"));
  }

  /// Pods that come and go again.
  void see_demand(PodOf like, int count) {
    for (const Pod& pod : copies(like.gate(), count)) {
      core().apply({Object{pod}, Removal{.uid = pod.uid}}, now());
    }
    settle();
  }

  void see_demand(const std::string& model, int count) {
    see_demand(PodOf("past", gpus(1)).selecting("model", model), count);
  }
};

}  // namespace

TEST_CASE_FIXTURE(AutoScene, "Auto fills one node with small pods, so that a gang has the rest") {
  add(eight_gpus("a"), eight_gpus("b"), eight_gpus("c"), copies(PodOf("small", gpus(1)), 8));
  place_all();
  CHECK(node("a").pods == 8);
  add(gang_of(PodOf("big", gpus(8)), 2));
  place_all();
  CHECK(placed("big").size() == 2);
}

TEST_CASE_FIXTURE(AutoScene, "Auto ranks the nodes of a gang's plan too") {
  add(eight_gpus("a"), eight_gpus("b"), PodOf("resident", gpus(2)).on("b"),
      gang_of(PodOf("g", gpus(2)), 3));
  place_all();
  CHECK(node("b").pods == 4);
}

TEST_CASE_FIXTURE(AutoScene, "Auto leaves a hole that common pods can use, over the tightest fit") {
  add(eight_gpus("four-free"), eight_gpus("five-free"), PodOf("x", gpus(4)).on("four-free"),
      PodOf("y", gpus(3)).on("five-free"));
  CHECK(first_choice(PodOf("p", gpus(1))) == "five-free");
}

TEST_CASE_FIXTURE(AutoScene, "Auto keeps a model for the pods that name it, even after a restart") {
  add_two_models();
  add(PodOf("picky", gpus(1)).selecting("model", "H100").on("h100"));
  CHECK(first_choice(PodOf("any", gpus(1))) == "a10");
  restart();
  CHECK(first_choice(PodOf("any", gpus(1))) == "a10");
  remove("picky");
  see_demand("A10", 5);
  CHECK(first_choice(PodOf("any", gpus(1))) == "h100");
}

TEST_CASE_FIXTURE(AutoScene, "of two models in equal demand, Auto spends the more plentiful") {
  add_two_models();
  see_demand("A10", 3);
  see_demand("H100", 3);
  CHECK(first_choice(PodOf("any", gpus(1))) == "a10");
  add(eight_gpus("more").label("model", "H100"));
  CHECK(first_choice(PodOf("any", gpus(1))) == "h100");
  add(eight_gpus("more").label("model", "H100").cordoned());
  CHECK(filter(PodOf("any", gpus(1)), {"a10", "h100"}, Mode::DryRun) == Names{"a10"});
}

TEST_CASE_FIXTURE(AutoScene, "demand is counted in accelerators, and not in pods") {
  add_two_models();
  see_demand("H100", 6);
  see_demand(PodOf("past", gpus(4)).selecting("model", "A10"), 1);
  CHECK(first_choice(PodOf("any", gpus(1))) == "h100");
}

TEST_CASE_FIXTURE(AutoScene, "a pod may name its model by node affinity") {
  add_two_models();
  const NodeSelector a10{NodeTerm{.labels = selector("model", "A10")}};
  see_demand(PodOf("past", gpus(1)).constrained(&Constraints::node_affinity, a10), 1);
  CHECK(first_choice(PodOf("any", gpus(1))) == "h100");
}

TEST_CASE_FIXTURE(AutoScene, "a tainted node has value only for the pods that tolerate it") {
  add(eight_gpus("open"), eight_gpus("tainted").tainted("team"));
  PodOf tolerant{"p", gpus(1)};
  tolerant.constrained(&Constraints::tolerations,
                       {{.key = Symbol{"team"}, .values = Tolerates::Any}});
  see_demand(PodOf("past", gpus(1)), 1);
  CHECK(first_choice(tolerant) == "tainted");
  see_demand(PodOf{tolerant}.selecting("kubernetes.io/hostname", "tainted"), 2);
  CHECK(first_choice(tolerant) == "open");
}

TEST_CASE_FIXTURE(AutoScene, "a DaemonSet's pods are no demand") {
  add_two_models();
  see_demand(PodOf("agent", gpus(1)).daemon("a10"), 1);
  CHECK(first_choice(PodOf("any", gpus(1))) == "a10");
}

TEST_CASE_FIXTURE(AutoScene, "Auto spends a GPU that lacks the CPUs for common pods") {
  add(NodeOf("few-gpus", gpus(2) + cores(64)), NodeOf("few-cpus", gpus(8) + cores(4)));
  see_demand(PodOf("past", gpus(1) + cores(8)), 1);
  CHECK(first_choice(PodOf("p", gpus(1))) == "few-cpus");
}

TEST_CASE_FIXTURE(AutoScene, "Auto breaks a tie by GPUs left, then CPUs left, then as Spread") {
  const auto sized = [](Amount gpu_count, Amount cpu_count, Amount bytes) {
    return gpus(gpu_count) + cores(cpu_count) + memory(bytes);
  };
  add(NodeOf("a", sized(8, 32, 16)), NodeOf("b", sized(6, 64, 16)), NodeOf("c", sized(6, 48, 4)),
      NodeOf("d", sized(6, 48, 5)));
  see_demand(PodOf("past", gpus(1) + cores(1)), 1);
  const PodOf pod{"p", sized(1, 1, 1)};
  CHECK(filter(pod, {"a", "b"}, Mode::DryRun) == Names{"b"});
  CHECK(filter(pod, {"b", "c"}, Mode::DryRun) == Names{"c"});
  CHECK(filter(pod, {"c", "d"}, Mode::DryRun) == Names{"d"});
}

TEST_CASE_FIXTURE(AutoScene, "Auto weighs the 128 commonest shapes") {
  add_two_models();
  for (int shape = 1; shape < 128; ++shape) {
    see_demand("absent-" + std::to_string(shape), 2);
  }
  see_demand("A10", 1);
  CHECK(first_choice(PodOf("any", gpus(1))) == "h100");
  see_demand("one-more", 2);
  CHECK(first_choice(PodOf("any", gpus(1))) == "a10");
}

TEST_CASE_FIXTURE(AutoScene, "old demand fades") {
  add_two_models();
  see_demand("A10", 10'000);
  CHECK(first_choice(PodOf("any", gpus(1))) == "h100");
  see_demand("H100", 6'000);
  CHECK(first_choice(PodOf("any", gpus(1))) == "a10");
}

TEST_CASE_FIXTURE(AutoScene, "a shape that becomes common is learnt when every place is taken") {
  add_two_models();
  for (int shape = 0; shape < 200; ++shape) {
    see_demand("absent-" + std::to_string(shape), 1);
  }
  CHECK(first_choice(PodOf("any", gpus(1))) == "a10");
  see_demand("A10", 2);
  CHECK(first_choice(PodOf("any", gpus(1))) == "h100");
}

TEST_CASE_FIXTURE(AutoScene, "a pod with no GPU keeps off the CPUs that idle GPUs need") {
  add(eight_gpus("gpus"), NodeOf("cpus", cores(32)));
  SUBCASE("before any GPU pod is seen") {}
  SUBCASE("after one is") { add(PodOf("seen", gpus(1) + cores(8)).on("gpus")); }
  CHECK(filter(PodOf("etl", cores(30)), {}, Mode::DryRun) == Names{"cpus"});
}

TEST_CASE_FIXTURE(AutoScene, "a pod with no GPU spreads over nodes whose GPUs are all taken") {
  add(eight_gpus("gpus"), NodeOf("cpus", cores(32)), PodOf("all", gpus(8) + cores(8)).on("gpus"));
  CHECK(filter(PodOf("etl", cores(4)), {}, Mode::DryRun) == Names{"gpus", "cpus"});
}

TEST_CASE_FIXTURE(AutoScene, "Auto is Spread on a cluster with no accelerators") {
  add(NodeOf("small", cores(4)), NodeOf("big", cores(16)), NodeOf("middle", cores(8)));
  CHECK(filter(PodOf("p", cores(1))) == Names{"big", "middle", "small"});
  add(PodOf("waiting", cores(1)));
  CHECK(!explain("waiting").nodes.at(0).keys.loss);
}

TEST_CASE_FIXTURE(AutoScene, "a GPU pod is passed one node, unless the shortlist is off") {
  add(eight_gpus("a"), eight_gpus("b"));
  CHECK(filter(PodOf("p", gpus(1))).size() == 1);
  settings.shortlist = 0;
  restart();
  CHECK(filter(PodOf("p", gpus(1))).size() == 2);
}

TEST_CASE_FIXTURE(AutoScene, "a Queue may choose Auto where the default is Spread") {
  settings.placement = Placement::Spread;
  add(eight_gpus("empty"), eight_gpus("used"), PodOf("x", gpus(1)).on("used"),
      QueueOf("q").with(&QueueSpec::placement, Placement::Auto));
  CHECK(first_choice(PodOf("plain", gpus(1))) == "empty");
  CHECK(first_choice(PodOf("queued", gpus(1)).queue("q")) == "used");
}

TEST_CASE_FIXTURE(AutoScene,
                  "explain gives each node's loss, as a share of all free room's value") {
  add(eight_gpus("a"), eight_gpus("b"), PodOf("p", gpus(4)));
  const PodView view = explain("p");
  REQUIRE(view.nodes.size() == 2);
  CHECK(view.nodes.front().keys.loss.value() == doctest::Approx(0.25));
}

}  // namespace muster::testing
