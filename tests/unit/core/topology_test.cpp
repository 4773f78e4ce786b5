#include <fmt/format.h>

#include "scene.hpp"

namespace muster::testing {
namespace {

using Counts = std::map<char, int>;

struct Racks : Scene {
  /// Nodes of 8 GPUs, named after their rack: a0, a1 and so on.
  void add_racks(const Counts& sizes, const std::string& block = "x") {
    for (const auto& [rack, size] : sizes) {
      for (int i = 0; i < size; ++i) {
        add(NodeOf(rack + std::to_string(i), gpus(8))
                .label("rack", std::string{rack})
                .label("block", block));
      }
    }
  }
  void fill(const Names& nodes, int priority = 0) {
    for (const std::string& node : nodes) {
      add(PodOf("on-" + node, gpus(8)).on(node).rank(priority));
    }
  }
  Counts racks_of(std::string_view prefix) {
    place_all();
    Counts racks;
    for (const std::string& name : placed(prefix)) {
      ++racks[pod(name).node.view().front()];
    }
    return racks;
  }
  char rack_of(const std::string& name) { return pod(name).node.str().at(0); }
};

PodOf worker(const std::string& name) { return {name, gpus(8)}; }
Topology segments_of(std::string_view size) {
  return {.required = Symbol{"rack"}, .segment_size = Symbol{size}};
}

}  // namespace

TEST_CASE_FIXTURE(Racks,
                  "a gang takes the fullest rack that holds it, and its launcher goes anywhere") {
  add_racks({{'a', 2}, {'b', 6}, {'c', 3}});
  add(NodeOf("z", cores(4)), copies(worker("g").gang("g", 4).within("rack"), 3),
      PodOf("launcher", cores(1)).gang("g", 4));
  CHECK(racks_of("g-") == Counts{{'c', 3}});
  CHECK(pod("launcher").node.view() == "z");
}

TEST_CASE_FIXTURE(
    Racks, "a waiting gang names the nearest rack, and one too large for any blocks nobody") {
  add_racks({{'a', 3}, {'b', 3}});
  fill({"a0", "a1", "b0"});
  add(gang_of(worker("huge").within("rack").aged(1h), 4), gang_of(worker("g").within("rack"), 3));
  CHECK(says(why("huge-0"), "would not fit even an empty cluster"));
  CHECK(says(why("huge-0"), "in one rack"));
  CHECK(says(why("g-0"), "the nearest is rack=b"));
  CHECK(says(remedy(explain("g-0").wait->refusal), "room for 2 of 3 pods"));
  wait(2min);
  CHECK(group("huge").reservations.empty());
  REQUIRE(group("g").reservations.size() == 3);
  for (const ReservationView& reservation : group("g").reservations) {
    CHECK(reservation.node.view().front() == 'b');
  }
}

TEST_CASE_FIXTURE(
    Racks, "a preferred topology takes the roomiest racks whole, and the tightest for the rest") {
  add_racks({{'a', 2}, {'b', 6}, {'c', 3}, {'d', 4}});
  add(gang_of(worker("g").together({.preferred = Symbol{"rack"}}), 9));
  CHECK(racks_of("g-") == Counts{{'b', 6}, {'c', 3}});
}

TEST_CASE_FIXTURE(Racks,
                  "with both annotations, the preference applies inside the required domain") {
  add_racks({{'a', 1}, {'b', 2}, {'c', 2}}, "x");
  add_racks({{'d', 9}}, "y");
  add(gang_of(worker("g").together({.required = Symbol{"block"}, .preferred = Symbol{"rack"}}), 4));
  CHECK(racks_of("g-") == Counts{{'b', 2}, {'c', 2}});
}

TEST_CASE_FIXTURE(
    Racks, "with levels, racks of one name differ by block, and a gang is close without asking") {
  settings.topology_levels = {Symbol{"block"}, Symbol{"rack"}};
  for (const std::string name : {"x1", "x2", "y1", "y2", "y10"}) {
    add(NodeOf(name, gpus(8)).label("block", name.substr(0, 1)).label("rack", "r"));
  }
  add(gang_of(worker("four").within("rack"), 4), gang_of(worker("g"), 3));
  CHECK(racks_of("four").empty());
  CHECK(pod("g-0").node.view() == "y1");
  CHECK(pod("g-1").node.view() == "y2");
  CHECK(pod("g-2").node.view() == "y10");
}

TEST_CASE_FIXTURE(Racks, "segments follow rank, and a replacement joins its own segment") {
  add_racks({{'a', 4}, {'b', 4}, {'c', 4}});
  std::vector<Pod> members = gang_of(worker("g").together(segments_of("4")), 12);
  bool by_label = false;
  SUBCASE("by name") {}
  SUBCASE("by label") { by_label = true; }
  const auto segment_of = [&](std::size_t i) { return by_label ? i % 3 : i / 4; };
  for (std::size_t i = 0; by_label && i < members.size(); ++i) {
    set_label(members[i], "batch.kubernetes.io/job-completion-index",
              std::to_string((i % 3 * 4) + (i / 3)));
  }
  add(members);
  REQUIRE(racks_of("g-").size() == 3);
  std::map<std::size_t, char> racks;
  for (std::size_t i = 0; i < members.size(); ++i) {
    CHECK(racks.try_emplace(segment_of(i), rack_of(members[i].name)).first->second ==
          rack_of(members[i].name));
  }
  remove("g-0");
  remove("g-4");
  add(members[4]);
  place_all();
  CHECK(rack_of("g-4") == racks[segment_of(4)]);
}

TEST_CASE_FIXTURE(Racks, "Jobs of one JobSet that each lose pods get their own racks back") {
  add_racks({{'a', 4}, {'b', 4}});
  const auto member = [](int job, int index, const std::string& attempt) {
    return worker(fmt::format("js-{}-{}-{}", job, index, attempt))
        .gang("js", 8)
        .together(segments_of("4"))
        .label("jobset.sigs.k8s.io/job-index", std::to_string(job))
        .label("batch.kubernetes.io/job-completion-index", std::to_string(index));
  };
  for (int i = 0; i < 8; ++i) {
    add(member(i / 4, i % 4, "old"));
  }
  REQUIRE(racks_of("js-0").size() == 1);
  std::vector<int> lost;
  SUBCASE("the last") { lost = {2, 3}; }
  SUBCASE("the first") { lost = {0, 1}; }
  SUBCASE("all but one") { lost = {1, 2, 3}; }
  for (const int job : {0, 1}) {
    for (const int index : lost) {
      remove(fmt::format("js-{}-{}-old", job, index));
    }
  }
  for (const int job : {1, 0}) {
    for (const int index : lost) {
      add(member(job, index, "new"));
      place_all();
    }
  }
  CHECK(placed("js-").size() == 8);
  CHECK(racks_of("js-0").size() == 1);
  CHECK(racks_of("js-1").size() == 1);
}

TEST_CASE_FIXTURE(Racks, "each replicated job of a JobSet is cut into its own segments") {
  add_racks({{'a', 2}, {'b', 2}});
  for (const std::string role : {"actor", "learner"}) {
    for (const std::string index : {"0", "1"}) {
      add(worker(fmt::format("{}-{}", role, index))
              .gang("js", 4)
              .together(segments_of("2"))
              .label("jobset.sigs.k8s.io/replicatedjob-name", role)
              .label("jobset.sigs.k8s.io/job-index", "0")
              .label("batch.kubernetes.io/job-completion-index", index));
    }
  }
  CHECK(racks_of("actor").size() == 1);
  CHECK(racks_of("learner").size() == 1);
}

TEST_CASE_FIXTURE(Racks, "pods with random names fill the racks that are short of a segment") {
  add_racks({{'a', 2}, {'b', 2}, {'c', 2}});
  const auto member = [](const std::string& name) {
    return worker(name).gang("g", 4).together(segments_of("2"));
  };
  add(member("g-k"), member("g-m"), member("g-p"), member("g-t"));
  const Counts before = racks_of("g-");
  remove("g-k");
  remove("g-t");
  add(member("g-b"), member("g-c"));
  CHECK(racks_of("g-") == before);
}

TEST_CASE_FIXTURE(Racks, "an elastic gang grows by whole segments") {
  const auto members = copies(worker("g").gang("g", 3).together(segments_of("3")), 12);
  SUBCASE("as room comes") {
    add_racks({{'a', 4}, {'b', 3}, {'c', 2}});
    add(members);
    CHECK(racks_of("g-") == Counts{{'a', 3}, {'b', 3}});
    CHECK(says(why("g-6"), "each segment in one rack"));
    add(NodeOf("c2", gpus(8)).label("rack", "c"));
    CHECK(racks_of("g-") == Counts{{'a', 3}, {'b', 3}, {'c', 3}});

    // A lost pod comes back although the next segment waits.
    remove("g-4");
    add(members[4]);
    CHECK(racks_of("g-") == Counts{{'a', 3}, {'b', 3}, {'c', 3}});
  }
  SUBCASE("as its pods come") {
    add_racks({{'a', 7}});
    add(std::vector(members.begin(), members.begin() + 5));
    CHECK(racks_of("g-") == Counts{{'a', 3}});
    CHECK(says(why("g-3"), "waits until all 6 members exist"));
    add(PodOf("helper", cores(1)).gang("g", 3), NodeOf("z", cores(4)));
    place_all();
    CHECK(placed("helper").size() == 1);
    add(members[5]);
    CHECK(racks_of("g-") == Counts{{'a', 6}});
  }
}

TEST_CASE_FIXTURE(Racks, "younger work does not take the room of an elastic gang's further pods") {
  add_racks({{'a', 6}});

  SUBCASE("in segments") { add(copies(worker("g").gang("g", 2).together(segments_of("2")), 6)); }
  SUBCASE("one by one") { add(copies(worker("g").gang("g", 2), 6)); }
  add(copies(worker("young").gang("young", 2).aged(-2s), 2));
  CHECK(racks_of("g-") == Counts{{'a', 6}});
  CHECK(placed("young").empty());
}

TEST_CASE_FIXTURE(Racks, "an elastic gang keeps no room beyond its quota") {
  add_racks({{'a', 6}});
  add(QueueOf("q").capped(gpus(24)), copies(worker("g").gang("g", 2).queue("q"), 6));
  add(copies(worker("other").gang("other", 3), 3));
  CHECK(group("other").reservations.size() == 3);
}

TEST_CASE_FIXTURE(Racks, "a segment whose Binding fails keeps its room, and ends up whole") {
  add_racks({{'a', 2}});
  add(copies(worker("g").gang("g", 2).together(segments_of("2")), 4));
  REQUIRE(racks_of("g-") == Counts{{'a', 2}});
  wait(2s);
  binding_results["g-3"] = BindingResult::Failed;
  add_racks({{'b', 2}});
  add(worker("rival").aged(1h));
  place("g-2");
  place("g-3");
  REQUIRE(placed("g-").size() == 3);
  binding_results.clear();
  CHECK(place("rival").empty());
  CHECK(racks_of("g-") == Counts{{'a', 2}, {'b', 2}});
}

TEST_CASE_FIXTURE(Racks, "a waiting segment does not take the place of a lost member") {
  add_racks({{'a', 3}, {'b', 3}});
  const auto members = copies(worker("g").gang("g", 6).together(segments_of("3")), 9);
  add(members);
  REQUIRE(racks_of("g-") == Counts{{'a', 3}, {'b', 3}});
  const Names before = placed("g-");
  remove("g-4");
  place_all();
  CHECK(placed("g-").size() == 5);
  SUBCASE("the member returns") {
    add(members[4]);
    place_all();
    CHECK(placed("g-") == before);
  }
  SUBCASE("a third rack comes") {
    add_racks({{'c', 3}});
    CHECK(racks_of("g-") == Counts{{'a', 3}, {'b', 2}, {'c', 3}});
  }
  SUBCASE("its whole segment returns") {
    remove("g-3");
    remove("g-5");
    add(members[3], members[4], members[5]);
    CHECK(racks_of("g-") == Counts{{'a', 3}, {'b', 3}});
  }
}

TEST_CASE_FIXTURE(Racks, "pods with random names grow although a replacement finds no room") {
  add_racks({{'a', 2}, {'b', 2}});
  const auto member = [](const std::string& name) {
    return worker(name).gang("g", 2).together(segments_of("2"));
  };
  add(member("g-k"), member("g-m"), member("g-p"), member("g-t"), member("g-v"), member("g-w"));
  REQUIRE(racks_of("g-") == Counts{{'a', 2}, {'b', 2}});
  const std::string node = pod("g-t").node.str();
  remove("g-t");
  fill({node}, 10);
  add(member("g-z"));
  add_racks({{'c', 2}});
  CHECK(racks_of("g-")['c'] == 2);
  CHECK(placed("g-z").empty());
}

TEST_CASE_FIXTURE(Racks, "a minimum that ends in a short segment gets any lost segment back") {
  for (const std::string_view suffix : {"", "x"}) {
    for (const auto& lost : {std::vector{0, 1, 2}, std::vector{6, 7}}) {
      Racks scene;
      scene.add_racks({{'a', 3}, {'b', 3}, {'c', 2}});
      const auto name = [&](int i) { return fmt::format("g-{}{}", i, suffix); };
      const auto add_member = [&](int i) {
        scene.add(worker(name(i)).gang("g", 8).together(segments_of("3")));
      };
      for (int i = 0; i < 8; ++i) {
        add_member(i);
      }
      REQUIRE(scene.racks_of("g-") == Counts{{'a', 3}, {'b', 3}, {'c', 2}});
      for (const int i : lost) {
        scene.remove(name(i));
      }
      for (const int i : lost) {
        add_member(i);
        scene.place_all();
      }
      CHECK(scene.racks_of("g-") == Counts{{'a', 3}, {'b', 3}, {'c', 2}});
    }
  }
}

TEST_CASE_FIXTURE(Racks, "pods that left before the start have no part in the segments") {
  add_racks({{'a', 2}, {'b', 2}});
  const auto member = [](const std::string& role, int index, std::string_view size) {
    return worker(fmt::format("{}-{}", role, index))
        .gang("g", 4)
        .together(segments_of(size))
        .label("training.kubeflow.org/replica-type", role)
        .label("training.kubeflow.org/replica-index", std::to_string(index));
  };
  add(member("worker", 0, "2"), member("worker", 1, "2"), member("chief", 0, "4"));
  add(member("worker", 2, "2"), member("worker", 3, "2"));
  remove("chief-0");
  CHECK(racks_of("worker") == Counts{{'a', 2}, {'b', 2}});
  CHECK(rack_of("worker-0") == rack_of("worker-1"));
}

TEST_CASE_FIXTURE(Racks, "an elastic gang takes the fullest rack that holds the most of its pods") {
  add_racks({{'a', 2}, {'b', 5}, {'c', 4}});
  const PodOf member = worker("g").gang("g", 2);
  SUBCASE("required") {
    add(copies(PodOf{member}.within("rack"), 4));
    CHECK(racks_of("g-") == Counts{{'c', 4}});
  }
  SUBCASE("preferred") {
    add(copies(PodOf{member}.together({.preferred = Symbol{"rack"}}), 4));
    CHECK(racks_of("g-") == Counts{{'c', 4}});
  }
  SUBCASE("too many for any") {
    add(copies(PodOf{member}.within("rack"), 7));
    CHECK(racks_of("g-") == Counts{{'b', 5}});
  }
}

TEST_CASE_FIXTURE(Racks, "with levels, segments are close to each other too") {
  settings.topology_levels = {Symbol{"block"}, Symbol{"rack"}};
  add_racks({{'a', 2}}, "x");
  add_racks({{'b', 3}, {'c', 3}}, "y");
  add(gang_of(worker("g").together(segments_of("2")), 4));
  CHECK(racks_of("g-") == Counts{{'b', 2}, {'c', 2}});
}

TEST_CASE_FIXTURE(Racks, "a member beyond the minimum joins the others, or waits and says so") {
  add_racks({{'a', 2}, {'b', 4}});
  add(gang_of(worker("g").within("rack"), 2));
  REQUIRE(racks_of("g-") == Counts{{'a', 2}});
  add(worker("g-2").gang("g", 2).within("rack"));
  CHECK(filter("g-2").empty());
  CHECK(says(why("g-2"), "must join rack=a"));
  add(NodeOf("a9", gpus(8)).label("rack", "a"));
  CHECK(place("g-2") == "a9");
}

TEST_CASE_FIXTURE(Racks, "a member is not moved out of its rack by what kube-scheduler offers") {
  add_racks({{'a', 2}, {'b', 4}});
  add(gang_of(worker("g").within("rack"), 2));
  for (int tries = 0; tries < 3; ++tries) {
    CHECK(filter("g-0", {"b0", "b1"}).empty());
    wait(1s);
  }
  CHECK(pod("g-0").nominated_node.view() == "a0");
}

TEST_CASE_FIXTURE(Racks, "eviction clears one rack, the cheapest") {
  add_racks({{'a', 3}, {'b', 3}, {'c', 3}, {'d', 3}});
  fill({"a0", "a1", "b0"}, 1);
  fill({"c0"}, 2);
  fill({"d0"}, 9);
  SUBCASE("for a gang") {
    add(gang_of(worker("g").within("rack").rank(5), 3));
    wait(1s);
    CHECK(evicted == Names{"on-b0"});
    finish_terminations();
    CHECK(racks_of("g-") == Counts{{'b', 3}});
  }
  SUBCASE("for each segment") {
    add(gang_of(worker("g").together(segments_of("3")).rank(5), 6));
    wait(1s);
    CHECK(evicted == Names{"on-a0", "on-a1", "on-b0"});
  }
  SUBCASE("and for no plan that breaks the constraint") {
    add(gang_of(worker("g").within("rack").rank(5), 4));
    wait(1min);
    CHECK(evicted.empty());
  }
}

TEST_CASE_FIXTURE(Racks, "an expected start is for one rack") {
  add_racks({{'a', 2}, {'b', 2}});
  for (const auto& [node, limit] :
       std::map<std::string, std::string>{{"a0", "1h"}, {"b0", "2h"}, {"b1", "3h"}, {"a1", "4h"}}) {
    add(PodOf("on-" + node, gpus(8)).on(node).ran(0s).limited(limit));
  }
  add(gang_of(worker("g").within("rack"), 2));
  CHECK(explain("g-0").wait->expected_start == kStart + 3h);
}

TEST_CASE_FIXTURE(Racks, "bad topology annotations say what is wrong, and block nobody") {
  add_racks({{'a', 4}});
  add(gang_of(worker("unknown").within("shelf"), 2),
      gang_of(worker("zero").together(segments_of("0")), 2),
      gang_of(worker("word").together(segments_of("four")), 2),
      gang_of(worker("bare").together({.segment_size = Symbol{"2"}}), 2),
      worker("split-0").gang("split", 2).within("rack"),
      worker("split-1").gang("split", 2).within("block"),
      worker("model").selecting("nvidia.com/gpu.product", "B900"));
  wait(2min);
  CHECK(says(why("unknown-0"), "no node has the label shelf"));
  CHECK(says(why("zero-0"), "segment-size is \"0\""));
  CHECK(says(why("word-0"), "whole number"));
  CHECK(says(why("bare-0"), "needs a required-topology"));
  CHECK(says(why("split-0"),
             "members disagree on muster.scheduler/required-topology: block and rack"));
  CHECK(says(why("model"), "no node has the model B900"));
  add(gang_of(worker("g"), 4));
  CHECK(racks_of("g-") == Counts{{'a', 4}});
}

TEST_CASE_FIXTURE(Scene, "a Volcano PodGroup with a networkTopology gets a warning") {
  add(GroupOf("g", 2).volcano().with(&GroupSpec::has_network_topology, true));
  wait(1s);
  CHECK(says(events_of("g"), "networkTopology is not honoured"));
}

}  // namespace muster::testing
