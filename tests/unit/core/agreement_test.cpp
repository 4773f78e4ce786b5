#include "scene.hpp"

namespace muster::testing {
namespace {

class Burst : public Scene {
 public:
  /// Four nodes, and sixteen pods that take their first node.
  void begin() {
    add(NodeOf("a", cores(100)), NodeOf("b", cores(100)), NodeOf("c", cores(100)),
        NodeOf("d", cores(100)));
    REQUIRE(run(16) == std::vector<std::size_t>(16, 4));
  }

  PodOf next() { return PodOf("p" + std::to_string(made_++), cores(1)); }

  /// Binds the pod to the first or the last node that passes. Returns how many passed.
  std::size_t schedule(const Pod& pod, bool agree = true) {
    add(pod);
    const Names passed = filter(pod);
    bind(pod.name, agree ? passed.front() : passed.back());
    return passed.size();
  }

  std::vector<std::size_t> run(std::size_t pods) {
    std::vector<std::size_t> passed(pods);
    std::ranges::generate(passed, [&] { return schedule(next()); });
    return passed;
  }

 private:
  int made_ = 0;
};

}  // namespace

TEST_CASE_FIXTURE(Burst, "after a streak, one pod in sixteen gets the choice, and they spread") {
  begin();
  std::vector<std::size_t> expected(32, 1);
  expected[15] = expected[31] = 4;
  CHECK(run(32) == expected);
  std::map<Symbol, int> pods_by_node;
  for (const BindPod& binding : seen<BindPod>()) {
    ++pods_by_node[binding.node];
  }
  CHECK(std::ranges::all_of(pods_by_node, [](const auto& node) { return node.second == 12; }));
}

TEST_CASE_FIXTURE(Burst, "one other choice keeps the shortlist for the rest of the burst") {
  begin();
  run(15);
  CHECK(schedule(next(), false) == 4);
  CHECK(run(40) == std::vector<std::size_t>(40, 4));
}

TEST_CASE_FIXTURE(Burst, "a pod that comes back unbound gets the shortlist, as do those after it") {
  begin();
  const Pod pod = next();
  CHECK(filter(pod).size() == 1);
  CHECK(filter(pod).size() == 4);
  CHECK(schedule(next()) == 4);
}

TEST_CASE_FIXTURE(Burst, "a pause ends the burst") {
  begin();
  wait(std::chrono::milliseconds{250});
  CHECK(schedule(next()) == 1);
  wait(std::chrono::milliseconds{251});
  CHECK(schedule(next()) == 4);
}

TEST_CASE_FIXTURE(Burst, "a streak says nothing about other pods, or about a dry run") {
  begin();
  CHECK(schedule(PodOf("larger", cores(2))) == 4);
  CHECK(schedule(next().owned("Job", "j")) == 4);
  CHECK(schedule(next().with(&Pod::ns, Symbol{"other"}).with(&Pod::name, "elsewhere")) == 4);
  CHECK(schedule(next().with(&Pod::has_preferences, true)) == 4);
  CHECK(filter(next(), {}, Mode::DryRun).size() == 4);
  CHECK(schedule(next()) == 1);
}

TEST_CASE_FIXTURE(Burst, "a first node with a PreferNoSchedule taint is never passed alone") {
  begin();
  Node tainted = NodeOf("roomy", cores(1000));
  tainted.taints = {{.key = Symbol{"spot"}, .effect = TaintEffect::PreferNoSchedule}};
  add(tainted);
  const Names passed = filter(next());
  CHECK(passed.front() == "roomy");
  CHECK(passed.size() == 5);
}

TEST_CASE_FIXTURE(Burst, "with the shortlist off, every pod of a burst is passed all nodes") {
  settings.shortlist = 0;
  begin();
  CHECK(run(20) == std::vector<std::size_t>(20, 4));
}

}  // namespace muster::testing
