// A timeline reads a bounded part of a large cluster.

#include "muster/policy/time/timeline.hpp"

#include "given.hpp"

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

}  // namespace muster::testing
