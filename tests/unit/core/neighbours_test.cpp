// Pod affinity, anti-affinity, topology spread and volumes, in plans and in evictions.
#include "scene.hpp"

namespace muster::testing {
namespace {

struct Zones : Scene {
  /// Nodes of one GPU, whose first letter is their zone.
  void add_nodes(const Names& names) {
    for (const std::string& name : names) {
      add(NodeOf(name, gpus(1)).label("zone", name.substr(0, 1)));
    }
  }
  void fill(const Names& nodes, int priority) {
    for (const std::string& node : nodes) {
      add(PodOf("on-" + node, gpus(1)).on(node).rank(priority));
    }
  }
  std::string zones_for(std::string_view gang) {
    std::string zones;
    for (const ReservationView& reservation : group(gang).reservations) {
      zones += reservation.node.view().front();
    }
    std::ranges::sort(zones);
    return zones;
  }
};

PodOf of_app(const std::string& name, std::string_view app = "x") {
  return PodOf(name, gpus(1)).label("app", app);
}

}  // namespace

TEST_CASE_FIXTURE(Zones, "anti-affinity holds in both directions, and among a gang's own members") {
  add_nodes({"a0", "a1", "b0", "b1", "c0", "c1", "d0", "d1"});
  add(of_app("peer").on("a0"),
      of_app("hermit", "y").on("b0").ruled({.apart = {term_for("x", "zone")}}),
      gang_of(of_app("g").ruled({.apart = {term_for("x", "zone")}}), 2));
  CHECK(zones_for("g") == "cd");
  add(of_app("late"));
  CHECK(filter("late") == Names{"a1"});
}

TEST_CASE_FIXTURE(Zones, "a gang with affinity to its own kind takes a zone that holds all of it") {
  add_nodes({"a0", "a1", "b0", "b1", "b2", "c0"});
  SUBCASE("each to the others") {
    add(gang_of(of_app("g").ruled({.together = {term_for("x", "zone")}}), 3));
  }
  SUBCASE("the workers to their launcher") {
    add(of_app("launcher").gang("g", 3),
        copies(of_app("w", "y").gang("g", 3).ruled({.together = {term_for("x", "zone")}}), 2));
  }
  CHECK(zones_for("g") == "bbb");
}

TEST_CASE_FIXTURE(Zones, "a gang is spread as its constraint asks") {
  add_nodes({"a0", "a1", "a2", "a3", "a4", "b0", "b1", "c0", "c1"});
  SpreadRule rule{.term = term_for("x", "zone")};
  add(gang_of(of_app("eight").ruled({.spread = {rule}}), 8),
      gang_of(of_app("g").ruled({.spread = {rule}}), 7));
  CHECK(zones_for("eight").empty());
  CHECK(zones_for("g") == "aaabbcc");
}

TEST_CASE_FIXTURE(Zones, "a gang evicts only where it may run") {
  add_nodes({"a0", "a1", "a2", "b0", "c0"});
  fill({"a1", "a2"}, 1);
  fill({"b0", "c0"}, 5);
  add(of_app("peer").on("a0").rank(9));
  SUBCASE("by anti-affinity") {
    add(gang_of(of_app("g").rank(9).ruled({.apart = {term_for("x", "zone")}}), 2));
  }
  SUBCASE("by spread") {
    add(gang_of(of_app("g").rank(9).ruled({.spread = {{.term = term_for("x", "zone")}}}), 2));
  }
  wait(1s);
  CHECK(evicted == Names{"on-b0", "on-c0"});
}

TEST_CASE_FIXTURE(
    Zones, "a pod whose presence alone keeps the gang out is a victim, even on another node") {
  add_nodes({"a0", "a1", "a2"});
  add(NodeOf("a9", cores(1)).label("zone", "a"), PodOf("peer", cores(1)).label("app", "y").on("a9"),
      PodOf("bystander", gpus(1)).on("a0"),
      gang_of(of_app("g").rank(9).ruled({.apart = {term_for("y", "zone")}}), 2));
  wait(1s);
  CHECK(evicted == Names{"peer"});
}

TEST_CASE_FIXTURE(Zones, "the preempt verb names a victim for anti-affinity alone") {
  add(NodeOf("a0", gpus(2)).label("zone", "a"), of_app("peer", "y").on("a0"),
      of_app("p").rank(9).ruled({.apart = {term_for("y", "zone")}}));
  CHECK(preempt("p").uids == Names{"peer"});
}

TEST_CASE_FIXTURE(Zones, "the pod that a gang's affinity needs is not its victim") {
  add_nodes({"a0", "a1", "b0", "b1"});
  fill({"a1", "b0", "b1"}, 1);
  add(of_app("needed", "y").on("a0"),
      gang_of(of_app("g").rank(9).ruled({.together = {term_for("y", "zone")}}), 2));
  wait(1min);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Zones,
                  "a bound volume keeps plans and evictions to the nodes that it can reach") {
  add_nodes({"a0", "b0"});
  fill({"b0"}, 0);
  const Symbol data{"data"};
  add(Volume{.name = data, .node_affinity = NodeSelector{{.labels = selector("zone", "b")}}},
      VolumeClaim{.ns = Symbol{"default"}, .name = data, .volume = data},
      gang_of(of_app("g").rank(9).with(&Pod::claims, Claims{.volumes = {data}}), 1));
  wait(1s);
  CHECK(evicted == Names{"on-b0"});
  CHECK(zones_for("g") == "b");
}

}  // namespace muster::testing
