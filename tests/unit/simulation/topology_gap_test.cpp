// How the domains that a plan takes compare with an exhaustive search.
#include <doctest/doctest.h>

#include <bit>

#include "dice.hpp"
#include "muster/policy/decide.hpp"
#include "unit/policy/given.hpp"

namespace muster::testing {
namespace {

/// Racks of nodes that have some GPUs free, and a gang for them.
class RackCase : Given {
 public:
  RackCase(Dice& dice, const Topology& topology, bool alike)
      : free_(static_cast<std::size_t>(dice.roll(2, 5))) {
    for (std::size_t rack = 0; rack < free_.size(); ++rack) {
      for (int node = dice.roll(1, 3); node > 0; --node) {
        free_[rack].push_back(dice.roll(1, 8));
        add(NodeOf(std::to_string(rack) + "-" + std::to_string(node), gpus(free_[rack].back()))
                .label("rack", std::to_string(rack)));
      }
    }
    const int size = dice.roll(2, 6);
    std::vector<Pod> members = gang_of(PodOf("g", gpus(dice.roll(1, 4))).together(topology), size);
    for (Pod& member : members) {
      member.request = alike ? member.request : Rare{gpus(dice.roll(1, 4)) + slots(1)};
      sizes_.push_back(static_cast<int>(gpus_in(*member.request)));
    }
    add(members);
  }

  /// A bit for each rack that the plan uses.
  [[nodiscard]] unsigned planned() const {
    unsigned racks = 0;
    for (const auto& [pod, node] : nodes_for("g")) {
      racks |= 1U << static_cast<unsigned>(node.front() - '0');
    }
    return racks;
  }

  /// 0 if the gang does not fit.
  [[nodiscard]] int fewest_racks() const {
    int fewest = 0;
    for (unsigned racks = 1; racks < 1U << free_.size(); ++racks) {
      if ((fewest == 0 || std::popcount(racks) < fewest) && holds(racks)) {
        fewest = std::popcount(racks);
      }
    }
    return fewest;
  }

  /// Whether no rack that holds the gang has room for fewer such members.
  [[nodiscard]] bool is_fullest(unsigned rack) const {
    for (unsigned other = 1; other < 1U << free_.size(); other <<= 1U) {
      if (holds(other) && room_in(other) < room_in(rack)) {
        return false;
      }
    }
    return true;
  }

 private:
  [[nodiscard]] std::vector<int> nodes_in(unsigned racks) const {
    std::vector<int> nodes;
    for (std::size_t rack = 0; rack < free_.size(); ++rack) {
      if ((racks >> rack & 1U) != 0) {
        nodes.insert(nodes.end(), free_[rack].begin(), free_[rack].end());
      }
    }
    return nodes;
  }
  [[nodiscard]] int room_in(unsigned racks) const {
    int room = 0;
    for (const int free : nodes_in(racks)) {
      room += free / sizes_.front();
    }
    return room;
  }
  [[nodiscard]] bool holds(unsigned racks) const {
    std::vector<int> nodes = nodes_in(racks);
    return arranges(nodes, 0);
  }
  bool arranges(std::vector<int>& nodes, std::size_t next) const {
    return next == sizes_.size() || std::ranges::any_of(nodes, [&](int& free) {
             free -= sizes_[next];
             const bool rest_fit = free >= 0 && arranges(nodes, next + 1);
             free += sizes_[next];
             return rest_fit;
           });
  }

  std::vector<std::vector<int>> free_;
  std::vector<int> sizes_;
};

constexpr int kRackCases = 300;

}  // namespace

TEST_CASE(
    "a required rack is found whenever one would do, and for like members it is the fullest") {
  Dice dice{1};
  for (int number = 0; number < 2 * kRackCases; ++number) {
    const bool alike = number < kRackCases;
    const RackCase given{dice, {.required = Symbol{"rack"}}, alike};
    const unsigned racks = given.planned();
    CAPTURE(number);
    REQUIRE(std::popcount(racks) == (given.fewest_racks() == 1 ? 1 : 0));
    REQUIRE((!alike || racks == 0 || given.is_fullest(racks)));
  }
}

TEST_CASE("a preferred rack takes the fewest racks for like members, and nearly for others") {
  Dice dice{2};
  int fitting = 0;
  int extra = 0;
  int worse = 0;
  for (int number = 0; number < 2 * kRackCases; ++number) {
    const bool alike = number < kRackCases;
    const RackCase given{dice, {.preferred = Symbol{"rack"}}, alike};
    const int used = std::popcount(given.planned());
    const int fewest = given.fewest_racks();
    CAPTURE(number);
    REQUIRE((alike ? used == fewest : (used == 0) == (fewest == 0)));
    fitting += !alike && used > 0 ? 1 : 0;
    worse += used > fewest ? 1 : 0;
    extra += used - fewest;
  }
  MESSAGE(fitting, " gangs of unlike members: ", worse, " used more racks than the fewest, ", extra,
          " more in all");
  CHECK(extra <= 1);
}

}  // namespace muster::testing
