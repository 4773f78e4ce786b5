// A running job stays in the queue that it started in.

#include "scene.hpp"

namespace muster::testing {
namespace {

struct Started : Scene {
  Started() {
    add(NodeOf("n", gpus(8)), QueueOf("a").capped(gpus(4)), QueueOf("b"),
        namespace_of("default", "a"));
    core();
  }
  Amount used_in(std::string_view name) { return gpus_in(queue(name).status.used); }
};

}  // namespace

TEST_CASE_FIXTURE(Started, "no label takes a running pod out from under its cap") {
  add(PodOf("runs", gpus(4)));
  REQUIRE(place("runs") == "n");
  SUBCASE("its Namespace loses its queue") { add(Namespace{.name = Symbol{"default"}}); }
  SUBCASE("its Namespace gets another") { add(namespace_of("default", "b")); }
  SUBCASE("it names another") {
    Pod relabelled = pod("runs");
    set_label(relabelled, names::kQueue, "b");
    add(relabelled);
  }
  add(PodOf("next", gpus(4)).queue("a"));
  CHECK(filter("next").empty());
  restart();
  CHECK(filter("next").empty());
  CHECK(used_in("b") == 0);
  remove("runs");
  CHECK(place("next") == "n");
}

TEST_CASE_FIXTURE(Started, "a pod that another binder placed stays too") {
  add(PodOf("runs", gpus(4)).on("n"));
  SUBCASE("relabelled while Muster runs") {
    add(namespace_of("default", "b"));
    CHECK(used_in("a") == 4);
  }
  SUBCASE("relabelled while Muster is down") {
    wait(10s);
    CHECK(pod("runs").started_in == Symbol{"a"});
    restart();
    add(namespace_of("default", "b"));
  }
  restart();
  CHECK(used_in("a") == 4);
  CHECK(used_in("b") == 0);
}

TEST_CASE_FIXTURE(Started,
                  "after an upgrade, the running pods' queues are recorded a few at a time") {
  add(copies(PodOf("old", {}).on("n"), 100));
  wait(6s);
  CHECK(seen<RecordStart>().size() < 40);
  wait(1min);
  CHECK(seen<RecordStart>().size() == 100);
}

TEST_CASE_FIXTURE(Started, "a restart keeps the queue of pods whose PodGroup is gone") {
  add(GroupOf("g", 2).queue("b"), copies(PodOf("g", gpus(3)).group("g"), 2));
  place_all();
  remove(Kind::PodGroup, "g");
  restart();
  CHECK(used_in("b") == 6);
  CHECK(used_in("a") == 0);
}

TEST_CASE_FIXTURE(Started, "a running pod follows its label to a queue below its own") {
  add(PodOf("runs", gpus(4)));
  REQUIRE(place("runs") == "n");
  SUBCASE("that exists") { add(QueueOf("child").under("a"), namespace_of("default", "child")); }
  SUBCASE("that comes later") {
    add(namespace_of("default", "child"), QueueOf("child").under("a"));
  }
  CHECK(used_in("child") == 4);
}

TEST_CASE_FIXTURE(Started,
                  "a gang's new pod joins the queue that the gang runs in, while it runs") {
  add(gang_of(PodOf("g", gpus(2)), 2));
  place_all();
  add(namespace_of("default", "b"));
  remove("g-0");
  add(PodOf("g-2", gpus(2)).gang("g", 2));
  SUBCASE("across a restart") { restart(); }
  SUBCASE("in one process") {}
  CHECK(place("g-2") == "n");
  CHECK(used_in("a") == 4);

  add(PodOf("g-3", gpus(2)).gang("g", 2), PodOf("g-4", gpus(2)).gang("g", 2));
  remove("g-1");
  remove("g-2");
  place_all();
  CHECK(used_in("a") == 0);
  CHECK(used_in("b") == 4);
}

}  // namespace muster::testing
