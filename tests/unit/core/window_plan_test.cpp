// Which nodes a Reservation gets, and what its status says.

#include "scene.hpp"

namespace muster::testing {
namespace {

using enum ReservationPhase;

Names names_of(const std::vector<Symbol>& symbols) {
  Names names(symbols.size());
  std::ranges::transform(symbols, names.begin(), &Symbol::str);
  return names;
}

/// Rack `a` has three nodes, and rack `b` two.
struct TwoRacks : Scene {
  TwoRacks() {
    settings.topology_levels = {Symbol{"rack"}};
    for (const char* name : {"a1", "a2", "a3", "b1", "b2"}) {
      add(racked(name));
    }
    add(QueueOf("x"), QueueOf("y"));
  }
  static NodeOf racked(const std::string& name) {
    return NodeOf(name, gpus(4)).label("rack", name.substr(0, 1));
  }
  NodeReservationStatus status(const char* name) {
    wait(5s);
    return core().find_reservation(Symbol{name})->status;
  }
  Names nodes(const char* name) { return names_of(status(name).nodes); }
  Names open_to(const char* queue) {
    Names passed = filter(PodOf("probe", gpus(1)).queue(queue), {}, Mode::DryRun);
    std::ranges::sort(passed);
    return passed;
  }
};

}  // namespace

TEST_CASE_FIXTURE(TwoRacks, "it picks the tightest rack that holds it, of those free in time") {
  add(PodOf("ends", gpus(4)).on("b1").limited("30m").ran(0s));
  Names expected{"b1", "b2"};
  SUBCASE("all are") {}
  SUBCASE("one is not") {
    add(PodOf("stays", gpus(1)).on("b2"));
    expected = {"a1", "a2"};
  }
  add(ReservationOf("r", 1h, 2h).nodes(2));
  CHECK(nodes("r") == expected);
}

TEST_CASE_FIXTURE(TwoRacks, "it picks the nodes that come free soonest") {
  add(PodOf("p1", gpus(1)).on("a1"), PodOf("p2", gpus(1)).on("a2").limited("9h").ran(0s),
      PodOf("p3", gpus(1)).on("a3").limited("3h").ran(0s), PodOf("p4", gpus(1)).on("b1"));
  add(ReservationOf("r", 1h, 2h).nodes(2));
  CHECK(nodes("r") == Names{"a3", "b2"});
  CHECK(names_of(status("r").in_the_way) == Names{"default/Pod/p3"});
  remove("p3");
  CHECK(status("r").in_the_way.empty());
}

TEST_CASE_FIXTURE(TwoRacks,
                  "it keeps its nodes when others would do better, and through a restart") {
  add(PodOf("p", gpus(1)).on("b1"), ReservationOf("r", 1h, 2h).nodes(2));
  REQUIRE(nodes("r") == Names{"a1", "a2"});
  remove("p");
  restart();
  CHECK(nodes("r") == Names{"a1", "a2"});
}

TEST_CASE_FIXTURE(TwoRacks, "a node that fails is replaced by one nearby") {
  add(PodOf("p", gpus(1)).on("b1"), ReservationOf("r", 0s, 2h).nodes(2).queue("x"));
  REQUIRE(nodes("r") == Names{"a1", "a2"});
  remove("p");
  SUBCASE("cordoned") { add(racked("a1").cordoned()); }
  SUBCASE("unreachable") { add(racked("a1").tainted(names::kUnreachable)); }
  SUBCASE("deleted") { remove(Kind::Node, "a1"); }
  CHECK(nodes("r") == Names{"a2", "a3"});
}

TEST_CASE_FIXTURE(TwoRacks,
                  "maintenance does not move on to other nodes as it takes its own down") {
  add(ReservationOf("r", 1min, 2h).nodes(2));
  wait(1s);
  add(racked("b1").cordoned());
  wait(1min);
  add(racked("b2").tainted(names::kUnreachable));
  CHECK(nodes("r") == Names{"b1", "b2"});
}

TEST_CASE_FIXTURE(TwoRacks, "one that cannot hold says why, and stops nothing") {
  ReservationOf bad{"r", 0s, 2h};
  std::string message;
  SUBCASE("times") {
    bad = ReservationOf{"r", 0s, -1h};
    message = "it ends before it starts";
  }
  SUBCASE("selector") {
    bad.on("rack", "c");
    message = "its nodeSelector matches no node";
  }
  SUBCASE("number") {
    bad.nodes(6);
    message = "it wants 6 nodes, and only 5 match";
  }
  SUBCASE("queue") {
    bad.queue("z");
    message = "it names no queue that exists: z";
  }
  add(PodOf("p", gpus(1)).on("a1"), QueueOf("y").with(&QueueSpec::placement, Placement::Spread),
      bad.evicting());
  CHECK(status("r").phase == Invalid);
  CHECK(status("r").message == message);
  CHECK(open_to("y").size() == 5);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(TwoRacks, "it takes effect when its queue is made, and ends by itself") {
  add(ReservationOf("r", 1min, 2min).queue("z"));
  add(QueueOf("z"));
  CHECK(open_to("x").empty());
  CHECK(status("r").phase == Pending);
  wait(1min);
  CHECK(status("r").phase == Active);
  wait(1min);
  CHECK(status("r") == NodeReservationStatus{.phase = Ended});
}

TEST_CASE_FIXTURE(TwoRacks, "one that loses a node for good keeps the rest") {
  add(ReservationOf("r", 0s, 1h).on("rack", "b").nodes(2).queue("x"));
  remove(Kind::Node, "b1");
  CHECK(nodes("r") == Names{"b2"});
  CHECK(status("r").message == "it wants 2 nodes, and only 1 match");
}

TEST_CASE_FIXTURE(TwoRacks, "of two teams that clash, the older keeps the nodes") {
  add(ReservationOf("old", 0s, 1h).on("rack", "a").queue("x").aged(1h),
      ReservationOf("young", 0s, 1h).queue("y").evicting(),
      PodOf("p", gpus(1)).queue("x").on("a1"));
  CHECK(nodes("young") == Names{"b1", "b2"});
  CHECK(status("young").message ==
        "it clashes with Reservation old, which is older and keeps its nodes until it ends");
  CHECK(names_of(status("old").clashes) == Names{"young"});
  CHECK(open_to("x").at(0).starts_with("a"));
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(TwoRacks,
                  "the younger has the nodes once the older ends, so jobs must end by then") {
  add(ReservationOf("old", 0s, 1h).queue("x").aged(1h), ReservationOf("young", 0s, 2h).queue("y"));
  CHECK(!filter(PodOf("p", gpus(1)).queue("x").limited("1h"), {}, Mode::DryRun).empty());
  CHECK(open_to("x").empty());
  wait(1h);
  CHECK(nodes("young").size() == 5);
}

TEST_CASE_FIXTURE(TwoRacks, "maintenance holds on a team's nodes, and both say so") {
  add(ReservationOf("team", 0s, 9h).queue("x").aged(1h), ReservationOf("works", 1h, 2h));
  CHECK(status("team").message == "it clashes with Reservation works");
  CHECK(nodes("works").size() == 5);
  CHECK(open_to("x").empty());
}

TEST_CASE_FIXTURE(TwoRacks,
                  "those that give a number avoid each other, unless their times differ") {
  add(ReservationOf("first", 1h, 2h).nodes(2));
  add(ReservationOf("same", 1h, 3h).nodes(2), ReservationOf("then", 3h, 4h).nodes(2));
  CHECK(nodes("same") == Names{"a1", "a2"});
  CHECK(nodes("then") == nodes("first"));
  CHECK(status("same").clashes.empty());
}

TEST_CASE_FIXTURE(TwoRacks,
                  "a status that fails to be written is written again, and then no more") {
  writes_fail = true;
  add(ReservationOf("r", 1h, 2h));
  wait(1min);
  writes_fail = false;
  CHECK(status("r").phase == Pending);
  actions.clear();
  wait(10min);
  CHECK(seen<WriteReservationStatus>().empty());
}

}  // namespace muster::testing
