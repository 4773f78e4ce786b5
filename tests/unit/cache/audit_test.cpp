#include "muster/cache/audit.hpp"

#include <doctest/doctest.h>

#include "unit/core/builders.hpp"

namespace muster::testing {
namespace {

using Lines = std::vector<std::string>;

/// A cache whose totals are right, until a test spoils one.
struct Audited {
  Audited() {
    add(NodeOf("n", gpus(8)), QueueOf("org"), QueueOf("team").under("org"),
        PodOf("running", gpus(2)).queue("team").on("n"), PodOf("waiting", gpus(1)).queue("team"),
        PodOf("member", {}).gang("g", 2), PodOf("refused", {}).queue("org"));
    cache.set_synced();
  }

  template <typename... Objects>
  void add(const Objects&... objects) {
    cache.apply({Event{Object{objects}}...});
  }

  [[nodiscard]] Lines differences() const {
    Lines lines;
    for (std::optional<std::size_t> cursor = 0; cursor;) {
      cursor = audit(cache, *cursor, lines);
    }
    return lines;
  }

  [[nodiscard]] QueueState& queue(std::string_view name) const {
    return const_cast<QueueState&>(*cache.queues().find(Symbol{name}));
  }

  Cache cache{Settings{}};
};

TEST_CASE_FIXTURE(Audited, "right totals give no difference") {
  CHECK(queue("org").waiting_pods == 1);
  CHECK(cache.queues().cluster().waiting_pods == 3);
  CHECK(differences().empty());
}

TEST_CASE_FIXTURE(Audited, "a wrong count of waiting pods is found at any level") {
  ++queue("team").waiting_pods;
  --queue("org").waiting_pods;
  ++queue("org").parent->waiting_pods;
  CHECK(differences() == Lines{"queue org waiting pods is 0, recounted 1",
                               "queue team waiting pods is 2, recounted 1",
                               "cluster waiting pods is 4, recounted 3"});
}

TEST_CASE_FIXTURE(Audited, "a queue that is charged too much is found") {
  queue("team").usage.add(Charge::Staying, gpus(1), 1);
  CHECK(differences() == Lines{"queue team column 0 is {nvidia.com/gpu=3,pods=1}, "
                               "recounted {nvidia.com/gpu=2,pods=1}"});
}

TEST_CASE_FIXTURE(Audited, "a group's wrong member count is found") {
  ++cache.edit(*cache.workloads().find_group(Symbol{"default"}, Symbol{"g"})).counts.waiting;
  CHECK(differences() == Lines{"group default/g has member counts that differ from its pods"});
}

TEST_CASE_FIXTURE(Audited, "a node's wrong total is found beyond the first stretch") {
  for (int i = 0; i < 500; ++i) {
    add(NodeOf("n" + std::to_string(i), gpus(1)));
  }
  ++cache.edit(*cache.find_node("n499")).occupancy.jobs;
  CHECK(differences() == Lines{"node n499 jobs is 1, recounted 0"});
}

TEST_CASE_FIXTURE(Audited, "a wrong count in an index of terms about other pods is found") {
  const PodTerm term = term_for("x", "zone");
  add(PodOf("picky", {})
          .on("n")
          .ruled({.apart = {term}})
          .preferring({.affinity = {{.weight = 5, .term = term}}}));
  CHECK(differences().empty());
  for (const Cache::TermIndex* index : {&cache.repellers(), &cache.preferrers()}) {
    ++const_cast<Cache::TermIndex&>(*index).at(term).begin()->second;
  }
  CHECK(differences() == Lines{"the index of required anti-affinity differs from the nodes' pods",
                               "the index of preferred pod affinity differs from the nodes' pods"});
}

TEST_CASE_FIXTURE(Audited, "a wrong entry in the index of free room is found") {
  const_cast<RoomIndex&>(cache.free_room()).set(cache.find_node("n")->slot, gpu(), 7);
  CHECK(differences() == Lines{"node n is indexed with the wrong room for nvidia.com/gpu"});
}

}  // namespace
}  // namespace muster::testing
