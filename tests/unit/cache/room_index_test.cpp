#include "muster/cache/room_index.hpp"

#include <doctest/doctest.h>

#include "unit/core/builders.hpp"
#include "unit/simulation/dice.hpp"

namespace muster::testing {
namespace {

using SlotList = std::vector<std::size_t>;

SlotList found_by(const RoomIndex& index, const Resources& request, std::size_t first) {
  SlotList found;
  index.for_each(request, first, [&](std::size_t slot) {
    found.push_back(slot);
    return true;
  });
  return found;
}

TEST_CASE("the index finds the nodes that a full scan finds, each once, from any first node") {
  Dice dice{1};
  RoomIndex index;
  std::vector<Resources> nodes(200);
  std::size_t matches = 0;
  for (int step = 0; step < 2'000; ++step) {
    const auto slot = static_cast<std::size_t>(dice.roll(0, 199));
    const Symbol resource = dice.one_in(2) ? gpu() : cpu_resource();
    nodes[slot].set(resource, dice.roll(-2, 9));
    index.set(slot, resource, nodes[slot][resource]);
    index.shrink();

    const Resources request{{.name = gpu(), .amount = dice.roll(1, 9)},
                            {.name = cpu_resource(), .amount = dice.roll(1, 9)}};
    const auto first = static_cast<std::size_t>(dice.roll(0, 300));
    SlotList scanned;
    for (std::size_t each = 0; each < nodes.size(); ++each) {
      if (excess(request, nodes[each]).empty()) {
        scanned.push_back(each);
      }
    }
    SlotList found = found_by(index, request, first);
    std::ranges::sort(found);
    REQUIRE(found == scanned);
    matches += found.size();
  }
  CHECK(matches > 10'000);
  CHECK(index.is_consistent());
}

TEST_CASE("the index starts at the given node, and wraps round") {
  RoomIndex index;
  for (const std::size_t slot : SlotList{3, 70, 75, 130}) {
    index.set(slot, gpu(), kDevice);
  }
  CHECK(found_by(index, gpus(1), 72) == SlotList{75, 130, 3, 70});
  CHECK(found_by(index, gpus(1) + cores(1), 0).empty());
}

}  // namespace
}  // namespace muster::testing
