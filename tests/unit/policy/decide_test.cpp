#include "given.hpp"
#include "unit/simulation/dice.hpp"

namespace muster::testing {

TEST_CASE_FIXTURE(Given, "a refusal comes before quota, and quota before room") {
  add(NodeOf("n", gpus(1)), QueueOf("q").capped(gpus(2)), PodOf("lost", gpus(9)).queue("missing"),
      PodOf("runs", gpus(1)).queue("q").on("n"), PodOf("over", gpus(2)).queue("q"),
      PodOf("large", gpus(1)).queue("q"));
  CHECK(std::holds_alternative<Refusal>(decision(ask("lost"))));
  CHECK(rule_for(ask("over")) == "quota");
  CHECK(rule_for(ask("large")) == "no-room");
  CHECK(rule_for(ask("large"), Detail::Quota) == "fits");
}

TEST_CASE_FIXTURE(Given, "each outlook counts its own pods") {
  add(NodeOf("n", gpus(8)), PodOf("agent", gpus(1)).daemon("n").on("n"),
      PodOf("runs", gpus(1)).on("n"), PodOf("stops", gpus(2)).on("n").terminating(),
      PodOf("passed", gpus(3)));
  cache.assume(cache.edit(task("passed")), cache.edit(*node("n")));
  const auto free = [&](Outlook outlook) {
    return static_cast<int>(free_on(Overlay{cache}, *node("n"), gpu(), {.outlook = outlook}) /
                            kDevice);
  };
  CHECK(free(Outlook::Plan) == 1);
  CHECK(free(Outlook::Later) == 3);
  CHECK(free(Outlook::Offered) == 4);
  CHECK(free(Outlook::Empty) == 7);
}

TEST_CASE_FIXTURE(Given, "an offered node is not checked against kube-scheduler's own rules") {
  add(NodeOf("n", gpus(1)).tainted("special"), PodOf("p", gpus(1)));
  const Nodes nodes{node("n"), nullptr, node("n")};
  Ask question = ask("p");
  question.scope = Scope::among(nodes);
  CHECK(lacks_room(decision(question, Detail::EachNode)));
  question.scope = Scope::offered(nodes);
  const Survey survey = std::get<Fits>(decision(question, Detail::EachNode)).survey;
  CHECK(survey.matches.size() == 1);
  CHECK(survey.misses.size() == 1);
  CHECK(survey.misses.front().fit.broken_rule == Rule::UnknownNode);
}

TEST_CASE_FIXTURE(Given, "a pod does not compete with its own reservation") {
  add(NodeOf("n", gpus(1)), PodOf("holder", gpus(1)), PodOf("other", gpus(1)));
  static const Hold hold;
  cache.reserve(cache.edit(task("holder")), {.node = &cache.edit(*node("n")), .hold = &hold});
  CHECK(nodes_for("holder") == NodeByPod{{"holder", "n"}});
  CHECK(nodes_for("other").empty());
}

TEST_CASE_FIXTURE(Given, "a spare member stands in for one that does not fit") {
  add(NodeOf("n", gpus(2)), PodOf("g-0", gpus(3)).gang("g", 2), PodOf("g-1", gpus(1)).gang("g", 2),
      PodOf("g-2", gpus(1)).gang("g", 2));
  CHECK(nodes_for("g") == NodeByPod{{"g-1", "n"}, {"g-2", "n"}});
}

TEST_CASE_FIXTURE(Given, "with any_part, the members that have room and quota go") {
  add(NodeOf("n", gpus(1)), gang_of(PodOf("g", gpus(1)), 3));
  Ask question = ask("g");
  CHECK(nodes_for(question).empty());
  question.any_part = true;
  CHECK(nodes_for(question).size() == 1);
  CHECK_FALSE(could_ever_fit(cache, question));
}

TEST_CASE_FIXTURE(Given, "a gate counts the pods that wait with no gate") {
  add(QueueOf("q").capped(gpus(2)), PodOf("open", gpus(2)).queue("q"),
      PodOf("gated", gpus(1)).queue("q").gate());
  Ask question = ask("gated");
  CHECK(rule_for(question, Detail::Quota) == "fits");
  const ResourcesByQueue none;
  question.for_gate = &none;
  CHECK(rule_for(question, Detail::Quota) == "quota-ungated");
}

TEST_CASE_FIXTURE(Given, "a full cluster is judged without reading its nodes") {
  for (int i = 0; i < 500; ++i) {
    const std::string name = "n" + std::to_string(i);
    add(NodeOf(name, gpus(1)), PodOf("on-" + name, gpus(1)).on(name));
  }
  add(PodOf("p", gpus(1)));
  const std::size_t before = cache.effort();
  CHECK(lacks_room(decision(ask("p"))));
  CHECK(could_ever_fit(cache, ask("p")));
  CHECK(cache.effort() - before < 100);
}

TEST_CASE_FIXTURE(Given, "a gang of many shapes is planned with effort that grows with its size") {
  constexpr int kMembers = 300;
  std::vector<Pod> members = gang_of(PodOf("g", gpus(1)), kMembers);
  for (Amount size = 1; Pod & member : members) {
    set_request(member, cpu_resource(), size++);
  }
  // Only these fit the small pool, and the others would take it if they went first.
  for (Pod& member : std::span{members}.first(100)) {
    member.constraints = Rare{Constraints{.node_selector = selector("pool", "small")}};
  }
  add(members);
  for (int i = 1; i < kMembers; ++i) {
    add(NodeOf("n" + std::to_string(i), gpus(1) + cores(1))
            .label("pool", i <= 100 ? "small" : "large"));
  }
  const std::size_t before = cache.effort();
  CHECK(lacks_room(decision(ask("g"))));
  CHECK(cache.effort() - before < std::size_t{kMembers} * kMembers * effort::kNode / 2);
  add(NodeOf("last", gpus(1) + cores(1)));
  CHECK(nodes_for("g").size() == kMembers);
}

namespace {

/// A node with one pod, which runs, is terminating or has a reservation. Returns that pod.
const Task& add_random_node(Given& given, Dice& dice, const std::string& name) {
  static const std::array holds{Hold{}, Hold{.kind = HoldKind::Awaited},
                                Hold{.kind = HoldKind::Starving}};
  PodOf pod{"on-" + name, gpus(dice.roll(1, 4))};
  pod.request = Rare{*pod.request + cores(dice.roll(1, 4))};
  if (dice.roll(1, 5) <= 2) {
    dice.one_in(2) ? pod.on(name) : pod.on(name).terminating();
  }
  given.add(NodeOf(name, gpus(4) + cores(4)), pod);
  if (pod.node.empty()) {
    given.cache.reserve(given.cache.edit(given.task(pod.name)),
                        {.node = &given.cache.edit(*given.node(name)),
                         .hold = &holds.at(static_cast<std::size_t>(dice.roll(0, 2)))});
  }
  return given.task(pod.name);
}

}  // namespace

TEST_CASE("the candidates include every node that a full scan finds") {
  Dice dice{7};
  int found = 0;
  for (int round = 0; round < 40; ++round) {
    Given given;
    Members lifted;
    for (int i = 0; i < 70; ++i) {
      const Task& task = add_random_node(given, dice, "n" + std::to_string(i));
      if (dice.one_in(4)) {
        lifted.push_back(&task);
      }
    }
    given.add(PodOf("p", gpus(dice.roll(1, 4)) + cores(dice.roll(1, 4))));
    const Overlay overlay = without(given.cache, lifted);
    for (const Outlook outlook :
         {Outlook::Offered, Outlook::Plan, Outlook::Later, Outlook::Empty}) {
      std::map<const NodeState*, int> visits;
      for_each_candidate(overlay, given.task("p"), outlook, {},
                         [&](const NodeState& node) { return ++visits[&node] > 0; });
      given.cache.nodes().for_each([&](const NodeState& node) {
        if (fit_on_any(overlay, given.task("p"), node, {.outlook = outlook, .precedence = 1})
                .fits()) {
          REQUIRE(visits[&node] == 1);
          ++found;
        }
      });
    }
  }
  CHECK(found > 1'000);
}

}  // namespace muster::testing
