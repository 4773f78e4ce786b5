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

  /// Pods that come, name a model, and go again.
  void see_demand(const std::string& model, int count) {
    for (const Pod& pod : copies(PodOf("past", gpus(1)).selecting("model", model).gate(), count)) {
      core().apply({Object{pod}, Removal{.uid = pod.uid}}, now());
    }
    settle();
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
