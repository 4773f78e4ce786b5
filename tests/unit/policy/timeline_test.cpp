// A timeline reads a bounded part of a large cluster.

#include "muster/policy/time/timeline.hpp"

#include "given.hpp"
#include "muster/policy/time/earliest_start.hpp"

namespace muster::testing {

TEST_CASE("a timeline counts on 5,000 of the pods that Reservations will evict, and no more") {
  int nodes = 0;
  SUBCASE("fewer are in the way") { nodes = 40; }
  SUBCASE("more are in the way") { nodes = 70; }
  const Time clock = kStart;
  Cache cache{Settings{}, clock};
  cache.set_synced();
  for (int node = 0; node < nodes; ++node) {
    const std::string host = "n" + std::to_string(node);
    cache.apply({NodeOf(host, gpus(100))});
    for (int pod = 0; pod < 100; ++pod) {
      cache.apply({PodOf(host + "-" + std::to_string(pod), gpus(1)).on(host)});
    }
  }
  ReservationOf works{"works", 1h, 2h};
  works.spec.evict = true;
  cache.set_window(works.name, Window{.name = works.name, .spec = works.spec});
  CHECK(std::ssize(Timeline{cache}.advance_to(kStart + 1h)) == std::min(nodes, 50));
}

TEST_CASE("a wait for a queue's quota is planned past any number of other queues' ends") {
  const Time clock = kStart;
  Cache cache{Settings{}, clock};
  cache.set_synced();
  const auto run = [&](const PodOf& pod) { cache.apply({PodOf{pod}.ran(0s)}); };
  cache.apply({QueueOf("mine").capped(gpus(1))});
  cache.apply({QueueOf("other")});
  for (int node = 0; node < 150; ++node) {
    const std::string host = "n" + std::to_string(node);
    cache.apply({NodeOf(host, gpus(101))});
    for (int pod = 0; pod < 100; ++pod) {
      const std::string minutes = std::to_string(node + 1) + "m";
      run(PodOf(host + "-" + std::to_string(pod), gpus(1))
              .queue("other")
              .limited(minutes)
              .on(host));
    }
  }
  run(PodOf("runs", gpus(1)).queue("mine").limited("5h").on("n0"));
  cache.apply({PodOf("waits", gpus(1)).queue("mine")});

  const Ask ask = ask_for(*cache.find_task("waits"));
  CHECK(earliest_start(Timeline{cache}, ask, Detail::Quota).cut_off);
  CHECK(earliest_start(Timeline{cache, *ask.account->queue}, ask, Detail::Quota).time ==
        kStart + 5h);
}

TEST_CASE("a plan for one queue counts on other queues' ends once their parent is in the way") {
  const Time clock = kStart;
  Cache cache{Settings{}, clock};
  cache.set_synced();
  cache.apply({NodeOf("n", gpus(8))});
  cache.apply({QueueOf("lab").capped(gpus(3))});
  cache.apply({QueueOf("mine").under("lab").capped(gpus(2))});
  cache.apply({QueueOf("other").under("lab")});
  cache.apply({PodOf("own", gpus(1)).queue("mine").limited("1h").ran(0s).on("n")});
  cache.apply({PodOf("theirs", gpus(2)).queue("other").limited("3h").ran(0s).on("n")});
  cache.apply({PodOf("waits", gpus(2)).queue("mine")});

  const Ask ask = ask_for(*cache.find_task("waits"));
  CHECK(earliest_start(Timeline{cache, *ask.account->queue}, ask, Detail::Quota).time ==
        kStart + 3h);
}

}  // namespace muster::testing
