// Soft rules: preferred node affinity, preferred pod affinity and anti-affinity, and soft spread.
#include <set>

#include "scene.hpp"

namespace muster::testing {
namespace {

constexpr std::string_view kHost = names::kHostname;

struct Wishes : Scene {
  Wishes() { settings.placement = Placement::Spread; }
  /// Runs the test once under each placement.
  void under_each_placement() {
    SUBCASE("Spread") { settings.placement = Placement::Spread; }
    SUBCASE("Pack") { settings.placement = Placement::Pack; }
    SUBCASE("Auto") { settings.placement = Placement::Auto; }
  }
  /// Nodes whose first letter is their zone.
  void add_nodes(const Names& nodes, Amount size = 8) {
    for (const std::string& name : nodes) {
      add(NodeOf(name, gpus(size)).label("zone", name.substr(0, 1)));
    }
  }
  std::string best_for(const Pod& asking) { return filter(asking, {}, Mode::DryRun).at(0); }
  /// In name order, with repeats.
  Names reservations_of(std::string_view gang) {
    Names nodes;
    for (const ReservationView& reservation : group(gang).reservations) {
      nodes.push_back(reservation.node.str());
    }
    std::ranges::sort(nodes);
    return nodes;
  }
  std::string zones_of(std::string_view gang) {
    std::string zones;
    for (const std::string& name : reservations_of(gang)) {
      zones += name.front();
    }
    return zones;
  }
};

PodOf app_pod(const std::string& name, std::string_view app = "x", Amount size = 1) {
  return PodOf(name, gpus(size)).label("app", app);
}

PodOf shunning(PodOf pod, std::string_view app, std::string_view key = kHost) {
  return pod.preferring({.affinity = {{.weight = -100, .term = term_for(app, key)}}});
}

PodOf seeking(PodOf pod, std::string_view app, std::string_view key = kHost) {
  return pod.preferring({.affinity = {{.weight = 100, .term = term_for(app, key)}}});
}

PodOf spread_by(PodOf pod, std::string_view key) {
  return pod.preferring({.spread = {{.term = term_for("x", key)}}});
}

PodOf liking_zone(PodOf pod, std::string_view zone) {
  return pod.constrained(&Constraints::preferred_nodes,
                         {{.weight = 1, .term = {.labels = selector("zone", zone)}}});
}

}  // namespace

TEST_CASE_FIXTURE(Wishes, "a pod's own soft rules outrank every placement") {
  under_each_placement();
  add_nodes({"a0", "a1", "b0", "c0"});
  add(app_pod("peer", "x", 4).on("a0"), app_pod("other", "y", 2).on("b0"),
      app_pod("filler", "z", 1).on("c0"));
  CHECK(best_for(seeking(app_pod("p"), "y")) == "b0");
  CHECK(best_for(shunning(app_pod("p"), "x", "zone")).front() != 'a');
  CHECK(best_for(spread_by(app_pod("p"), "zone")).front() != 'a');
  CHECK(best_for(liking_zone(app_pod("p"), "c")) == "c0");
  CHECK(best_for(seeking(app_pod("p").exclusive("app"), "x", "zone")) == "a1");
}

TEST_CASE_FIXTURE(Wishes, "a running pod's preferences count for and against a newcomer") {
  under_each_placement();
  add_nodes({"a0", "a1", "b0", "c0"});
  add(shunning(app_pod("hermit", "h", 7).on("a0"), "noisy", "zone"),
      seeking(app_pod("host", "h", 2).on("b0"), "guest"), app_pod("filler").on("c0"));
  const std::string usual = best_for(app_pod("p", "plain"));
  CHECK(usual.front() == 'a');
  CHECK(best_for(app_pod("p", "noisy")).front() != 'a');
  CHECK(best_for(app_pod("p", "guest")) == "b0");
  CHECK(best_for(app_pod("p", "noisy").in("elsewhere")) == usual);
  remove("hermit");
  add(app_pod("tolerant", "h", 7).on("a0"));
  CHECK(best_for(app_pod("p", "noisy")) == usual);
}

TEST_CASE_FIXTURE(Wishes, "weights add up for each pod in the domain") {
  settings.placement = Placement::Pack;
  add_nodes({"a0", "b0"});
  add(copies(app_pod("many", "x").on("a0"), 3), app_pod("one", "y").on("b0"));
  const auto best_with = [&](std::int32_t weight) {
    return best_for(app_pod("p", "z").preferring(
        {.affinity = {{.weight = 10, .term = term_for("x", kHost)},
                      {.weight = weight, .term = term_for("y", kHost)}}}));
  };
  CHECK(best_with(29) == "a0");
  CHECK(best_with(31) == "b0");
}

TEST_CASE_FIXTURE(Wishes, "two kinds of soft rule outvote the third, whatever its weight") {
  add_nodes({"a0", "b0"});
  add(app_pod("peer").on("a0"));
  PodOf both = liking_zone(app_pod("p"), "b");
  both.preferring({.affinity = {{.weight = 100, .term = term_for("x", "zone")}},
                   .spread = {{.term = term_for("x", "zone")}}});
  CHECK(best_for(both) == "b0");
}

TEST_CASE_FIXTURE(Wishes, "soft spread puts a node with no domain last, and still takes it") {
  add(NodeOf("bare", gpus(16)));
  add_nodes({"a0"});
  add(app_pod("peer").on("a0"));
  CHECK(filter(spread_by(app_pod("p"), "zone"), {}, Mode::DryRun) == Names{"a0", "bare"});
}

TEST_CASE_FIXTURE(Wishes, "pods that have passed filter are seen by the next") {
  settings.placement = Placement::Auto;
  add_nodes({"a0", "a1", "a2"});
  std::set<std::string> nodes;
  for (const Pod& each : copies(shunning(app_pod("p"), "x"), 3)) {
    nodes.insert(filter(each).at(0));
  }
  CHECK(nodes.size() == 3);
}

TEST_CASE_FIXTURE(Wishes, "members that prefer to be apart are, as far as the nodes go") {
  under_each_placement();
  add_nodes({"a0", "a1"});
  add_nodes({"a2"}, 64);
  add(gang_of(shunning(app_pod("g"), "x"), 6));
  CHECK(reservations_of("g") == Names{"a0", "a0", "a1", "a1", "a2", "a2"});
}

TEST_CASE_FIXTURE(Wishes, "members spread over zones, and count the pods that run") {
  under_each_placement();
  add_nodes({"a0", "a1", "a2", "a3", "b0", "c0"});
  add(copies(app_pod("peer").on("b0"), 2), gang_of(spread_by(app_pod("g"), "zone"), 7));
  CHECK(zones_of("g") == "aaabccc");
}

TEST_CASE_FIXTURE(Wishes, "members that prefer each other share a zone") {
  add_nodes({"a0", "b0", "c0"});
  add(gang_of(seeking(app_pod("g"), "x", "zone"), 4));
  CHECK(zones_of("g") == "aaaa");
}

TEST_CASE_FIXTURE(Wishes, "a gang follows its node affinity, and the pods that shun it") {
  under_each_placement();
  add_nodes({"a0", "b0", "b1", "b2", "c0"});
  add(shunning(app_pod("hermit", "h").on("b0"), "x"),
      gang_of(liking_zone(app_pod("g", "x", 5), "b"), 2));
  CHECK(reservations_of("g") == Names{"b1", "b2"});
}

TEST_CASE_FIXTURE(Wishes, "members that differ only in a label that is shunned go different ways") {
  settings.placement = Placement::Pack;
  add_nodes({"a0", "b0"});
  add(shunning(app_pod("hermit", "h").on("a0"), "noisy"), app_pod("g-0", "calm").gang("g", 2),
      app_pod("g-1", "noisy").gang("g", 2));
  CHECK(filter("g-1") == Names{"b0"});
  CHECK(filter("g-0") == Names{"a0"});
}

TEST_CASE_FIXTURE(Wishes, "soft rules choose only among the nodes that hard spread allows") {
  add_nodes({"a0", "a1", "b0", "b1"});
  add(gang_of(liking_zone(app_pod("g"), "a").ruled({.spread = {{.term = term_for("x", "zone")}}}),
              5));
  CHECK(zones_of("g") == "aaabb");
}

TEST_CASE_FIXTURE(Wishes, "a gang that fits only against its preferences still starts") {
  settings.placement = Placement::Pack;
  // Apart, the larger members leave no node with room for the others.
  for (int i = 0; i < 40; ++i) {
    add(NodeOf("n" + std::to_string(i), gpus(6)));
  }
  add(copies(shunning(app_pod("three", "x", 3), "x").gang("g", 100), 40),
      copies(app_pod("two", "y", 2).gang("g", 100), 60));
  CHECK(reservations_of("g").size() == 100);
}

TEST_CASE_FIXTURE(Wishes, "a gang in one zone takes a zone that suits its preferences") {
  under_each_placement();
  add_nodes({"a0", "b0", "b1", "b2", "c0", "c1", "c2", "c3"});
  add(gang_of(app_pod("plain", "p").within("zone"), 3));
  CHECK(zones_of("plain") == "aaa");
  add(gang_of(shunning(app_pod("apart"), "x").within("zone"), 3));
  CHECK(reservations_of("apart") == Names{"b0", "b1", "b2"});
  add(gang_of(liking_zone(app_pod("fond", "f"), "c").within("zone"), 2));
  CHECK(zones_of("fond") == "cc");
  add(gang_of(liking_zone(app_pod("large", "l", 8), "a").within("zone"), 2));
  CHECK(zones_of("large") == "cc");
}

TEST_CASE_FIXTURE(Wishes, "stated spread goes before the closeness that every gang gets") {
  settings.topology_levels = {Symbol{"zone"}};
  add_nodes({"a0", "b0", "b1", "c0"});
  add(gang_of(spread_by(app_pod("wide"), "zone"), 3));
  CHECK(zones_of("wide") == "abc");
  add(gang_of(shunning(app_pod("near", "y"), "y"), 2));
  CHECK(reservations_of("near") == Names{"b0", "b1"});
}

TEST_CASE_FIXTURE(Wishes, "a gang that has had room kept for it still follows its preferences") {
  add_nodes({"a0", "b0"});
  add(gang_of(app_pod("old", "o", 8), 2));
  place_all();
  add(gang_of(liking_zone(app_pod("g", "x", 4), "b"), 2));
  wait(2min);
  REQUIRE(zones_of("g") == "ab");
  core().apply(
      {Removal{.kind = Kind::Pod, .ns = Symbol{"default"}, .name = "old-0", .uid = "old-0"},
       Removal{.kind = Kind::Pod, .ns = Symbol{"default"}, .name = "old-1", .uid = "old-1"}},
      now());
  settle();
  CHECK(zones_of("g") == "bb");
}

TEST_CASE_FIXTURE(Wishes, "a member asks for its preferred node before it takes another") {
  add_nodes({"a0", "b0"});
  add(gang_of(liking_zone(app_pod("g"), "b"), 2));
  CHECK(filter("g-0", {"a0"}).empty());
  CHECK(pod("g-0").nominated_node.view() == "b0");
  CHECK(filter("g-0", {"a0"}) == Names{"a0"});
}

}  // namespace muster::testing
