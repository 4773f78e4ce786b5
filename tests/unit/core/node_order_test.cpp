// Orders for nodes. The test plays the autoscaler.

#include "job_scene.hpp"

namespace muster::testing {
namespace {

struct Rented : JobScene {
  Rented() { served = {Kind::ProvisioningRequest, Kind::CapacityBuffer}; }

  static std::vector<Pod> gated_gang(const std::string& name, int size,
                                     std::string_view queue = "") {
    PodOf model = PodOf(name, gpus(8)).gate();
    return gang_of(queue.empty() ? model : model.queue(queue), size);
  }
  std::vector<OrderPart> requests() {
    core();
    return order_parts(Kind::ProvisioningRequest);
  }
  void answer(OrderAnswer how) {
    for (OrderPart part : requests()) {
      part.answer = how;
      part.message = "no pool can grow";
      add(part);
    }
  }
  void deliver(NodeOf node) {
    node.created = now();
    add(node);
  }
  Pod last_template() {
    core();
    auto made = seen<CreateOrderPart>();
    std::erase_if(made, [](const CreateOrderPart& part) { return !part.pod; });
    REQUIRE(!made.empty());
    return *made.back().pod;
  }
  bool asks_for(const Node& node) { return selects(*last_template().constraints, node); }
  Rule rule_of(const std::string& name) { return explain(name).wait->refusal.rule; }
  [[nodiscard]] bool nothing_is_left() const {
    return order_parts(Kind::ProvisioningRequest).empty() && order_parts(Kind::PodTemplate).empty();
  }
};

}  // namespace

TEST_CASE_FIXTURE(Rented, "a gang orders all its nodes at once, and takes them as they come") {
  add(gated_gang("g", 2));
  REQUIRE(requests().size() == 1);
  CHECK(seen<CreateOrderPart>().back().pods.front().count == 2);
  CHECK(rule_of("g-0") == Rule::NodesAsked);
  answer(OrderAnswer::Granted);
  CHECK(rule_of("g-0") == Rule::NodesComing);

  wait(5min);
  deliver(NodeOf("n0", gpus(8)));
  add(PodOf("small", gpus(1)));
  CHECK(filter("small").empty());
  CHECK(says(last_reason, "added for another job"));
  CHECK(!filter(PodOf("urgent", gpus(1)).rank(1), {}, Mode::DryRun).empty());
  CHECK(pod("g-0").gated);

  deliver(NodeOf("n1", gpus(8)));
  place_all();
  CHECK(placed() == Names{"g-0", "g-1"});
  CHECK(nothing_is_left());
  CHECK(seen<CreateOrderPart>().size() == 2);
}

TEST_CASE_FIXTURE(Rented, "a new node is kept for the order that only it can meet") {
  const auto in_rack = [](const std::string& name, std::string_view rack) {
    return NodeOf(name, gpus(8)).label("rack", rack);
  };
  add(in_rack("old", "r0"), PodOf("filler", gpus(8)).on("old"), gated_gang("anywhere", 2));
  std::vector<Pod> close = gated_gang("close", 2);
  for (Pod& each : close) {
    each.topology = Rare{Topology{.required = Symbol{"rack"}}};
  }
  add(close);
  answer(OrderAnswer::Granted);
  Names racks;
  SUBCASE("its nodes come first") { racks = {"r0", "r0", "r1", "r2"}; }
  SUBCASE("they come between the others") { racks = {"r1", "r0", "r2", "r0"}; }
  for (std::size_t i = 0; i < racks.size(); ++i) {
    deliver(in_rack("n" + std::to_string(i), racks[i]));
    place_all();
  }
  CHECK(placed("anywhere").size() == 2);

  CHECK(placed("close").size() == 2);
}

TEST_CASE_FIXTURE(Rented, "the room that a granted order counts on is kept, and no more") {
  add(NodeOf("idle", gpus(8)), NodeOf("tiny", gpus(1)), gated_gang("g", 2));
  const Pod small = PodOf("small", gpus(1));
  CHECK(filter(small, {"idle"}, Mode::DryRun).size() == 1);
  answer(OrderAnswer::Granted);
  CHECK(filter(small, {}, Mode::DryRun) == Names{"tiny"});
  answer(OrderAnswer::Refused);
  CHECK(filter(small, {"idle"}, Mode::DryRun).size() == 1);
}

TEST_CASE_FIXTURE(Rented, "an order keeps no queue from a share that it would then reclaim") {
  add(QueueOf("a"), QueueOf("b").deserving(gpus(8)), NodeOf("n0", gpus(8)),
      gated_gang("g", 2, "a"));
  answer(OrderAnswer::Granted);
  add(PodOf("owner", gpus(1)).queue("b").gate());
  wait(3s);

  deliver(NodeOf("n1", gpus(8)));
  run_for(5s);
  CHECK(placed() == Names{"owner"});
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Rented, "orders stay within quota, which is kept until the nodes come") {
  add(QueueOf("q").capped(gpus(32)), NodeOf("tiny", gpus(1)));
  add(gated_gang("a", 2, "q"), gated_gang("b", 2, "q"), gated_gang("c", 2, "q"));
  CHECK(requests().size() == 2);
  add(PodOf("small", gpus(1)).queue("q").gate());
  CHECK(pod("small").gated);

  add(QueueOf("q").capped(gpus(16)));
  wait(3s);
  CHECK(requests().size() == 1);
}

TEST_CASE_FIXTURE(Rented, "a refused order buys nothing, says why, and is tried again later") {
  add(gated_gang("g", 4));
  for (const Duration pause : {1min, 2min, 4min}) {
    answer(OrderAnswer::Refused);
    wait(pause - 3s);
    CHECK(nothing_is_left());
    CHECK(rule_of("g-0") == Rule::NodesRefused);
    wait(6s);
    CHECK(requests().size() == 1);
  }
  CHECK(pod("g-0").gated);
  CHECK(says(events_of("g-0"), "no pool can grow"));
}

TEST_CASE_FIXTURE(Rented, "nodes that never come are not waited for") {
  add(gated_gang("g", 2));
  answer(OrderAnswer::Granted);
  wait(15min + 3s);
  CHECK(nothing_is_left());
  CHECK(pod("g-0").gated);
}

TEST_CASE_FIXTURE(Rented,
                  "with no answer in 30 s the gates open, unless others are being answered") {
  add(gated_gang("a", 2), gated_gang("b", 3));
  REQUIRE(requests().size() == 2);
  wait(25s);
  OrderPart first = requests().front();
  first.answer = OrderAnswer::Heard;
  add(first);
  wait(25s);
  CHECK((pod("a-0").gated && pod("b-0").gated));
  wait(8s);
  CHECK(pod("a-0").gated != pod("b-0").gated);
  CHECK(requests().size() == 1);
}

TEST_CASE_FIXTURE(Rented, "an order goes with its job, and the request before its template") {
  add(gated_gang("g", 2));
  answer(OrderAnswer::Granted);
  deliver(NodeOf("n0", gpus(8)));
  remove("g-1");
  wait(3s);
  add(gated_gang("g", 2));
  CHECK(seen<DeleteOrderPart>().empty());
  remove("g-1");
  wait(8s);
  REQUIRE(nothing_is_left());
  CHECK(seen<DeleteOrderPart>().front().kind == Kind::ProvisioningRequest);
  add(PodOf("small", gpus(1)));
  CHECK(filter("small") == Names{"n0"});
}

TEST_CASE_FIXTURE(Rented, "work that is ahead in line gets no ordered node from the next leader") {
  add(gated_gang("g", 2));
  answer(OrderAnswer::Granted);
  deliver(NodeOf("n0", gpus(8)));
  add(PodOf("older", gpus(1)).aged(1h));
  SUBCASE("while nodes are missing") {
    restart();
    deliver(NodeOf("n1", gpus(8)));
  }
  SUBCASE("when all have come") {
    deliver(NodeOf("n1", gpus(8)));
    restart();
  }
  place_all();
  CHECK(placed() == Names{"g-0", "g-1"});
}

TEST_CASE_FIXTURE(Rented, "the next leader takes an order over, and deletes one that has no job") {
  add(gated_gang("g", 2),
      OrderPart{.ns = Symbol{"default"}, .name = Symbol{"theirs"}, .order = Symbol{"theirs"}});
  answer(OrderAnswer::Granted);
  deliver(NodeOf("n0", gpus(8)));
  SUBCASE("with gates") {}
  SUBCASE("without") { add(gang_of(PodOf("g", gpus(8)), 2)); }
  restart();
  CHECK(seen<CreateOrderPart>().size() == 2);
  CHECK(seen<DeleteOrderPart>().empty());
  CHECK(rule_of("g-0") == Rule::NodesComing);
  CHECK(filter(PodOf("small", gpus(1)), {}, Mode::DryRun).empty());

  core().set_leading(false, "other", now());
  remove("g-0");
  CHECK(requests().size() == 1);
  restart();
  wait(8s);
  CHECK(requests().empty());
  CHECK(order_parts(Kind::PodTemplate).size() == 1);
}

TEST_CASE_FIXTURE(Rented,
                  "a gang that needs one rack tries the roomiest, the others, and then a new one") {
  const auto in_rack = [](std::string_view rack) {
    return NodeOf("new", gpus(8)).label("rack", rack);
  };
  add(NodeOf("a0", gpus(8)).label("rack", "a"), NodeOf("b0", gpus(8)).label("rack", "b"),
      PodOf("busy", gpus(1)).on("a0"), gang_of(PodOf("g", gpus(8)).gate().within("rack"), 3));
  for (const std::string_view expected : {"b", "a", "c"}) {
    for (const std::string_view rack : {"a", "b", "c"}) {
      CHECK(asks_for(in_rack(rack)) == (rack == expected));
    }
    CHECK(!asks_for(NodeOf("rackless", gpus(8))));
    REQUIRE(requests().size() == 1);
    answer(OrderAnswer::Refused);
  }
  CHECK(nothing_is_left());
}

TEST_CASE_FIXTURE(Rented,
                  "a pod orders only if the autoscaler would see room that it may not have") {
  const NodeOf shared{"shared", gpus(8)};
  add(shared, PodOf("first", gpus(1)).on("shared"), PodOf("large", gpus(8)).gate(),
      PodOf("large-alone", gpus(8)).exclusive("app"));
  CHECK(requests().empty());
  CHECK(!pod("large").gated);

  add(PodOf("alone", gpus(1)).exclusive("app"));
  CHECK(requests().size() == 1);
  CHECK(!asks_for(shared));
  CHECK(asks_for(NodeOf("new", gpus(8))));
  CHECK(!last_template().constraints->anti_affinity.empty());
}

TEST_CASE_FIXTURE(Rented, "an order rules out other teams' pools, and models beyond quota") {
  const auto of_model = [&](std::string_view model) {
    return NodeOf("new", gpus(8)).label(settings.model_label.view(), model);
  };
  add(NodeOf("theirs", gpus(8)).label(names::kDedicatedNamespace, "other"),
      QueueOf("q").capped({{.name = name_by_model(gpu(), Symbol{"h100"}), .amount = 8}}),
      gated_gang("g", 2, "q"));
  CHECK(!asks_for(NodeOf("new", gpus(8)).label(names::kDedicatedNamespace, "other")));
  CHECK(!asks_for(of_model("h100")));
  CHECK(asks_for(of_model("a100")));
}

TEST_CASE_FIXTURE(Rented, "nobody is evicted for a job whose nodes are on their way") {
  add(NodeOf("n0", gpus(8)), PodOf("low", gpus(8)).on("n0"),
      gang_of(PodOf("g", gpus(8)).gate().rank(10), 2));
  answer(OrderAnswer::Granted);
  deliver(NodeOf("n1", gpus(8)));
  wait(1min);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Rented, "a suspended job orders its nodes, as its own") {
  add(QueueOf("q"), NodeOf("n0", gpus(1)));
  submit(gang_job("j", 2, "q"));
  REQUIRE(requests().size() == 1);
  CHECK(seen<CreateOrderPart>().back().owner_kind == Kind::Job);
  answer(OrderAnswer::Granted);
  deliver(NodeOf("n1", gpus(1)));
  run();
  CHECK(running("j") == 2);
  CHECK(seen<CreateOrderPart>().size() == 2);
  CHECK(nothing_is_left());
}

TEST_CASE_FIXTURE(Rented, "where only buffers are served, each kind of pod gets one") {
  served = {Kind::CapacityBuffer};
  add(PodOf("g-head", cores(1)).gate().gang("g", 3),
      copies(PodOf("g", gpus(8)).gate().gang("g", 3), 2));
  core();
  CHECK(order_parts(Kind::CapacityBuffer).size() == 2);
  deliver(NodeOf("n", gpus(16) + cores(1)));
  place_all();
  CHECK(order_parts(Kind::CapacityBuffer).empty());
}

TEST_CASE_FIXTURE(Rented, "only so many orders are open, and the rest follow") {
  for (int i = 0; i < 33; ++i) {
    add(gated_gang("g" + std::to_string(100 + i), 2));
  }
  CHECK(requests().size() == 32);
  CHECK(pod("g132-0").gated);
  remove("g100-0");
  remove("g100-1");
  CHECK(rule_of("g132-0") == Rule::NodesAsked);
}

TEST_CASE_FIXTURE(Scene, "a gang's pods get the marks against scale-down that they lack") {
  const ScaleDownMarks both{true, true};
  add(NodeOf("n", gpus(8)), gang_of(PodOf("old", gpus(1)).on("n"), 2), PodOf("lone", gpus(1)),
      gang_of(PodOf("g", gpus(1)).with(&Pod::scale_down_marks, ScaleDownMarks{.karpenter = true}),
              2));
  place_all();
  wait(10s);
  CHECK(seen<BindPod>().front().marks == ScaleDownMarks{.cluster_autoscaler = true});
  CHECK(pod("old-0").scale_down_marks == both);
  CHECK(!pod("lone").scale_down_marks.any());
}

}  // namespace muster::testing
