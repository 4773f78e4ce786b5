#include "scene.hpp"

namespace muster::testing {
namespace {

constexpr std::string_view kModel = "nvidia.com/gpu.product";

Symbol h100() { return Symbol{"nvidia.com/gpu@H100"}; }
Resources h100s(Amount count) { return {{.name = h100(), .amount = count * kDevice}}; }

struct Models : Scene {
  Models() {
    add(NodeOf("h", gpus(4)).label(kModel, "H100"), NodeOf("a", gpus(4)).label(kModel, "A10"));
  }
};

}  // namespace

TEST_CASE_FIXTURE(Models, "pods that would take any model go only where their queue has quota") {
  add(QueueOf("q").capped(h100s(2)));
  SUBCASE("each alone") {
    add(copies(PodOf("p", gpus(1)).queue("q"), 7));
    place_all();
    CHECK(says(why("p-6"), "lacks quota for nvidia.com/gpu@H100"));
  }
  SUBCASE("as a gang") {
    add(gang_of(PodOf("big", gpus(1)).queue("q"), 7), gang_of(PodOf("p", gpus(1)).queue("q"), 6));
    place_all();
  }
  CHECK(placed().size() == 6);
  CHECK(queue("q").status.used[h100()] == 2 * kDevice);
  CHECK(queue("q").status.used[gpu()] == 6 * kDevice);
}

TEST_CASE_FIXTURE(
    Models, "running pods are counted anew when a queue names a model, or a node changes its own") {
  add(QueueOf("q"), PodOf("p", gpus(3)).queue("q").on("a"), PodOf("r", gpus(1)).queue("q").on("h"));
  CHECK(!queue("q").status.used.find(h100()));
  add(QueueOf("q").capped(h100s(8)));
  CHECK(queue("q").status.used[h100()] == kDevice);
  add(NodeOf("a", gpus(4)).label(kModel, "H100"));
  CHECK(queue("q").status.used[h100()] == 4 * kDevice);
}

TEST_CASE_FIXTURE(Models, "a guarantee of a model is kept on that model") {
  add(QueueOf("owner").guaranteed(h100s(3)), QueueOf("other"),
      copies(PodOf("p", gpus(1)).queue("other"), 8));
  place_all();
  CHECK(placed().size() == 5);
  add(PodOf("own", gpus(3)).queue("owner").selecting(kModel, "H100"));
  CHECK(place("own") == "h");
}

TEST_CASE_FIXTURE(Models,
                  "reclaim for a model takes victims on that model, and is not taken back") {
  add(QueueOf("owner").deserving(h100s(4)), QueueOf("other").deserving(gpus(7)),
      PodOf("on-h", gpus(4)).queue("other").on("h").aged(9h),
      PodOf("on-a", gpus(4)).queue("other").on("a"));
  SUBCASE("the pod names the model") {
    add(PodOf("own", gpus(4)).queue("owner").selecting(kModel, "H100"));
  }
  SUBCASE("it would take any") { add(PodOf("own", gpus(4)).queue("owner")); }
  wait(1s);
  CHECK(evicted == Names{"on-h"});
  finish_terminations();
  CHECK(place("own") == "h");
  add(PodOf("again", gpus(4)).queue("other"));
  wait(1min);
  CHECK(evicted == Names{"on-h"});
}

TEST_CASE_FIXTURE(Models,
                  "a share of one model takes nothing from a queue within its share of any") {
  add(QueueOf("owner").deserving(h100s(4)), QueueOf("other").deserving(gpus(4)),
      PodOf("on-h", gpus(4)).queue("other").on("h"),
      PodOf("own", gpus(4)).queue("owner").selecting(kModel, "H100"));
  wait(5s);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Models, "priority frees a model's quota within its own queue") {
  add(QueueOf("q").capped(h100s(2)), PodOf("low", gpus(2)).queue("q").on("h"),
      PodOf("fills", gpus(4)).on("a").rank(9), PodOf("high", gpus(2)).queue("q").rank(5));
  wait(1s);
  CHECK(evicted == Names{"low"});
  finish_terminations();
  CHECK(place("high") == "h");
}

TEST_CASE_FIXTURE(
    Models,
    "a queue warns of a model that no node has, and a pod that is over a model's limit says so") {
  add(QueueOf("q").capped(h100s(2) +
                          Resources{{.name = Symbol{"nvidia.com/gpu@H10"}, .amount = kDevice}}),
      PodOf("p", gpus(3)).queue("q").selecting(kModel, "H100"));
  CHECK(queue("q").status.message == "warning: no node has the resource nvidia.com/gpu@H10");
  CHECK(says(why("p"), "can never have quota for nvidia.com/gpu@H100"));
}

}  // namespace muster::testing
