#include "scene.hpp"

namespace muster::testing {
namespace {

struct Metered : Scene {
  Metered() { settings.usage_half_life = 10h; }

  UseOverTime use_of(std::string_view name) { return queue(name).status.over_time; }

  /// The queue has held all four GPUs for an hour, and another pod holds them now.
  void use_up(const std::string& name) {
    add(NodeOf("n", gpus(4)), PodOf("past", gpus(4)).queue(name).on("n"));
    wait(1h);
    remove("past");
    add(PodOf("blocker", gpus(4)).on("n"));
  }
};

}  // namespace

TEST_CASE_FIXTURE(Metered, "hours add up and past use fades, through a restart") {
  add(NodeOf("n", gpus(8)), QueueOf("org"), QueueOf("q").under("org"),
      PodOf("p", gpus(4)).queue("q").on("n"));
  wait(5h);
  restart();
  wait(5h);
  CHECK(use_of("q").resource_hours[gpu()] == doctest::Approx(40));
  CHECK(use_of("org").past_use[gpu()] == doctest::Approx(2));
  remove("p");
  wait(10h);
  restart();
  CHECK(use_of("q").resource_hours[gpu()] == doctest::Approx(40));
  CHECK(use_of("q").past_use[gpu()] == doctest::Approx(1));
}

TEST_CASE_FIXTURE(Metered,
                  "the queue that has used less goes first, unless the other deserves it") {
  add(QueueOf("heavy"), QueueOf("light"));
  use_up("heavy");
  add(PodOf("older", gpus(4)).queue("heavy").aged(1h), PodOf("newer", gpus(4)).queue("light"));
  CHECK(explain("newer").wait->place == 1);
  Queue heavy = *core().find_queue(Symbol{"heavy"});
  heavy.spec.deserved = gpus(4);
  add(heavy);
  CHECK(explain("older").wait->place == 1);
  CHECK(evicted.empty());
}

TEST_CASE_FIXTURE(Metered, "in a tree, two queues are compared where their paths part") {
  add(QueueOf("busy"), QueueOf("user").under("busy"), QueueOf("sibling").under("busy"),
      QueueOf("other"));
  use_up("user");
  add(PodOf("of-user", gpus(4)).queue("user").aged(2h),
      PodOf("of-sibling", gpus(4)).queue("sibling").aged(1h),
      PodOf("of-other", gpus(4)).queue("other"));
  CHECK(explain("of-other").wait->place == 1);
  CHECK(explain("of-sibling").wait->place == 2);
}

TEST_CASE_FIXTURE(Metered, "a status that was edited by hand is written over, and evicts nobody") {
  add(NodeOf("n", gpus(4)), QueueOf("a"), QueueOf("b"), PodOf("runs", gpus(4)).queue("a").on("n"),
      PodOf("waits", gpus(4)).queue("b"));
  wait(1h);
  Queue edited = *core().find_queue(Symbol{"a"});
  edited.status.over_time.past_use[gpu()] = 1e20;
  add(edited);
  wait(1min);
  CHECK(core().find_queue(Symbol{"a"})->status.over_time.past_use.at(gpu()) < 1);
  CHECK(evicted.empty());
}

}  // namespace muster::testing
